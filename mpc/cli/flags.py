"""Options in messages: the library names a parameter, and a command shows its flag."""

import re
import shlex

import click

_OPTION = re.compile(r"`([a-z][a-z_]*)=([^`\n]*)`")


def with_flags(message: str) -> str:
    """Spell each option that `message` names as the command line does.

    A protocol names an option as Python would give it, between backticks:

        `min_rows=`            --min-rows
        `family='binomial'`    --family binomial
        `probabilities=True`   --probabilities
        `resampling=False`     --no-resampling

    Where the running command takes that parameter under another flag, or has a flag for that very
    value, that flag is shown.
    """
    context = click.get_current_context(silent=True)
    params = context.command.params if context else []
    options = [each for each in params if isinstance(each, click.Option)]
    flags = {each.name: each.opts[-1] for each in options}
    switches = {
        (each.name, repr(each.flag_value)): each.opts[-1] for each in options if each.is_flag
    }

    def spell(option: re.Match[str]) -> str:
        name, value = option.groups()
        if (name, value) in switches:
            return switches[name, value]
        words = name.replace("_", "-")
        if value == "False":
            return f"--no-{words}"
        flag = flags.get(name, f"--{words}")
        return flag if value in ("", "True") else flag + " " + shlex.quote(value.strip("'"))

    return _OPTION.sub(spell, message)

"""The `mpc` command. Each subcommand is a script beside this one, imported when it is used."""

import importlib

import click

COMMANDS = [
    "keygen",
    "check",
    "relay",
    "run",
    "circuit",
    "schema",
    "id3",
    "boost",
    "link",
    "stats",
    "study",
    "report",
    "bench",
]


class Scripts(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        try:
            command: click.Command = importlib.import_module(f".{cmd_name}", __package__).main
        except KeyboardInterrupt:  # the command cannot handle it before it is loaded
            ctx.exit(130)
        return command


def _print_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        import mpc.kernel

        try:
            kernel = mpc.kernel.current().name
        except mpc.Error as error:
            raise click.UsageError(str(error)) from None
        note = " (the slower path, without the C kernel)" * (kernel == "numpy")
        click.echo(f"twoparty {version('twoparty')}, kernel {kernel}{note}")
        context.exit()


@click.group(cls=Scripts)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the kernel in use.",
)
def main() -> None:
    """Secure two-party computation: compute on joint data, and learn only the result."""

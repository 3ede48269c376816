"""A protocol names an option by its parameter, and a command shows the flag."""

import ast
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import protocols
from mpc.cli import with_flags


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Lower `min_rows=`.", "Lower --min-rows."),
        ("Use `family='binomial'` or `delta=0.1`.", "Use --family binomial or --delta 0.1."),
        ("Give `missing='age=999'`.", "Give --missing age=999."),
        ("Give `missing='crp=<5'`.", "Give --missing 'crp=<5'."),
        ("`probabilities=True`, `resampling=False`", "--probabilities, --no-resampling"),
        ("An `if` cannot use `x == 1`.", "An `if` cannot use `x == 1`."),
    ],
)
def test_an_option_is_spelled_as_its_flag(written, shown):
    assert with_flags(written) == shown


def test_a_command_shows_its_own_flag_for_a_parameter():
    @click.command()
    @click.option("--block", "blocks")
    @click.option("--fast", "speed", flag_value="high")
    def command(blocks, speed):
        click.echo(with_flags("Leave `blocks=` or `speed='high'` out."))

    assert CliRunner().invoke(command).output == "Leave --block or --fast out.\n"


def test_protocols_name_no_flag():
    flagged = [
        f"{path}:{node.lineno}"
        for path in Path(protocols.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and re.search(r"(?<![\w-])--[a-z]{2}", str(node.value))
    ]
    assert not flagged

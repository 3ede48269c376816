"""What every command that reads tables has: its reading options, output check and notes."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable
from typing import Any

import click

import mpc
from mpc.cli import with_flags
from mpc.files import check_writable, printable
from protocols.schema import DraftOptions
from protocols.tables.sources import ReadOptions

skip_unlabelled_option = click.option(
    "--skip-unlabelled", is_flag=True, help="Skip rows without a class, rather than refuse them."
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a table, which reach the command as `options`."""

    @click.option("--sheet", metavar="NAME", help="The sheet to read, if several would fit.")
    @click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, if numbers such as 1,234 leave it open.",
    )
    @click.option(
        "--encoding",
        metavar="NAME",
        help="Of a text file that is not UTF-8, UTF-16 or cp1252, such as gbk. For two files: A=B.",
    )
    @click.option(
        "--date-order", metavar="dmy|mdy|ymd", help="How to read a date such as 01/02/1970."
    )
    @click.option(
        "--latest-year",
        type=click.IntRange(1100, 9999),
        metavar="YEAR",
        help="The last year that two digits can mean.",
    )
    @click.option(
        "--date-origin",
        metavar="NAME",
        help="Whose count of days or seconds a date such as 21143 is: excel, excel1904, sas, "
        "stata, r, unix or spss.",
    )
    @functools.wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> None:
        given = (kwargs.pop(field.name) for field in dataclasses.fields(ReadOptions))
        command(*args, options=ReadOptions(*given), **kwargs)

    return with_options


def column_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say what columns mean, which reach the command as `choices`."""

    @click.option(
        "--missing", metavar="COL=TEXT", multiple=True, help="A text for no value, such as age=999."
    )
    @click.option(
        "--number",
        metavar="COL",
        multiple=True,
        help="The column's odd values, such as 999, are real numbers.",
    )
    @click.option(
        "--categorical", metavar="COL", multiple=True, help="The column's numbers are categories."
    )
    @click.option(
        "--reference",
        metavar="COL=VALUE",
        multiple=True,
        help="The value that the column's others are compared with.",
    )
    @click.option("--event", metavar="VALUE", help="Of two classes, the one that is predicted.")
    @functools.wraps(command)
    def with_options(*args: Any, **kwargs: Any) -> None:
        names = ("missing", "number", "categorical", "reference", "event")
        choices = DraftOptions(**{name: kwargs.pop(name) for name in names})
        command(*args, choices=choices, **kwargs)

    return with_options


def check_output(output: str | None, inputs: Iterable[str]) -> None:
    """Refuse, before the work, an output that cannot be written or would destroy an input."""
    if output is None:
        return
    check_writable(output)
    for path in inputs:
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise mpc.InputError(f"{output} is also an input. Choose another output file.")


def tell(messages: Iterable[str]) -> None:
    """Print notes for the user on stderr."""
    for message in messages:
        click.echo(printable(with_flags(message)).replace("\n", "\\n"), err=True)

"""The options of every command that analyses linked data."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import click

from protocols.alignment import AlignedIds
from protocols.frames import Cohort
from protocols.linked import Linked

cohort_option = click.option(
    "--cohort",
    type=click.Choice(get_args(Cohort), case_sensitive=False),
    default="both",
    show_default=True,
    help="With --linked: count all of this holder's people, or only those in both tables.",
)


@dataclass(frozen=True)
class LinkOptions:
    paths: tuple[str, ...]
    """The alignment's file, or those of its two halves."""
    id: str

    def tables(self, files: Sequence[str]) -> list[Linked]:
        """Each of `files` with the alignment and its id column. It reads the alignment."""
        aligned = AlignedIds.load(*self.paths)
        ids = self.ids(len(files))
        return [Linked(file, aligned, id) for file, id in zip(files, ids, strict=True)]

    def described(self, owners: Sequence[str]) -> dict[str, str]:
        """For --explain: what each of the holders uses beside the schema's columns."""
        return {
            owner: f"The column {id} finds each row in its half of the alignment, and is not sent."
            for owner, id in zip(owners, self.ids(len(owners)), strict=True)
        }

    def ids(self, count: int) -> list[str]:
        """The id column of each of so many files."""
        names = self.id.split("=")
        return names if len(names) == count else [self.id] * count


def linked_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --linked and --id, which reach the command as `linked`: LinkOptions, or None."""

    @click.option(
        "--linked",
        "paths",
        metavar="FILE",
        multiple=True,
        help="The alignment from `mpc link run --hide-links`. Give it twice for two halves.",
    )
    @click.option("--id", metavar="COL", help="The id column that was linked. For two files: A=B.")
    @functools.wraps(command)
    def with_options(*args: Any, paths: tuple[str, ...], id: str | None, **kwargs: Any) -> None:
        if bool(paths) != bool(id):
            raise click.UsageError("For linked data, give both --linked and --id.")
        command(*args, linked=LinkOptions(paths, id) if id else None, **kwargs)

    return with_options

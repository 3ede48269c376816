"""The options that several commands share: the holders' files, and how to read them."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import click

import mpc
from protocols.linkage.kinds import BLOCK_KINDS
from protocols.linkage.methods import DISTANCES
from protocols.linkage.records import Records
from protocols.linkage.records.columns import block_parts, field_parts, split_kind
from protocols.linkage.records.reading import load_records
from protocols.linkage.settings import Settings, field_numbers
from protocols.tables import ReadOptions

from ..table_options import reading_options, tell

option = functools.partial(click.option, show_default=True)

distance_option = option(
    "--distance", type=click.Choice(DISTANCES), help="The edit distance (osa)."
)

_BARE_KIND = re.compile(rf"(?<![^+])(?:{'|'.join(BLOCK_KINDS)})(?![^+])")


@dataclass(frozen=True)
class Files:
    """The holders' files that are at hand, and how to read them. With two, A=B names each's own."""

    paths: Sequence[str]
    id: str
    fields: Sequence[str]
    blocks: Sequence[str]
    missing: Sequence[str]
    options: ReadOptions
    not_missing: Sequence[str] = ()
    must_agree: Sequence[str] = ()

    def settings(self, **options: Any) -> Settings:
        fields, blocks = self._columns(0)
        if not self.paths:  # The matcher has no columns, and may give a block's kind alone.
            blocks = [_BARE_KIND.sub(r"\g<0>:\g<0>", block) for block in blocks]
        named = [field_parts(each) for each in fields]
        passes = tuple(tuple(kind for _, kind in block_parts(each, named)) for each in blocks)
        agreeing = (split_kind(self._own(each, 0))[0] for each in self.must_agree)
        options["must_agree"] = field_numbers(agreeing, [column for column, _ in named])
        return Settings(tuple(kind for _, kind in named), passes, **options)

    def load(self, keep_empty: bool = False) -> list[Records]:
        loaded = []
        for holder, path in enumerate(self.paths):
            options = self.options.for_files(len(self.paths))[holder]
            sheet = self.options.sheet and self._own(self.options.sheet, holder)
            records = load_records(
                path,
                self._own(self.id, holder),
                *self._columns(holder),
                missing=self.missing,
                keep_empty=keep_empty,
                options=dataclasses.replace(options, sheet=sheet),
                not_missing=self.not_missing,
            )
            tell(records.notes)
            loaded.append(records)
        if len({records.block_kinds for records in loaded}) > 1:
            raise mpc.InputError("A block is a field in one file only. Give its kind, as COL:KIND.")
        return loaded

    def described(self, holder: int) -> str:
        """For --explain: the columns that are read from one of the files."""
        fields, blocks = self._columns(holder)
        compared = ", ".join("{} (as {})".format(*field_parts(each)) for each in fields)
        grouped = f" To choose which records to compare: {', '.join(blocks)}." * bool(blocks)
        return (
            f"The columns {compared}.{grouped} The column {self._own(self.id, holder)} names its "
            "own rows."
        )

    def _own(self, text: str, holder: int) -> str:
        return _of_holder(text, holder) if len(self.paths) == 2 else text

    def _columns(self, holder: int) -> tuple[list[str], list[str]]:
        blocks = ["+".join(self._own(p, holder) for p in each.split("+")) for each in self.blocks]
        return [self._own(each, holder) for each in self.fields], blocks


def _of_holder(text: str, holder: int) -> str:
    """One holder's side of `A=B` or `A=B:KIND`."""
    both, kind = split_kind(text)
    sides = both.split("=")
    if len(sides) > 2 or not all(sides):
        raise mpc.InputError(f"Write {text!r:.80} with one name for both files, or as COL_A=COL_B.")
    return sides[-holder] + f":{kind}" * bool(kind)


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading the `paths`, which reach the command as `files`."""

    @option("--id", metavar="COL", default="", help="The column with each row's own id.")
    @option(
        "--field",
        "fields",
        metavar="COL:KIND",
        multiple=True,
        required=True,
        help="A column to compare, as name, text, company, date, digits, phone, category, exact or "
        "verbatim. COL+COL:exact is one key. With two files, any COL may be COL_A=COL_B. The "
        "matcher gives the kinds alone.",
    )
    @option("--missing", metavar="TEXT", multiple=True, help="A text, such as NA, for no value.")
    @option(
        "--not-missing",
        metavar="TEXT",
        multiple=True,
        help="A real value that would be taken for a placeholder, such as 1900-01-01.",
    )
    @reading_options
    @functools.wraps(command)
    def with_files(**given: Any) -> None:
        given = {"blocks": (), "must_agree": (), **given}
        files = Files(**{name: given.pop(name) for name in Files.__annotations__})
        if files.paths and not files.id:
            raise click.UsageError("Name the column with each row's id, as --id COL.")
        command(files=files, **given)

    return with_files

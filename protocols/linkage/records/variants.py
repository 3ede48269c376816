"""The kinds that are another kind, read in their own way, and keys of several columns."""

import contextlib
import dataclasses
import hashlib
import re
from collections.abc import Collection, Iterator

import cleanco
import phonenumbers
import polars as pl

from mpc import InputError
from protocols.linkage.records import placeholders
from protocols.linkage.records.normalization import normalize
from protocols.tables import Column, Table, fold, tidy
from protocols.tables.cells import Cells
from protocols.tables.text import quoted

_NATIONAL_DIGITS = 10
"""A national number has at most so many, so any before them are a prefix such as 1 or 8."""
_INTERNATIONAL = re.compile(r"\W*?(\+|00(?=[1-9]))")
_EXTENSION = re.compile(r"(?i)(?<=\d)\W*(?:x|ext)\W*\d+\s*$")


def national_number(text: str) -> str:
    """A telephone number without its country's code, its trunk prefix and its extension."""
    number = _EXTENSION.sub("", text)
    if prefix := _INTERNATIONAL.match(number):
        with contextlib.suppress(phonenumbers.NumberParseException):
            number = str(phonenumbers.parse("+" + number[prefix.end() :]).national_number)
    digits = normalize(number, "digits")
    return digits[-_NATIONAL_DIGITS:] if digits.isdigit() else text


def without_legal_form(text: str) -> str:
    """A firm's name without Ltd, GmbH and their like, and with "and" for &."""
    return str(cleanco.basename(tidy(text)) or text).replace("&", " and ")


def as_written(text: str) -> str:
    """Letters and digits that differ wherever two texts do, whatever is later done to them."""
    return hashlib.blake2b(tidy(text).encode(), digest_size=12).hexdigest()


def refuse_case_sensitive_ids(cells: Cells) -> None:
    """Ids such as 7Ca and 7CA are two, and `exact` would make one of them."""
    seen: dict[str, str] = {}
    for index, text in enumerate(map(str.strip, cells.texts)):
        is_mixed = text.isalnum() and not (text.isupper() or text.islower() or text.isdigit())
        is_code = is_mixed and re.search(r"\d.*[a-zA-Z]", text)
        if is_code and (other := seen.setdefault(text.lower(), text)) != text:
            raise InputError(
                f"{cells.place(index)}, and in another row {quoted(other)}. The kind exact ignores "
                "case, and would merge them. Give it the kind verbatim, at both holders."
            )


def better_kinds(cells: Cells, kind: str) -> Iterator[str]:
    """A hint, if the column looks like one of a kind that reads it better."""
    sample = [text for text in cells.texts[:200] if text.strip()]
    if kind in ("digits", "exact"):
        is_named = re.search("phone|mobil|\\btel", fold(cells.name))
        if is_named or 10 * sum(text.startswith("+") for text in sample) > len(sample):
            yield f"{quoted(cells.name)} may have country codes in one file. Use the kind phone."
    elif kind in ("text", "name"):
        firms = sum(len(cleanco.basename(text).split()) < len(text.split()) for text in sample)
        if 4 * firms > len(sample):
            yield f"{quoted(cells.name)} has legal forms such as Ltd. Use the kind company."


def with_key(table: Table, name: str, kind: str, missing: Collection[str]) -> Table:
    """The table with a column `name`, such as site+number, that is equal where all its parts are.

    It is empty where one of them is, or has a placeholder.
    """
    parts = []
    for part in name.split("+"):
        column = table[part].distinct()
        cells = column.texts.to_list()
        texts = ["" if fold(c) in missing else normalize(c, "exact") for c in cells]
        for index in placeholders.listed(cells, texts, "exact"):
            texts[index] = ""
        if kind == "verbatim":
            texts = [text and as_written(cell) for text, cell in zip(texts, cells, strict=True)]
        # With its length, so that 1 and 23 are not 12 and 3.
        counted = [f"{len(text)}n{text}" if text else None for text in texts]
        parts.append(pl.Series(part, counted, pl.String).gather(column.codes))
    key = pl.select(pl.concat_str(*(pl.lit(each) for each in parts))).to_series()
    return dataclasses.replace(
        table, names=(*table.names, name), columns=(*table.columns, Column.of(key))
    )

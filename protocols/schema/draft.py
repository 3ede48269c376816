"""Drafting a schema from rows."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.choices import SHARED_MIN_ROWS, DraftOptions
from protocols.schema.column import MAX_VALUES, OTHER, Column
from protocols.schema.encoding import are_listed
from protocols.schema.inference import Inference, Request, infer_attribute
from protocols.schema.missing_codes import lies_among
from protocols.schema.order import in_order
from protocols.schema.profile import ColumnProfile
from protocols.schema.quantities import are_plain_numbers, listed_numbers
from protocols.schema.rows import read_people, with_target
from protocols.schema.scale import propose_scale
from protocols.schema.schema import MAX_ATTRIBUTES, MAX_CLASSES, Schema, with_classes
from protocols.schema.spellings import check_codings, find_code_na
from protocols.schema.values import checked_numbers, tally
from protocols.tables import ReadOptions, Source, Table
from protocols.tables.numbers import parse_numbers
from protocols.tables.text import Names, counted, fold, listing, quoted


class Draft(NamedTuple):
    """A schema, `notes` on how it was made, and `disclosures`: any rare values that it lists."""

    schema: Schema
    notes: list[str]
    disclosures: list[str]


def draft_schema(
    sources: Source | Sequence[Source],
    target: str | None = None,
    *,
    choices: DraftOptions | None = None,
    skip_unlabelled: bool = False,
    options: ReadOptions | None = None,
) -> Draft:
    """Propose a schema for pooled rows, however they are ordered or divided among the tables.

    Args:
        sources: A file or a frame, or several.
        target: The column that a model is to predict. Statistics need none.
        choices: What the user says about the columns.
        skip_unlabelled: Whether to skip rows without the target, rather than refuse them.
        options: How to read the files.

    Example:
        draft_schema("clinic.csv", "ill").schema.save("clinic.toml")
    """
    if isinstance(sources, str | os.PathLike) or not isinstance(sources, Sequence):
        sources = [sources]
    each = zip(sources, (options or ReadOptions()).for_files(len(sources)), strict=True)
    required = [target] if target else []
    tables = [read_people(source, required, own, others=True) for source, own in each]
    return draft_tables(tables, target or "", choices or DraftOptions(), skip_unlabelled)


def draft_tables(
    tables: Sequence[Table],
    target: str,
    choices: DraftOptions,
    skip_unlabelled: bool = False,
    needed: Sequence[str] | None = None,
    two_classes: str | None = None,
    *,
    linked: bool = False,
) -> Draft:
    """The draft for tables that have been read.

    The target may be "", for none. `needed` are the columns that an analysis names, of which
    `two_classes` is the one that it predicts.
    """
    min_rows = choices.least_rows(len(tables))
    _check_enough_rows(tables, min_rows)
    first = tables[0]
    target = target and first.spelling(target)
    names, notes = _shared_columns(tables, target, choices)
    requests = _requests(tables, [*names, *filter(None, [target])], choices, needed or (), min_rows)
    if target:
        column = requests[target].column
        _check_na(tables, requests[target])
        tables = [with_target(table, column, skip_unlabelled, quietly=True) for table in tables]
        _check_enough_rows(tables, min_rows)
    found = {name: _infer(tables, requests[name]) for name in names}
    attributes = [each.attribute for each in found.values() if each.attribute]
    notes += [note for each in found.values() for note in each.notes]
    if not attributes and not linked:
        purpose = f"to predict {quoted(target)}" if target else "for the schema"
        raise InputError(" ".join([f"No column is left {purpose}.", *notes[:5]]))
    schema = Schema("", (), attributes, linked=linked)
    if target:
        may_be_number = choices.numeric_target
        schema, found[target] = _with_outcome(schema, tables, requests[target], may_be_number)
        notes += found[target].notes
    check_shared_codes(tables, [each.name for each in schema.typed_columns], choices)
    kept = {first.spelling(name) for name in choices.keep}
    predicted = first.spelling(two_classes) if two_classes else target
    for each in schema.columns:
        if not each.cuts and each.name not in kept:
            lists = [_values(table, each.typed) for table in tables]
            notes += check_codings(each.typed, lists, is_target=each.name == predicted)
    disclosures = [
        f"{quoted(name)} discloses values that fewer than {SHARED_MIN_ROWS} rows have: "
        f"{listing(inference.rare, most=MAX_VALUES)}."
        for name, inference in found.items()
        if inference.rare
    ]
    order = DraftOptions(reference=choices.reference, event=choices.event)
    has_event = choices.event is not None
    return Draft(schema.adjusted(order, target if has_event else None), notes, disclosures)


def _check_enough_rows(tables: Sequence[Table], min_rows: int) -> None:
    rows, sources = sum(map(len, tables)), listing([t.source for t in tables]) or "no table"
    if not rows:
        raise InputError(f"There are no rows to draft a schema from, in {sources}.")
    if rows < min_rows:
        raise InputError(
            f"A draft lists only what {min_rows} rows have, and there are just "
            f"{counted(rows, 'row')} in {sources}. If their values may be shown, give `min_rows=1`."
        )


def _requests(
    tables: Sequence[Table],
    names: Sequence[str],
    choices: DraftOptions,
    needed: Sequence[str],
    min_rows: int,
) -> dict[str, Request]:
    """What the user has said about each of the columns. A misspelt name is refused."""
    first = tables[0]

    def spelt(given: Sequence[str]) -> set[str]:
        return set(map(first.spelling, given))

    references = [name for name, _ in choices.reference_pairs(first.__contains__)]
    categorical, real = spelt([*choices.categorical, *references]), spelt(choices.number)
    if both := categorical & real:
        raise InputError(f"{quoted(min(both))} cannot be both a category and a number.")
    is_needed = spelt(needed)
    keep = spelt(choices.keep) | categorical | real | is_needed
    missing: dict[str, dict[str, str]] = {name: {} for name in names}
    for column, text in choices.missing_pairs(first.__contains__):
        for name in [first.spelling(column)] if column else _columns_of(text, tables, names):
            missing.get(name, {})[fold(text)] = text
    requests = {}
    for name in names:
        # As a listed value, NA is no longer a spelling of a missing one.
        has_na = name in categorical and "na" not in missing[name] and find_code_na(tables, name)
        values, texts = ("NA",) * bool(has_na), tuple(sorted(missing[name].values()))
        requests[name] = Request(
            Column(name, values=values, missing=texts, real=name in real),
            choices.bins,
            min_rows,
            keep=name in keep,
            categorical=name in categorical,
            is_needed=name in is_needed,
        )
    return requests


def _columns_of(text: str, tables: Sequence[Table], names: Sequence[str]) -> Sequence[str]:
    """The columns that a missing text without a column is for: of a number, those that have it."""
    if not are_plain_numbers([text]):
        return names
    having = [n for n in names if any(are_listed(t[n].texts, [text]).any() for t in tables)]
    return having or names


def check_shared_codes(
    tables: Sequence[Table], names: Sequence[str], choices: DraftOptions
) -> None:
    """Refuse a missing code for all columns that is an ordinary number in one of them."""
    for text in (each for each in choices.missing if are_plain_numbers([each])):
        [code] = listed_numbers([text], "")
        for table in tables:
            for name in filter(table.__contains__, names):
                cells = table[name]
                numbers = np.fmin(*parse_numbers(cells.texts))
                if lies_among(code, tally(numbers, cells.counts())[0]):
                    raise InputError(
                        f"{table.place(cells.first_row(numbers == code))}: {name} is {text}, which "
                        f"lies among its other numbers, so `missing={text!r}` is ambiguous. Name "
                        f"each column in which it means no value, as `missing='COL={text}'`."
                    )


def _infer(tables: Sequence[Table], request: Request) -> Inference:
    column = request.column
    profile = ColumnProfile.of(tables, column)
    found = infer_attribute(replace(request, column=replace(column, values=())), profile)
    if found.attribute is None:
        if request.is_needed:
            raise InputError(found.notes[-1])
    elif not found.attribute.typed.is_numeric:
        if column.real:
            raise InputError(f"`number=` names {quoted(column.name)}, which holds no numbers.")
        _check_na(tables, request)
    return found


def _check_na(tables: Sequence[Table], request: Request) -> None:
    name, is_missing = request.column.name, "na" in map(fold, request.column.missing)
    if not (request.categorical or is_missing) and (place := find_code_na(tables, name)):
        raise InputError(
            f'{place}: {name} is "NA", beside other codes of two letters. If it means no value, '
            f"give `missing='{name}=NA'`. If it is a code, give `categorical={name!r}`."
        )


def _with_outcome(
    schema: Schema, tables: Sequence[Table], request: Request, may_be_number: bool
) -> tuple[Schema, Inference]:
    """The schema with the target, as a number if it may be and has many, or else as classes."""
    request, name = replace(request, keep=True), quoted(request.column.name)
    if may_be_number and not request.categorical:
        found = _infer(tables, replace(request, bins=2, min_rows=1, is_needed=True)).attribute
        if found and found.cuts and found.typed.type == "number":
            column = replace(found.typed, other=None)
            numbers = [checked_numbers(t, column)[t[column.name].codes] for t in tables]
            center, scale = propose_scale([each[~np.isnan(each)] for each in numbers])
            note = f"{name} is predicted as a number. For classes, use `categorical=`."
            schema = replace(schema, outcome=column, center=center, scale=scale)
            return schema, Inference(None, [note])
    inference = _infer(tables, replace(request, is_target=True, is_needed=False))
    classes: Attribute | None = inference.attribute
    if classes is None or len(classes.values) > MAX_CLASSES:
        raise InputError(
            f"{name} cannot be the target: it has more than {MAX_CLASSES} different values, or "
            "very long ones. Choose a column of classes. `mpc boost` can predict a number."
        )
    if classes.other and classes.values == (OTHER,):
        raise InputError(
            f"{name} cannot be the target: no class is in {request.min_rows} rows. `min_rows=1` "
            "lists them all. `mpc boost` can predict a number."
        )
    if len(classes.values) == 1:
        inference.notes.append(f"Every row has the class {quoted(classes.values[0])}.")
    return with_classes(classes, schema.attributes, schema.linked), inference


def _values(table: Table, column: Column) -> list[str]:
    """The values that one party's table has."""
    listed = replace(column, type="category", unit="", other=None)
    found = ColumnProfile.of([table], listed).categories(with_numbers=True)
    return in_order(found.rows) if found else []


def _shared_columns(
    tables: Sequence[Table], target: str, choices: DraftOptions
) -> tuple[list[str], list[str]]:
    """The names of the candidate attributes, as the first table has them, and notes on the rest."""
    for name in choices.drop:
        if not any(name in table for table in tables):
            raise InputError(f"`drop=` names {quoted(name)}, but there is no such column.")
    names, notes = [], []
    for table in tables:
        index = Names(table.names)
        dropped = {position + 1 for name in choices.drop for position in index.find(name)}
        for number, (name, column) in enumerate(zip(table.names, table.columns, strict=True), 1):
            if not name:
                if (column.texts.str.strip_chars() != "").any():
                    notes.append(f"Left out column {number} of {table.source}: it has no name.")
            elif (target and column is table[target]) or number in dropped:
                continue
            elif lacking := [other.source for other in tables if name not in other]:
                notes.append(f"Left out {quoted(name)}: {lacking[0]} has no such column.")
            elif table is tables[0]:
                names.append(name)
    if len(names) > MAX_ATTRIBUTES:
        raise InputError(
            f"{tables[0].source} has {len(names):,} columns besides the target, and the limit is "
            f"{MAX_ATTRIBUTES:,}. Remove some, or name them with `drop=`."
        )
    return names, list(dict.fromkeys(notes))

"""A user's choices applied to the columns of a schema."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.choices import DraftOptions
from protocols.schema.column import MISSING, Column, find_column, matching_columns
from protocols.schema.encoding import are_listed
from protocols.tables.text import fold, listing, quoted


def adjust(
    attributes: Sequence[Attribute], choices: DraftOptions, two_classes: str | None
) -> list[Attribute]:
    """The same attributes, as `Schema.adjusted` describes."""
    found = {each.name: each for each in attributes}

    def named(name: str) -> Attribute:
        return found[find_column(attributes, name).name]

    def is_column(name: str) -> bool:
        return bool(matching_columns(attributes, name))

    def put(attribute: Attribute) -> None:
        found[attribute.name] = attribute

    for name, text in choices.missing_pairs(is_column):
        for attribute in [named(name)] if name else list(found.values()):
            put(with_missing(attribute, [text]))
        if name and MISSING not in (attribute := named(name)).values:
            put(replace(attribute, values=(*attribute.values, MISSING)))
    for name in choices.number:
        put(_as_number(named(name)))
    for name in choices.categorical:
        put(_as_category(named(name)))
    for name, value in choices.reference_pairs(is_column):
        put(_moved(_as_category(named(name)), value, "reference"))
    if two_classes:
        put(_with_two_classes(named(two_classes)))
        if choices.event is not None:
            put(_moved(named(two_classes), choices.event, "event"))
    elif choices.event is not None:
        raise InputError("`event=` is for a target of two classes, and there is none.")
    return list(found.values())


def with_missing(attribute: Attribute, texts: Iterable[str]) -> Attribute:
    """The attribute with these `texts` for no value too. One that it lists becomes "?"."""
    column = attribute.typed
    missing = sorted({fold(text): text for text in [*texts, *column.missing]}.values())
    code_of = dict(zip(column.values, column.codes, strict=False))
    cells = pl.Series([code_of.get(word, word) for word in attribute.words], dtype=pl.String)
    is_gone = are_listed(cells, missing) | are_listed(
        pl.Series(attribute.words, dtype=pl.String), missing
    )
    words = [word for word, gone in zip(attribute.words, is_gone, strict=True) if not gone]
    if len(words) < len(attribute.words) and MISSING not in words:
        words.append(MISSING)
    return Attribute.binned(
        column,
        attribute.cuts,
        words,
        missing=missing,
        codes=[code_of[word] for word in words if word in code_of],
        other=column.other if column.other in (None, *words) else MISSING,
    )


def _as_number(attribute: Attribute) -> Attribute:
    if attribute.typed.type == "category":
        raise InputError(
            f"The schema has {quoted(attribute.name)} as a category. To use it as a number, draft "
            f"the schema with `number={attribute.name!r}`."
        )
    return attribute.with_details(real=True)


def _as_category(attribute: Attribute) -> Attribute:
    if attribute.cuts:
        raise InputError(
            f"{quoted(attribute.name)} has bins in the schema, and no list of values. Draft the "
            f"schema with `categorical={attribute.name!r}`."
        )
    return attribute.with_details(type="category", unit="", range=None, real=False)


def _with_two_classes(attribute: Attribute) -> Attribute:
    # Of a number's two values, a text such as "unknown" is none.
    column = attribute.typed
    if len(column.values) != 2:
        has = "many numbers" if attribute.cuts else listing(attribute.words)
        raise InputError(
            f"{quoted(column.name)} must have two classes, but has {has}. If one means no value, "
            f"give `missing='{column.name}=TEXT'`."
        )
    extra = [word for word in attribute.words if word not in (*column.values, MISSING)]
    return _as_category(with_missing(attribute, extra))


def _moved(attribute: Attribute, value: str, role: str) -> Attribute:
    """The category with `value` first if it is the reference, and last if it is the event."""
    column = attribute.typed
    at = _position(column, value, role)
    rest = [i for i in range(len(column.values)) if i != at]
    order = [at, *rest] if role == "reference" else [*rest, at]
    values = [column.values[i] for i in order] + [MISSING] * (MISSING in attribute.values)
    return Attribute(column, values, codes=[column.codes[i] for i in order if column.codes])


def _position(column: Column, value: str, role: str) -> int:
    if value in column.values:
        return column.values.index(value)
    for texts in (column.values, column.codes):
        found = np.flatnonzero(are_listed(pl.Series(texts, dtype=pl.String), [value]))
        if len(found) == 1:
            return int(found[0])
    raise InputError(
        f"{quoted(column.name)} has no value {quoted(value)} to be its {role}. "
        f"It has: {listing(column.values)}."
    )

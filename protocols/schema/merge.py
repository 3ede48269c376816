"""Merging parties' drafts, from the drafts alone."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mpc import InputError
from protocols.schema.adjusting import with_missing
from protocols.schema.attribute import Attribute
from protocols.schema.binning import merge_cuts
from protocols.schema.column import MISSING, OTHER, Column, find_column
from protocols.schema.draft import Draft
from protocols.schema.inference import FAR_DAYS
from protocols.schema.order import in_order
from protocols.schema.scale import merge_scales
from protocols.schema.schema import Schema, with_classes
from protocols.schema.spellings import check_codings
from protocols.tables import dates
from protocols.tables.amounts import split_amounts, unit_key
from protocols.tables.numbers import parse_numbers
from protocols.tables.table import Mask
from protocols.tables.text import Names, fold, listing, name_key, quoted, tidy

_EXCEL_1970 = 25_569


def merge_drafts(
    schemas: Sequence[Schema],
    target: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Draft:
    """One schema that fits the rows behind each draft, in the first one's order of columns.

    Args:
        schemas: The parties' drafts of pooled data.
        target: The column to predict, if the drafts have none.
        keep: Columns whose values do differ between the parties, although they look like two
            codings of the same.
        drop: Columns to leave out.

    Example:
        merge_drafts([Schema.load("alice.toml"), Schema.load("bob.toml")]).schema.save("both.toml")
    """
    schemas = _with_one_target(schemas, target)
    everything = list(
        {name_key(c.name): c for s in schemas[::-1] for c in s.typed_columns}.values()
    )
    kept, dropped = (
        {name_key(find_column(everything, name).name) for name in names} for names in (keep, drop)
    )
    notes: list[str] = []

    def merged(drafts: Sequence[Attribute], is_target: bool = False) -> Attribute:
        missing = [text for each in drafts for text in each.typed.missing]
        drafts = [with_missing(each, missing) for each in drafts]
        attribute = _attribute(drafts)
        if name_key(attribute.name) not in kept:
            notes.extend(_check_codings(attribute, drafts, is_target))
        return attribute

    indexes = [Names(attribute.name for attribute in schema.attributes) for schema in schemas]
    attributes = []
    for number, schema in enumerate(schemas):
        for name in (attribute.name for attribute in schema.attributes):
            found = [index.find(name) for index in indexes]
            if name_key(name) in dropped:
                continue
            if any(len(positions) != 1 for positions in found):
                notes.append(f"Left out {quoted(name)}: not every draft has it.")
            elif number == 0:
                same = [s.attributes[p[0]] for s, p in zip(schemas, found, strict=True)]
                if cause := _mismatch(same):
                    notes.append(f"Left out {quoted(name)}: {cause}")
                else:
                    attributes.append(merged(same))
    if not attributes:
        raise InputError(" ".join(["The drafts have no attribute in common.", *notes[:5]]))
    if any(each.scale for each in schemas):
        schema = _with_numeric_target(schemas, attributes)
    elif schemas[0].outcome:
        classes = merged([each.columns[-1] for each in schemas], is_target=True)
        schema = with_classes(classes, attributes, linked=False)
    else:
        schema = Schema("", (), attributes)
    return Draft(schema, list(dict.fromkeys(notes)), [])


def _with_one_target(schemas: Sequence[Schema], target: str | None) -> list[Schema]:
    if not schemas:
        raise InputError("There is no draft to merge.")
    if any(schema.linked for schema in schemas):
        raise InputError("A draft is for linked data. Merge such drafts with `linked=True`.")
    target = target or next((schema.target for schema in schemas if schema.target), "")
    found = [each.with_target(target) if target and not each.target else each for each in schemas]
    for schema in found:
        if name_key(schema.target) != name_key(target):
            raise InputError(
                f"The target is {quoted(target)}, but one draft predicts {quoted(schema.target)}. "
                "Make every draft with the same `target=`."
            )
    return found


def _with_numeric_target(schemas: Sequence[Schema], attributes: Sequence[Attribute]) -> Schema:
    scales = [(each.center, each.scale) for each in schemas if each.scale]
    units = {unit_key(each.unit) for each in schemas if each.unit}
    if len(scales) < len(schemas) or len(units) > 1:
        raise InputError(
            f"One draft has {quoted(schemas[0].target)} as a number, and another has it as classes "
            "or in another unit. Give both drafts the same `classes`, or a `scale` and one `unit`."
        )
    center, scale = merge_scales(scales)
    outcome = _column([each.typed_columns[-1] for each in schemas], has_cuts=True)
    return Schema(outcome, (), attributes, center=center, scale=scale)


def _mismatch(drafts: Sequence[Attribute]) -> str | None:
    """Why the drafts cannot be merged."""
    numbers = [cut for each in drafts if each.typed.type == "number" for cut in each.cuts]
    days = [cut for each in drafts if each.typed.type == "date" for cut in each.cuts]
    # Numbers near the other draft's dates, if they are read as Excel's days, are just that.
    if numbers and days and abs(np.median(numbers) - _EXCEL_1970 - np.median(days)) > FAR_DAYS / 5:
        return "one draft has dates there, and another numbers. Write dates as 1970-01-24."
    units = {unit_key(draft.unit): draft.unit for draft in drafts if draft.unit}
    if len(units) > 1:
        return f"the drafts have the units {listing([*units.values()])}. Convert one to the other."
    return None


def _check_codings(merged: Attribute, drafts: Sequence[Attribute], is_target: bool) -> list[str]:
    name = quoted(merged.name)
    if not merged.cuts:
        notes = check_codings(merged.typed, [each.words for each in drafts], is_target)
        if merged.other == OTHER and merged.typed.type == "category":
            notes.append(
                f'{name} has the value "{OTHER}", for what a draft did not list. If the other '
                "draft lists all of that, remove it: a fit refuses an empty category."
            )
        return notes
    if codes := [word for word in merged.words if re.fullmatch(r"0\d+", word)]:
        raise InputError(
            f"One draft has codes such as {codes[0]} in {name}, and another has numbers, which may "
            "have lost their zeros. Write them alike in both files, and draft again with "
            f"`categorical={merged.name!r}`."
        )
    return []


def _column(drafts: Sequence[Column], has_cuts: bool) -> Column:
    """What the drafts say of a column, apart from its values."""
    types = {each.type for each in drafts}
    is_number = has_cuts or types == {"number"}
    column = Column(
        drafts[0].name, "date" if "date" in types else "number" if is_number else "category"
    )
    missing = {fold(text): text for each in reversed(drafts) for text in each.missing}
    column = replace(column, missing=tuple(sorted(missing.values())))
    alike = [each for each in drafts if each.type == column.type]
    ends = [end for each in alike for end in each.range or ()]
    return replace(
        column,
        range=(min(ends), max(ends)) if ends else None,
        unit=next((each.unit for each in alike if each.unit), ""),
        real=any(each.real for each in alike),
    )


def _attribute(drafts: Sequence[Attribute]) -> Attribute:
    column = _column([each.typed for each in drafts], any(each.cuts for each in drafts))
    if coded := [each for each in drafts if each.typed.codes]:
        if len({(each.typed.values, each.typed.codes) for each in drafts}) > 1:
            raise InputError(
                f"The drafts give {quoted(column.name)} different `codes`. Agree on them."
            )
        return max(coded, key=lambda each: len(each.values))
    cuts = merge_cuts([each.cuts for each in drafts if each.typed.type == column.type])
    lists, others = [], set()
    for draft in drafts:
        words, other = list(draft.words), draft.other
        if cuts and not draft.cuts:
            # A party with few different numbers listed them, and the bins now cover them.
            binned = _are_binned(words, column)
            words = [w for w, is_in in zip(words, binned, strict=True) if not is_in and w != other]
            words, other = (list({*words, MISSING}), MISSING) if other else (words, None)
        lists.append(words)
        others |= {fold(other)} if other else set()
    # Drafts that agree keep their order, which may name a reference or an event.
    present = [[word for word in words if word != MISSING] for words in lists]
    words = _union(lists)
    if all(each == present[0] for each in present):
        words = present[0] + [MISSING] * (MISSING in words)
    if len(others) > 1:
        raise InputError(
            f"The drafts give {quoted(column.name)} different values for `other`. Agree on one."
        )
    other = next((word for word in words if fold(word) in others), None)
    return Attribute.binned(column, cuts, words, other=other)


def _are_binned(words: Sequence[str], column: Column) -> Mask:
    texts = pl.Series(words, dtype=pl.String)
    if column.type == "date":
        return texts.str.contains(rf"{dates.WRITTEN}|^\d{{5}}$").to_numpy()
    parts = split_amounts(texts)
    fits = np.array([unit_key(each) in ("", unit_key(column.unit)) for each in parts["unit"]], bool)
    binned: Mask = fits & ~np.isnan(np.fmax(*parse_numbers(parts["number"])))
    return binned


def _union(lists: Sequence[Sequence[str]]) -> list[str]:
    """Each value once, sorted. Spellings stay apart only if one draft tells them apart."""
    spellings: dict[str | float, list[set[str]]] = {}
    for number, texts in enumerate(lists):
        sizes = parse_numbers(pl.Series(texts, dtype=pl.String)).point.tolist()
        for text, size in zip(texts, sizes, strict=True):
            key = fold(text) if math.isnan(size) else size
            spellings.setdefault(key, [set() for _ in lists])[number].add(tidy(text))
    union: list[str] = []
    for by_draft in spellings.values():
        together = sorted(set().union(*by_draft), key=lambda text: (len(text), text))
        union += together if max(map(len, by_draft)) > 1 else together[:1]
    return in_order(union)

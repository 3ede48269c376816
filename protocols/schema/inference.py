"""Inferring a column's type and branches from its profile, or that it is better left out.

A column looks like an identifier if it has one of these:

- 10 or more different texts, and more than half as many as it has rows;
- whole numbers that all differ, and count up in one or two ranges or have one length of 8 or more;
- a name such as `id`, `name` or `email`, and mostly different values;
- the name of a record number, such as `mrn`, and over 10 values with fewer than 20 rows for each.
"""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.binning import propose_cuts, propose_date_cuts, with_full_bins
from protocols.schema.choices import SHARED_MIN_ROWS
from protocols.schema.column import MAX_TEXT_LENGTH, MAX_VALUES, MISSING, OTHER, Column
from protocols.schema.order import in_order, no_and_yes
from protocols.schema.profile import Categories, ColumnProfile
from protocols.schema.quantities import (
    BOUND,
    are_ordered,
    are_plain_numbers,
    listed_unit,
    read_days,
)
from protocols.schema.sharing import personal_content
from protocols.tables import dates
from protocols.tables.amounts import read_amounts, split_amounts, unit_key
from protocols.tables.missing import NO_NUMBER
from protocols.tables.text import counted, fold, listing, number_text, quoted

FEW_NUMBERS = 10
FEW_TEXTS = 5
MANY_VALUES = 200
FAR_DAYS = 50 * 365
"""Days counted from 1960 or 1970, and read as Excel's, are off by more than this."""
_ROWS_FOR_A_BRANCH = 5
"""Of many different texts among numbers, those that fewer rows have count as missing."""

_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|nr|no\.?|num|number|uuid|ssn|e-?mail|phone)$|#$|^name$)|[a-z]I[Dd]$"
)
_RECORD_NUMBER = re.compile(
    r"(?i)(?:^|[\W_])(?:mrn|ssn|npi|urn|pid)(?:$|[\W_])|fall-?(?:nr|nummer)|"
    r"(?:patient|patienten|pat|subject|person|participant|record|rec|chart|case|file|member|client"
    r"|customer|account|acct|encounter|admission|claim|policy|invoice|order|serial|nhs|row|sample)"
    r"[\W_]*(?:id|no|nr|num|number|nummer|key|#)\.?$"
)
_ROWS_PER_RECORD = 20
"""A record number may repeat, with a row for each visit. A hospital's number repeats far more."""
_MOSTLY = 0.8
_CODE = re.compile(r"0[0-9]+(?:[.,][0-9]+)?|[0-9]{16,}")
_REMARK = re.compile(r"[^\W\d]{2}\.? | [^\W\d]{2}|[~≈?*]")
_COMPACT_DATE = r"^\s*(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\.0)?\s*$"
_DAY_NUMBER = r"^\s*[1-5]\d{4}(?:[.,]\d+)?\s*$"
"""Excel's days from 1927 to 2064. Only the column's name tells them from salaries."""
_DATE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:date|dt|dob|born|birthdate|birthday|fecha)(?:$|[\W_])|datum|^day$|_on$)"
    r"|[a-z]Date"
)


@dataclass(frozen=True)
class Request:
    """How to draft a column, of which only the name, the missing texts and `real` are known."""

    column: Column
    bins: int
    min_rows: int = 1
    keep: bool = False
    """It overrules the signs of an identifier."""
    categorical: bool = False
    is_target: bool = False
    """Its values are listed as classes, also if they are numbers."""
    is_needed: bool = False
    """An analysis names it, so it must not turn into a category for want of an option."""

    @property
    def has_list(self) -> bool:
        return self.categorical or self.is_target


@dataclass(frozen=True)
class Inference:
    """An attribute or the reason for none, notes on how it was read, and its rare values."""

    attribute: Attribute | None
    notes: list[str] = field(default_factory=list)
    rare: list[str] = field(default_factory=list)


def infer_attribute(request: Request, profile: ColumnProfile) -> Inference:
    """Bins for many numbers or dates, a list for anything else, and nothing for an identifier."""
    name, notes = request.column.name, []
    try:
        found = None if request.has_list else _dates(request, profile) or _amounts(request, profile)
    except InputError as error:
        if request.is_needed:
            raise
        # For a tree, dates or amounts that can be read in two ways are still good as texts.
        found, notes = None, [f"{quoted(name)} has no bins. {error}"]
    found = found or _binned_or_listed(request, profile)
    is_shared = request.min_rows > 1 and not request.keep
    if is_shared and found.attribute and (content := personal_content(found.attribute, profile)):
        return _left_out(name, f"it seems to hold {content}. Use `keep=` to have it.")
    return replace(found, notes=[*notes, *found.notes])


def _dates(request: Request, profile: ColumnProfile) -> Inference | None:
    """One table's dates show that the other's numbers are dates too."""
    column = request.column
    forms = [_COMPACT_DATE, *[_DAY_NUMBER] * bool(_DATE_NAME.search(column.name))]
    are_digits = not column.real and any(min(profile.shares(form)) > _MOSTLY for form in forms)
    if not are_digits and max(profile.shares(dates.WRITTEN)) <= _MOSTLY:
        return None
    # The rows are read again once there is a schema, and any notes are given then.
    days = profile.read_by(functools.partial(read_days, tell=lambda _: None))
    _check_origin(column.name, days)
    least = 1 if profile.has_numbers else FEW_NUMBERS
    return _quantities(replace(request, column=replace(column, type="date")), days, least)


def _check_origin(name: str, days: ColumnProfile) -> None:
    """Excel, SAS and R count days from years that are decades apart, so a wrong guess shows."""
    middles = days.medians()
    for table, share, middle in zip(days.tables, days.shares(_DAY_NUMBER), middles, strict=True):
        is_far = np.nanmax(abs(middles - middle), initial=0) > FAR_DAYS
        if share > _MOSTLY and table.date_origin is None and is_far:
            raise InputError(
                f"{table.source}: {quoted(name)} counts days. If Excel's, they are decades from "
                "the other table's dates. Say whose they are with `date_origin=`."
            )


def _amounts(request: Request, profile: ColumnProfile) -> Inference | None:
    """Numbers of which some have one unit or a bound."""
    texts = profile.near_numbers()
    if texts.is_empty() or (unit := _unit(texts, profile.number_rows)) is None:
        return None
    column = replace(request.column, type="number", unit=unit)
    amounts = profile.read_by(functools.partial(read_amounts, unit=unit))
    return _quantities(replace(request, column=column), amounts, FEW_NUMBERS)


def _quantities(request: Request, profile: ColumnProfile, least: int) -> Inference | None:
    """Bins, if the profile has more than `least` different numbers and few other texts."""
    categories, name = profile.categories(with_numbers=False), request.column.name
    if not categories or len(profile.numbers()[0]) <= least:
        return None
    if not request.keep and (_IDENTIFIER_NAME.search(name) or _RECORD_NUMBER.search(name)):
        return None
    return _binned(request, profile, categories) if _are_few(request, profile, categories) else None


def _unit(texts: pl.DataFrame, plain_rows: int) -> str | None:
    """The one unit of the amounts among `texts`. It is empty if they have only bounds."""
    parts = split_amounts(texts["text"]).with_columns(texts["rows"]).filter(pl.col("number") != "")
    units = parts.filter(pl.col("unit") != "").group_by("unit").agg(pl.col("rows").sum())
    spellings: list[str] = units.sort("rows", "unit", descending=True)["unit"].to_list()
    # A few cells such as 12a or "5 or more" do not make their letters the column's unit.
    is_symbol = len(spellings) == 1 and not any(map(str.isalpha, spellings[0]))
    if not is_symbol and _rows(units) <= (1 - _MOSTLY) * plain_rows:
        return "" if (parts["bound"] != "").any() else None
    if len({*map(unit_key, spellings)}) == 1:
        return spellings[0]
    if _rows(parts) > _MOSTLY * _rows(texts) and parts["number"].n_unique() > FEW_NUMBERS:
        raise InputError(f"Its numbers have several units: {listing(spellings, 5)}.")
    return None


def _rows(texts: pl.DataFrame) -> int:
    return int(texts["rows"].sum())


def _binned_or_listed(request: Request, profile: ColumnProfile) -> Inference:
    name = request.column.name
    categories = profile.categories(with_numbers=False)
    if categories and _is_numeric(request, profile, categories):
        numbers, counts = profile.numbers()
        if not request.keep and _numbers_identify(name, numbers, counts):
            return _identifier(name)
        if len(numbers) > FEW_NUMBERS and not request.has_list:
            column = replace(request.column, type="number")
            return _binned(replace(request, column=column), profile, categories)
        # As codes, 250.1 and 250.10 are two, though 2 and 2.0 are one.
        variants = profile.number_variants() if request.categorical else []
        are_codes = any(re.search(r"\.\d*[1-9]0+$", text) for each in variants for text in each)
        if not categories.rows and len(numbers) < MAX_VALUES and not are_codes:
            rows = dict(zip(map(number_text, numbers.tolist()), counts.tolist(), strict=True))
            return _listed(request, Categories(rows, profile.number_variants(), categories.missing))
    categories = profile.categories(with_numbers=True)
    if categories is None or len(categories.rows) + bool(categories.missing) > MAX_VALUES:
        return _left_out(name, f"it has more than {MAX_VALUES:,} different values, the limit.")
    if any(len(text) > MAX_TEXT_LENGTH for text in categories.rows):
        return _left_out(name, f"it has a text of over {MAX_TEXT_LENGTH:,} characters, the limit.")
    if not request.keep:
        if not categories.rows:
            return _left_out(name, "it has no values. Use `keep=` to have it.")
        if _texts_identify(name, len(categories.rows), sum(categories.rows.values())):
            return _identifier(name)
        if len(categories.rows) > MANY_VALUES:
            return _left_out(
                name, f"it has {len(categories.rows)} different values. Use `keep=` to have it."
            )
    return _listed(request, categories, profile.labels())


def _is_numeric(request: Request, profile: ColumnProfile, categories: Categories) -> bool:
    """All numbers, or many numbers and a few `categories` such as "refused"."""
    if not profile.has_numbers or not _are_few(request, profile, categories):
        return False
    if not categories.rows:
        return True
    everything = profile.categories(with_numbers=True)
    return everything is None or len(everything.rows) - len(categories.rows) > FEW_NUMBERS


def _are_few(request: Request, profile: ColumnProfile, categories: Categories) -> bool:
    """Whether the texts among numbers are few, apart from spellings of no value and remarks."""
    # One code such as 01234 shows that the column's other digits are codes too.
    if any(_CODE.fullmatch(text) or len(text) > MAX_TEXT_LENGTH for text in categories.rows):
        return False
    texts = {text: rows for text, rows in categories.rows.items() if fold(text) not in NO_NUMBER}
    # V10.1 is a code, and "about 275" a remark.
    codes = sum(any(map(str.isdigit, text)) and not _REMARK.search(text) for text in texts)
    is_minority = request.is_needed or sum(texts.values()) < profile.number_rows
    return len(texts) <= FEW_TEXTS or (codes <= FEW_TEXTS and is_minority)


def _texts_identify(name: str, distinct: int, rows: int) -> bool:
    if _RECORD_NUMBER.search(name) and distinct > max(FEW_NUMBERS, rows / _ROWS_PER_RECORD):
        return True
    return 2 * distinct > rows and distinct >= (3 if _IDENTIFIER_NAME.search(name) else 10)


def _numbers_identify(name: str, numbers: NDArray[np.float64], counts: NDArray[np.int64]) -> bool:
    """Measurements are often all different too, so that alone proves nothing."""
    distinct, rows = len(numbers), int(counts.sum())
    if (numbers != np.floor(numbers)).any():
        return False
    if _IDENTIFIER_NAME.search(name) or _RECORD_NUMBER.search(name):
        return _texts_identify(name, distinct, rows)
    if distinct < max(rows, 10):
        return False
    low, high = int(numbers[0]), int(numbers[-1])
    # Each organisation may number its rows in a range of its own, so the widest gap is left out.
    is_serial = high - low - np.diff(numbers).max() + 1 < rows * (10 if rows >= 100 else 1)
    return is_serial or (low >= 10**7 and len(str(low)) == len(str(high)))


def _identifier(name: str) -> Inference:
    return _left_out(name, "it looks like an identifier. Use `keep=` to have it.")


def _left_out(name: str, reason: str) -> Inference:
    return Inference(None, [f"Left out {quoted(name)}: {reason}"])


def _binned(request: Request, profile: ColumnProfile, categories: Categories) -> Inference:
    column, (numbers, counts) = request.column, profile.numbers()
    propose = propose_date_cuts if column.type == "date" else propose_cuts
    bins = min(request.bins, int(counts.sum()) // request.min_rows)
    proposed = propose(numbers, counts, bins) if bins > 1 else []
    cuts = with_full_bins(proposed, numbers, counts, request.min_rows)
    texts = {text: rows for text, rows in categories.rows.items() if fold(text) not in NO_NUMBER}
    if len(texts) > FEW_TEXTS:
        common = sorted(texts, key=lambda text: (-texts[text], text))
        words = [text for text in common if texts[text] >= _ROWS_FOR_A_BRANCH]
    else:
        words = list(texts)
    words = in_order([word for word in words if texts[word] >= request.min_rows][:FEW_TEXTS])
    rest = sorted(texts.keys() - words, key=fold)
    notes, has = [], f"{quoted(column.name)} has {column.type}s, and also texts that"
    if rest:
        notes.append(f"{has} a tree counts as a missing value: {listing(rest)}.")
    if words:
        notes.append(
            f"{has} each get a branch: {listing(words)}. If one means no value, give "
            f"`missing='{column.name}=TEXT'`."
        )
    has_missing = bool(categories.missing) or len(words) < len(categories.rows)
    values = [*words, *[MISSING] * has_missing]
    if cuts:
        attribute = Attribute.binned(column, cuts, values, other=MISSING if rest else None)
    else:
        notes.append(
            f"{quoted(column.name)} has no bins, for want of {request.min_rows} rows each."
        )
        attribute = Attribute(column, dict.fromkeys([OTHER, *values]), other=OTHER)
    return Inference(attribute, [] if request.is_needed else notes, _rare(categories, words))


def _listed(request: Request, categories: Categories, labels: Sequence[str] = ()) -> Inference:
    column, notes = request.column, []
    if categories.variants:
        sets = listing([" = ".join(spellings) for spellings in categories.variants], most=5)
        notes.append(
            f"In {quoted(column.name)}, these spellings count as one value: {sets}. "
            "To tell them apart, list each in the schema."
        )
    if not request.categorical and _are_numbers(categories.rows):
        column = replace(column, type="number", unit=listed_unit(in_order(categories.rows)))
    words = [text for text, rows in categories.rows.items() if rows >= request.min_rows]
    rare, other = _rare(categories, words), None
    if hidden := len(categories.rows) - len(words):
        if not (words or request.keep or column.is_numeric):
            return _left_out(column.name, f"no value of it is in {request.min_rows} rows.")
        other = next((word for word in words if fold(word) == OTHER), OTHER)
        notes.append(
            f"In {quoted(column.name)}, {quoted(other)} stands for {counted(hidden, 'value')} "
            f"that fewer than {request.min_rows} rows have. `min_rows=1` lists all."
        )
    has_missing = categories.missing or not categories.rows
    values = in_order({*words, *filter(None, [other]), *[MISSING] * bool(has_missing)})
    if not no_and_yes(words):
        values.sort(
            key=lambda text: labels.index(fold(text)) if fold(text) in labels else len(labels)
        )
    return Inference(Attribute(column, values, other=other), notes, rare)


def _are_numbers(rows: dict[str, int]) -> bool:
    """Whether a short list holds numbers. "<65" and ">=65" are groups, as are 2, 4, "more"."""
    no_value = NO_NUMBER if "0" in rows else NO_NUMBER - {"none", "nil"}
    given = [text for text in rows if fold(text) not in no_value]
    if len(given) <= FEW_TEXTS and any(re.match(BOUND, text) for text in given):
        return False
    with_digits = sum(rows[text] for text in given if any(map(str.isdigit, text)))
    are_most = with_digits > _MOSTLY * sum(rows[text] for text in given)
    return are_plain_numbers(given) or (are_most and are_ordered(given))


def _rare(categories: Categories, listed: Sequence[str]) -> list[str]:
    return in_order(text for text in listed if categories.rows[text] < SHARED_MIN_ROWS)

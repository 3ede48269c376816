"""Dates in any common form, as yyyymmdd, or as yyyymm or yyyy where no more is known.

An impossible date keeps its digits.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from protocols.tables import day_numbers
from protocols.tables.cells import Cells
from protocols.tables.text import fold, without_fraction

WRITTEN = (
    r"^\s*(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[/.]\d\d?[/.]\d\d"
    r"|\d{4}-[01]\d\s*$|\d\d?\.?[- ]?\p{L}{3,10}\.?[- ]?\d\d(?:\d\d)?"
    r"|\p{L}{3,10}\.? \d\d?(?:[a-z]{2})?,? \d{4})(?:[ ,T:日]|$)"
)
"""A pattern for polars: the texts that can be nothing but a date."""

_MONTHS = (
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_TIME = re.compile(
    r" \d\d:\d\d:\d\d(?: [a-z]+| [+-]\d{4})?(?= \d{4}$)"  # Java and C put the year after it.
    r"|(?:(?<=\d)t|,? |(?<=-\d\d-\d\d)[+-])\d{1,2}:\d\d.*$"
    r"|(?<=[a-z]\d\d):.*$|(?<=[a-z]\d{4}):.*$"  # SAS: 19NOV1957:00:00:00
    r"|(?:(?<=\d) +|(?<=^\d{4}-\d\d-\d\d)-)\d\d\.\d\d\.\d\d(?:[., ].*)?$"  # Oracle and Db2
    r"|(?<=^\d{8})[t ]\d{4,6}.*$"
)
_COMPACT = re.compile(r"((?:18|19|20)\d\d(?:0\d|1[0-2])[0-3]\d)\d{4}(?:\d\d)?(?:[.+-].*)?")
_EVENING_IN_UTC = re.compile(r"(\d{4}-\d\d-\d\d)[t ](1[3-9]|2\d):[03]0:00[.0]* ?(?:z|utc|\+0[0:]+)")
_YEAR_AND_MONTH = re.compile(r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])")
_NUMBER, _WORD = re.compile(r"\d+"), re.compile(r"[^\W\d_]{3,}")
_CLEAR_MAJORITY = 9
"""Typing errors vote for the wrong order, so the right one needs this many votes for each."""
_LEAST_FILLED = 10


@dataclass(frozen=True)
class DateOptions:
    """The `date_order`, `latest_year` and `date_origin` of a `ReadOptions`."""

    order: str | None = None
    latest_year: int | None = None
    origin: str | None = None


class _Date(NamedTuple):
    year: str
    first: str = "00"
    second: str = "00"
    form: str = "fixed"
    """`fixed` if `first` is surely the month. Otherwise the form whose order is to be settled."""


def read_dates(cells: Cells, options: DateOptions, leaves_unknown: bool = False) -> list[str]:
    """The digits of each of the cells' texts. They are empty for one that is no date, which is
    reported unless the caller `leaves_unknown` texts to a check of its own."""
    folded = _in_local_time(cells, [without_fraction(fold(text)) for text in cells.texts])
    texts = [_without_time(text) for text in folded]
    texts = day_numbers.as_dates(cells, _split_six_digits(cells, texts, options), options.origin)
    year_last = _compact_year_is_last(texts)
    dates = [_parse(text, year_last) for text in texts]
    if options.order == "ymd" or (options.order is None and _short_year_is_first(cells, dates)):
        dates = [date and _with_year_first(date) for date in dates]
    orders = _orders(dates, cells.counts)
    results = [""] * len(texts)
    unknown, unordered, no_century = [], [], []
    for index, (text, date) in enumerate(zip(texts, dates, strict=True)):
        if not any(map(int, "".join(_numbers(text)))):  # Databases write 0000-00-00 for no date.
            continue
        if date is None:
            unknown.append(index)
            continue
        year, month, day, form = date
        if form != "fixed" and month != day:
            given = None if options.order == "ymd" else options.order
            chosen = given or orders.get(form) or _evident_order(date)
            if chosen is None:
                unordered.append(index)
                month = day = "00"
            month, day = (day, month) if chosen == "dmy" else (month, day)
        if len(year) == 2:
            if options.latest_year is None:
                no_century.append(index)
                continue
            year = str(options.latest_year - (options.latest_year - int(year)) % 100)
        results[index] = year + re.sub("(?:00)?00$", "", month + day)
    cells.tolerate(
        unordered,
        "which could have the day or the month first",
        "Give `date_order='dmy'` or `date_order='mdy'`.",
        outcome="only the year is compared",
    )
    cells.tolerate(
        no_century,
        "which has no century",
        "Give `latest_year=`, the last year that two digits can mean.",
    )
    cells.tolerate(
        [] if leaves_unknown else unknown,
        "which is in no known form of a date",
        "Write dates as 1970-01-24. If the column holds no dates, use the kind digits.",
        most=0.5,
    )
    return results


def without_fillers(cells: Cells, dates: list[str]) -> list[str]:
    """Where only a year or a month is known, a database still needs a day, such as 1 January."""
    for end, filler, least in ((4, "year", 1 / 20), (6, "month", 1 / 3)):
        endings: Counter[str] = Counter()
        for date, count in zip(dates, cells.counts, strict=True):
            endings[date[end:]] += count * (len(date) == 8)
        for ending in ("0101", "0701", "0630", "0615", "1231") if end == 4 else ("01", "15"):
            filled = [i for i, date in enumerate(dates) if date[end:] == ending]
            if len(filled) >= _LEAST_FILLED / 2 and endings[ending] >= max(
                _LEAST_FILLED, least * endings.total()
            ):
                cells.note(filled, f"and that day is too common, so only the {filler} is compared.")
                dates = [date[:end] if date[end:] == ending else date for date in dates]
    return dates


def _in_local_time(cells: Cells, texts: list[str]) -> list[str]:
    """Midnight east of Greenwich, once converted to UTC, is the evening before."""
    evenings = {i: found for i, t in enumerate(texts) if (found := _EVENING_IN_UTC.fullmatch(t))}
    if cells.share(evenings) <= 0.9 or len({found[2] for found in evenings.values()}) > 3:
        return texts
    cells.note([*evenings], "which is taken for midnight of the next day, in local time.")
    return [
        day_numbers.day_after(evenings[i][1]) if i in evenings else text
        for i, text in enumerate(texts)
    ]


def _without_time(text: str) -> str:
    return found[1] if (found := _COMPACT.fullmatch(text)) else _TIME.sub("", text)


def _split_six_digits(cells: Cells, texts: list[str], options: DateOptions) -> list[str]:
    """A column of six digits has a year and a month, or three parts, and may have lost a zero."""
    six = [i for i, text in enumerate(texts) if len(text) == 6 and text.isdecimal()]
    if cells.share(six) <= 0.5 or options.origin:
        return texts
    if cells.share(i for i in six if _YEAR_AND_MONTH.fullmatch(texts[i])) > 0.9 * cells.share(six):
        return [re.sub(r"^(\d{4})(\d\d)$", r"\1-\2", text) for text in texts]
    return [
        re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1/\2/\3", text.zfill(6)) if text.isdecimal() else text
        for text in texts
    ]


def _numbers(text: str) -> list[str]:
    found = _NUMBER.findall(text)
    return found if text.isascii() else ["".join(str(int(d)) for d in each) for each in found]


def _parse(text: str, year_last: bool) -> _Date | None:
    date = _parts(_numbers(text), text, year_last)
    is_whole = date and len(date.year) in (2, 4) and len(date.first) == len(date.second) == 2
    return date if is_whole else None


def _parts(numbers: list[str], text: str, year_last: bool) -> _Date | None:
    months = [month for month in map(_month, _WORD.findall(text)) if month]
    match numbers:
        case [year, day] if months and len(year) > 2:
            return _Date(year, months[-1], day.zfill(2))
        case [day, year] if months:
            return _Date(year, months[-1], day.zfill(2))
        case [year, month, day] if len(year) > 2:
            return _Date(year, month.zfill(2), day.zfill(2))
        case [first, second, year]:
            form = "dotted" if "." in text else "slashed"
            return _Date(year, first.zfill(2), second.zfill(2), form)
        case [first, second] if 4 in (len(first), len(second)):
            year, month = (first, second) if len(first) == 4 else (second, first)
            return _Date(year, month.zfill(2))
        case [year] if len(year) == 4:
            return _Date(year, *months[-1:]) if "e+" not in text else None
        case [digits] if year_last and len(digits) in (7, 8):
            return _Date(digits[-4:], digits.zfill(8)[:2], digits[-6:-4], "compact")
    digits = "".join(numbers)
    is_compact = len(digits) == 8 and "e+" not in text
    return _Date(digits[:4], digits[4:6], digits[6:]) if is_compact else None


def _month(word: str) -> str | None:
    start = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    fits = [i for i, names in enumerate(_MONTHS, 1) if f" {start}" in f" {names}"]
    return f"{fits[0]:02}" if len(fits) == 1 else None


def _compact_year_is_last(texts: Sequence[str]) -> bool:
    """In yyyymmdd the fifth and sixth digits are a month, and never a century."""
    compact = [text for text in texts if len(text) in (7, 8) and text.isdigit()]
    return 2 * sum(text[-4:-2] in ("18", "19", "20") for text in compact) > len(compact)


def _short_year_is_first(cells: Cells, dates: Sequence[_Date | None]) -> bool:
    """In 57-11-19, only a year can come first."""
    short = [(i, d) for i, d in enumerate(dates) if d and d.form != "fixed" and len(d.year) == 2]
    first = cells.share(i for i, date in short if date.first > "31")
    return first > _CLEAR_MAJORITY * cells.share(i for i, date in short if date.year > "31") and (
        first * _CLEAR_MAJORITY > cells.share(i for i, _ in short)
    )


def _with_year_first(date: _Date) -> _Date:
    is_short = date.form != "fixed" and len(date.year) == 2
    return _Date(date.first, date.second, date.year) if is_short else date


def _evident_order(date: _Date) -> str | None:
    return "dmy" if date.first > "12" else "mdy" if date.second > "12" else None


def _orders(dates: Sequence[_Date | None], counts: Sequence[int]) -> dict[str, str]:
    """The order of each form whose dates show it. With dots, the day is first by custom."""
    votes: Counter[tuple[str, str | None]] = Counter()
    for date, count in zip(dates, counts, strict=True):
        if date and date.form != "fixed" and max(date.first, date.second) <= "31":
            # 01/01/1900 can fill half a column, and reads the same in either order.
            votes[date.form, _evident_order(date)] += count * (date.first != date.second)
    orders = {} if votes["dotted", "mdy"] > votes["dotted", "dmy"] else {"dotted": "dmy"}
    for form in ("dotted", "slashed", "compact"):
        for order, other in (("dmy", "mdy"), ("mdy", "dmy")):
            # Two dates in three show their order, so a few votes among many are typing errors.
            if votes[form, order] * _CLEAR_MAJORITY >= votes[form, None] and (
                votes[form, order] > _CLEAR_MAJORITY * votes[form, other]
            ):
                orders[form] = order
    return orders

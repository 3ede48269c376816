"""Dates that a spreadsheet, a database or a statistics package has written as a count of time."""

import datetime
import re
from statistics import median_low

from mpc import InputError
from protocols.tables.cells import Cells

ORIGINS = {
    "excel": datetime.date(1899, 12, 30),
    "excel1904": datetime.date(1904, 1, 1),
    "sas": datetime.date(1960, 1, 1),
    "stata": datetime.date(1960, 1, 1),
    "r": datetime.date(1970, 1, 1),
    "unix": datetime.date(1970, 1, 1),
    "spss": datetime.date(1582, 10, 14),
}

_COUNT = re.compile(r"(?:/date\()?(-?\d{1,19}(?:[.,]\d+)?)(?:(?:[+-]\d{4})?\)/)?")
_YEAR = re.compile(r"1[89]\d\d|20\d\d")
_CALENDAR = re.compile(rf"{_YEAR.pattern}|9999|0+|\d{{7,8}}")
"""A year, or a date without separators."""
_DAY = 86_400
_UNITS = ((2e5, 1), (2e10, _DAY), (2e13, _DAY * 10**3), (2e16, _DAY * 10**6), (2e19, _DAY * 10**9))
"""A bound on a column's typical count, and how many such counts make a day."""
_SPSS = (9e9, 1.5e10)
"""Its seconds from 1868 to 2058."""
_EXCEL_1910 = 3654


def as_dates(cells: Cells, texts: list[str], origin: str | None) -> list[str]:
    """`texts`, with each count of days or seconds written as a date."""
    origin = origin and origin.lower()
    if origin not in (None, *ORIGINS):
        raise InputError(f"`date_origin=` is one of {', '.join(ORIGINS)}, not {origin!r:.60}.")
    numbers = {
        index: float(found[1].replace(",", "."))
        for index, text in enumerate(texts)
        if (found := _COUNT.fullmatch(text))
    }
    counts = {i: n for i, n in numbers.items() if not _CALENDAR.fullmatch(texts[i])}
    if cells.share(counts) <= 0.5:
        # A spreadsheet turns only the cells that it understands into dates, and leaves the others.
        counts = {i: n for i, n in counts.items() if 10_000 <= n < 60_000}
        if origin is None and cells.share(counts) < 0.1:
            return texts
    else:
        # Among Excel's days, 1957 is far more often a year than a day of 1905.
        has_years = origin in (None, "excel") and median_low(counts.values()) > 10_000
        years = {i for i in numbers if has_years and _YEAR.fullmatch(texts[i])}
        counts = {i: n for i, n in numbers.items() if (n or origin) and i not in years}
    if not counts:
        return texts
    typical = median_low(map(abs, counts.values()))
    unit = next(unit for bound, unit in _UNITS if typical < bound)
    chosen = origin or _usual_origin(cells, counts, typical, unit)
    dates = {index: _date(count, unit, chosen) for index, count in counts.items()}
    if origin is None:
        first = next(iter(dates))
        cells.note(
            [*dates],
            f"which is read as {dates[first] or 'a date'}, as with `date_origin='{chosen}'`. If "
            f"that is wrong, give another: {', '.join(ORIGINS)}.",
        )
    return [dates.get(index) or text for index, text in enumerate(texts)]


def day_after(date: str) -> str:
    try:
        return str(datetime.date.fromisoformat(date) + datetime.timedelta(1))
    except (ValueError, OverflowError):
        return date


def _usual_origin(cells: Cells, counts: dict[int, float], typical: float, unit: int) -> str:
    if unit > 1:
        return "spss" if _SPSS[0] < typical < _SPSS[1] else "unix"
    # Excel has no day before 1900, and few files have many from the ten years after.
    early = [index for index, count in counts.items() if count < _EXCEL_1910 and abs(count) > 2]
    if cells.share(early) > 0.1:
        raise InputError(
            f"{cells.place(early[0])}, which may count days, but from when? Give `date_origin=` "
            f"as one of {', '.join(ORIGINS)}. If the column holds no dates, use the kind digits."
        )
    return "excel"


def _date(count: float, unit: int, origin: str) -> str:
    days, seconds = divmod(round(count / unit * _DAY, 3), _DAY)
    # Midnight east of Greenwich is a whole or half hour of the evening before in UTC.
    days += origin == "unix" and seconds % 1800 == 0 and seconds > _DAY / 2
    days += origin == "excel" and 0 < days < 60  # Excel counts a 29 February 1900.
    try:
        return str(ORIGINS[origin] + datetime.timedelta(days))
    except OverflowError:
        return ""

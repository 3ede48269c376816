"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5 and 1.2345E+03."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mpc import InputError
from protocols.tables.table import Table
from protocols.tables.text import INVISIBLE, number_text, quoted

Numbers = NDArray[np.float64]

_FEW = 100

_ORDINARY = {chr(0xFEE0 + ord(c)): c for c in "0123456789+-.,"} | {"−": "-", "’": "'"}
_ORDINARY |= dict.fromkeys("\xa0\u2009\u202f", " ") | dict.fromkeys(INVISIBLE, "")


class ParsedNumbers(NamedTuple):
    """Texts as numbers under either decimal mark, with NaN for a text that is then no number."""

    point: Numbers
    comma: Numbers


def _number(mark: str, grouping: str) -> pl.Expr:
    # A leading zero, or more digits than a float holds, makes a code rather than a number.
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{c}][0-9]{{3}}){{1,4}}" for c in f"{grouping} '")
    whole = f"(?:0|[1-9][0-9]{{0,14}}|{grouped})"
    pattern = f"^[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?$"
    text = pl.col("text")
    digits = text.str.replace_many([grouping, " ", "'", mark], ["", "", "", "."])
    number = digits.cast(pl.Float64, strict=False)
    return pl.when(text.str.contains(pattern) & number.is_finite()).then(number).alias(mark)


def parse_numbers(texts: pl.Series) -> ParsedNumbers:
    """Read each text with a decimal point, and with a decimal comma."""
    if len(texts) <= _FEW and not any(map(str.isdigit, "".join(texts.to_list()))):
        # Each polars query has a fixed cost, which a table of many short columns pays often.
        return ParsedNumbers(np.full(len(texts), np.nan), np.full(len(texts), np.nan))
    ordinary = texts.str.replace_many(_ORDINARY).str.strip_chars()
    both = ordinary.to_frame("text").select(_number(".", ","), _number(",", "."))
    return ParsedNumbers(both["."].to_numpy(), both[","].to_numpy())


def read_numbers(table: Table, name: str) -> Numbers:
    """The number in each of `table[name].texts`, or NaN where there is none.

    A text such as 1,234 takes the decimal mark that the rest of its column shows.
    """
    column = table[name]
    point, comma = parse_numbers(column.texts)
    by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
    unclear = by_point & by_comma & (point != comma)
    mark = table.decimal
    if mark is None and unclear.any():
        shows_point, shows_comma = (by_point & ~by_comma).any(), (by_comma & ~by_point).any()
        if shows_point != shows_comma:
            mark = "point" if shows_point else "comma"
        else:
            if not shows_comma and table.spelling(name) not in table.doubtful_points:
                unclear &= column.texts.str.contains(",", literal=True).to_numpy()
            if unclear.any():
                row = column.first_row(unclear)
                code = column.codes[row]
                raise InputError(
                    f"{table.place(row)}: {name} is {quoted(column.cell(row))}, which is "
                    f"{number_text(float(point[code]))} with a decimal point, but "
                    f"{number_text(float(comma[code]))} with a decimal comma. "
                    "Say which with `decimal='point'` or `decimal='comma'`."
                )
    return np.where(by_comma, comma, point) if mark == "comma" else np.where(by_point, point, comma)

"""A file of numbers as one array."""

import io
import warnings

import numpy as np

from mpc import InputError
from mpc.files import read_text
from mpc.typing import Array
from protocols.tables.numbers import read_numbers
from protocols.tables.reader import read_table
from protocols.tables.sources import ReadOptions
from protocols.tables.table import Table
from protocols.tables.text import quoted

MAX_BYTES = 1_000_000_000
_EXACT = 2**53


def read_matrix(path: str, options: ReadOptions | None = None) -> Array:
    """The numbers of a table with a header, or of a file without one as `np.savetxt` writes it.

    One column gives a vector. If all numbers are whole, they are integers.

    Args:
        path: A CSV or TSV file, of which every cell is a number.
        options: How to read a table.

    Example:
        incomes = read_matrix("incomes.csv")
    """
    numbers = _without_header(path) if options in (None, ReadOptions()) else None
    if numbers is None:
        table = read_table(path, options=options, keep_empty_rows=True)
        if all(name.strip("+-0123456789.,eE ") == "" and name.strip("eE") for name in table.names):
            raise InputError(
                f"{path} starts with numbers. Add a first line that names its columns."
            )
        table = _without_blanks(table)
        numbers = np.column_stack([_column(table, name) for name in table.names])
    if (is_large := abs(numbers) >= _EXACT).any() and np.isfinite(numbers[is_large]).any():
        raise InputError(f"{path} has a number of 2**53 or more, which may be rounded. Use NPY.")
    is_whole = np.isfinite(numbers).all() and (numbers % 1 == 0).all()
    return (numbers[:, 0] if numbers.shape[1] == 1 else numbers).astype(int if is_whole else float)


def _without_header(path: str) -> Array | None:
    text = read_text(path, MAX_BYTES)
    with warnings.catch_warnings(action="error"):  # as it warns of an empty file
        try:
            return np.loadtxt(io.StringIO(text), delimiter="," if "," in text else None, ndmin=2)
        except (ValueError, UserWarning):
            return None


def _without_blanks(table: Table) -> Table:
    """Without empty rows, and the column that a separator at each line's end makes. In an only
    column, an empty row before the last number is a gap, and stays to be refused."""
    is_filled = {
        name: (table[name].texts.str.strip_chars() != "").to_numpy()[table[name].codes]
        for name in table.names
    }
    if "" in is_filled and not is_filled[""].any():
        table = table.without("")
    is_kept = np.any([*is_filled.values()], axis=0)
    if len(table.names) == 1:
        is_kept = np.logical_or.accumulate(is_kept[::-1])[::-1]
    return table.where(is_kept)


def _column(table: Table, name: str) -> Array:
    numbers = read_numbers(table, name)
    if np.isnan(numbers[table[name].codes]).any():
        row = table[name].first_row(np.isnan(numbers))
        cell = quoted(table[name].cell(row))
        raise InputError(f"{table.place(row)}: {name} is {cell}, and must be a number.")
    return np.asarray(numbers[table[name].codes])

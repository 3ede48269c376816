"""Two files of generated people, to try linkage on and to measure it."""

import numpy as np
import polars as pl

import mpc
from mpc.typing import Array
from protocols.linkage.records import generated

_TYPED, _MISSING, _REPLACED, _SWAPPED = 0.15, 0.02, 0.02, 0.03
"""How often a field of the second file has each error, and how often its names are swapped."""


def generate_people(
    rows: int, common: int, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Two tables of `rows` people, of whom `common` are in both, and the true pairs."""
    if common > rows:
        raise mpc.InputError("There cannot be more people in common than rows.")
    random, count = mpc.Random(f"people {seed}".encode()), 2 * rows - common
    fields = {
        "given": _popular(random, count, 5000, 20),
        "surname": _popular(random, count, 200_000, 30),
        "born": generated.dates(random, count),
    }
    a = {name: values[:rows] for name, values in fields.items()}
    b = {name: _with_errors(random, values, rows) for name, values in fields.items()}
    for row in _some(random, rows, _SWAPPED):
        b["given"][row], b["surname"][row] = b["surname"][row], b["given"][row]
    ids_a, ids_b = (
        pl.Series([f"{side}{number + 1}" for number in order.tolist()])
        for side, order in (("a", random.permutation(rows)), ("b", random.permutation(rows)))
    )
    truth = pl.DataFrame({"id_a": ids_a[rows - common :], "id_b": ids_b[:common]})
    return _table(ids_a, a), _table(ids_b, b), truth


def _popular(random: mpc.Random, count: int, choices: int, flatness: int) -> list[str]:
    """Names by the Zipf-Mandelbrot law: a few are common, and most are rare."""
    names = generated.names(random, min(choices, 10 * count))
    weights = np.cumsum(1 / (np.arange(len(names)) + flatness))
    picks = np.searchsorted(weights, generated.uniform(random, count) * weights[-1])
    return [names[pick] for pick in picks.tolist()]


def _some(random: mpc.Random, count: int, share: float) -> Array:
    return np.flatnonzero(generated.uniform(random, count) < share)


def _with_errors(random: mpc.Random, values: list[str], rows: int) -> list[str]:
    kept = np.array(values[-rows:], object)
    typed = _some(random, rows, _TYPED)
    if values[0].isdigit():
        places, digits = (random.integers(bound, len(typed)).tolist() for bound in (6, 10))
        changes = zip(kept[typed], places, digits, strict=True)
        kept[typed] = [f"{day[: 2 + at]}{digit}{day[3 + at :]}" for day, at, digit in changes]
    else:
        kept[typed] = generated.mistype(random, kept[typed].tolist(), "abcdefghiklmnoprstuvwyz")
    replaced = _some(random, rows, _REPLACED)
    kept[replaced] = [values[row] for row in random.integers(len(values), len(replaced))]
    kept[_some(random, rows, _MISSING)] = ""
    return list(kept)


def _table(ids: pl.Series, fields: dict[str, list[str]]) -> pl.DataFrame:
    table = pl.DataFrame({"id": ids, **fields}).with_columns(
        pl.col("given", "surname").str.to_titlecase(),
        pl.col("born").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3"),
    )
    return table.sort(pl.col("id").str.slice(1).cast(pl.Int64))

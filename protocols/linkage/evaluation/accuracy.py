"""Precision, recall and F1 of links, against the true pairs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mpc import InputError
from mpc.typing import Array
from protocols.tables import ReadOptions, Source, Table, read_table
from protocols.tables.text import quoted

PAIR_COLUMNS = ("id_a", "id_b")


@dataclass(frozen=True)
class Curve:
    """At each of the falling `scores`, the links that score at least that, and the `right` ones."""

    scores: Array
    links: Array
    right: Array
    true_pairs: int

    @classmethod
    def of(cls, scores: Array, is_right: Array, true_pairs: int) -> "Curve":
        falling, step = np.unique(-scores, return_inverse=True)
        links, right = np.bincount(step), np.bincount(step[is_right], minlength=len(falling))
        return cls(0 - falling, links.cumsum(), right.cumsum(), true_pairs)

    @property
    def precision(self) -> Array:
        precision: Array = self.right / self.links
        return precision

    @property
    def recall(self) -> Array:
        return self.right / max(self.true_pairs, 1)

    @property
    def f1(self) -> Array:
        f1: Array = 2 * self.right / (self.links + self.true_pairs)
        return f1

    def recall_at(self, precision: float) -> float:
        """The best recall of any threshold with at least this precision."""
        return float(self.recall[self.precision >= precision - 1e-12].max(initial=0))


def evaluate(links: Source, truth: Source, options: ReadOptions | None = None) -> Curve:
    """Both tables have the columns id_a and id_b, and `links` may have a score."""
    of_links, of_truth = (options or ReadOptions()).for_files(2)
    table = read_table(links, PAIR_COLUMNS, optional=["score"], options=of_links)
    true = read_pairs(truth, of_truth).with_columns(is_right=True)
    found = _pairs(table).with_columns(score=pl.Series(_scores(table)))
    found = found.group_by(PAIR_COLUMNS).max().join(true, PAIR_COLUMNS, "left")
    is_right = found["is_right"].fill_null(False).to_numpy()
    return Curve.of(found["score"].to_numpy(), is_right, len(true))


def read_pairs(source: Source, options: ReadOptions | None = None) -> pl.DataFrame:
    """The distinct pairs of a truth file."""
    return _pairs(read_table(source, PAIR_COLUMNS, options=options)).unique()


def plain_ids(ids: pl.Series) -> pl.Series:
    """Without the apostrophe that the CSV writer puts before what looks like a formula."""
    return ids.str.replace(r"^'([=+\-@])", "$1")


def _pairs(table: Table) -> pl.DataFrame:
    pairs = pl.DataFrame({name: plain_ids(table[name].cells()) for name in PAIR_COLUMNS})
    for name in PAIR_COLUMNS:
        if (is_empty := (pairs[name] == "").to_numpy()).any():
            raise InputError(f"{table.place(int(is_empty.argmax()))}: {name} is empty.")
    return pairs


def _scores(table: Table) -> Array:
    if "score" not in table:
        return np.ones(len(table))
    column = table["score"]
    # No score is in the thousands, so a comma is a decimal mark.
    texts = column.texts.str.normalize("NFKC").str.strip_chars()
    texts = texts.str.replace(",", ".").str.replace("−", "-")
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    if (is_bad := ~np.isfinite(numbers[column.codes])).any():
        row = int(is_bad.argmax())
        raise InputError(f"{table.place(row)}: the score {quoted(column.cell(row))} is no number.")
    scores: Array = numbers[column.codes]
    return scores

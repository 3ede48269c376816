"""Results as text for a terminal, as a file and as a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from mpc.files import FilePath, printable
from mpc.printing import table_lines
from mpc.typing import Array
from protocols.frames.series import MISSING
from protocols.release import WITHHELD, People, Rules
from protocols.tables import write_csv

Figure = int | Decimal | None


@dataclass(frozen=True)
class Summary:
    """An opened table, with a row for each cell."""

    by: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    figures: Mapping[str, tuple[Figure, ...]]
    """By column. What is withheld is None."""
    counted: str
    """The one of `figures` that holds counts."""
    may_be_large: tuple[bool, ...]
    """Whether a withheld count may be `rules.min_cell` or more."""
    people: People
    rules: Rules
    remark: str = ""
    """A further sentence for the heading."""

    def to_frame(self) -> pl.DataFrame:
        """The `by` columns and the figures, with nulls for what is withheld."""
        names = [name + "_" * (name in self.figures) for name in self.by]
        labels = (pl.Series(name, [cell[i] for cell in self.cells]) for i, name in enumerate(names))
        figures = (
            pl.Series(name, [None if x is None else float(x) for x in values], pl.Float64)
            for name, values in self.figures.items()
        )
        return pl.DataFrame([*labels, *figures]).cast({self.counted: pl.Int64})

    def rows(self) -> list[list[str]]:
        """The header and the cells, as they are printed: without a group `?` that shows nothing."""
        shown = {c for c, n in zip(self.cells, self.figures[self.counted], strict=True) if n}
        kept = [i for i, c in enumerate(self.cells) if MISSING not in c or c in shown]
        return self._rows(kept)

    def text(self) -> str:
        """What the command prints."""
        return in_columns(self.rows(), len(self.by), self.heading())

    def heading(self) -> list[str]:
        """Lines that say whom it counts."""
        rounding = f" Each count is rounded to {self.rules.round_to:,}." * (self.rules.round_to > 1)
        among = self.counts_only_shown and f" in the {self.counts_only_shown} that are shown"
        return [f"It counts {self.people}{among}.{rounding} {self.remark}".rstrip()]

    @property
    def counts_only_shown(self) -> str:
        """If its `people` lack those in withheld cells or groups, the word for those."""
        return ""

    def save(self, path: FilePath) -> None:
        """Write it as CSV."""
        header, *rows = self._rows(range(len(self.cells)))
        write_csv(path, pl.DataFrame(rows, orient="row"), header)

    def shown(self, name: str, row: int) -> str:
        """One figure as text. A withheld count is such as `<8`, and any other figure is empty."""
        figure = self.figures[name][row]
        if figure is None:
            return f"<{self.rules.min_cell}" * (name == self.counted)
        return f"{figure:f}" if isinstance(figure, Decimal) else str(figure)

    @property
    def note(self) -> str:
        """What else a `<8` may stand for."""
        return "at either party" if self.people.whom == "pooled" else "or nearly all of a group"

    def _rows(self, kept: Sequence[int]) -> list[list[str]]:
        rows = [[*self.by, *self.figures, "note"]]
        for i in kept:
            figures = (self.shown(name, i) for name in self.figures)
            rows.append([*self.cells[i], *figures, self.note * self.may_be_large[i]])
        return rows if any(self.may_be_large[i] for i in kept) else [row[:-1] for row in rows]


def flat(figures: Array | None) -> tuple[Figure, ...]:
    """Opened figures as a column of a `Summary`."""
    return tuple(np.ravel(np.asarray(figures)).tolist())


def flat_counts(counts: Array) -> tuple[Figure, ...]:
    return tuple(None if each == WITHHELD else each for each in np.ravel(counts).tolist())


def percent(count: Figure, total: int) -> Decimal | None:
    """Of opened counts, to a tenth."""
    return None if count is None or not total else round(100 * Decimal(count) / total, 1)


def p_text(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else f"{p:.1e}" if p > 1e-300 else "<1e-300"


def in_columns(rows: Sequence[Sequence[str]], labels: int, heading: Sequence[str] = ()) -> str:
    """Lines of `heading`, and a table whose first `labels` columns are set to the left."""
    cells = [list(map(_in_one_line, row)) for row in rows]
    return "\n".join([*map(_in_one_line, heading), *table_lines(cells, labels)])


def _in_one_line(text: str) -> str:
    return printable(text).replace("\n", " ")

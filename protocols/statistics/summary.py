"""An opened table, and how it is printed and saved."""

from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from mpc.files import FilePath
from protocols.release import People, Rules
from protocols.release.people import Whom
from protocols.statistics.printing import in_columns
from protocols.tables import write_csv


@dataclass(frozen=True)
class Summary:
    """The result of `table`: a row for each cell, of which the last column varies fastest."""

    by: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]
    figures: dict[str, tuple[int | Decimal | None, ...]]
    """`count`, and with a number also `mean` and `sd`. What is withheld is None."""
    may_be_large: tuple[bool, ...]
    """Whether a withheld count may be `rules.min_cell` or more."""
    whom: Whom
    rules: Rules

    @property
    def people(self) -> People:
        """Whom it counts, and the sum of the counts that it shows. No other total is opened, since
        that would give a withheld count back."""
        return People(self.whom, sum(int(each or 0) for each in self.figures["count"]))

    def to_frame(self) -> pl.DataFrame:
        """The `by` columns and the figures, with nulls for what is withheld."""
        names = [name + "_" * (name in self.figures) for name in self.by]
        figures = (
            pl.Series(name, [None if x is None else float(x) for x in values], pl.Float64)
            for name, values in self.figures.items()
        )
        frame = pl.DataFrame(self.cells, names, orient="row").with_columns(figures)
        return frame.cast({"count": pl.Int64})

    def text(self) -> str:
        """The table as the command prints it."""
        rounding = f" Each count is rounded to {self.rules.round_to:,}." * (self.rules.round_to > 1)
        heading = f"It counts {self.people} in the cells that are shown.{rounding}"
        return in_columns(self._rows(), len(self.by), heading=[heading])

    def save(self, path: FilePath) -> None:
        """Write the table as CSV."""
        header, *rows = self._rows()
        write_csv(path, pl.DataFrame(rows, orient="row"), header)

    def _rows(self) -> list[list[str]]:
        """The header and the cells, with a column `note` if any `<8` may stand for more."""
        rows = [[*self.by, *self.figures, "note"]]
        note = "at either party" if self.whom == "pooled" else "or nearly all of a group"
        for cell, is_noted, count, *others in zip(
            self.cells, self.may_be_large, *self.figures.values(), strict=True
        ):
            shown = f"<{self.rules.min_cell}" if count is None else str(count)
            figures = ("" if x is None else f"{x:f}" for x in others)
            rows.append([*cell, shown, *figures, note * is_noted])
        return rows if any(self.may_be_large) else [row[:-1] for row in rows]

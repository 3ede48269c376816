"""A fitted regression: its intervals and p-values, and how it is printed and saved."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from mpc.files import FilePath
from mpc.typing import Array
from protocols.release import People
from protocols.statistics.printing import in_columns
from protocols.tables import write_csv


@dataclass(frozen=True)
class Fit:
    """The result of `regress`, with an estimate and a standard error for each of `terms`."""

    target: str
    event: str | None
    """The class whose odds a logistic fit models, and None for a linear fit."""
    terms: tuple[str, ...]
    estimates: tuple[float, ...]
    std_errors: tuple[float, ...]
    references: Mapping[str, str]
    """For the first term of each category, the value that it is compared with."""
    people: People
    """Whom it counts, and about how many of them have all values."""
    events: int | None
    """About how many of those have the event."""
    degrees: float
    """Of the t distribution behind the intervals and p-values. Infinity stands for the normal."""
    steps: int

    def to_frame(self) -> pl.DataFrame:
        """A row for each term, as in the file."""
        return pl.DataFrame({"term": self.terms, **self._columns()}).with_columns(
            outcome=pl.lit(self.target if self.event is None else f"{self.target}={self.event}"),
            people=pl.lit(self.people.about, pl.Int64),
            events=pl.lit(self.events, pl.Int64),
        )

    def save(self, path: FilePath) -> None:
        """Write the fit as CSV."""
        write_csv(path, self.to_frame())

    def text(self) -> str:
        """The fit as the command prints it."""
        estimates, errors, low, high, p_values = self._columns().values()
        shown = [estimates, errors, estimates / errors, low, high]
        header = ["term", "estimate", "std. error", "t", "2.5%", "97.5%", "p"]
        title = f"Linear regression of {self.target}"
        whom = f"It counts {self.people} with all values"
        if self.event is not None:
            with np.errstate(over="ignore"):
                shown[3:] = np.exp([estimates, low, high])
            header[3:4] = ["z", "odds ratio"]
            title = f"Logistic regression of {self.target} = {self.event}"
            whom += f", and about {self.events:,} of them with the event"
        rows = [header]
        for term, p, *row in zip(self.terms, p_values, *shown, strict=True):
            if term in self.references:
                rows.append([self.references[term], "reference", *[""] * (len(header) - 2)])
            figures = (f"{x:.2f}" if i == 2 else f"{x:.4g}" for i, x in enumerate(row))
            rows.append([term, *figures, f"{p:.4f}" if p >= 0.0001 else "<0.0001"])
        return in_columns(rows, 1, heading=[title, f"{whom}."])

    def _columns(self) -> dict[str, Array]:
        estimates, errors = np.array(self.estimates), np.array(self.std_errors)
        reach = special.stdtrit(self.degrees, 0.975) * errors
        return {
            "estimate": estimates,
            "std_error": errors,
            "ci_low": estimates - reach,
            "ci_high": estimates + reach,
            "p_value": 2 * special.stdtr(self.degrees, -abs(estimates / errors)),
        }

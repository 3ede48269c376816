"""A fitted regression: its intervals and p-values, and how it is printed and saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import special

from mpc.files import FilePath
from mpc.typing import Array
from protocols.release import People, Rules
from protocols.release.people import left_out_text
from protocols.statistics.summary import in_columns, p_text
from protocols.tables import write_csv

Kind = Literal["linear", "logistic", "poisson", "cox"]
_RATIOS = {"logistic": "odds ratio", "poisson": "rate ratio", "cox": "hazard ratio"}


@dataclass(frozen=True)
class Fit:
    """A fitted `Model`, with an estimate and a standard error for each of `terms`."""

    kind: Kind
    target: str
    event: str | None
    """The class whose odds a logistic fit models, and None for any other."""
    terms: tuple[str, ...]
    estimates: tuple[float, ...]
    std_errors: tuple[float, ...]
    references: Mapping[str, str]
    """For the first term of each category, the value that it is compared with."""
    people: People
    """Whom it counts, and about how many of them have all values."""
    events: int | None
    """About how many events they have: None for a linear fit, or if nearly all have one."""
    left_out: int | None
    """About how many lack a value. It is None if they are fewer than `rules.min_cell`."""
    log_likelihood: float
    degrees: float
    """Of the t distribution behind the intervals and p-values. Infinity stands for the normal."""
    steps: int
    rules: Rules

    @property
    def aic(self) -> float:
        """Akaike's criterion, which counts each term as in statsmodels."""
        return round(2 * len(self.terms) - 2 * self.log_likelihood, 1)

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
        return in_columns(self.rows(), 1, self.heading())

    def heading(self) -> list[str]:
        """Lines that say what was fitted, to whom, and how well."""
        title = f"{self.kind.capitalize()} regression of {self.target}"
        events = "" if self.events is None else f", and {self.rules.about(self.events)} events"
        left_out = left_out_text(self.left_out, self.people.whom, self.rules)
        return [
            title + f" = {self.event}" * (self.event is not None),
            f"It counts {self.people} with all values{events}. {left_out}",
            f"Log-likelihood {self.log_likelihood:,.1f}, AIC {self.aic:,.1f}.",
        ]

    def rows(self) -> list[list[str]]:
        """The header and the cells, as they are printed, with a row for each reference."""
        estimates, errors, low, high, p_values = self._columns().values()
        shown = [estimates, errors, estimates / errors, low, high]
        header = ["term", "estimate", "std. error", "t", "2.5%", "97.5%", "p"]
        if self.kind in _RATIOS:
            with np.errstate(over="ignore"):
                shown[3:] = np.exp([estimates, low, high])
            header[3:4] = ["z", _RATIOS[self.kind]]
        rows = [header]
        for term, p, *row in zip(self.terms, p_values, *shown, strict=True):
            if term in self.references:
                rows.append([self.references[term], "reference", *[""] * (len(header) - 2)])
            figures = (f"{x:.2f}" if i == 2 else f"{x:.4g}" for i, x in enumerate(row))
            rows.append([term, *figures, p_text(p)])
        return rows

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

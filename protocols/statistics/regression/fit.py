"""A fitted regression: its intervals and p-values, and how it is printed and saved."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mpc.files import FilePath
from mpc.typing import Array
from protocols.statistics.printing import in_columns

if TYPE_CHECKING:
    import polars as pl


def two_tails(t: float, degrees: float) -> float:
    """P(|T| > t) for Student's T, or for the normal distribution if `degrees` is infinite.

    With t = √degrees / tan θ, the density of θ is in proportion to sin^(degrees − 1) θ.
    """
    if math.isinf(degrees):
        return math.erfc(abs(t) / math.sqrt(2))
    nodes, weights = np.polynomial.legendre.leggauss(100)
    ends = np.array([math.atan2(math.sqrt(degrees), abs(t)), math.pi / 2])
    tail, whole = ends * (np.sin(np.outer(ends, nodes + 1) / 2) ** (degrees - 1) @ weights)
    return float(tail / whole)


def critical_value(degrees: float) -> float:
    """The t with 5% in its two tails, by bisection."""
    low, high = 1.0, 16.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if two_tails(middle, degrees) > 0.05 else (low, middle)
    return high


@dataclass(frozen=True)
class Fit:
    """`event` is the class whose odds a logistic fit models, and None for a linear fit."""

    target: str
    event: str | None
    terms: tuple[str, ...]
    estimates: tuple[float, ...]
    std_errors: tuple[float, ...]
    degrees: float
    """Of the t distribution behind the intervals and p-values."""
    steps: int

    def to_frame(self) -> "pl.DataFrame":
        """A row for each term, as in the file."""
        import polars as pl

        return pl.DataFrame({"term": self.terms, **self._columns()})

    def save(self, path: FilePath) -> None:
        """Write the fit as CSV."""
        from protocols.tables import write_csv

        write_csv(path, self.to_frame())

    def text(self) -> str:
        columns = self._columns()
        estimates, errors, low, high, p_values = columns.values()
        shown = [estimates, errors, estimates / errors, low, high]
        header = ["term", "estimate", "std. error", "t", "2.5%", "97.5%"]
        title = f"Linear regression of {self.target}"
        if self.event is not None:
            with np.errstate(over="ignore"):
                shown[3:] = np.exp([estimates, low, high])
            header[3:4] = ["z", "odds ratio"]
            title = f"Logistic regression of {self.target} = {self.event}"
        rows = [
            [term, *(f"{x:.2f}" if i == 2 else f"{x:.5g}" for i, x in enumerate(row)), _p_text(p)]
            for term, p, *row in zip(self.terms, p_values, *shown, strict=True)
        ]
        return f"{in_columns([[title]], 1)}\n{in_columns([[*header, 'p'], *rows], 1)}"

    def _columns(self) -> dict[str, Array]:
        estimates, errors = np.array(self.estimates), np.array(self.std_errors)
        reach = critical_value(self.degrees) * errors
        return {
            "estimate": estimates,
            "std_error": errors,
            "ci_low": estimates - reach,
            "ci_high": estimates + reach,
            "p_value": np.array([two_tails(t, self.degrees) for t in estimates / errors]),
        }


def _p_text(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else "<0.0001"

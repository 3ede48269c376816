"""How many people a result must rest on, and how a failed check is opened."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

import mpc

MIN_CELL, ROUND_TO = 8, 5
_LARGEST = 1_000_000


class TooFew(mpc.InputError):
    """The people are too few for a result. Both parties get this error, with the same message."""


def check_whole(option: str, value: object, least: int, most: int) -> int:
    """The value of an option, which must be a whole number in a range."""
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise mpc.InputError(f"`{option}=` is a whole number from {least} to {most:,}.")
    return int(value)


@dataclass(frozen=True)
class Rules:
    """The rules that both parties agreed on.

    Args:
        min_cell: The fewest people in a count or a category, and the fewest events in a rate. Below
            its default of 8, the minimums for a mean and a fit fall in proportion.
        round_to: A count is opened as the nearest multiple of this.

    Example:
        Rules().people_for_fit(terms=12) == 120
    """

    min_cell: int = MIN_CELL
    round_to: int = ROUND_TO

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_whole(name, value, 1, _LARGEST)

    @property
    def strictness(self) -> float:
        """The proportion to which the other minimums fall."""
        return min(1, self.min_cell / MIN_CELL)

    @property
    def people_for_mean(self) -> int:
        """One person has no deviation, so it is never below 2."""
        return max(2, self._scaled(30))

    def people_for_fit(self, terms: int) -> int:
        return max(terms + 1, self._scaled(max(50, 10 * terms)))

    @property
    def people_between_models(self) -> int:
        """The fewest by whom the people behind two trained models may differ."""
        return self.people_for_fit(terms=1)

    def events_for_fit(self, terms: int) -> int:
        """Of a linked fit. With 3 of 10 people a term, who they are is 9 bits, and a term's
        estimate opens about 7."""
        return self._scaled(3 * terms)

    def for_category(self, terms: int) -> tuple[int, int]:
        """The fewest people in a category that has so many terms to itself, and of each class."""
        if terms == 1:
            return self.min_cell, self._scaled(5)
        return self._scaled(10 * terms), self.events_for_fit(terms)

    def about(self, count: int) -> str:
        """An opened count in a sentence, such as "about 235" or "fewer than 8"."""
        if count < 0:
            return f"fewer than {self.min_cell:,}"
        return f"about {count:,}" if self.round_to > 1 else f"{count:,}"

    def _scaled(self, default: int) -> int:
        if self.min_cell <= MIN_CELL:
            return math.ceil(default * self.strictness)
        return max(default, self.min_cell)


def first_that_holds(s: mpc.Session, *conditions: mpc.Secret) -> int | None:
    """Open which of the secret bits is the first that is set, and nothing about the later ones.

    Example:
        if first_that_holds(s, people < 50) is not None:
            raise mpc.InputError("There are too few people.")
    """
    first = int(s.reveal(np.select(list(conditions), range(1, len(conditions) + 1))))
    return first - 1 if first else None

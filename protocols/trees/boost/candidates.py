"""The splits that a schema allows: a threshold on ordered values, or one value against the rest."""

from collections.abc import Iterator

import numpy as np

from mpc.typing import Array
from protocols.schema.attribute import Attribute
from protocols.schema.column import MISSING
from protocols.schema.schema import Schema


class Candidates:
    """Every split of a node, of which the first is none at all.

    The values of all attributes are in one list, where attribute a's begin at `first[a]`. A
    candidate's left side is a range of that list, and perhaps its attribute's missing value too.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.first = np.cumsum([0, *(len(attribute.values) for attribute in schema.attributes)])
        found: list[tuple[int, ...]] = [(0, 0, 0, 0, 0)]
        for number, attribute in enumerate(schema.attributes):
            first = self.first[number]
            gap = attribute.values.index(MISSING) if MISSING in attribute.values else 0
            for start, stop, with_missing in _left_sides(attribute):
                ends = (start, stop, gap, gap + with_missing)
                found.append((number, *(first + end for end in ends)))
        self.attributes, *self._ends = np.array(found).T

    def __len__(self) -> int:
        return len(self.attributes)

    def left_sums(self, by_value: Array) -> Array:
        """From sums by node and value, those by node and candidate. Further axes are kept."""
        running = np.insert(by_value.cumsum(axis=1), 0, 0, axis=1)
        start, stop, gap_start, gap_stop = (running[:, ends] for ends in self._ends)
        return np.asarray(stop - start + gap_stop - gap_start)

    def condition(self, candidate: int) -> tuple[int, Array]:
        """The number of the candidate's attribute, and whether each value is on the left side."""
        number = int(self.attributes[candidate])
        values = np.arange(self.first[number], self.first[number + 1])
        start, stop, gap_start, gap_stop = (ends[candidate] for ends in self._ends)
        return number, np.isin(values, np.r_[start:stop, gap_start:gap_stop])

    def describe(self, candidate: int) -> tuple[str, tuple[str, ...]]:
        """The candidate's attribute, and the values on its left side."""
        number, is_left = self.condition(candidate)
        attribute = self._schema.attributes[number]
        return attribute.name, tuple(attribute.values[i] for i in np.flatnonzero(is_left))


def _left_sides(attribute: Attribute) -> Iterator[tuple[int, int, bool]]:
    """Each way to divide the values, once: a range, and whether the missing value joins it."""
    values = attribute.values
    present = [i for i, value in enumerate(values) if value != MISSING]
    ordered = attribute.bins or _rising_numbers(attribute)
    # A listed number may be a code, so it can stand alone too, as every text can.
    ranges = [(0, stop) for stop in range(1, ordered + 1)]
    ranges += [(i, i + 1) for i in present if i >= attribute.bins]
    everything = frozenset(present)
    seen = {everything}
    for start, stop in ranges:
        if (side := frozenset(range(start, stop))) in seen or everything - side in seen:
            continue
        seen.add(side)
        yield start, stop, False
        if MISSING in values:
            yield start, stop, True
    if present and MISSING in values:
        yield 0, 0, True


def _rising_numbers(attribute: Attribute) -> int:
    """How many of the first values are numbers in rising order."""
    last = -np.inf
    for count, value in enumerate(attribute.values):
        try:
            number = float(value)
        except ValueError:
            return count
        if not last < number:
            return count
        last = number
    return len(attribute.values)

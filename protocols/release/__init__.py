"""The release step: the one place where a statistic is checked, rounded and opened.

A holder knows its own columns, so every opened number is an equation in "my row i is linked" and
in the other's values. The rules keep those equations too few and too coarse to solve.

rules       the minimums, and the status that says which of them failed
counts      numbers of people
people      whom a result counts, and whether they are enough
cells       the cells of a table
means       means, deviations and quartiles
rates       events, time at risk, and points of a survival curve
fits        the minimums of a fit, and its estimates
measures    how well a model fits
"""

from protocols.release.cells import Cells, open_cells
from protocols.release.counts import WITHHELD, open_counts, round_counts
from protocols.release.people import People, linked_people, pooled_people
from protocols.release.rules import Rules, first_that_holds

__all__ = [
    "WITHHELD",
    "Cells",
    "People",
    "Rules",
    "first_that_holds",
    "linked_people",
    "open_cells",
    "open_counts",
    "pooled_people",
    "round_counts",
]

"""The release step: the one place where a statistic is checked, rounded and opened.

A holder knows its own columns, so every opened number is an equation in "my row i is linked" and
in the other's values. The rules keep those equations too few and too coarse to solve.

rules       the minimums, and the status that says which of them failed
counts      numbers of people
"""

from protocols.release.counts import WITHHELD, open_counts
from protocols.release.rules import Rules, first_that_holds

__all__ = ["WITHHELD", "Rules", "first_that_holds", "open_counts"]

"""Frames: a secret table of people, on which every analysis stands, pooled or linked.

series      a column's values: private to one holder, or hidden from both
layout      the rows of a linked frame, and how a holder's values reach them
frame       the columns, and the conditions that say which rows count
grids       numbers as integers, whose sums and products are exact
moments     sums of products of numbers
groups      counts and sums by the values of some columns
"""

from protocols.frames.frame import Cohort, Frame
from protocols.frames.groups import Groups

__all__ = ["Cohort", "Frame", "Groups"]

"""Frames: a secret table of people, on which every analysis stands, pooled or linked.

Values:
    series                  a column: private to one holder, or hidden from both
    coercion, operations    SQL's types and operations, in the clear or in a circuit
    expressions             from a text to those operations

Rows:
    layout                  where a person's row is, and how a holder's values reach it
    selection               which rows count
    events                  several rows a person, and their aggregates
    frame                   all of these together

Sums, which stay secret:
    grids, moments          numbers as integers; sums of their products
    orders, scans           a secret order of the rows; running results within runs of them
    slots                   sums for the many nodes of a tree
    groups, quantiles       counts, sums and quartiles by group
"""

from protocols.frames.frame import Frame
from protocols.frames.groups import Groups
from protocols.frames.selection import Cohort

__all__ = ["Cohort", "Frame", "Groups"]

"""Secret arrays and shares. Importing this package fills the table of their operations."""

from mpc.values.functions import (
    contractions,
    counting,
    extremes,
    indexing,
    logic,
    moving,
    reals,
    reductions,
    selection,
    shapes,
    sorting,
    statistics,
    tabulated,
    updating,
)
from mpc.values.secret import arithmetic as secret_arithmetic
from mpc.values.secret import sums
from mpc.values.shares import arithmetic as share_arithmetic
from mpc.values.shares import comparison, conversions, division, products

__all__ = [
    "comparison",
    "contractions",
    "conversions",
    "counting",
    "division",
    "extremes",
    "indexing",
    "logic",
    "moving",
    "products",
    "reals",
    "reductions",
    "secret_arithmetic",
    "selection",
    "shapes",
    "share_arithmetic",
    "sorting",
    "statistics",
    "sums",
    "tabulated",
    "updating",
]

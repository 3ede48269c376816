"""Secret arrays and shares. Importing this package fills the table of their operations."""

from mpc.values.floats import arithmetic as float_arithmetic
from mpc.values.floats import linalg, ordering, promotion
from mpc.values.floats import sums as float_sums
from mpc.values.functions import (
    contractions,
    counting,
    extremes,
    formulas,
    indexing,
    logic,
    masking,
    membership,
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
    "float_arithmetic",
    "float_sums",
    "formulas",
    "indexing",
    "linalg",
    "logic",
    "masking",
    "membership",
    "moving",
    "ordering",
    "products",
    "promotion",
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

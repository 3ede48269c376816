"""Names for annotations, which the engine and the protocols share."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
"""A plain NumPy array of any dtype."""

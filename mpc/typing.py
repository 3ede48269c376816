"""Names for annotations, which the engine and the protocols share."""

import os
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
"""A plain NumPy array of any dtype."""

FilePath = str | os.PathLike[str]

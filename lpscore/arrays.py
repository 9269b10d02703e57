"""Array type names shared by every package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Whole-numbered scores are held as integers, and NumPy types a weighted bincount as one.
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

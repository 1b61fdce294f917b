"""Array types for annotations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
RandomState = int | np.random.Generator | np.random.RandomState | None

"""Types for annotations."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
RandomState = int | np.random.Generator | np.random.RandomState | None


if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:  # matplotlib is an extra
    Axes = Any

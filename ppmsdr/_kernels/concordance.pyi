import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Indices

def ordered_pairs(
    ranks: Indices, stages: Indices, weights: Floats, events: NDArray[np.uint8]
) -> tuple[float, float]: ...

import numpy as np
from numpy.typing import NDArray

from .._types import Indices

def keep_largest(
    block: NDArray[np.float32],
    start: int,
    sizes: NDArray[np.float32],
    others: Indices,
    least: NDArray[np.float32],
) -> None: ...

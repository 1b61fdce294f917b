import numpy as np
from numpy.typing import NDArray

def permute(
    pool: NDArray[np.int64], out: NDArray[np.int64], draw_address: int, state_address: int
) -> None: ...

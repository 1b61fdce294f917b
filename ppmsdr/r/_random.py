"""R's default random stream: Mersenne Twister, inversion and rejection sampling."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._input.arguments import integer, number
from .._kernels.sampling import permute
from .._types import Floats, RandomState

# R scrambles a seed by 675 steps of v ← 69069 v + 1, and keeps the last 624 values.
_POWERS = np.cumprod(np.r_[1, np.full(675, 69069)].astype(np.uint32), dtype=np.uint32)
_MULTIPLIERS, _OFFSETS = _POWERS[-624:], np.cumsum(_POWERS[:-1], dtype=np.uint32)[-624:]
# What R returns in place of an exact 0.
_SMALLEST_UNIFORM = 0.5 / (2**32 - 1)

_stream = np.random.MT19937()


def _seed(stream: np.random.MT19937, seed: Any, name: str) -> np.random.MT19937:
    start = np.uint32(integer(name, seed, -(2**31) + 1, 2**32 - 1) % 2**32)
    key = _MULTIPLIERS * start + _OFFSETS
    stream.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    return stream


def _permutation(stream: np.random.MT19937, n: int) -> np.ndarray:
    order = np.empty(n, dtype=np.int64)
    interface: Any = stream.ctypes
    draw = np.frombuffer(interface.next_uint32, dtype=np.uintp).item()
    with stream.lock:
        permute(np.arange(n, dtype=np.int64), order, draw, interface.state_address)
    return order


def permutation(n: int, random_state: RandomState) -> np.ndarray:
    """0 … n − 1 in random order: from the shared stream, as after ``set.seed``, or from NumPy."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return random_state.permutation(n)
    if random_state is None:
        return _permutation(_stream, n)
    return _permutation(_seed(np.random.MT19937(0), random_state, "random_state"), n)


def spawn_seeds(count: int, random_state: RandomState) -> list[np.random.SeedSequence]:
    """A seed for each job, so that results do not depend on where the jobs run."""
    return np.random.SeedSequence(permutation(64, random_state).tolist()).spawn(count)


def set_seed(seed: int) -> None:
    """Seed the shared stream as R's ``set.seed`` does."""
    _seed(_stream, seed, "seed")


def runif(n: int, min: float = 0, max: float = 1) -> Floats:
    """`n` uniform numbers, as R's ``runif``."""
    low = number("min", min, -np.inf)
    width = number("max", max, low, or_equal=True) - low
    draws = _stream.random_raw(integer("n", n, 0) if width else 0) * 2.0**-32
    return low + width * np.maximum(draws, _SMALLEST_UNIFORM) if width else np.full(int(n), low)


def rnorm(n: int, mean: float = 0, sd: float = 1) -> Floats:
    """`n` normal numbers, as R's ``rnorm``."""
    count, mean = integer("n", n, 0), number("mean", mean, -np.inf)
    if number("sd", sd, or_equal=True) == 0:
        return np.full(count, mean)
    # One uniform has too few bits for the tails, so R joins two.
    coarse, fine = runif(2 * count).reshape(-1, 2).T
    return mean + sd * ndtri((np.floor(2**27 * coarse) + fine) / 2**27)


def sample(x: Any) -> Any:
    """A random permutation of 1 … x, or of the entries of x, as R's ``sample``."""
    if np.ndim(x) == 0:
        return permutation(integer("x", x, 0), None) + 1
    if isinstance(x, pd.Series):
        return x.iloc[permutation(len(x), None)]
    values = np.ravel(x, order="F")
    return values[permutation(len(values), None)]

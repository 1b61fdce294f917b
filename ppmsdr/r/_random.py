"""R's default random stream: Mersenne Twister, inversion and rejection sampling."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import ndtri

from .._help import documented
from .._input.arguments import flag, integer, number, truncated
from .._input.arrays import numbers
from .._input.table import predictors
from .._kernels.sampling import Sampler
from .._types import Floats, Indices, RandomState

# The 32-bit words in the key of a Mersenne Twister.
KEY_WORDS = 624
# R turns a seed into a key by 675 steps of v ← 69069·v + 1 (mod 2³²), and keeps the last values.
SEED_STEPS = 675
SEED_MULTIPLIER = 69069
# R returns this in place of a uniform that is exactly 0, whose normal quantile would be infinite.
SMALLEST_UNIFORM = 0.5 / (2**32 - 1)
# One uniform has too few bits for the tails of a normal. So R lets one pick among this many equal
# cells of (0, 1), and a second one the place within that cell.
NORMAL_CELLS = 2**27

# R draws by Walker's alias method if more than WALKER_ITEMS items have over WALKER_SHARE of the
# average probability.
WALKER_ITEMS = 200
WALKER_SHARE = 0.1
# From more items than this, R draws up to half of them by rejecting repeats, and keeps no pool.
MAX_POOL = 10**7
# R's sample draws from no more items than about this, the length of its longest vector.
MAX_ITEMS = 2**52

# A covariance may differ from its transpose by this share of its largest entry, through rounding.
SYMMETRY_TOLERANCE = 1e-8
# The order of this many items seeds the jobs. It holds about 300 random bits.
ENTROPY_ITEMS = 64


class _Streams(threading.local):
    """The stream that each thread draws from.

    The class holds the main thread's stream. Other threads share it until they set a seed, which
    gives them an instance attribute of their own.
    """

    current = np.random.MT19937()


_streams = _Streams()


def _reseed() -> None:
    """Start a new stream in a forked process.

    As under R's ``mclapply``, a worker must not repeat the numbers of its parent or its siblings.
    """
    vars(_streams).clear()
    _Streams.current = np.random.MT19937()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reseed)


@cache
def _key_coefficients() -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Return the multipliers and offsets for which R's key is multipliers·seed + offsets.

    After k steps of v ← a·v + 1, the seed has become aᵏ·seed + (1 + a + … + aᵏ⁻¹). Unsigned
    32-bit integers wrap around, which takes everything mod 2³².
    """
    factors = np.r_[1, np.full(SEED_STEPS, SEED_MULTIPLIER)].astype(np.uint32)
    powers = np.cumprod(factors, dtype=np.uint32)
    offsets = np.cumsum(powers[:-1], dtype=np.uint32)
    return powers[-KEY_WORDS:], offsets[-KEY_WORDS:]


def _seeded_stream(name: str, seed: Any) -> np.random.MT19937:
    """Return a stream in the state that R's ``set.seed`` leaves. An error calls the seed `name`."""
    # A seed is one of R's signed integers, or an unsigned one as NumPy has them.
    seed = integer(name, seed, -(2**31) + 1, 2**32 - 1)
    multipliers, offsets = _key_coefficients()
    key = multipliers * np.uint32(seed % 2**32) + offsets
    stream = np.random.MT19937(0)
    stream.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": KEY_WORDS}}
    return stream


@contextmanager
def _sampler(stream: np.random.MT19937) -> Iterator[Sampler]:
    """Lock a stream, and yield the kernel that draws from it by R's algorithms."""
    interface: Any = stream.ctypes
    draw_address = np.frombuffer(interface.next_uint32, dtype=np.uintp).item()
    with stream.lock:
        yield Sampler(draw_address, interface.state_address)


def permutation(n: int, random_state: RandomState) -> Indices:
    """Return 0 … n − 1 in random order.

    None continues the shared stream, and an integer acts as ``set.seed`` for this call alone. Both
    give R's ``sample(n) - 1``. A NumPy generator gives its own permutation.
    """
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return random_state.permutation(n)
    if random_state is None:
        stream = _streams.current
    else:
        stream = _seeded_stream("random_state", random_state)
    with _sampler(stream) as sampler:
        return sampler.evenly(n, n, replace=False)


def spawn_seeds(count: int, random_state: RandomState) -> list[np.random.SeedSequence]:
    """Return a seed for each job, so that results do not depend on where the jobs run."""
    entropy = permutation(ENTROPY_ITEMS, random_state).tolist()
    return np.random.SeedSequence(entropy).spawn(count)


def set_seed(seed: int) -> None:
    """Seed the stream of random numbers, as R's ``set.seed``.

    In a worker thread it seeds a stream for that thread alone. A forked process starts from a new
    random seed. So ``set_seed(i)`` inside each replicate gives the same numbers wherever it runs.
    A spawned process runs the top of your script again, so a seed there would repeat in each.

    Parameters
    ----------
    seed : int
        The same seed gives the same numbers as in R.

    Examples
    --------
    >>> from ppmsdr.r import runif, set_seed
    >>> set_seed(1)
    >>> runif(2).round(4).tolist()
    [0.2655, 0.3721]
    """
    stream = _seeded_stream("seed", seed)
    if threading.current_thread() is threading.main_thread():
        _Streams.current = stream
    else:
        _streams.current = stream


def _uniforms(count: int) -> Floats:
    """Draw standard uniforms as R does, each from one 32-bit word."""
    return np.maximum(_streams.current.random_raw(count) * 2.0**-32, SMALLEST_UNIFORM)


def _normals(count: int) -> Floats:
    """Draw standard normals as R does, each as Φ⁻¹ of two joined uniforms."""
    coarse, fine = _uniforms(2 * count).reshape(-1, 2).T
    return ndtri((np.floor(NORMAL_CELLS * coarse) + fine) / NORMAL_CELLS)


def _recycled(name: str, given: Any, n: Any) -> Floats:
    """Return a new array of length n that repeats the given numbers, as R recycles an argument."""
    values = numbers(name, given)
    if values.size == 0:
        raise ValueError(f"{name} is empty. Give at least one number.")
    count = truncated("n", n, 0)
    return np.tile(values, math.ceil(count / len(values)))[:count]


def _add_draws(locations: Floats, scales: Floats, draw: Callable[[int], Floats]) -> Floats:
    """Add scale·draw to each location, in place. As in R, a scale of 0 uses up no draw."""
    varies = scales > 0
    locations[varies] += scales[varies] * draw(int(varies.sum()))
    return locations


@documented
def runif(n: int, min: Any = 0, max: Any = 1) -> Floats:
    """Draw uniform numbers, as R's ``runif``.

    Parameters
    ----------
    {n}
    min : float or vector, default=0
        The lower end. A vector is recycled.
    max : float or vector, default=1
        The upper end.

    Returns
    -------
    array of length n
        The numbers.

    Examples
    --------
    >>> from ppmsdr.r import runif, set_seed
    >>> set_seed(1)
    >>> runif(2, 0, 10).round(3).tolist()
    [2.655, 3.721]
    """
    low = _recycled("min", min, n)
    widths = _recycled("max", max, n) - low
    if (widths < 0).any():
        raise ValueError("max must be at least min.")
    return _add_draws(low, widths, _uniforms)


@documented
def rnorm(n: int, mean: Any = 0, sd: Any = 1) -> Floats:
    """Draw normal numbers, as R's ``rnorm``.

    Parameters
    ----------
    {n}
    mean : float or vector, default=0
        Their mean. A vector is recycled.
    sd : float or vector, default=1
        Their standard deviation.

    Returns
    -------
    array of length n
        The numbers.

    Examples
    --------
    >>> from ppmsdr.r import rnorm, set_seed
    >>> set_seed(1)
    >>> rnorm(3).round(4).tolist()
    [-0.6265, 0.1836, -0.8356]
    """
    means = _recycled("mean", mean, n)
    sds = _recycled("sd", sd, n)
    if (sds < 0).any():
        raise ValueError("sd must be at least 0.")
    return _add_draws(means, sds, _normals)


def mvrnorm(n: int, mu: Any, Sigma: Any, tol: float = 1e-6) -> Any:
    """Draw rows from a multivariate normal, as R's ``MASS::mvrnorm``.

    The rows are normals times the eigenvectors of `Sigma`, from the LAPACK routine that R calls.

    Parameters
    ----------
    n : int
        The number of rows.
    mu : vector of length p
        The mean.
    Sigma : array or DataFrame, p × p
        The covariance.
    tol : float, default=1e-06
        How far below 0 an eigenvalue may lie, relative to the largest.

    Returns
    -------
    array or DataFrame, n × p
        The columns take the labels of `mu` or `Sigma`. One row comes as a vector.

    Examples
    --------
    >>> from ppmsdr.r import mvrnorm, set_seed
    >>> set_seed(1)
    >>> mvrnorm(2, [0, 0], [[1, 0.5], [0.5, 1]]).round(4).tolist()
    [[-0.1247, -0.9603], [-0.6386, 0.9567]]
    """
    n = integer("n", n, 1)
    mean = numbers("mu", mu)
    p = len(mean)
    covariance = predictors(np.atleast_2d(Sigma), "Sigma", min_rows=1).values
    if covariance.shape != (p, p):
        raise ValueError(
            f"mu has {p} values, so Sigma must be {p} × {p}; it is {covariance.shape}."
        )
    root = _covariance_root(covariance, tol)
    # R fills its n × p matrix of normals by column.
    rows = mean + (root @ _normals(n * p).reshape(p, n)).T

    names = mu.index if isinstance(mu, pd.Series) else getattr(Sigma, "columns", None)
    if names is None:
        return rows[0] if n == 1 else rows
    return pd.Series(rows[0], index=names) if n == 1 else pd.DataFrame(rows, columns=names)


def _covariance_root(covariance: Floats, tol: Any) -> Floats:
    """Return V·√Λ for the covariance VΛVᵀ, with the eigenvalues decreasing as R has them."""
    if np.abs(covariance - covariance.T).max() > SYMMETRY_TOLERANCE * np.abs(covariance).max():
        raise ValueError("Sigma is not symmetric.")
    # Another LAPACK driver could give other signs than R's, and so other rows.
    eigenvalues, eigenvectors = linalg.eigh(covariance, driver="evr")
    smallest, largest = eigenvalues[[0, -1]]
    if smallest < -number("tol", tol, or_equal=True) * abs(largest):
        raise ValueError(f"Sigma is not positive definite: it has the eigenvalue {smallest:.3g}.")
    root = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    return root[:, ::-1]


def sample(x: Any, size: int | None = None, replace: bool = False, prob: Any = None) -> Any:
    """Draw from 1 … x, or from the entries of x, as R's ``sample``.

    The numbers count from 1, so index with ``sample(n, size) - 1``.

    Parameters
    ----------
    x : int, vector, array or DataFrame
        What to draw from. As in R, the entries of a table are its columns, and those of a matrix
        are its cells.
    size : int, optional
        How many to draw. If it is left out, all of them.
    replace : bool, default=False
        Whether an entry can be drawn again.
    prob : vector, optional
        The weight of each entry.

    Returns
    -------
    array or DataFrame
        What was drawn, in order.

    Examples
    --------
    >>> import numpy as np
    >>> from ppmsdr.r import sample, set_seed
    >>> set_seed(1)
    >>> x = np.array([10, 20, 30, 40, 50])
    >>> train = sample(len(x), 3) - 1  # R: x[sample(length(x), 3)]
    >>> x[train].tolist()
    [10, 40, 30]
    """
    if np.ndim(x) == 0:
        return _draw_positions(truncated("x", x, 0, MAX_ITEMS), size, replace, prob) + 1
    if isinstance(x, pd.Series):
        return x.take(_draw_positions(len(x), size, replace, prob))
    if isinstance(x, pd.DataFrame):
        return x.take(_draw_positions(x.shape[1], size, replace, prob), axis=1)
    if nw.dependencies.is_into_dataframe(x):
        columns = _draw_positions(x.shape[1], size, replace, prob).tolist()
        return nw.from_native(x)[:, columns].to_native()
    values = x if isinstance(x, pd.Categorical) else np.ravel(x, order="F")
    return values[_draw_positions(len(values), size, replace, prob)]


def _draw_positions(n: int, size: Any, replace: Any, prob: Any) -> Indices:
    """Check the arguments of `sample`, and draw from 0 … n − 1."""
    size = n if size is None else truncated("size", size, 0)
    replace = flag("replace", replace)
    weights = None if prob is None else numbers("prob", prob)
    if weights is not None and (len(weights) != n or (weights < 0).any() or not weights.any()):
        raise ValueError(f"prob must be {n} numbers, none negative and not all 0.")
    n_available = n if weights is None else np.count_nonzero(weights)
    can_repeat = replace and n_available > 0
    if size > n_available and not can_repeat:
        raise ValueError(
            f"Only {n_available} items can be drawn, but size is {size}. Set replace=True."
        )
    with _sampler(_streams.current) as sampler:
        if weights is None:
            return _draw_evenly(sampler, n, size, replace)
        return _draw_weighted(sampler, weights, size, replace)


def _draw_evenly(sampler: Sampler, n: int, size: int, replace: bool) -> Indices:
    """Draw from n equally likely items, by the algorithm that R would pick."""
    if replace or n <= MAX_POOL or size > n / 2:
        return sampler.evenly(n, size, replace)
    drawn = np.empty(0, dtype=np.int64)
    while len(drawn) < size:
        more = sampler.evenly(n, size - len(drawn), replace=True)
        drawn = pd.unique(np.concatenate([drawn, more]))  # Unlike NumPy's, this keeps the order.
    return drawn


def _draw_weighted(sampler: Sampler, weights: Floats, size: int, replace: bool) -> Indices:
    """Draw items in proportion to their weights, by the algorithm that R would pick."""
    total = weights.cumsum()[-1]  # R adds from left to right, and NumPy's sum in pairs.
    probabilities = weights / total
    if replace and np.count_nonzero(len(weights) * probabilities > WALKER_SHARE) > WALKER_ITEMS:
        return sampler.by_aliases(probabilities, size)
    return sampler.by_walking(probabilities, size, replace)

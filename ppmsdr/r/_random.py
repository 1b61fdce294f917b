"""R's default random stream: Mersenne Twister, inversion and rejection sampling."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import ndtri

from .._help import documented
from .._input.arguments import flag, integer, number, truncated
from .._input.arrays import numbers
from .._input.table import predictors
from .._kernels.sampling import Sampler
from .._types import Floats, Indices, RandomState

# R scrambles a seed by 675 steps of v ← 69069 v + 1, and keeps the last 624 values.
_POWERS = np.cumprod(np.r_[1, np.full(675, 69069)].astype(np.uint32), dtype=np.uint32)
_MULTIPLIERS, _OFFSETS = _POWERS[-624:], np.cumsum(_POWERS[:-1], dtype=np.uint32)[-624:]
# What R returns in place of an exact 0.
_SMALLEST_UNIFORM = 0.5 / (2**32 - 1)

# R draws by Walker's method if more items than this have a tenth of the average probability.
_MANY_ITEMS = 200
# From more items than this, R draws up to half of them by rejecting repeats.
_HUGE_POOL = 10**7


class _Streams(threading.local):
    """A thread draws from the main thread's stream, until it sets a seed of its own."""

    current = np.random.MT19937()


_streams = _Streams()


def _reseed() -> None:
    """As under R's ``mclapply``, a forked worker must not repeat its parent or its siblings."""
    vars(_streams).clear()
    _Streams.current = np.random.MT19937()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reseed)


def _seeded(seed: Any, name: str) -> np.random.MT19937:
    start = np.uint32(integer(name, seed, -(2**31) + 1, 2**32 - 1) % 2**32)
    stream, key = np.random.MT19937(0), _MULTIPLIERS * start + _OFFSETS
    stream.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}
    return stream


@contextmanager
def _sampler(stream: np.random.MT19937) -> Iterator[Sampler]:
    interface: Any = stream.ctypes
    with stream.lock:
        yield Sampler(
            np.frombuffer(interface.next_uint32, dtype=np.uintp).item(), interface.state_address
        )


def permutation(n: int, random_state: RandomState) -> Indices:
    """0 … n − 1 in random order: from the shared stream, as after ``set.seed``, or from NumPy."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return random_state.permutation(n)
    stream = _streams.current if random_state is None else _seeded(random_state, "random_state")
    with _sampler(stream) as sampler:
        return sampler.evenly(n, n, False)


def spawn_seeds(count: int, random_state: RandomState) -> list[np.random.SeedSequence]:
    """A seed for each job, so that results do not depend on where the jobs run."""
    return np.random.SeedSequence(permutation(64, random_state).tolist()).spawn(count)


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
    is_main = threading.current_thread() is threading.main_thread()
    (_Streams if is_main else _streams).current = _seeded(seed, "seed")


def _uniforms(count: int) -> Floats:
    return np.maximum(_streams.current.random_raw(count) * 2.0**-32, _SMALLEST_UNIFORM)


def _normals(count: int) -> Floats:
    # One uniform has too few bits for the tails, so R joins two.
    coarse, fine = _uniforms(2 * count).reshape(-1, 2).T
    return ndtri((np.floor(2**27 * coarse) + fine) / 2**27)


def _recycled(name: str, values: Any, n: Any) -> Floats:
    if not (given := numbers(name, values)).size:
        raise ValueError(f"{name} is empty. Give at least one number.")
    count = truncated("n", n, 0)
    return np.tile(given, -(-count // len(given)))[:count]


def _spread(origin: Floats, width: Floats, draw: Callable[[int], Floats], fault: str) -> Floats:
    """R draws nothing for an entry whose width is 0."""
    if (width < 0).any():
        raise ValueError(fault)
    varies = width > 0
    origin[varies] += width[varies] * draw(int(varies.sum()))
    return origin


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
    return _spread(low, _recycled("max", max, n) - low, _uniforms, "max must be at least min.")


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
    return _spread(
        _recycled("mean", mean, n), _recycled("sd", sd, n), _normals, "sd must be at least 0."
    )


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
    count, mean = integer("n", n, 1), numbers("mu", mu)
    covariance, p = predictors(np.atleast_2d(Sigma), "Sigma", min_rows=1).values, len(mean)
    if covariance.shape != (p, p):
        raise ValueError(
            f"mu has {p} values, so Sigma must be {p} × {p}; it is {covariance.shape}."
        )
    if np.abs(covariance - covariance.T).max() > 1e-8 * np.abs(covariance).max():
        raise ValueError("Sigma is not symmetric.")
    values, vectors = linalg.eigh(covariance, driver="evr")
    if values[0] < -number("tol", tol, or_equal=True) * abs(values[-1]):
        raise ValueError(f"Sigma is not positive definite: it has the eigenvalue {values[0]:.3g}.")
    root = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    rows = mean + (root @ _normals(count * p).reshape(p, count)).T
    names = mu.index if isinstance(mu, pd.Series) else getattr(Sigma, "columns", None)
    if names is None:
        return rows[0] if count == 1 else rows
    return pd.Series(rows[0], names) if count == 1 else pd.DataFrame(rows, columns=names)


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
        return _positions(truncated("x", x, 0, 2**52), size, replace, prob) + 1
    if isinstance(x, pd.DataFrame | pd.Series):
        return x.take(_positions(x.shape[-1], size, replace, prob), axis=cast(Any, x.ndim - 1))
    if nw.dependencies.is_into_dataframe(x):
        columns = _positions(x.shape[1], size, replace, prob).tolist()
        return nw.from_native(x)[:, columns].to_native()
    values = x if isinstance(x, pd.Categorical) else np.ravel(x, order="F")
    return values[_positions(len(values), size, replace, prob)]


def _positions(n: int, size: Any, replace: Any, prob: Any) -> Indices:
    size = n if size is None else truncated("size", size, 0)
    replace = flag("replace", replace)
    shares = None if prob is None else numbers("prob", prob)
    if shares is not None and (len(shares) != n or (shares < 0).any() or not shares.any()):
        raise ValueError(f"prob must be {n} numbers, none negative and not all 0.")
    available = n if shares is None else np.count_nonzero(shares)
    if size > available and not (replace and available):
        raise ValueError(
            f"Only {available} items can be drawn, but size is {size}. Set replace=True."
        )
    with _sampler(_streams.current) as sampler:
        if shares is not None:
            shares = shares / shares.cumsum()[-1]  # added in R's order
            if replace and np.count_nonzero(n * shares > 0.1) > _MANY_ITEMS:
                return sampler.by_aliases(shares, size)
            return sampler.by_walking(shares, size, replace)
        if replace or n <= _HUGE_POOL or size > n / 2:
            return sampler.evenly(n, size, replace)
        drawn: Any = sampler.evenly(n, 0, True)
        while len(drawn) < size:
            drawn = pd.unique(np.r_[drawn, sampler.evenly(n, size - len(drawn), True)])
        return drawn

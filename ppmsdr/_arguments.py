"""Checks for scalar arguments and grids. Each returns the value in its plain form."""

import math
import sys
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from ._types import Floats

MAX_CANDIDATES = 10_000


def choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    for option in choices:
        if isinstance(value, str) and value.lower() == option.lower():
            return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _real(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a single number; got {value!r}.")
    return float(value)


def number(
    name: str, value: Any, above: float = 0, below: float = math.inf, *, or_equal: bool = False
) -> float:
    """A finite number between two bounds. `or_equal` admits the lower one."""
    result = _real(name, value)
    if above < result < below or (or_equal and result == above):
        return result
    if below < math.inf:
        wanted = f"between {above:g} and {below:g}"
    elif or_equal:
        wanted = f"finite and at least {above:g}"
    else:
        wanted = "positive and finite" if above == 0 else f"finite and greater than {above:g}"
    raise ValueError(f"{name} must be {wanted}; got {result:g}.")


def integer(name: str, value: Any, least: int, most: int = sys.maxsize) -> int:
    if not _real(name, value).is_integer():
        raise ValueError(f"{name} must be a whole number; got {value}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {value}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}; got {value}.")
    return int(value)


def job_count(n_jobs: Any) -> int | None:
    if n_jobs is not None and integer("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs cannot be 0. Use 1 for one job at a time, or -1 for all cores.")
    return None if n_jobs is None else int(n_jobs)


def given_grid(name: str, values: Any) -> Floats:
    """The distinct candidates, in decreasing order."""
    candidates = np.ravel(values)
    if candidates.size == 0:
        raise ValueError(f"{name} is empty. Give at least one candidate, or leave it out.")
    if candidates.size > MAX_CANDIDATES:
        raise ValueError(
            f"{name} has {candidates.size:,} candidates; the limit is {MAX_CANDIDATES:,}."
        )
    return np.unique([number(name, value) for value in candidates.tolist()])[::-1].copy()


def relative_grid(
    count: Any,
    ratio: Any,
    shape: tuple[int, ...] | None = None,
    names: tuple[str, str] = ("nlambda", "lambda_min_ratio"),
) -> Floats:
    """`count` log-spaced values from 1 down to `ratio`, whose default follows the `shape` of x."""
    if ratio is None and shape is not None:
        # With as many columns as rows, fits at a smaller λ are slow and only follow the noise.
        ratio = 1e-3 if shape[0] > shape[1] else 1e-2
    count_name, ratio_name = names
    exponents = np.linspace(0, 1, integer(count_name, count, 1, MAX_CANDIDATES))
    return number(ratio_name, ratio, 0, 1) ** exponents

"""Checks for scalar arguments. Each returns the value in its plain form."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np


def choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    if type(value) is str and value in choices:
        return value
    for option in choices:
        if isinstance(value, str) and value.lower() == option.lower():
            return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def one_of(*choices: str) -> Callable[[str, Any], str]:
    return partial(choice, choices=choices)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _real(name: str, value: Any) -> float:
    if type(value) is float or (type(value) is int and abs(value) < 10**308):
        return float(value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a single number; got {value!r}.")
    # A Python integer can be too large for a float.
    return float(max(min(value, 10**308), -(10**308)) if isinstance(value, int) else value)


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
        raise ValueError(f"{name} must be at least {least}; got {_real(name, value):g}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}; got {_real(name, value):g}.")
    return int(value)


def truncated(name: str, value: Any, least: int, most: int = sys.maxsize) -> int:
    """A count whose fraction is cut off, as R's functions do."""
    return integer(name, number(name, value, least, or_equal=True) // 1, least, most)

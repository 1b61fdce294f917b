"""Checks for scalar arguments.

Each check takes the argument's name and its value, and returns the value as a plain Python object.
"""

import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

# A Python integer has no limit, but one beyond this would overflow a float.
LARGEST_INTEGER = 10**308


def choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """Return the choice that `value` spells, in any letter case."""
    if type(value) is str and value in choices:
        return value
    for option in choices:
        if isinstance(value, str) and value.lower() == option.lower():
            return option
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def one_of(*choices: str) -> Callable[[str, Any], str]:
    """Return the check for an argument that has these choices."""
    return partial(choice, choices=choices)


def flag(name: str, value: Any) -> bool:
    """Check that a value is True or False, which may be written as 1 or 0."""
    if not isinstance(value, bool | int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _real(name: str, value: Any) -> float:
    """Check that a value is one real number, which may still be infinite or NaN."""
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a single number; got {value!r}.")
    if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
        value = LARGEST_INTEGER if value > 0 else -LARGEST_INTEGER
    return float(value)


def number(
    name: str, value: Any, above: float = 0, below: float = math.inf, *, or_equal: bool = False
) -> float:
    """Check that a value is a finite number between two bounds. `or_equal` admits the lower one."""
    real = _real(name, value)
    if above < real < below or (or_equal and real == above):
        return real
    if below < math.inf:
        requirement = f"between {above:g} and {below:g}"
    elif or_equal:
        requirement = f"finite and at least {above:g}"
    elif above == 0:
        requirement = "positive and finite"
    else:
        requirement = f"finite and greater than {above:g}"
    raise ValueError(f"{name} must be {requirement}; got {real:g}.")


def integer(name: str, value: Any, least: int, most: int = sys.maxsize) -> int:
    """Check that a value is a whole number from `least` to `most`."""
    real = _real(name, value)
    if not real.is_integer():
        raise ValueError(f"{name} must be a whole number; got {value}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {real:g}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}; got {real:g}.")
    return int(value)


def truncated(name: str, value: Any, least: int, most: int = sys.maxsize) -> int:
    """Check a count, and cut off its fraction as R's functions do."""
    real = number(name, value, least, or_equal=True)
    return integer(name, real // 1, least, most)

"""The candidates for λ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.arguments import integer, number
from .._types import Floats

MAX_CANDIDATES = 10_000
# The smallest share of its first λ that an adaptive search goes down to.
DEEPEST = 1e-9


@dataclass(frozen=True)
class Grid:
    """The caller's values, or else `count` log-spaced ones from `top` down to `ratio` times it."""

    given: Floats | None = None
    count: int = 20
    ratio: float | None = None
    # Without a ratio. With as many columns as rows, fits at a smaller λ only follow the noise.
    default_ratios: tuple[float, float] = (1e-3, 1e-2)
    top: float | None = None
    # Whether a search may stop early, or go further down in the same steps.
    adapts: bool = False

    def values(self, lambda_max: Callable[[], float], shape: tuple[int, ...]) -> Floats:
        """In decreasing order. `shape` is that of x."""
        if self.given is not None:
            return self.given
        ratio = self.ratio or self.default_ratios[shape[0] <= shape[1]]
        steps = np.linspace(0, 1, self.count)
        if self.adapts and self.ratio is None and self.count > 1:
            steps = np.arange(1 + round((self.count - 1) * math.log(DEEPEST, ratio))) / (
                self.count - 1
            )
        return ratio**steps * require_entry(self.top or lambda_max())


def check_grid(
    given: Any,
    count: Any,
    ratio: Any,
    top: float | None = None,
    names: tuple[str, str, str] = ("lambda_", "nlambda", "lambda_min_ratio"),
) -> Grid:
    return Grid(
        None if given is None else _distinct(names[0], np.ravel(given)),
        integer(names[1], count, 1, MAX_CANDIDATES),
        None if ratio is None else number(names[2], ratio, 0, 1),
        top=top,
    )


def _distinct(name: str, candidates: np.ndarray) -> Floats:
    if candidates.size == 0:
        raise ValueError(f"{name} is empty. Give at least one candidate, or leave it out.")
    if candidates.size > MAX_CANDIDATES:
        raise ValueError(
            f"{name} has {candidates.size:,} candidates; the limit is {MAX_CANDIDATES:,}."
        )
    return np.unique([number(name, value) for value in candidates.tolist()])[::-1].copy()


def require_entry(lambda_max: float) -> float:
    """Refuse to build a grid below a λ of 0."""
    if not np.isfinite(lambda_max) or lambda_max <= 0:
        raise ValueError(
            "No predictor enters at any lambda, so no grid can be computed from the data. "
            "Check that the columns of x vary with y. A hinge loss can also ignore a rare class."
        )
    return lambda_max

"""The candidates for λ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.arguments import integer, number
from .._types import Floats

MAX_CANDIDATES = 10_000
# An adaptive search may go down to this share of its first λ.
ADAPTIVE_RATIO = 1e-9


@dataclass(frozen=True)
class Grid:
    """The caller's values of λ, or else how to space `count` of them evenly in log λ."""

    given: Floats | None = None
    count: int = 20
    # The last λ over the first.
    ratio: float | None = None
    # Its defaults for tall and for wide data. With as many columns as rows, fits at a smaller λ
    # only follow the noise.
    default_ratios: tuple[float, float] = (1e-3, 1e-2)
    # The first λ. By default it is the smallest that selects nothing.
    top: float | None = None
    # Whether a search may stop early, or go further down in the same steps.
    adapts: bool = False

    def values(self, lambda_max: Callable[[], float], shape: tuple[int, ...]) -> Floats:
        """Return the candidates in decreasing order, for an x of the given shape.

        An adaptive grid without a `ratio` goes on past `count`, down to `ADAPTIVE_RATIO`.
        `lambda_max` is called only if the grid needs it.
        """
        if self.given is not None:
            return self.given
        n, p = shape
        tall_ratio, wide_ratio = self.default_ratios
        ratio = self.ratio or (tall_ratio if n > p else wide_ratio)
        if self.adapts and self.ratio is None and self.count > 1:
            n_planned_steps = self.count - 1
            n_steps = round(n_planned_steps * math.log(ADAPTIVE_RATIO, ratio))
            exponents = np.arange(n_steps + 1) / n_planned_steps
        else:
            exponents = np.linspace(0, 1, self.count)
        top = check_lambda_max(self.top or lambda_max())
        return ratio**exponents * top


def check_grid(
    given: Any,
    count: Any,
    ratio: Any,
    top: float | None = None,
    names: tuple[str, str, str] = ("lambda_", "nlambda", "lambda_min_ratio"),
) -> Grid:
    """Check the caller's arguments for a grid. Errors call the first three by their `names`."""
    given_name, count_name, ratio_name = names
    return Grid(
        given=None if given is None else _check_candidates(given_name, np.ravel(given)),
        count=integer(count_name, count, 1, MAX_CANDIDATES),
        ratio=None if ratio is None else number(ratio_name, ratio, 0, 1),
        top=top,
    )


def _check_candidates(name: str, candidates: np.ndarray) -> Floats:
    """Return the distinct candidates in decreasing order. Each must be a positive number."""
    if candidates.size == 0:
        raise ValueError(f"{name} is empty. Give at least one candidate, or leave it out.")
    if candidates.size > MAX_CANDIDATES:
        raise ValueError(
            f"{name} has {candidates.size:,} candidates; the limit is {MAX_CANDIDATES:,}."
        )
    increasing = np.unique([number(name, value) for value in candidates.tolist()])
    return increasing[::-1].copy()  # The kernels need a contiguous array.


def check_lambda_max(lambda_max: float) -> float:
    """Return the λ at which the first predictor enters, or raise an error if none ever does."""
    if not np.isfinite(lambda_max) or lambda_max <= 0:
        raise ValueError(
            "No predictor enters at any lambda, so no grid can be computed from the data. "
            "Check that the columns of x vary with y. A hinge loss can also ignore a rare class."
        )
    return lambda_max

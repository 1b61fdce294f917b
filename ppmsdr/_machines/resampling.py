"""Refits on random sets of rows."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._search.jobs import Jobs
from .._types import Floats, RandomState
from ..r._random import spawn_seeds
from .diagnostics import outcomes_of
from .fit import solve
from .model.problem import Data
from .model.settings import Settings

MAX_RESAMPLES = 100_000

Kept = TypeVar("Kept")


def refits(
    data: Data,
    settings: Settings,
    lambda_: float,
    keep: Callable[[Floats], Kept],
    *,
    count: int,
    bootstrap: bool,
    random_state: RandomState,
    jobs: Jobs,
) -> tuple[list[Kept], Counter[str]]:
    """``keep(Θ)`` for `count` bootstrap samples or half-samples, and how the fits ended."""
    seeds = spawn_seeds(count, random_state)
    tasks = [(data, settings, lambda_, keep, bootstrap, seed) for seed in seeds]
    kept, tallies = zip(*jobs.run(_refit, tasks), strict=True)
    return list(kept), sum(tallies, Counter())


def _refit(
    data: Data,
    settings: Settings,
    lambda_: float,
    keep: Callable[[Floats], Kept],
    bootstrap: bool,
    seed: Any,
) -> tuple[Kept, Counter[str]]:
    generator = np.random.default_rng(seed)
    while True:
        rows = generator.choice(data.n, data.n if bootstrap else data.n // 2, replace=bootstrap)
        if np.ptp(data.y[rows]) > 0:  # otherwise a rare class was missed
            break
    solution = solve(data, settings, lambda_, np.sort(rows))
    return keep(solution.theta), outcomes_of(solution)

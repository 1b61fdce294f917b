"""Refits on random sets of rows."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._input.data import Data
from .._machines.model.settings import Settings
from .._machines.solvers.base import Solution, solver_for
from .._machines.solvers.diagnostics import divergence_remedies, outcomes_of
from .._search.jobs import Jobs
from .._types import Indices, RandomState
from ..exceptions import DivergenceError
from ..r._random import spawn_seeds

MAX_RESAMPLES = 100_000
# Whole-number weights up to this sum are drawn from as repeated rows. Others stay with their rows.
MAX_UNITS = 10**7

Kept = TypeVar("Kept")


def resampled(
    data: Data,
    fit: Callable[[Data, Indices], Kept],
    count: int,
    bootstrap: bool,
    random_state: RandomState,
    jobs: Jobs,
    *,
    prefer: Any = "threads",
) -> list[Kept]:
    """``fit(data, rows)`` for `count` bootstrap samples or half-samples."""
    tasks = [(seed,) for seed in spawn_seeds(count, random_state)]
    return jobs.run(partial(_refit, data, fit, bootstrap), tasks, "Resamples", prefer)


def _refit(data: Data, fit: Callable[[Data, Indices], Kept], bootstrap: bool, seed: Any) -> Kept:
    generator, weights, clusters = (
        np.random.default_rng(seed),
        data.units.weights_or_none,
        data.units.clusters_or_none,
    )
    while clusters is not None:  # only half-samples are drawn from clusters
        chosen = generator.permutation(count := clusters.max() + 1) < max(count // 2, 2)
        if np.ptp(data.target.take(rows := np.flatnonzero(chosen[clusters])).ordering) > 0:
            return fit(data, rows)
    repeats = weights is not None and weights.sum() <= MAX_UNITS and not (weights % 1).any()
    ends = weights.cumsum() if weights is not None and repeats else np.arange(1, data.n + 1)
    while True:
        size = int(ends[-1])
        drawn = generator.choice(size, size if bootstrap else max(size // 2, 2), replace=bootstrap)
        rows = ends.searchsorted(np.sort(drawn), "right")
        if np.ptp(data.y[rows]) > 0:  # otherwise a rare class was missed
            break
    if repeats:
        counts = np.bincount(rows, minlength=data.n).astype(float)
        return fit(data.with_units(data.units.with_weights(counts)), np.flatnonzero(counts))
    return fit(data, rows)


def refits(
    data: Data, settings: Settings, lambda_: float, keep: Callable[[Solution], Kept], *sampling: Any
) -> tuple[list[Kept], Counter[str]]:
    """What to `keep` of each resample's fit that does not diverge, and how all of them ended."""
    results = resampled(data, partial(_solve, settings, lambda_, keep), *sampling)
    outcomes = sum((outcome for _, outcome in results), Counter[str]())
    if outcomes["diverged"] > len(results) / 2 or outcomes["diverged"] > len(results) - 2:
        raise DivergenceError(
            f"R's iteration diverged on {outcomes['diverged']} of {len(results)} resamples. "
            + divergence_remedies(data, settings)
        )
    return [kept for kept, _ in results if kept is not None], outcomes


def _solve(
    settings: Settings, lambda_: float, keep: Callable[[Solution], Kept], data: Data, rows: Indices
) -> tuple[Kept | None, Counter[str]]:
    solution = solver_for(data, settings, rows).solve(lambda_)
    return None if solution.status == "diverged" else keep(solution), outcomes_of(solution)

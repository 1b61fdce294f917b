"""Refits on random sets of rows."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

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
MAX_REPEATED_ROWS = 10**7

Kept = TypeVar("Kept")


class Resampling(NamedTuple):
    """How many resamples are drawn, of which kind, and how their fits are run."""

    n_resamples: int
    is_bootstrap: bool  # If not, they are half-samples, without replacement.
    random_state: RandomState
    jobs: Jobs

    def run(
        self,
        data: Data,
        fit: Callable[[Data, Indices], Kept],
        holds_gil: bool = False,
    ) -> list[Kept]:
        """Return ``fit(data, rows)`` for the rows of each resample."""
        tasks = [(seed,) for seed in spawn_seeds(self.n_resamples, self.random_state)]
        job = partial(_fit_resample, data, fit, self.is_bootstrap)
        return self.jobs.run(job, tasks, "Resamples", holds_gil)


def _fit_resample(
    data: Data, fit: Callable[[Data, Indices], Kept], is_bootstrap: bool, seed: Any
) -> Kept:
    generator = np.random.default_rng(seed)
    units = data.units
    if units.is_clustered:  # No bootstrap takes clusters.
        return fit(data, _half_of_clusters(data, generator))

    weights = units.weights
    are_counts = (
        units.is_weighted and weights.sum() <= MAX_REPEATED_ROWS and not (weights % 1).any()
    )
    if not are_counts:
        return fit(data, _draw_rows(data, np.ones(data.n), is_bootstrap, generator))
    rows = _draw_rows(data, weights, is_bootstrap, generator)
    counts = np.bincount(rows, minlength=data.n).astype(float)
    return fit(data.with_units(units.with_weights(counts)), np.flatnonzero(counts))


def _half_of_clusters(data: Data, generator: np.random.Generator) -> Indices:
    """Draw the rows of half of the clusters, again and again until y varies among them."""
    count = data.units.count
    while True:
        is_drawn = generator.permutation(count) < max(count // 2, 2)
        rows = np.flatnonzero(is_drawn[data.units.clusters])
        if np.ptp(data.target.take(rows).ordering) > 0:
            return rows


def _draw_rows(
    data: Data, counts: np.ndarray, is_bootstrap: bool, generator: np.random.Generator
) -> Indices:
    """Draw from rows that are repeated so often, again and again until y varies among them."""
    ends = counts.cumsum()
    total = int(ends[-1])
    size = total if is_bootstrap else max(total // 2, 2)
    while True:
        drawn = generator.choice(total, size, replace=is_bootstrap)
        rows = ends.searchsorted(np.sort(drawn), "right")
        if np.ptp(data.y[rows]) > 0:
            return rows


def refits(
    data: Data,
    settings: Settings,
    lambda_: float,
    summarise: Callable[[Solution], Kept],
    resampling: Resampling,
) -> tuple[list[Kept], Counter[str]]:
    """Fit the machine to each resample, and summarise the fits that do not diverge.

    Also return the counts of how all the fits ended.
    """
    results = resampling.run(data, partial(_solve, settings, lambda_, summarise))
    summaries = [summary for summary, _ in results if summary is not None]
    outcomes = sum((outcome for _, outcome in results), Counter[str]())
    if len(summaries) < max(len(results) / 2, 2):
        raise DivergenceError(
            f"R's iteration diverged on {outcomes['diverged']} of {len(results)} resamples. "
            + divergence_remedies(data, settings)
        )
    return summaries, outcomes


def _solve(
    settings: Settings,
    lambda_: float,
    summarise: Callable[[Solution], Kept],
    data: Data,
    rows: Indices,
) -> tuple[Kept | None, Counter[str]]:
    solution = solver_for(data, settings, rows).solve(lambda_)
    summary = None if solution.status == "diverged" else summarise(solution)
    return summary, outcomes_of(solution)

"""The one search: fit a grid of λ in each fold, score the held-out rows, and choose."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from joblib import effective_n_jobs

from .._types import Floats
from .folds import Folds, Split
from .grid import Grid
from .jobs import Jobs, one_blas_thread

# Scores this close are a tie, and the larger λ wins. The example in R's manual is one.
TIE = 1e-10


class Tunable(Protocol):
    """What the search asks of a model."""

    shape: tuple[int, ...]  # of x
    warm_starts: bool  # whether each fit starts from the one before

    def splits(self, folds: Folds) -> list[Split]:
        """The folds, checked for this model."""

    def lambda_max(self) -> float: ...

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[float]:
        """Each candidate's score: higher is better, and NaN bars it. Count how the fits end."""


@dataclass(frozen=True)
class Scores:
    grid: Floats
    by_fold: Floats  # candidates × folds
    splits: list[Split]
    outcomes: Counter[str]

    @cached_property
    def mean(self) -> Floats:
        return self.by_fold.mean(axis=1)

    @cached_property
    def standard_error(self) -> Floats:
        folds = self.by_fold.shape[1]
        return self.by_fold.std(axis=1, ddof=min(1, folds - 1)) / math.sqrt(folds)

    def choose(self, standard_errors: int = 0) -> float:
        """The largest λ within so many standard errors of the best."""
        mean = self.mean
        best = np.argmax(mean >= np.fmax.reduce(mean) - TIE)
        leeway = standard_errors * self.standard_error[best]
        return float(self.grid[np.argmax(mean >= mean[best] - leeway)])


@dataclass(frozen=True)
class Search:
    grid: Grid
    folds: Folds
    jobs: Jobs

    def run(self, model: Tunable) -> Scores:
        splits = model.splits(self.folds)
        with one_blas_thread():
            grid = self.grid.values(model.lambda_max, model.shape)
        # Independent fits are dealt out until every worker has equal work.
        workers = 1 if model.warm_starts else effective_n_jobs(self.jobs.n_jobs)
        hands = min(workers // math.gcd(workers, len(splits)), len(grid))
        cells = [(slice(hand, None, hands), k) for k in range(len(splits)) for hand in range(hands)]
        results = self.jobs.run(_score, [(model, splits[k], grid[part]) for part, k in cells])
        by_fold = np.empty((len(grid), len(splits)))
        for cell, (scores, _) in zip(cells, results, strict=True):
            by_fold[cell] = scores
        return Scores(grid, by_fold, splits, sum((counts for _, counts in results), Counter()))


def _score(model: Tunable, split: Split, grid: Floats) -> tuple[list[float], Counter[str]]:
    outcomes: Counter[str] = Counter()
    return list(model.path(split, grid, outcomes)), outcomes

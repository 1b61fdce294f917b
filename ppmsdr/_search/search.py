"""The one search: fit a grid of λ in each fold, score the held-out rows, and choose."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from joblib import effective_n_jobs

from .._types import Floats
from .folds import Folds, Split
from .grid import Grid
from .jobs import Jobs, one_blas_thread

# Scores this close are a tie, and the larger λ wins. The example in R's manual is one.
TIE = 1e-10


class Trial(NamedTuple):
    """One candidate in one fold."""

    score: float  # higher is better
    barred: bool = False  # the fit is an artefact, so it cannot win


class Tunable(Protocol):
    """What the search asks of a model."""

    shape: tuple[int, ...]  # of x
    warm_starts: bool  # whether each fit starts from the one before

    def splits(self, folds: Folds) -> list[Split]:
        """The folds, checked for this model."""

    def lambda_max(self) -> float: ...

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        """Try each candidate, and count how the fits end."""


@dataclass(frozen=True)
class Scores:
    grid: Floats
    trials: Floats  # candidates × folds × the fields of a Trial
    splits: list[Split]
    outcomes: Counter[str]

    @cached_property
    def by_fold(self) -> Floats:
        return np.where(self.trials[..., 1], np.nan, self.trials[..., 0])

    @property
    def barred_may_win(self) -> bool:
        """Whether the choice could be another if no candidate were barred."""
        unbarred = self.trials[np.isnan(self.mean), :, 0].mean(axis=1)
        return not (unbarred < np.nanmax(self.mean) - TIE).all()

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
        trials = np.empty((len(grid), len(splits), len(Trial._fields)))
        for cell, (scores, _) in zip(cells, results, strict=True):
            trials[cell] = scores
        return Scores(grid, trials, splits, sum((counts for _, counts in results), Counter()))


def _score(model: Tunable, split: Split, grid: Floats) -> tuple[list[Trial], Counter[str]]:
    outcomes: Counter[str] = Counter()
    return list(model.path(split, grid, outcomes)), outcomes

"""The one search: fit a grid of λ in each fold, score the held-out rows, and choose."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from joblib import effective_n_jobs

from .._types import Floats, Indices
from .folds import Folds, Split
from .grid import Grid
from .jobs import Jobs, one_blas_thread

# Scores this close are a tie, and the larger λ wins. The example in R's manual is one.
TIE = 1e-10
RULES = ("best", "1se")
# A search ends once the model has outgrown its best one by this many predictors. Patience is
# counted in predictors, because a fit costs more the more it selects.
SPARE_PREDICTORS = 20
# Past its planned end, a grid goes on in so many steps at a time, for as long as they gain this.
STRIDE, GAIN = 3, 2e-4


class Trial(NamedTuple):
    """One candidate in one fold."""

    score: float  # higher is better
    barred: bool = False  # the fit is an artefact, so it cannot win
    size: int = 0  # how many predictors it selects
    detail: Any = None  # for a model that scores all folds together
    score_in_r: float = math.nan  # where R has another fit; −∞ if it has none


class Tunable(Protocol):
    """What the search asks of a model."""

    shape: tuple[int, ...]  # of x
    warm_starts: bool  # whether each fit starts from the one before

    def lambda_max(self) -> float: ...

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        """Try each candidate, and count how the fits end."""


@dataclass(frozen=True)
class Scores:
    grid: Floats
    trials: list[list[Trial]]  # folds × candidates
    splits: list[Split]
    outcomes: Counter[str]

    def table(self, name: str) -> Floats:
        """A field of the trials, as candidates × folds."""
        return np.array([[getattr(trial, name) for trial in fold] for fold in self.trials], float).T

    def rescored(self, by_fold: Floats) -> "Scores":
        trials = [
            [trial._replace(score=score) for trial, score in zip(fold, scores, strict=True)]
            for fold, scores in zip(self.trials, by_fold.T, strict=True)
        ]
        return replace(self, trials=trials)

    @cached_property
    def by_fold(self) -> Floats:
        return np.where(self.table("barred"), np.nan, self.table("score"))

    @cached_property
    def mean(self) -> Floats:
        return self.by_fold.mean(axis=1)

    @cached_property
    def standard_error(self) -> Floats:
        return _standard_error(self.by_fold)

    @cached_property
    def best(self) -> int:
        return int(np.argmax(self.mean >= np.fmax.reduce(self.mean) - TIE))

    @property
    def barred_may_win(self) -> bool:
        """Whether the choice could be another if no candidate were barred."""
        unbarred = self.table("score")[np.isnan(self.mean)].mean(axis=1)
        return not (unbarred < self.mean[self.best] - TIE).all()

    def choose(self, standard_errors: int = 0) -> float:
        """The largest λ within so many standard errors of the best score."""
        bound = self.mean[self.best] - standard_errors * self.standard_error[self.best]
        return float(self.grid[np.argmax(self.mean >= bound)])

    def contenders(self) -> Indices:
        """The candidates that lag the best by at most a standard error of the folds' own lags."""
        lag = self.by_fold[self.best] - self.by_fold
        return np.flatnonzero(lag.mean(axis=1) <= _standard_error(lag) + TIE)


def _standard_error(by_fold: Floats) -> Floats:
    folds = by_fold.shape[1]
    return by_fold.std(axis=1, ddof=min(1, folds - 1)) / math.sqrt(folds)


@dataclass(frozen=True)
class Search:
    grid: Grid
    folds: Folds
    jobs: Jobs

    def run(self, model: Tunable, splits: list[Split]) -> Scores:
        """`splits` come from `folds`, once the model has checked them."""
        with one_blas_thread():
            grid = self.grid.values(model.lambda_max, model.shape)
        if self.grid.adapts and self.grid.given is None:
            return self._adaptive(model, splits, grid)
        # Independent fits are dealt out until every worker has equal work.
        workers = 1 if model.warm_starts else effective_n_jobs(self.jobs.n_jobs)
        hands = min(workers // math.gcd(workers, len(splits)), len(grid))
        cells = [(slice(hand, None, hands), k) for k in range(len(splits)) for hand in range(hands)]
        results = self.jobs.run(
            partial(_try, model), [(splits[k], grid[part]) for part, k in cells], "Folds"
        )
        trials = [[Trial(math.nan)] * len(grid) for _ in splits]
        for (part, k), (found, _) in zip(cells, results, strict=True):
            trials[k][part] = found
        return Scores(grid, trials, splits, sum((counts for _, counts in results), Counter()))

    def _adaptive(self, model: Tunable, splits: list[Split], grid: Floats) -> Scores:
        """Each fold stops when its own path is spent, and resumes if their mean is not."""
        trials: list[list[Trial]] = [[] for _ in splits]
        planned, least, outcomes = self.grid.count, 1, Counter[str]()
        while True:
            short = [k for k in range(len(splits)) if len(trials[k]) < least]
            tasks = [(splits[k], grid, trials[k], least, planned) for k in short]
            for k, (found, counts) in zip(
                short, self.jobs.run(partial(_try, model), tasks, "Folds"), strict=True
            ):
                trials[k], outcomes = found, outcomes + counts
            count = min(map(len, trials))
            scores = Scores(grid[:count], [fold[:count] for fold in trials], splits, outcomes)
            sizes = scores.table("size").mean(axis=1)
            if count == len(grid) or _is_spent(scores.mean, sizes, planned, *model.shape):
                return scores
            # Further fits are cheap while the models are small, and dear after that.
            ahead = 1 if sizes[-1] > model.shape[0] / 10 and count < planned else STRIDE
            least = min(count + ahead, planned if count < planned else len(grid))


def _try(
    model: Tunable,
    split: Split,
    grid: Floats,
    done: Sequence[Trial] = (),
    least: float = math.inf,
    planned: int = 0,
) -> tuple[list[Trial], Counter[str]]:
    trials, outcomes = list(done), Counter[str]()
    for trial in model.path(split, grid[len(done) :], outcomes):
        trials.append(trial)
        if len(trials) >= least:
            scores = np.array([math.nan if trial.barred else trial.score for trial in trials])
            if _is_spent(scores, [trial.size for trial in trials], planned, *model.shape):
                break
    return trials, outcomes


def _is_spent(scores: Floats, sizes: Any, planned: int, n: int, p: int) -> bool:
    """Whether the model has outgrown its best one or the rows, or a longer grid gains nothing."""
    best = int((scores := np.fmax(scores, -1)).argmax())
    if len(scores) >= planned:
        return bool(len(scores) <= STRIDE or scores[best] - scores[:-STRIDE].max() < GAIN)
    enough = min(sizes[best] + SPARE_PREDICTORS, n)
    if len(scores) > best + STRIDE:  # a large model may have too few columns left to add
        enough = min(enough, max(p - SPARE_PREDICTORS, 5 * SPARE_PREDICTORS))
    return bool(sizes[-1] > sizes[best] and sizes[-1] >= enough)

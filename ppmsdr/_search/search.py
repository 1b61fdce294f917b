"""The one search: fit a grid of λ in each fold, score the held-out rows, and choose.

A candidate is one λ of the grid, which decreases. So the first of several candidates is the one
with the largest λ and, as a rule, the smallest model.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._types import Floats, Indices
from .folds import Folds, Split
from .grid import Grid
from .jobs import Jobs, one_blas_thread

# Scores this close are a tie, and the larger λ wins. The example in R's manual is one.
TIE = 1e-10
# The rules for choosing λ. The position of each is the number of standard errors that it allows.
RULES = ("best", "1se")

# An adaptive search ends once the model has outgrown its best one by this many predictors. The
# margin is counted in predictors, because a fit costs more the more it selects.
SPARE_PREDICTORS = 20
# Only a model with at least this many predictors can end the search by running out of columns.
LARGE_MODEL = 100
# It does so once this many candidates have failed to beat the best.
PATIENCE = 3
# An adaptive search adds this many candidates at a time.
STRIDE = 3
# Past its planned end, it goes on for as long as each stride raises the best score by this much.
MIN_GAIN = 2e-4
# With fewer rows than this for each selected predictor, fits are slow, and are added one at a time.
ROWS_PER_PREDICTOR = 10


class Trial(NamedTuple):
    """The result of one candidate in one fold."""

    score: float  # higher is better
    barred: bool = False  # the fit is an artefact, so it cannot win
    size: int = 0  # how many predictors it selects
    detail: Any = None  # whatever else the model needs once all folds are done
    score_in_r: float = math.nan  # where R has another fit; −∞ if it has none


class Tunable(Protocol):
    """A model whose λ the search can choose."""

    shape: tuple[int, ...]  # of x
    warm_starts: bool  # whether each fit starts from the one before

    def lambda_max(self) -> float:
        """Return the smallest λ at which the fit to all rows selects nothing."""

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterable[Trial]:
        """Try each candidate in one fold, and count in `outcomes` how the fits end."""


@dataclass(frozen=True)
class Scores:
    """The trials of a search, and the candidates that they favour."""

    grid: Floats
    trials: list[list[Trial]]  # folds × candidates
    splits: list[Split]
    outcomes: Counter[str]

    def table(self, name: str) -> Floats:
        """Return one field of the trials, as candidates × folds."""
        return np.array([[getattr(trial, name) for trial in fold] for fold in self.trials], float).T

    def rescored(self, by_fold: Floats) -> "Scores":
        """Return a copy with other scores, which are given as candidates × folds."""
        trials = [
            [trial._replace(score=score) for trial, score in zip(fold, scores, strict=True)]
            for fold, scores in zip(self.trials, by_fold.T, strict=True)
        ]
        return replace(self, trials=trials)

    @cached_property
    def by_fold(self) -> Floats:
        """The scores as candidates × folds, with NaN for a barred trial."""
        return np.where(self.table("barred"), np.nan, self.table("score"))

    @cached_property
    def mean(self) -> Floats:
        """The mean score of each candidate, or NaN if it is barred in any fold."""
        return self.by_fold.mean(axis=1)

    @cached_property
    def standard_error(self) -> Floats:
        """The standard error of each mean score."""
        return _standard_error(self.by_fold)

    @cached_property
    def best(self) -> int:
        """The position of the first candidate that ties with the highest mean score."""
        highest = np.fmax.reduce(self.mean)  # fmax skips NaN.
        return int(np.argmax(self.mean >= highest - TIE))

    @property
    def barred_may_win(self) -> bool:
        """Whether the choice could be another if no candidate were barred."""
        is_barred = np.isnan(self.mean)
        means_of_barred = self.table("score")[is_barred].mean(axis=1)
        return not (means_of_barred < self.mean[self.best] - TIE).all()

    def choose(self, standard_errors: int = 0) -> float:
        """Return the largest λ whose mean score is within some standard errors of the best."""
        bound = self.mean[self.best] - standard_errors * self.standard_error[self.best]
        return float(self.grid[np.argmax(self.mean >= bound)])

    def contenders(self) -> Indices:
        """Return the candidates that lag the best by at most one standard error.

        The comparison is paired: the standard error is that of the differences within the folds.
        """
        lag = self.by_fold[self.best] - self.by_fold
        return np.flatnonzero(lag.mean(axis=1) <= _standard_error(lag) + TIE)


def _standard_error(by_fold: Floats) -> Floats:
    """Return the standard error of the mean of each row. With one fold it is 0."""
    n_folds = by_fold.shape[1]
    return by_fold.std(axis=1, ddof=min(1, n_folds - 1)) / math.sqrt(n_folds)


@dataclass(frozen=True)
class Search:
    """The settings of a cross-validation: its candidates, its folds and its workers."""

    grid: Grid
    folds: Folds
    jobs: Jobs

    def run(self, model: Tunable, splits: list[Split]) -> Scores:
        """Score the candidates in each of the splits.

        The caller draws the splits from `folds`, since only it can check that they suit its model.
        """
        with one_blas_thread():
            grid = self.grid.values(model.lambda_max, model.shape)
        if self.grid.adapts and self.grid.given is None:
            return self._run_adaptively(model, splits, grid)
        return self._run_whole_grid(model, splits, grid)

    def _run_whole_grid(self, model: Tunable, splits: list[Split], grid: Floats) -> Scores:
        """Try every candidate in every fold."""
        # Without warm starts the fits are independent. Each fold's grid is then dealt out in the
        # fewest parts that give all workers the same number of jobs.
        if model.warm_starts:
            n_parts = 1
        else:
            n_workers = self.jobs.count
            n_parts = min(n_workers // math.gcd(n_workers, len(splits)), len(grid))
        parts = [slice(start, None, n_parts) for start in range(n_parts)]
        cells = [(k, part) for k in range(len(splits)) for part in parts]
        tasks = [(splits[k], grid[part]) for k, part in cells]
        results = self.jobs.run(partial(_try_all, model), tasks, "Folds")

        trials = [[Trial(math.nan)] * len(grid) for _ in splits]
        outcomes = Counter[str]()
        for (k, part), (part_trials, part_outcomes) in zip(cells, results, strict=True):
            trials[k][part] = part_trials
            outcomes += part_outcomes
        return Scores(grid, trials, splits, outcomes)

    def _run_adaptively(self, model: Tunable, splits: list[Split], grid: Floats) -> Scores:
        """Go down the grid until the mean scores say that the search is finished.

        Each fold first runs until its own scores say so. If the means over the folds disagree,
        the folds that stopped earliest resume.
        """
        n, p = model.shape
        n_planned = self.grid.count
        n_required = 1
        trials: list[list[Trial]] = [[] for _ in splits]
        outcomes = Counter[str]()
        while True:
            behind = [k for k in range(len(splits)) if len(trials[k]) < n_required]
            tasks = [(splits[k], grid, trials[k], n_required, n_planned) for k in behind]
            results = self.jobs.run(partial(_try_until_finished, model), tasks, "Folds")
            for k, (fold_trials, fold_outcomes) in zip(behind, results, strict=True):
                trials[k] = fold_trials
                outcomes += fold_outcomes

            n_tried = min(map(len, trials))
            scores = Scores(grid[:n_tried], [fold[:n_tried] for fold in trials], splits, outcomes)
            sizes = scores.table("size").mean(axis=1)
            if n_tried == len(grid) or _is_finished(scores.mean, sizes, n_planned, n, p):
                return scores

            if n_tried >= n_planned:
                n_required = min(n_tried + STRIDE, len(grid))
            elif sizes[-1] > n / ROWS_PER_PREDICTOR:
                n_required = n_tried + 1
            else:
                n_required = min(n_tried + STRIDE, n_planned)


def _try_all(model: Tunable, split: Split, grid: Floats) -> tuple[list[Trial], Counter[str]]:
    """Return the trials of all candidates in one fold, and how their fits ended."""
    outcomes = Counter[str]()
    trials = list(model.path(split, grid, outcomes))
    return trials, outcomes


def _try_until_finished(
    model: Tunable, split: Split, grid: Floats, done: list[Trial], n_required: int, n_planned: int
) -> tuple[list[Trial], Counter[str]]:
    """Extend one fold's trials to `n_required` candidates, and then until `_is_finished`.

    Return all its trials, including those already `done`, and how the new fits ended.
    """
    n, p = model.shape
    trials = list(done)
    outcomes = Counter[str]()
    for trial in model.path(split, grid[len(done) :], outcomes):
        trials.append(trial)
        if len(trials) < n_required:
            continue
        scores = np.array([math.nan if tried.barred else tried.score for tried in trials])
        sizes = [tried.size for tried in trials]
        if _is_finished(scores, sizes, n_planned, n, p):
            break
    return trials, outcomes


def _is_finished(scores: Floats, sizes: Floats | list[int], n_planned: int, n: int, p: int) -> bool:
    """Say whether to stop, given the scores and model sizes of the candidates so far.

    Within the planned grid, stop once the model has outgrown its best one, the n rows or the p
    columns. From the planned end on, stop once the last stride has gained too little.
    """
    # A barred candidate has NaN, which argmax would pick. No adaptive search scores below −1.
    scores = np.fmax(scores, -1)
    best = int(scores.argmax())
    if len(scores) >= n_planned:
        if len(scores) <= STRIDE:
            return True
        gain = scores[best] - scores[:-STRIDE].max()
        return bool(gain < MIN_GAIN)

    size_limit = min(sizes[best] + SPARE_PREDICTORS, n)
    if len(scores) > best + PATIENCE:
        # A large model may have too few columns left to outgrow its best one.
        size_limit = min(size_limit, max(p - SPARE_PREDICTORS, LARGE_MODEL))
    return bool(sizes[-1] > sizes[best] and sizes[-1] >= size_limit)

"""Scores a grid of λ by the distance correlation between held-out y and projected x."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from joblib import effective_n_jobs

from ._diagnostics import Tally, divergence_remedies, require_entry
from ._folds import Split
from ._kernels.dcor import DistanceCorrelation
from ._kernels.directions import principal_directions
from ._model.problem import Data, Problem
from ._model.settings import Settings
from ._parallel import one_blas_thread, run_jobs
from ._solvers import solver_for
from ._subspace import NULL_DIRECTION
from ._types import Floats

MIN_FOLD_ROWS = 3
# A larger fold is scored in blocks, which keeps the time linear in its size.
MAX_BLOCK_ROWS = 10_000
# Scores this close are a tie, and the larger λ wins. The example in R's manual is one.
TIE = 1e-10


@dataclass(frozen=True)
class Scores:
    """Candidates × folds. A fit that diverged, or has too few directions, scores NaN."""

    by_fold: Floats
    tally: Tally = field(default_factory=Tally)

    @cached_property
    def mean(self) -> Floats:
        return self.by_fold.mean(axis=1)

    @cached_property
    def standard_error(self) -> Floats:
        folds = self.by_fold.shape[1]
        return self.by_fold.std(axis=1, ddof=min(1, folds - 1)) / math.sqrt(folds)

    def choose(self, standard_errors: int = 0) -> int:
        """The first candidate within so many standard errors of the best."""
        mean = self.mean
        best = int(np.argmax(mean >= np.fmax.reduce(mean) - TIE))
        if not standard_errors:
            return best
        return int(np.argmax(mean >= mean[best] - standard_errors * self.standard_error[best]))


def data_lambda_max(data: Data, settings: Settings) -> float:
    with one_blas_thread():
        return require_entry(solver_for(Problem(data, settings)).lambda_max())


def cross_validate(
    data: Data,
    settings: Settings,
    splits: list[Split],
    grid: Floats,
    d: int,
    n_jobs: int | None,
    verbose: bool,
) -> Scores:
    _check_splits(data, splits)
    # R's fits are independent, so a fold's grid is dealt out until every worker has equal work.
    workers = 1 if settings.exact else effective_n_jobs(n_jobs)
    hands = min(workers // math.gcd(workers, len(splits)), len(grid))
    cells = [(slice(hand, None, hands), k) for k in range(len(splits)) for hand in range(hands)]
    tasks = [(data, settings, splits[k], grid[part], d) for part, k in cells]
    by_fold, tally, diverged = np.empty((len(grid), len(splits))), Tally(), False
    for cell, result in zip(cells, run_jobs(_score_fold, tasks, n_jobs, verbose), strict=True):
        by_fold[cell] = result[0]
        tally += result[1]
        diverged |= result[2]

    if np.isnan(by_fold).any(axis=1).all():
        cause = (
            f"R's iteration diverged. {divergence_remedies(data, settings)}"
            if diverged
            else f"each has fewer than d = {d} directions in some fold. Ask for fewer "
            f"directions, or extend the grid below {grid[-1]:.3g}."
        )
        raise ValueError(f"No candidate lambda can be scored: {cause}")
    return Scores(by_fold, tally)


def _check_splits(data: Data, splits: list[Split]) -> None:
    for number, (train, held_out) in enumerate(splits, 1):
        if len(held_out) < MIN_FOLD_ROWS:
            raise ValueError(
                f"A fold needs at least {MIN_FOLD_ROWS} rows, but fold {number} has "
                f"{len(held_out)}. Use fewer folds."
            )
        y = data.y[train]
        if y.min() == y.max() or (
            data.classes is not None and len(np.unique(y)) < len(data.classes)
        ):
            fault = "has a constant y" if data.classes is None else "has lost a class"
            raise ValueError(
                f"The training set without fold {number} {fault}. Choose folds that spread the "
                "rare values of y, or get more rows with them."
            )


def _score_fold(
    data: Data, settings: Settings, split: Split, grid: Floats, d: int
) -> tuple[Floats, Tally, bool]:
    train, held_out = split
    solver = solver_for(Problem(data, settings, train))
    # Blocks are dealt like cards, so that data sorted by y do not give blocks of one value.
    count = math.ceil(len(held_out) / MAX_BLOCK_ROWS)
    cap = math.inf if data.classes is None else 1
    blocks = [
        (data.x.values[rows].T, DistanceCorrelation(data.y[rows], cap))
        for rows in (held_out[start::count] for start in range(count))
    ]
    scores, tally, diverged = np.full(len(grid), np.nan), Tally(), False
    for i, lambda_ in enumerate(grid.tolist()):
        solution = solver.solve(lambda_)
        tally.count(solution)
        if solution.status == "diverged":
            diverged = True
            continue
        vectors, _, rank = principal_directions(solution.theta, NULL_DIRECTION[settings.solver])
        if rank >= d:
            scores[i] = sum([dcor(vectors[:d] @ x) for x, dcor in blocks]) / count
    return scores, tally, diverged

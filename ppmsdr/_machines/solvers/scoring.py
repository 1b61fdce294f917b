"""Scores machines by the distance correlation between held-out y and projected x."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..._input.data import Data
from ..._kernels.dcor import DistanceCorrelation
from ..._search.folds import Folds, Split
from ..._search.search import Scores, Search, Trial
from ..._types import Floats, Indices
from ..model.settings import Settings
from .base import Solution, solver_for
from .diagnostics import divergence_remedies, outcomes_of

MIN_FOLD_ROWS = 3
# The time of a distance correlation is quadratic, so a large fold is scored in blocks of this size.
MAX_BLOCK_ROWS = 1000
# Up to this size, R's solver scores a fold whole, as R does.
MAX_WHOLE_ROWS = 10_000
# R drops a score whose standard deviation is below this, about the root of the machine epsilon.
CONSTANT_SD = 1.5e-8
# R's grid ends at this share of its start, for tall and for wide data.
R_GRID_RATIOS = (1e-3, 1e-3)


class HeldOutDependence:
    """The model that a search tunes by R's criterion, except that empty or diverged fits lose.

    A fit's score is the distance correlation between held-out y and the held-out rows' projections
    on its first d directions. If `pooled`, the held-out rows of all folds are scored together,
    which also works where the y of a fold has one value.
    """

    warm_starts = False
    constant_sd = CONSTANT_SD

    def __init__(self, data: Data, settings: Settings, d: int, pooled: bool) -> None:
        self.data = data
        self.settings = settings
        self.d = d
        self.pooled = pooled
        self.shape = data.x.values.shape

    def cross_validate(self, search: Search, splits: list[Split]) -> Scores:
        """Score the candidates of a search, and raise an error if all of them are barred."""
        scores = search.run(self, splits)
        if self.pooled:
            scores = self._pool(scores)

        starts_at_lambda_max = search.grid.given is None and search.grid.top is None
        grouping = self.data.grouping
        all_are_penalised = grouping is None or grouping.factors.all()
        if starts_at_lambda_max and all_are_penalised:
            # The fit to all rows is empty at the first λ, even if those to the folds are not.
            trials = [[first._replace(barred=True), *later] for first, *later in scores.trials]
            scores = replace(scores, trials=trials)

        if np.isnan(scores.mean).all():
            raise ValueError(f"No candidate lambda can be scored: {self._why_barred(scores)}")
        return scores

    def lambda_max(self) -> float:
        return solver_for(self.data, self.settings).lambda_max()

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        """Fit each λ to the training rows of one fold, and yield its trial on the held-out rows."""
        solver = solver_for(self.data, self.settings, split.train)
        trial_of = self._judge(split.held_out)
        last_slopes = None
        for lambda_ in grid.tolist():
            solution = solver.solve(lambda_)
            outcomes.update(outcomes_of(solution))
            if solution.status == "diverged":
                yield Trial(math.nan, barred=True)
                continue

            # Fits repeat while they are empty, and again once no slope is shrunk any longer.
            slopes = solution.theta[:, 1:].tobytes()
            if slopes != last_slopes:
                trial = trial_of(solution)
                last_slopes = slopes

            if solution.in_r is None:
                yield trial
            elif solution.in_r.status == "converged":
                yield trial._replace(score_in_r=trial_of(solution.in_r).score)
            else:  # grpreg returns no fit that has not converged.
                yield trial._replace(score_in_r=-math.inf)

    def response(self) -> Floats:
        """Return the y against which the projections are scored."""
        return self.data.y

    def is_scored_whole(self, rows: Indices) -> bool:
        """Say whether these held-out rows are one block, however many they are."""
        return len(rows) <= MAX_WHOLE_ROWS

    def direction_tester(self, rows: Indices) -> Callable[[Floats], Any]:
        """Return a function from the projections of these rows to the `detail` of their trial."""
        return lambda projections: None

    def _judge(self, rows: Indices) -> Callable[[Solution], Trial]:
        """Return the function that tries a fit on these held-out rows."""
        x = self.data.x.values
        held_out = x[rows]
        # A shift changes no distance, but keeps digits. Pooled folds must meet at the mean of x.
        held_out -= x.mean(axis=0) if self.pooled else x[0]
        score = self._scorer(rows)
        test_directions = self.direction_tester(rows)

        def trial_of(solution: Solution) -> Trial:
            size = solution.size
            if self.pooled:
                # Unlike directions, the machines' own scores mean the same in every fold.
                machine_scores = solution.theta[:, 1:] @ held_out.T
                return Trial(score=0, barred=size == 0, detail=machine_scores)
            projections = solution.projection(self.d) @ held_out.T
            return Trial(
                score(projections), barred=size == 0, size=size, detail=test_directions(projections)
            )

        return trial_of

    def _scorer(self, rows: Indices) -> Callable[[Floats], float]:
        """Return the function from projections, as directions × these rows, to their dCor with y.

        For many rows it is the mean over blocks. These are dealt like cards, so that data sorted
        by y do not give blocks of one value.
        """
        y = self.response()
        n_blocks = 1 if self.is_scored_whole(rows) else math.ceil(len(rows) / MAX_BLOCK_ROWS)
        # With this cap on distances in y, any two classes are equally far apart.
        y_cap = 1 if self.data.target.one_against_rest else math.inf
        dcors = []
        for k in range(n_blocks):
            block = rows[k::n_blocks]
            dcors.append(DistanceCorrelation(y[block], y_cap, self.data.units.weights_of(block)))

        def score(projections: Floats) -> float:
            by_block = [
                dcor(projections[:, k::n_blocks].copy(), self.constant_sd)
                for k, dcor in enumerate(dcors)
            ]
            return sum(by_block) / n_blocks

        return score

    def _pool(self, scores: Scores) -> Scores:
        """Score each candidate once, on the held-out rows of all folds, and give each fold that."""
        score = self._scorer(np.concatenate([split.held_out for split in scores.splits]))
        by_fold = np.full((len(scores.grid), len(scores.splits)), np.nan)
        for i, trials in enumerate(zip(*scores.trials, strict=True)):
            if not any(trial.barred for trial in trials):
                by_fold[i] = score(np.hstack([trial.detail for trial in trials]))
        return scores.rescored(by_fold)

    def _why_barred(self, scores: Scores) -> str:
        if scores.outcomes["diverged"]:
            return f"R's iteration diverged. {divergence_remedies(self.data, self.settings)}"
        last = scores.grid[-1]
        return f"each selects no predictor in some fold. Extend the grid below {last:.3g}."


def lacks_variation(data: Data, splits: list[Split]) -> list[bool]:
    """Say for each fold whether its y has one value, and so would score 0 whatever the fit."""
    return [np.ptp(data.y[split.held_out]) == 0 for split in splits]


def sparser_lambda(scores: Scores, settings: Settings) -> float:
    """Return the largest λ within a standard error of the best, or the solver's λ if larger."""
    return max(settings.solver.best_lambda(scores, settings), scores.choose(standard_errors=1))


def checked_splits(data: Data, folds: Folds, stratify: bool) -> list[Split]:
    """Draw the folds, or take the caller's, and check that each can be fitted and scored."""
    classes = None
    if stratify:
        _, classes = np.unique(data.y, return_inverse=True)
    most_folds = data.n // MIN_FOLD_ROWS
    folds = folds.among(data.units.is_kept)
    splits = folds.splits(data.n, most_folds, classes, data.units.clusters_or_none)

    for fold, split in enumerate(splits, 1):
        if len(split.held_out) < MIN_FOLD_ROWS:
            raise ValueError(
                f"A fold needs at least {MIN_FOLD_ROWS} rows, but fold {fold} has "
                f"{len(split.held_out)}. Use fewer folds."
            )
        y = data.y[split.train]
        if len(y) == 0 or y.min() == y.max():
            fault = "has lost a class" if data.target.is_classes else "has a constant y"
            raise ValueError(
                f"The training set without fold {fold} {fault}. Choose folds that spread the rare "
                "values of y, or get more rows with them."
            )
    return splits

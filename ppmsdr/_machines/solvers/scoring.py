"""Scores machines by the distance correlation between held-out y and projected x."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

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
# The time of a distance correlation is quadratic, so a large fold is scored in blocks. R's solver
# scores a fold whole, as R does, up to the first size; the blocks have at most the second.
MAX_WHOLE_ROWS, MAX_BLOCK_ROWS = 10_000, 1000
# R drops a score whose standard deviation is below this, about the root of the machine epsilon.
CONSTANT_SD = 1.5e-8
# R's grid ends at this share of its start, for tall and for wide data.
R_RATIOS = (1e-3, 1e-3)


class HeldOutDependence:
    """R's score, except that an empty or diverged fit is barred.

    If `pooled`, the held-out rows of all folds are scored together.
    """

    warm_starts = False
    least_spread = CONSTANT_SD

    def __init__(self, data: Data, settings: Settings, d: int, pooled: bool) -> None:
        self.data, self.settings, self.d, self.pooled = data, settings, d, pooled
        self.shape = data.x.values.shape

    def lambda_max(self) -> float:
        return solver_for(self.data, self.settings).lambda_max()

    def response(self) -> Floats:
        return self.data.y

    def scores_whole(self, rows: Indices) -> bool:
        return len(rows) <= MAX_WHOLE_ROWS

    def statistics(self, rows: Indices) -> Callable[[Floats], Floats | None]:
        """From the scores of these rows to whatever else the choice of λ looks at."""
        return lambda scores: None

    def scorer(self, rows: Indices) -> Callable[[Floats], float]:
        """From the scores of these rows, as columns, to their dependence on y."""
        target, y, least = self.data.target, self.response(), self.least_spread
        count = 1 if self.scores_whole(rows) else math.ceil(len(rows) / MAX_BLOCK_ROWS)
        farthest = 1 if target.one_against_rest else math.inf
        # Blocks are dealt like cards, so that data sorted by y do not give blocks of one value.
        blocks = [
            DistanceCorrelation(y[block], farthest, target.units.weights_of(block))
            for block in (rows[start::count] for start in range(count))
        ]

        def score(scores: Floats) -> float:
            parts = [dcor(scores[:, k::count].copy(), least) for k, dcor in enumerate(blocks)]
            return sum(parts) / count

        return score

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        solver, x = solver_for(self.data, self.settings, split.train), self.data.x.values
        held_out, score = x[split.held_out], self.scorer(split.held_out)
        held_out -= x.mean(axis=0) if self.pooled else x[0]
        statistics = self.statistics(split.held_out)

        def tried(solution: Solution) -> Trial:
            size = solution.size
            if self.pooled:  # the machines' own scores, which mean the same in every fold
                return Trial(0, size == 0, detail=solution.theta[:, 1:] @ held_out.T)
            scores = solution.projection(self.d) @ held_out.T
            return Trial(score(scores), size == 0, size, statistics(scores))

        # Fits repeat while they are empty, and once no slope is shrunk any longer.
        scored = b""
        for lambda_ in grid.tolist():
            solution = solver.solve(lambda_)
            outcomes.update(outcomes_of(solution))
            if solution.status == "diverged":
                yield Trial(math.nan, barred=True)
                continue
            slopes = solution.theta[:, 1:].tobytes()
            if slopes != scored:
                scored, trial = slopes, tried(solution)
            if (in_r := solution.in_r) is None:
                yield trial
            else:  # grpreg returns no fit that has not converged
                theirs = tried(in_r).score if in_r.status == "converged" else -math.inf
                yield trial._replace(score_in_r=theirs)

    def pool(self, scores: Scores) -> Scores:
        score = self.scorer(np.concatenate([split.held_out for split in scores.splits]))
        values = [
            math.nan
            if any(trial.barred for trial in trials)
            else score(np.hstack([trial.detail for trial in trials]))
            for trials in zip(*scores.trials, strict=True)
        ]
        return scores.rescored(np.repeat(np.array(values)[:, None], len(scores.splits), axis=1))

    def scored(self, search: Search, splits: list[Split]) -> Scores:
        scores, grid, grouping = search.run(self, splits), search.grid, self.data.grouping
        scores = self.pool(scores) if self.pooled else scores
        if grid.given is None and grid.top is None and (not grouping or grouping.factors.all()):
            # The fit to all rows is empty at the first λ, even if those to the folds are not.
            trials = [[first._replace(barred=True), *rest] for first, *rest in scores.trials]
            scores = replace(scores, trials=trials)
        if np.isnan(scores.mean).all():
            last = scores.grid[-1]
            cause = f"each selects no predictor in some fold. Extend the grid below {last:.3g}."
            if scores.outcomes["diverged"]:
                cause = f"R's iteration diverged. {divergence_remedies(self.data, self.settings)}"
            raise ValueError(f"No candidate lambda can be scored: {cause}")
        return scores


def lacks_variation(data: Data, splits: list[Split]) -> list[bool]:
    """For each fold, whether its y has one value, and so would score 0 whatever the fit."""
    return [np.ptp(data.y[split.held_out]) == 0 for split in splits]


def sparser_lambda(scores: Scores, settings: Settings) -> float:
    """The largest λ within a standard error of the best score, or the solver's own if larger."""
    return max(settings.solver.best_lambda(scores, settings), scores.choose(1))


def checked_splits(data: Data, folds: Folds, stratify: bool) -> list[Split]:
    classes = np.unique(data.y, return_inverse=True)[1] if stratify else None
    splits = folds.among(data.units.is_kept).splits(
        data.n, data.n // MIN_FOLD_ROWS, classes, data.units.clusters_or_none
    )
    for fold, split in enumerate(splits, 1):
        if len(split.held_out) < MIN_FOLD_ROWS:
            raise ValueError(
                f"A fold needs at least {MIN_FOLD_ROWS} rows, but fold {fold} has "
                f"{len(split.held_out)}. Use fewer folds."
            )
        if len(y := data.y[split.train]) == 0 or y.min() == y.max():
            raise ValueError(
                f"The training set without fold {fold} "
                f"{'has lost a class' if data.target.is_classes else 'has a constant y'}. Choose "
                "folds that spread the rare values of y, or get more rows with them."
            )
    return splits

"""Scores machines by the distance correlation between held-out y and projected x."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from .._input.scaling import centred
from .._kernels.dcor import DistanceCorrelation
from .._search.folds import Folds, Split
from .._search.search import Scores, Search, Trial
from .._types import Floats, Indices
from .diagnostics import divergence_remedies, outcomes_of
from .model.data import Data
from .model.functions import functions_of_y
from .model.settings import Settings
from .solvers.base import Solution, solver_for

MIN_FOLD_ROWS = 3
# The time of a distance correlation is quadratic, so a large fold is scored in blocks. R's solver
# scores a fold whole, as R does, up to the first size; the blocks have at most the second.
MAX_WHOLE_ROWS, MAX_BLOCK_ROWS = 10_000, 1000
# R drops a score whose standard deviation is below this, about the root of the machine epsilon.
CONSTANT_SD = 1.5e-8
# A search over its own grid only ranks candidates, so its fits stop at this optimality. With a
# kink, that is mostly the largest error in any one row's multiplier, which moves a score little.
RANKING_TOL, KINKED_RANKING_TOL = 1e-3, 3e-2
# The chance that held-out rows confirm a direction that is noise.
DIRECTION_LEVEL = 3e-3
# R's grid ends at this share of its start, for tall and for wide data.
R_RATIOS = (1e-3, 1e-3)


class HeldOutDependence:
    """A fit that is empty or diverged is barred. If `pooled`, the folds are scored together."""

    def __init__(self, data: Data, settings: Settings, d: int, pooled: bool) -> None:
        self.data, self.settings, self.d, self.pooled = data, settings, d, pooled
        self.shape, self.warm_starts = data.x.values.shape, settings.solver.minimises_q
        self.y = data.tame_y if settings.solver.minimises_q else data.y

    def lambda_max(self) -> float:
        return solver_for(self.data, self.settings).lambda_max()

    def scorer(self, rows: Indices) -> Callable[[Floats], float]:
        """From the scores of these rows, as columns, to their dependence on y."""
        data, as_r = self.data, not self.settings.solver.minimises_q
        count = 1 if as_r and len(rows) <= MAX_WHOLE_ROWS else math.ceil(len(rows) / MAX_BLOCK_ROWS)
        least = CONSTANT_SD if as_r else 0
        # Blocks are dealt like cards, so that data sorted by y do not give blocks of one value.
        blocks = [
            DistanceCorrelation(
                self.y[block], 1 if data.one_against_rest else math.inf, data.weights_of(block)
            )
            for block in (rows[start::count] for start in range(count))
        ]

        def score(scores: Floats) -> float:
            parts = [dcor(scores[:, k::count].copy(), least) for k, dcor in enumerate(blocks)]
            return sum(parts) / count

        return score

    def evidence(self, rows: Indices) -> Callable[[Floats], Floats]:
        """From scores to a χ² for each direction's own dependence on y, and then its freedom."""
        weights = self.data.weights_of(rows)
        F = functions_of_y(self.y[rows], self.data.is_classes, weights)
        roots = 1 if weights is None else np.sqrt(weights)
        n = len(rows) if weights is None else weights.sum()

        def statistics(scores: Floats) -> Floats:
            found, scores = np.zeros(self.d + 1), centred(scores.T, weights)[0].T * roots
            found[: len(scores)] = (
                n * np.square(scores @ F.T).sum(axis=1) / (np.square(scores).sum(axis=1) + 1e-300)
            )
            found[-1] = len(F)
            return found

        return statistics

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        solver, x = solver_for(self.data, self.settings, split.train), self.data.x.values
        held_out, score = x[split.held_out], self.scorer(split.held_out)
        held_out -= x.mean(axis=0) if self.pooled else x[0]
        evidence = (
            self.evidence(split.held_out)
            if self.warm_starts and not self.pooled and self.d > 1
            else None
        )

        def tried(solution: Solution) -> Trial:
            size = solution.size
            if self.pooled:  # the machines' own scores, which mean the same in every fold
                return Trial(0, size == 0, detail=solution.theta[:, 1:] @ held_out.T)
            scores = solution.projection(self.d) @ held_out.T
            return Trial(score(scores), size == 0, size, evidence and evidence(scores))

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
            yield trial

    def pool(self, scores: Scores) -> Scores:
        score = self.scorer(np.concatenate([split.held_out for split in scores.splits]))
        values = [
            math.nan
            if any(trial.barred for trial in trials)
            else score(np.hstack([trial.detail for trial in trials]))
            for trials in zip(*scores.trials, strict=True)
        ]
        return scores.rescored(np.repeat(np.array(values)[:, None], len(scores.splits), axis=1))


def cross_validate(
    data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
) -> Scores:
    exact = settings.solver.minimises_q
    splits = checked_splits(data, search.folds, stratify or (exact and data.is_classes))
    # A held-out y with one value scores 0 whatever the fit. R lets some folds do so.
    pooled = (any if exact else all)(np.ptp(data.y[split.held_out]) == 0 for split in splits)
    if exact and not pooled and search.grid.given is None:
        search = replace(search, grid=replace(search.grid, adapts=True))
        settings = for_ranking(settings)
    model = HeldOutDependence(data, settings, d, pooled)
    scores = search.run(model, splits)
    scores = model.pool(scores) if pooled else scores
    if (
        search.grid.given is None
        and search.grid.top is None
        and (not data.grouping or data.grouping.factors.all())
    ):
        # The fit to all rows is empty at the first λ, even if those to the folds are not.
        scores = replace(
            scores, trials=[[first._replace(barred=True), *rest] for first, *rest in scores.trials]
        )
    if np.isnan(scores.mean).all():
        last = scores.grid[-1]
        cause = f"each selects no predictor in some fold. Extend the grid below {last:.3g}."
        if scores.outcomes["diverged"]:
            cause = f"R's iteration diverged. {divergence_remedies(data, settings)}"
        raise ValueError(f"No candidate lambda can be scored: {cause}")
    return scores


def for_ranking(settings: Settings) -> Settings:
    return replace(
        settings, tol=max(settings.tol, KINKED_RANKING_TOL if settings.loss.kinked else RANKING_TOL)
    )


def best_lambda(scores: Scores, settings: Settings, sparser: bool = False) -> float:
    """R takes the best score, and the exact solver the largest λ that is not clearly worse.

    An elastic net takes the smallest instead: on collinear data the score is flat long before its
    ridge stops bending the directions. `sparser` goes on to the largest λ within one standard
    error of the best score.
    """
    best = scores.choose()
    if settings.solver.minimises_q:
        place = scores.contenders()[0 if settings.l1_ratio == 1 else -1]
        best = float(scores.grid[_with_weak_directions(scores, place)])
    return max(best, scores.choose(1)) if sparser else best


def _with_weak_directions(scores: Scores, place: int) -> int:
    """The score hardly sees a direction with little spread, but that direction's own χ² does.

    Go on to where the χ² peaks, if it clearly rises while the score stays near its best.
    """
    if np.ndim(scores.trials[0][place].detail) != 1:
        return place
    totals = np.sum([[trial.detail for trial in fold[place:]] for fold in scores.trials], axis=0)
    freedom = totals[0, -1]
    excess = (totals[:, 1:-1] - freedom).clip(min=0).sum(axis=1)
    near = scores.mean[place:] >= scores.mean[scores.best] - scores.standard_error[scores.best]
    gain = (excess - excess[0]) * near
    if gain.max() <= chdtri(freedom, DIRECTION_LEVEL) - freedom:
        return place
    return place + int(np.argmax(gain >= gain.max() - math.sqrt(2 * freedom)))


def checked_splits(data: Data, folds: Folds, stratify: bool) -> list[Split]:
    classes = np.unique(data.y, return_inverse=True)[1] if stratify else None
    splits = folds.among(data.kept).splits(data.n, data.n // MIN_FOLD_ROWS, classes)
    for fold, split in enumerate(splits, 1):
        if len(split.held_out) < MIN_FOLD_ROWS:
            raise ValueError(
                f"A fold needs at least {MIN_FOLD_ROWS} rows, but fold {fold} has "
                f"{len(split.held_out)}. Use fewer folds."
            )
        if len(y := data.y[split.train]) == 0 or y.min() == y.max():
            raise ValueError(
                f"The training set without fold {fold} "
                f"{'has lost a class' if data.is_classes else 'has a constant y'}. Choose folds "
                "that spread the rare values of y, or get more rows with them."
            )
    return splits

"""Scores machines by the distance correlation between held-out y and projected x."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from .._kernels.dcor import DistanceCorrelation
from .._kernels.model.directions import principal_directions
from .._search.folds import Folds, Split
from .._search.search import Scores, Search, Trial
from .._types import Floats
from .diagnostics import divergence_remedies, outcomes_of
from .model.problem import Data
from .model.settings import Settings
from .solvers.base import solver_for
from .subspace import completed

MIN_FOLD_ROWS = 3
# A larger fold is scored in blocks, which keeps the time linear in its size.
MAX_BLOCK_ROWS = 10_000
# R drops a score whose standard deviation is below this, about the root of the machine epsilon.
CONSTANT_SD = 1.5e-8


class HeldOutDependence:
    """A fit that is empty or diverged is barred."""

    def __init__(self, data: Data, settings: Settings, d: int, stratify: bool) -> None:
        self.data, self.settings, self.d, self.stratify = data, settings, d, stratify
        self.shape, self.warm_starts = data.x.values.shape, settings.solver.minimises_q

    def splits(self, folds: Folds) -> list[Split]:
        data = self.data
        classes = np.unique(data.y, return_inverse=True)[1] if self.stratify else None
        splits = folds.splits(data.n, data.n // MIN_FOLD_ROWS, classes)
        for fold, split in enumerate(splits, 1):
            if len(split.held_out) < MIN_FOLD_ROWS:
                raise ValueError(
                    f"A fold needs at least {MIN_FOLD_ROWS} rows, but fold {fold} has "
                    f"{len(split.held_out)}. Use fewer folds."
                )
            y = data.y[split.train]
            if y.min() == y.max() or (
                data.classes is not None and len(np.unique(y)) < len(data.classes)
            ):
                fault = "has a constant y" if data.classes is None else "has lost a class"
                raise ValueError(
                    f"The training set without fold {fold} {fault}. Choose folds that spread the "
                    "rare values of y, or get more rows with them."
                )
        return splits

    def lambda_max(self) -> float:
        return solver_for(self.data, self.settings).lambda_max()

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        data, solver = self.data, solver_for(self.data, self.settings, split.train)
        # Blocks are dealt like cards, so that data sorted by y do not give blocks of one value.
        count = math.ceil(len(split.held_out) / MAX_BLOCK_ROWS)
        cap = math.inf if data.classes is None else 1
        blocks = [
            (data.x.values[rows].T, DistanceCorrelation(data.y[rows], cap))
            for rows in (split.held_out[start::count] for start in range(count))
        ]
        for lambda_ in grid.tolist():
            solution = solver.solve(lambda_)
            outcomes.update(outcomes_of(solution))
            if solution.status == "diverged":
                yield Trial(math.nan, barred=True)
                continue
            vectors = principal_directions(solution.theta, 0)[0]
            if len(vectors) < self.d:
                vectors = completed(vectors, solution.theta[:, 1:].any(axis=0), self.d).T
            score = sum([dcor(vectors[: self.d] @ x, CONSTANT_SD) for x, dcor in blocks]) / count
            yield Trial(score, barred=solution.empty)


def cross_validate(
    data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
) -> Scores:
    scores = search.run(HeldOutDependence(data, settings, d, stratify))
    if np.isnan(scores.mean).all():
        cause = (
            f"R's iteration diverged. {divergence_remedies(data, settings)}"
            if scores.outcomes["diverged"]
            else f"each selects no predictor in some fold. Extend the grid below {scores.grid[-1]:.3g}."
        )
        raise ValueError(f"No candidate lambda can be scored: {cause}")
    return scores

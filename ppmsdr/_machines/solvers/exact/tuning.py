"""Where the exact solver is tuned differently from R's. docs/method.md gives the reasons."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from ...._input.data import Data
from ...._input.scaling import centred
from ...._search.search import Scores, Search
from ...._smoothing.functions import functions_of_y
from ...._types import Floats, Indices
from ...model.settings import Settings
from ..scoring import HeldOutDependence, checked_splits, lacks_variation

# A search over its own grid only ranks candidates, so its fits stop at this optimality. With a
# kink, that is mostly the largest error in any one row's multiplier, which moves a score little.
RANKING_TOL, KINKED_RANKING_TOL = 1e-3, 3e-2
# The chance that held-out rows confirm a direction that is noise.
DIRECTION_LEVEL = 3e-3


class ExactDependence(HeldOutDependence):
    """Also tests each direction by itself, since the score hardly sees one with little spread."""

    warm_starts = True
    least_spread = 0.0

    def response(self) -> Floats:
        return self.data.target.winsorised

    def scores_whole(self, rows: Indices) -> bool:
        return False

    def statistics(self, rows: Indices) -> Callable[[Floats], Floats | None]:
        """From scores to a χ² for each direction's own dependence on y, and then its freedom."""
        if self.pooled or self.d == 1:
            return super().statistics(rows)
        weights = self.data.units.weights_of(rows)
        F = functions_of_y(self.response()[rows], self.data.target.is_classes, weights)
        roots = 1 if weights is None else np.sqrt(weights)
        n = len(rows) if weights is None else weights.sum()

        def chi_squares(scores: Floats) -> Floats:
            found, scores = np.zeros(self.d + 1), centred(scores.T, weights)[0].T * roots
            found[: len(scores)] = (
                n * np.square(scores @ F.T).sum(axis=1) / (np.square(scores).sum(axis=1) + 1e-300)
            )
            found[-1] = len(F)
            return found

        return chi_squares


def cross_validate(
    data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
) -> Scores:
    data = data.with_copies_clustered()  # Copies of a record share a fold.
    splits = checked_splits(data, search.folds, stratify or data.target.is_classes)
    pooled = any(lacks_variation(data, splits))
    if not pooled and search.grid.given is None:
        search = replace(search, grid=replace(search.grid, adapts=True))
        settings = for_ranking(settings)
    return ExactDependence(data, settings, d, pooled).scored(search, splits)


def for_ranking(settings: Settings) -> Settings:
    return replace(
        settings, tol=max(settings.tol, KINKED_RANKING_TOL if settings.loss.kinked else RANKING_TOL)
    )


def best_lambda(scores: Scores, settings: Settings) -> float:
    """The largest λ whose score is not clearly worse than the best.

    An elastic net takes the smallest instead: on collinear data the score is flat long before its
    ridge stops bending the directions.
    """
    place = scores.contenders()[0 if settings.l1_ratio == 1 else -1]
    return float(scores.grid[_with_weak_directions(scores, place)])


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

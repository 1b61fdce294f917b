"""Where the exact solver is tuned differently from R's. docs/method.md gives the reasons."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ...._input.data import Data
from ...._input.scaling import centred
from ...._search.search import Scores, Search
from ...._smoothing.functions import functions_of_y
from ...._types import Floats, Indices
from ...model.problem import units_of
from ...model.settings import Settings
from ..scoring import HeldOutDependence, checked_splits, lacks_variation

# A search over its own grid only ranks candidates, so its fits stop at this optimality.
RANKING_TOL = 1e-3
# With a kink, optimality is mostly the largest error in one row's multiplier, which matters little.
KINKED_RANKING_TOL = 3e-2
# The chance that held-out rows confirm a direction that is noise.
WEAK_DIRECTION_LEVEL = 3e-3


class DirectionTests(NamedTuple):
    """The tests, on one fold's held-out rows, that each direction by itself depends on y."""

    chi_squares: Floats  # for each of the d directions, with 0 for any that the fit lacks
    df: int


class ExactDependence(HeldOutDependence):
    """The exact solver's criterion, which also tests each direction by itself.

    y is winsorised, and no direction is dropped for its small spread, since x has any units.
    """

    warm_starts = True
    constant_sd = 0.0

    def response(self) -> Floats:
        return self.data.target.winsorised

    def is_scored_whole(self, rows: Indices) -> bool:
        return False

    def direction_tester(self, rows: Indices) -> Callable[[Floats], DirectionTests | None]:
        """Return the function that tests each direction, given the projections of these rows.

        A direction's χ² is nR², in the regression of its projections on some functions of y.
        """
        if self.pooled or self.d == 1:
            return super().direction_tester(rows)
        units = units_of(self.data, rows)
        n = units.weights.sum()
        root_weights = np.sqrt(units.weights)
        is_classes = self.data.target.is_classes
        functions = functions_of_y(self.response()[rows], is_classes, units.weights_or_none)

        def test_directions(projections: Floats) -> DirectionTests:
            deviations, _ = centred(projections.T, units.weights_or_none)
            deviations = deviations.T * root_weights
            explained = np.square(deviations @ functions.T).sum(axis=1)
            total = np.square(deviations).sum(axis=1) + 1e-300  # A projection may be constant.
            chi_squares = np.zeros(self.d)
            chi_squares[: len(projections)] = n * explained / total
            return DirectionTests(chi_squares, df=len(functions))

        return test_directions


def cross_validate(
    data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
) -> Scores:
    """Score the first d directions at each λ. Classes are always stratified.

    Unless the caller gave the grid, it adapts to the scores, and its fits are solved only roughly.
    """
    data = data.with_copies_clustered()  # Copies of a record share a fold.
    splits = checked_splits(data, search.folds, stratify or data.target.is_classes)
    pooled = any(lacks_variation(data, splits))
    # Pooled scores are known only at the end, so they cannot guide the grid.
    if not pooled and search.grid.given is None:
        search = replace(search, grid=replace(search.grid, adapts=True))
        settings = with_ranking_tolerance(settings)
    return ExactDependence(data, settings, d, pooled).cross_validate(search, splits)


def with_ranking_tolerance(settings: Settings) -> Settings:
    """Loosen the tolerance to what is needed to rank candidates."""
    tol = KINKED_RANKING_TOL if settings.loss.kinked else RANKING_TOL
    return replace(settings, tol=max(settings.tol, tol))


def best_lambda(scores: Scores, settings: Settings) -> float:
    """Return the largest λ whose score is not clearly worse than the best.

    An elastic net takes the smallest instead: on collinear data the score is flat long before its
    ridge stops bending the directions. A weak direction may then move the choice further down.
    """
    contenders = scores.contenders()
    chosen = contenders[0] if settings.l1_ratio == 1 else contenders[-1]
    return float(scores.grid[_admit_weak_directions(scores, chosen)])


def _admit_weak_directions(scores: Scores, chosen: int) -> int:
    """Return the candidate, from the `chosen` one on, at which the later directions are clearest.

    The score hardly sees a direction with little spread, but that direction's own χ² does. So the
    χ² of each direction after the first is summed over the folds. The choice moves only if their
    excess over the degrees of freedom rises significantly, while the score stays near its best.
    """
    tests = [[trial.detail for trial in fold[chosen:]] for fold in scores.trials]
    if not isinstance(tests[0][0], DirectionTests):
        return chosen
    chi_squares = np.sum([[test.chi_squares for test in fold] for fold in tests], axis=0)
    df = sum(fold[0].df for fold in tests)
    excess = (chi_squares[:, 1:] - df).clip(min=0).sum(axis=1)

    lowest_score = scores.mean[scores.best] - scores.standard_error[scores.best]
    gain = np.where(scores.mean[chosen:] >= lowest_score, excess - excess[0], 0)
    if gain.max() <= chdtri(df, WEAK_DIRECTION_LEVEL) - df:
        return chosen
    # The first candidate within one standard deviation of a χ² from the peak is as good.
    return chosen + int(np.argmax(gain >= gain.max() - math.sqrt(2 * df)))

"""What R's solver needs and can do."""

import math
from typing import Any

import numpy as np

from ...._input.data import Data
from ...._kernels.model.design import centre
from ...._search.search import Scores, Search
from ...._types import Floats, Indices
from ...model.losses import WEIGHTED_LOSSES, LossEntry, Ranges
from ...model.problem import Problem, build_machines, splitting_ranges, units_of
from ...model.settings import Method, Settings
from ...subspace import R_NULL_DIRECTION
from ..base import Solver
from ..scoring import HeldOutDependence, checked_splits, lacks_variation
from .departures import r_picks_another_lambda
from .iteration import RIteration
from .rules import R_RULES
from .stacked import RStackedRegression

# With fewer rows above its tied lowest value, a fold's y gives R's solver nothing to cut.
MIN_ROWS_ABOVE = 3


class RMethod(Method):
    """The iteration of ppmSDR 3.0.1, with its defaults and its rule for choosing λ."""

    name = "r"
    takes_any_table = False
    null_direction = R_NULL_DIRECTION
    lambda_max = 0.1

    def start(self, data: Data, settings: Settings, rows: Indices) -> Solver:
        machines = build_machines(data, settings, rows)
        columns, spread = centre(data.x.values, rows)
        problem = Problem(columns, spread, data.y[rows], units_of(data, rows), machines, settings)
        if settings.loss.name == "wlssvm":
            return RStackedRegression(problem)
        return RIteration(problem)

    def algorithm(self, loss: LossEntry) -> str:
        return R_RULES[loss.name].algorithm

    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        if loss.name not in R_RULES:
            raise ValueError(
                f'R\'s solver does not have the loss {loss.name!r}. Use solver="exact".'
            )
        rule = R_RULES[loss.name]
        defaults: dict[str, Any] = {}
        if rule.line_search is not None:
            defaults["line_search"] = rule.line_search
        if rule.ridge is not None:
            defaults["ridge"] = rule.ridge
        if loss.kinked:
            defaults["eps"] = None  # Its default may depend on the rows, so it is chosen later.
        return defaults

    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        """Keep the cutoffs where they are, as R does, if at least one of them splits y."""
        lowest = y[y.argmin()]  # On a short vector this is faster than min.
        if max(cutoffs) > lowest:
            return [(-math.inf, cutoff) for cutoff in cutoffs]
        # R has no estimate here. A fold or half-sample of a y that it can cut still gets one.
        if not is_subset or np.count_nonzero(y > lowest) < MIN_ROWS_ABOVE:
            raise ValueError(
                f"y is so tied that no cutoff splits it: {np.mean(y == lowest):.0%} of the rows "
                f'being fitted equal {lowest:g}. Raise H, use solver="exact", or use a weighted '
                f"loss ({', '.join(WEIGHTED_LOSSES)}) for two classes."
            )
        return splitting_ranges(cutoffs, second_lowest=y[y > lowest].min(), highest=y.max())

    def saturation(self, data: Data, settings: Settings) -> float:
        return math.inf

    def for_bootstrap(self, data: Data, settings: Settings) -> tuple[Data, Settings]:
        return data, settings

    def cross_validate(
        self, data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
    ) -> Scores:
        splits = checked_splits(data, search.folds, stratify)
        # R lets a fold with one value of y score 0, which is of no use if all folds are so.
        pooled = all(lacks_variation(data, splits))
        scores = HeldOutDependence(data, settings, d, pooled).cross_validate(search, splits)
        # Folds that depart from R deserve a warning only if they change the choice of λ.
        if scores.outcomes["departed"] and not r_picks_another_lambda(scores):
            del scores.outcomes["departed"]
        return scores

    def best_lambda(self, scores: Scores, settings: Settings) -> float:
        return scores.choose()

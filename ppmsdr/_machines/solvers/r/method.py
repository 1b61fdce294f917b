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
from .departures import changes_choice
from .iteration import RIteration
from .rules import R_RULES
from .stacked import RStackedRegression

# With fewer rows above its tied lowest value, a fold's y gives R's solver nothing to cut.
MIN_ROWS_ABOVE = 3


class RMethod(Method):
    name, takes_any_table, null_direction, lambda_max = "r", False, R_NULL_DIRECTION, 0.1

    def start(self, data: Data, settings: Settings, rows: Indices) -> Solver:
        machines = build_machines(data, settings, rows)
        problem = Problem(
            *centre(data.x.values, rows), data.y[rows], units_of(data, rows), machines, settings
        )
        return (RStackedRegression if settings.loss.name == "wlssvm" else RIteration)(problem)

    def algorithm(self, loss: LossEntry) -> str:
        return R_RULES[loss.name].algorithm

    def defaults(self, loss: LossEntry) -> dict[str, Any]:
        if loss.name not in R_RULES:
            raise ValueError(
                f'R\'s solver does not have the loss {loss.name!r}. Use solver="exact".'
            )
        rule = R_RULES[loss.name]
        own: dict[str, Any] = {"line_search": rule.line_search, "ridge": rule.ridge}
        taken = {name: value for name, value in own.items() if value is not None}
        return taken | ({"eps": None} if loss.kinked else {})

    def ranges(self, cutoffs: list[float], y: Floats, is_subset: bool) -> Ranges:
        if max(cutoffs) > (lowest := y[y.argmin()]):
            return [(-math.inf, cutoff) for cutoff in cutoffs]
        # R has no estimate here. A fold or half-sample of a y that it can cut still gets one.
        if not is_subset or np.count_nonzero(y > lowest) < MIN_ROWS_ABOVE:
            raise ValueError(
                f"y is so tied that no cutoff splits it: {np.mean(y == lowest):.0%} of the rows "
                f'being fitted equal {lowest:g}. Raise H, use solver="exact", or use a weighted '
                f"loss ({', '.join(WEIGHTED_LOSSES)}) for two classes."
            )
        return splitting_ranges(cutoffs, y[y > lowest].min(), y.max())

    def saturation(self, data: Data, settings: Settings) -> float:
        return math.inf

    def for_bootstrap(self, data: Data, settings: Settings) -> tuple[Data, Settings]:
        return data, settings

    def cross_validate(
        self, data: Data, settings: Settings, d: int, search: Search, stratify: bool = False
    ) -> Scores:
        splits = checked_splits(data, search.folds, stratify)
        pooled = all(lacks_variation(data, splits))  # R lets some folds score 0
        scores = HeldOutDependence(data, settings, d, pooled).scored(search, splits)
        if scores.outcomes["departed"] and not changes_choice(scores):
            del scores.outcomes["departed"]  # they deserve no warning
        return scores

    def best_lambda(self, scores: Scores, settings: Settings) -> float:
        return scores.choose()

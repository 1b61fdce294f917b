"""The machines for some rows of the data, and the problem that they pose to a solver."""

import math
from functools import cached_property, partial

import numpy as np

from ..._input.data import Data
from ..._kernels.model.design import Design
from ..._kernels.model.objective import Objective
from ..._types import Floats, Indices
from ...r._arrays import quantile
from .losses import FOLLOWS, LOWER, UPPER, Ranges, levels
from .settings import Settings


def build_machines(data: Data, settings: Settings, rows: Indices) -> Floats:
    return settings.loss.machines(settings.H, partial(_ranges, data, settings, rows))


def _ranges(data: Data, settings: Settings, rows: Indices) -> Ranges:
    target, y = data.target, data.y[rows]
    if target.classes is not None and target.one_against_rest:
        return [(k, k + 1) for k in range(len(target.classes))]
    cutoffs = quantile(y, levels(settings.H), target.units.weights_of(rows))
    return settings.solver.ranges(cutoffs, y, len(y) < data.n)


def splitting(cutoffs: list[float], second: float, highest: float) -> Ranges:
    """Move cutoffs to where they split y, or a logistic machine would have no optimum."""
    return [(-math.inf, min(max(cutoff, second), highest)) for cutoff in cutoffs]


def most_directions(data: Data, settings: Settings) -> int:
    """The highest rank that a fit can have."""
    machines = build_machines(data, settings, np.arange(data.n))
    count = len(machines) - data.target.one_against_rest
    if machines[0, LOWER] == -math.inf and not machines[0, FOLLOWS]:
        below = np.searchsorted(np.sort(data.y), machines[:, UPPER])
        count = len(set(below.tolist()) - {0, data.n})
    return min(data.x.values.shape[1] - len(data.x.columns.levels), count) or 1


class Problem:
    """Q for centred predictors. It is not shared between threads.

    `columns` is Xᵀ, with each row of X times the root of its weight. `spread` is the root mean
    square of each column.
    """

    def __init__(
        self,
        columns: Floats,
        spread: Floats,
        y: Floats,
        machines: Floats,
        settings: Settings,
        weights: Floats | None = None,
    ) -> None:
        self.design, self.spread, self.y = Design(columns), spread, y
        self.machines, self.settings, self.weights = machines, settings, weights
        self.h, (self.m, self.n) = len(machines), columns.shape
        self.total = self.n if weights is None else float(weights.sum())

    @cached_property
    def objective(self) -> Objective:
        return Objective(
            self.design,
            self.y,
            self.machines,
            self.settings.loss.shape,
            self.settings.C,
            self.weights,
        )

"""The machines for some rows of the data, and the problem that they pose to a solver."""

import math
from functools import cached_property, partial

import numpy as np

from ..._input.data import Data
from ..._input.units import SamplingUnits
from ..._kernels.model.design import Design
from ..._kernels.model.objective import Objective
from ..._types import Floats, Indices
from ...r._arrays import quantile
from .losses import FOLLOWS_Y, LOWER, UPPER, Ranges, levels
from .settings import Settings


def build_machines(data: Data, settings: Settings, rows: Indices) -> Floats:
    """Return the table of machines for a fit to these rows. `losses` gives its layout."""
    return settings.loss.machines(settings.H, partial(_ranges, data, settings, rows))


def _ranges(data: Data, settings: Settings, rows: Indices) -> Ranges:
    """Return a range for each of three classes or more, or else one below each quantile of y."""
    target = data.target
    if target.classes is not None and target.one_against_rest:
        return class_ranges(len(target.classes))
    y = data.y[rows]
    cutoffs = quantile(y, levels(settings.H), data.units.weights_of(rows))
    return settings.solver.ranges(cutoffs, y, is_subset=len(y) < data.n)


def class_ranges(n_classes: int) -> Ranges:
    """Return a range for each class, where the classes are coded as 0, 1, and so on."""
    return [(k, k + 1) for k in range(n_classes)]


def splitting_ranges(cutoffs: list[float], second_lowest: float, highest: float) -> Ranges:
    """Return the range below each cutoff, after moving it to where it has rows on both sides.

    A logistic machine with only one class would have no optimum. The two bounds are values of y.
    """
    return [(-math.inf, min(max(cutoff, second_lowest), highest)) for cutoff in cutoffs]


def most_directions(data: Data, settings: Settings) -> int:
    """Return the highest rank that a fit can have, but at least 1."""
    machines = build_machines(data, settings, np.arange(data.n))
    has_cutoffs = machines[0, LOWER] == -math.inf and not machines[0, FOLLOWS_Y]
    if has_cutoffs:  # Cutoffs that split y alike give the same machine.
        rows_below = np.searchsorted(np.sort(data.y), machines[:, UPPER])
        n_machines = len(set(rows_below.tolist()) - {0, data.n})
    elif data.target.one_against_rest:  # K classes have K − 1 contrasts.
        n_machines = len(machines) - 1
    else:
        n_machines = len(machines)

    # The columns of a factor sum to 1, so one of them is redundant.
    n_free_columns = data.x.values.shape[1] - len(data.x.columns.levels)
    return max(min(n_free_columns, n_machines), 1)


def units_of(data: Data, rows: Indices) -> SamplingUnits:
    """Return some rows as the machines count them: a row of weight w is w independent rows."""
    return SamplingUnits(len(rows), data.units.weights_of(rows))


class Problem:
    """The objective Q of h machines on n rows. It has scratch space, so threads cannot share it.

    X is n × m: a column of ones and the centred predictors, with each row multiplied by the root
    of its weight. `columns` is Xᵀ, and `spread` is the root mean square of each column of X.
    """

    def __init__(
        self,
        columns: Floats,
        spread: Floats,
        y: Floats,
        units: SamplingUnits,
        machines: Floats,
        settings: Settings,
    ) -> None:
        self.design = Design(columns)
        self.spread = spread
        self.y = y
        self.units = units
        self.machines = machines
        self.settings = settings
        self.h = len(machines)
        self.m, self.n = columns.shape
        # This takes the place of n in Q.
        self.total_weight = float(units.weights.sum()) if units.is_weighted else self.n

    @cached_property
    def objective(self) -> Objective:
        """The kernels' form of Q, which they have for every loss but a user's own."""
        return Objective(
            self.design,
            self.y,
            self.machines,
            self.settings.loss.shape,
            self.settings.C,
            self.units.weights_or_none,
        )

"""The data of a fit, and the problem that they pose to a solver."""

import logging
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..._input.table import (
    MIN_SPAN,
    Predictors,
    labelled,
    listing,
    numeric_response,
    per_row,
    predictors,
)
from ..._kernels.model.design import Design, centre
from ..._kernels.model.objective import Objective
from ..._types import Floats, Indices
from ...r._arrays import quantile
from .losses import WEIGHTED, Loss, Machine, Ranges, levels
from .settings import Settings

logger = logging.getLogger("ppmsdr")


@dataclass(frozen=True)
class Data:
    """Checked input. With `classes`, y is ±1 for a weighted loss and the class number otherwise."""

    x: Predictors
    y: Floats
    classes: np.ndarray | None

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def p(self) -> int:
        return self.x.values.shape[1]

    @property
    def binary(self) -> bool:
        return bool(((self.y == self.y.min()) | (self.y == self.y.max())).all())


def check_data(x: Any, y: Any, loss: Loss, one_against_rest: bool = False) -> Data:
    """Check x and y for this loss. `one_against_rest` lets a loss with cutoffs take classes."""
    table = predictors(x)
    y = per_row("y", y, x, len(table.values))
    if loss.needs_two_classes:
        codes, classes = labelled("y", y)
        if len(classes) != 2:
            raise ValueError(
                f'loss="{loss.name}" needs exactly two classes, but y has {len(classes)}: '
                f"{listing(classes.tolist())}. Use an unweighted loss for a continuous y, "
                "or ppmsdr.estimators.PrincipalMachine for three classes or more."
            )
        logger.info("y is coded as %r = -1 and %r = +1.", *classes.tolist())
        return Data(table, 2.0 * codes - 1, classes)
    if one_against_rest and not loss.fits_y:
        codes, classes = labelled("y", y)
        data = Data(table, codes.astype(float), classes)
    else:
        cure = f"For two classes use a weighted loss: {', '.join(WEIGHTED)}."
        data = Data(table, numeric_response(y, cure), None)
    span = data.y.max() - data.y.min()
    if span == 0:
        raise ValueError("y is constant, so it says nothing about x. Pass a y that varies.")
    if loss.fits_y and span < MIN_SPAN:
        raise ValueError(f"y is too small: it spans {span:g}, below {MIN_SPAN:g}. Rescale it.")
    return data


def build_machines(y: Floats, classes: np.ndarray | None, settings: Settings) -> list[Machine]:
    return settings.loss.machines(settings.H, partial(_ranges, y, classes, settings))


def _ranges(y: Floats, classes: np.ndarray | None, settings: Settings) -> Ranges:
    if classes is not None:
        return [(k, k + 1) for k in range(len(classes))]
    ordered = np.sort(y)
    cutoffs, lowest = quantile(ordered, levels(settings.H)), ordered.item(0)
    if settings.solver.minimises_q:
        # A machine with one side empty has no finite optimum under the logistic loss.
        second = ordered.item(np.searchsorted(ordered, lowest, "right"))
        cutoffs = [min(max(cutoff, second), ordered.item(-1)) for cutoff in cutoffs]
    elif max(cutoffs) <= lowest:
        raise ValueError(
            f"y is so tied that no cutoff splits it: {np.mean(y == lowest):.0%} of the rows being "
            f'fitted equal {lowest:g}. Raise H, use solver="exact", or use a weighted loss '
            f"({', '.join(WEIGHTED)}) for two classes."
        )
    return [(-math.inf, cutoff) for cutoff in cutoffs]


def most_directions(data: Data, settings: Settings) -> int:
    """The highest rank that a fit can have."""
    machines = build_machines(data.y, data.classes, settings)
    if settings.loss.needs_two_classes or settings.loss.fits_y:
        return min(data.p, len(machines))
    if data.classes is not None:
        return min(data.p, len(machines) - 1)
    below = np.searchsorted(np.sort(data.y), [machine.upper for machine in machines])
    return min(data.p, len(set(below.tolist()) - {0, data.n}))


class Problem:
    """Centred predictors, machines and Q for some rows of the data. Not shared between threads."""

    def __init__(self, data: Data, settings: Settings, rows: Indices | None = None) -> None:
        rows = np.arange(data.n) if rows is None else rows
        self.settings = settings
        columns, self.spread = centre(data.x.values, rows)
        self.design = Design(columns)
        self.y = data.y[rows]
        # Solving for y less its median keeps digits. R's solver cannot: it penalises intercepts.
        self.shift = 0.0
        if settings.solver.minimises_q and settings.loss.fits_y:
            self.shift = float(np.median(self.y))
            self.y -= self.shift
        self.machines = build_machines(self.y, data.classes, settings)
        table = np.array([machine.flat() for machine in self.machines], dtype=float)
        self.objective = Objective(self.design, self.y, table, settings.loss.shape, settings.C)
        self.h, (self.m, self.n) = len(self.machines), columns.shape

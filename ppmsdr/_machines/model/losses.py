"""The ten losses. Each is a shape, and a way to set the machines their tasks.

With r = target − f, a row costs a weight times the shape of r. There is one weight for r > 0,
where f is under the target, and another for r < 0. So the hinge, for example, is the linear shape
with one of the two weights 0. docs/method.md lists the losses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from ..._input.arguments import choice
from ..._types import Floats
from .formula import Loss

# For each machine, the range lower ≤ y < upper that it tells from the rest of y.
Ranges = list[tuple[float, float]]

# The machines are the rows of a table. Its columns are the fields of the kernels' struct Machine.
LOWER = 0
UPPER = 1
FOLLOWS_Y = 2  # 1 if y is added to the target, and else 0
INSIDE = 3  # the first of the three terms for a row of data with lower ≤ y < upper
OUTSIDE = 6  # the first of the three terms for any other row
MACHINE_FIELDS = 9

# These are the places of the three terms, counted from INSIDE or OUTSIDE.
TARGET = 0
UNDER = 1  # the weight of the loss where f is under the target
OVER = 2  # the weight of the loss where f is over the target


@dataclass(frozen=True)
class LossEntry:
    """A loss whose machines differ in where they cut y, or in which class they single out."""

    name: str
    shape: Literal["quadratic", "logistic", "linear", "formula"]
    # Whether the loss is r² on both sides of its target, so that Q has one Hessian everywhere.
    constant_curvature: bool = False
    formula: Loss | None = None  # a user's own loss, which has the shape "formula"

    needs_two_classes: ClassVar[bool] = False
    fits_y: ClassVar[bool] = False  # whether the targets are y itself, in its units

    @property
    def kinked(self) -> bool:
        """Whether the derivative of the loss has a jump."""
        if self.formula is not None:
            return len(self.formula.kinks) > 0
        return self.shape == "linear"

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        """Return the table of machines, each with the target +1 in its range and −1 elsewhere.

        `ranges` is a function because the subclasses do not need it, and it may sort y.
        """
        limits = ranges()
        table = np.empty((len(limits), MACHINE_FIELDS))
        table[:, :FOLLOWS_Y] = limits
        table[:, FOLLOWS_Y] = 0
        table[:, INSIDE:] = self._class_terms(positive=1, negative=1)
        return table

    def _class_terms(self, positive: float, negative: float) -> tuple[float, ...]:
        """Return the three terms for the target +1 and those for −1, given each class's weight."""
        if self.constant_curvature:
            return 1, positive, positive, -1, negative, negative
        # The other losses do not charge a row for lying beyond its target.
        return 1, positive, 0, -1, 0, negative


class WeightedLoss(LossEntry):
    """A loss whose machines differ in the weights of two classes."""

    needs_two_classes = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        """Return for each level τ the machine that weighs y = +1 by 1 − τ, and y = −1 by τ."""
        positive_class = (0, math.inf)
        table = []
        for tau in levels(H):
            terms = self._class_terms(positive=1 - tau, negative=tau)
            table.append((*positive_class, 0, *terms))
        return np.array(table)


class LevelLoss(LossEntry):
    """A loss whose machines aim at different levels of y, such as its quantiles."""

    fits_y = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        """Return for each level τ the machine that weighs f < y by τ, and f > y by 1 − τ."""
        all_of_y = (-math.inf, math.inf)
        table = []
        for tau in levels(H):
            terms = (0, tau, 1 - tau)
            table.append((*all_of_y, 1, *terms, *terms))
        return np.array(table)


LOSSES = {
    loss.name: loss
    for loss in [
        LossEntry("lssvm", "quadratic", constant_curvature=True),
        WeightedLoss("wlssvm", "quadratic", constant_curvature=True),
        LossEntry("logit", "logistic"),
        WeightedLoss("wlogit", "logistic"),
        LevelLoss("asls", "quadratic"),
        LossEntry("l2svm", "quadratic"),
        WeightedLoss("wl2svm", "quadratic"),
        LossEntry("svm", "linear"),
        WeightedLoss("wsvm", "linear"),
        LevelLoss("qr", "linear"),
    ]
}
WEIGHTED_LOSSES = [name for name, loss in LOSSES.items() if loss.needs_two_classes]


def entry_for(loss: Any) -> LossEntry:
    """Check the caller's argument `loss`, which is a name or a `Loss`, and return its entry."""
    if isinstance(loss, Loss):
        kind = LossEntry if loss.of == "margin" else LevelLoss
        return kind("custom", "formula", formula=loss)
    if callable(loss):
        raise TypeError("loss is a function. Pass Loss(value, derivative).")
    return LOSSES[choice("loss", loss, LOSSES)]


def row_terms(machines: Floats, y: Floats, term: int) -> Floats:
    """Return one `term` (TARGET, UNDER or OVER) for each machine and row, as machines × rows."""
    fields = machines.T[:, :, None]
    is_inside = (fields[LOWER] <= y) & (y < fields[UPPER])
    values = np.where(is_inside, fields[INSIDE + term], fields[OUTSIDE + term])
    if term == TARGET and machines[0, FOLLOWS_Y]:
        return values + y
    return values


@cache
def levels(H: int) -> list[float]:
    """Return the levels τ_k = k/H of the H − 1 machines.

    The operations are those of R's ``seq``, since the last bit can move a row past a cutoff.
    """
    return [min(1 / H + k * (1 / H), 1 - 1 / H) for k in range(H - 1)]

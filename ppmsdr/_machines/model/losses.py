"""The ten losses. Each is a shape of the residual, and a way to set machines their tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from ..._input.arguments import choice
from ..._types import Floats
from .formula import Loss

Ranges = list[tuple[float, float]]


# Machines are the rows of a table, in the layout of the kernels' struct. Rows of data with
# lower ≤ y < upper get the three terms that start at INSIDE, and the others those at OUTSIDE. If a
# machine FOLLOWS y, then y is added to its target.
LOWER, UPPER, FOLLOWS, INSIDE, OUTSIDE = 0, 1, 2, 3, 6
# The terms: the target of f, and the weights of the loss where f is under it and over it.
TARGET, UNDER, OVER = range(3)


@dataclass(frozen=True)
class LossEntry:
    """Its machines differ in where they cut y, or in which class they tell from the rest."""

    name: str
    shape: Literal["quadratic", "logistic", "linear", "formula"]
    # Whether the loss is r² on both sides of its target, so that Q has one Hessian everywhere.
    constant_curvature: bool = False

    formula: Loss | None = None  # a user's own

    needs_two_classes: ClassVar[bool] = False
    fits_y: ClassVar[bool] = False  # whether the targets are y itself, in its units

    @property
    def kinked(self) -> bool:
        return self.shape == "linear" or (self.formula is not None and len(self.formula.kinks) > 0)

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        """For each range, the machine that tells lower ≤ y < upper (+1) from the rest (−1)."""
        table = np.empty((len(limits := ranges()), 9))
        table[:, :FOLLOWS], table[:, FOLLOWS:] = limits, (0, *self._signs(1, 1))
        return table

    def _signs(self, positive: float, negative: float) -> tuple[float, ...]:
        """The terms for the targets +1 and −1, with these weights."""
        beyond = self.constant_curvature
        return 1, positive, positive * beyond, -1, negative * beyond, negative


class WeightedLoss(LossEntry):
    """Its machines differ in the weights of two classes."""

    needs_two_classes = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        return np.array([(0, math.inf, 0, *self._signs(1 - level, level)) for level in levels(H)])


class LevelLoss(LossEntry):
    """Its machines aim at different levels of y, such as its quantiles."""

    fits_y = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> Floats:
        return np.array([(-math.inf, math.inf, 1, *2 * (0, tau, 1 - tau)) for tau in levels(H)])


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
WEIGHTED = [name for name, loss in LOSSES.items() if loss.needs_two_classes]


def entry_for(loss: Any) -> LossEntry:
    if isinstance(loss, Loss):
        return (LossEntry if loss.of == "margin" else LevelLoss)("custom", "formula", formula=loss)
    if callable(loss):
        raise TypeError("loss is a function. Pass Loss(value, derivative).")
    return LOSSES[choice("loss", loss, LOSSES)]


def row_terms(machines: Floats, y: Floats, side: int) -> Floats:
    """One of the terms, as machines × rows."""
    table = machines.T[:, :, None]
    values = np.where(
        (table[LOWER] <= y) & (y < table[UPPER]), table[INSIDE + side], table[OUTSIDE + side]
    )
    return values + y if side == TARGET and machines[0, FOLLOWS] else values


@cache
def levels(H: int) -> list[float]:
    """τ_k, in the order of operations of R's ``seq``: the last bit can move a row past a cutoff."""
    return [min(1 / H + k * (1 / H), 1 - 1 / H) for k in range(H - 1)]

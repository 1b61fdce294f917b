"""The ten losses. Each is a shape of the residual, and a way to set machines their tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..._input.arguments import choice
from ..._types import Floats
from .formula import Loss

Ranges = list[tuple[float, float]]


class Terms(NamedTuple):
    """What one row asks of one machine."""

    target: float
    under: float  # the weight of the loss where f is below the target
    over: float  # and where it is above


TARGET, UNDER, OVER = range(3)


class Machine(NamedTuple):
    """Rows with lower ≤ y < upper get the terms `inside`, and the others `outside`."""

    lower: float
    upper: float
    follows: bool  # whether y is added to the target
    inside: Terms
    outside: Terms

    def flat(self) -> tuple[float, ...]:
        """The layout of the kernels' ``Machine`` struct."""
        return (self.lower, self.upper, self.follows, *self.inside, *self.outside)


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

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> list[Machine]:
        """For each range, the machine that tells lower ≤ y < upper (+1) from the rest (−1)."""
        inside, outside = self._labelled(1, 1), self._labelled(-1, 1)
        return [Machine(lower, upper, False, inside, outside) for lower, upper in ranges()]

    def _labelled(self, sign: int, weight: float) -> Terms:
        beyond = weight if self.constant_curvature else 0.0
        return Terms(1, weight, beyond) if sign > 0 else Terms(-1, beyond, weight)


class WeightedLoss(LossEntry):
    """Its machines differ in the weights of two classes."""

    needs_two_classes = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> list[Machine]:
        sides = [(self._labelled(1, 1 - level), self._labelled(-1, level)) for level in levels(H)]
        return [Machine(0, math.inf, False, *terms) for terms in sides]


class LevelLoss(LossEntry):
    """Its machines aim at different levels of y, such as its quantiles."""

    fits_y = True

    def machines(self, H: int, ranges: Callable[[], Ranges]) -> list[Machine]:
        aims = [Terms(0, level, 1 - level) for level in levels(H)]
        return [Machine(-math.inf, math.inf, True, terms, terms) for terms in aims]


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


def row_terms(machines: list[Machine], y: Floats, side: int) -> Floats:
    """One field of the Terms, as machines × rows."""
    table = np.array([machine.flat() for machine in machines], dtype=float).T[:, :, None]
    values = np.where((table[0] <= y) & (y < table[1]), table[3 + side], table[6 + side])
    return values + y if side == TARGET and machines[0].follows else values


def levels(H: int) -> list[float]:
    """τ_k, in the order of operations of R's ``seq``: the last bit can move a row past a cutoff."""
    return [min(1 / H + k * (1 / H), 1 - 1 / H) for k in range(H - 1)]

"""The smooth part of Q for a user's loss, in NumPy. It stands in for the kernels' SmoothPart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._types import Floats
from ...model.formula import DIFFERENCE_STEP, Loss
from ...model.losses import TARGET, levels, row_terms
from ...model.problem import Problem

# Newton steps to a loss's proximal point between two kinks. One is exact where it is straight.
PROXIMAL_STEPS = 40


class FormulaRows:
    """Each row's loss is weight·L(u), where u = offset + sign·f is its margin or its residual."""

    def __init__(self, problem: Problem, loss: Loss) -> None:
        self.problem, self.loss = problem, loss
        self.row_weights = (
            np.ones(problem.n)
            if problem.units.weights_or_none is None
            else problem.units.weights_or_none
        )
        self.offset: Any = problem.y if loss.of == "residual" else 0
        self.sign: Any = (
            -1 if loss.of == "residual" else row_terms(problem.machines, problem.y, TARGET)
        )
        self.levels = np.array(levels(problem.settings.H))[:, None]
        self.floor = float(loss._value_at(np.zeros(1))[0]) if loss.of == "residual" else 0

    def weight(self, u: Any) -> Any:
        return np.where(u > 0, self.levels, 1 - self.levels) if self.loss.of == "residual" else 1

    def total(self, scores: Floats, losses: Floats) -> float:
        n, C = self.problem.total_weight, self.problem.settings.C
        return float(
            (np.einsum("ki,ki->i", scores, scores) / (n - 1) + C / n * losses.sum(axis=0))
            @ self.row_weights
        )

    def unpenalised(self, scores: Floats, intercepts: Floats) -> float:
        u = self.offset + self.sign * (scores + intercepts[:, None])
        return self.total(scores, self.weight(u) * (self.loss._value_at(u) - self.floor))

    def terms(self, u: Floats) -> tuple[Floats, Floats]:
        weight, slope = self.weight(u), self.loss._derivative_at(u)
        return weight * slope, weight * self.loss._curvature_at(u, slope)

    def proximal(self, u: Floats, stiffness: float) -> tuple[Floats, Floats, Floats]:
        """The z that minimises weight·L(z) + stiffness·(z − u)²/2, and two derivatives in u."""
        low, high = np.full((2, *u.shape), [[[-np.inf]], [[np.inf]]])
        for place, before, after in self.loss.kinks:
            force = stiffness * (u - place)
            low = np.where(force >= self.weight(place - 1e-9) * before, place, low)
            high = np.where(
                force <= self.weight(place + 1e-9) * after, np.minimum(place, high), high
            )
        stuck, inside = low == high, (low + 2 * DIFFERENCE_STEP, high - 2 * DIFFERENCE_STEP)
        z = u.clip(low, high)
        for _ in range(PROXIMAL_STEPS):
            slope, bend = self.terms(z.clip(*inside))
            change = (z - (slope + stiffness * (z - u)) / (bend + stiffness)).clip(low, high) - z
            z += change
            if np.abs(change).max() < 1e-12:
                break
        curvature = np.where(stuck, stiffness, bend * stiffness / (bend + stiffness))
        return z, np.where(stuck, stiffness * (u - z), slope), curvature


@dataclass(frozen=True)
class FormulaPart:
    rows: FormulaRows
    multipliers: Floats | None
    stiffness: float

    @np.errstate(over="ignore", invalid="ignore")  # a step too far is then cut short
    def derivatives(self, scores: Floats, intercepts: Floats) -> tuple[float, Floats, Floats]:
        rows = self.rows
        u = rows.offset + rows.sign * (scores + intercepts[:, None])
        if self.multipliers is None:
            z, proximity, (slope, bend) = u, np.zeros(1), rows.terms(u)
        else:
            z, slope, bend = rows.proximal(
                u - rows.sign * self.multipliers / self.stiffness, self.stiffness
            )
            proximity = (slope**2 - self.multipliers**2) / (2 * self.stiffness)
        losses = rows.weight(z) * (rows.loss._value_at(z) - rows.floor) + proximity
        return rows.total(scores, losses), -rows.sign * slope, np.asarray(bend, dtype=float)

    def slope(
        self,
        scores: Floats,
        intercepts: Floats,
        score_step: Floats,
        intercept_step: Floats,
        length: float,
    ) -> tuple[float, float]:
        problem, moved = self.rows.problem, scores + length * score_step
        _, pull, curvature = self.derivatives(moved, intercepts + length * intercept_step)
        change = score_step + intercept_step[:, None]
        variance, cost = 2 / (problem.total_weight - 1), problem.settings.C / problem.total_weight
        first = variance * moved * score_step - cost * pull * change
        second = variance * score_step**2 + cost * curvature * change**2
        return first.sum(axis=0) @ self.rows.row_weights, second.sum(axis=0) @ self.rows.row_weights

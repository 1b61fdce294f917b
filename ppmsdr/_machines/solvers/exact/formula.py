"""The smooth part of Q for a user's loss, in NumPy.

`FormulaObjective` and `FormulaPart` stand in for the kernels' `Objective` and `SmoothPart`.
"""

from dataclasses import dataclass

import numpy as np

from ...._types import Floats
from ...model.formula import DIFFERENCE_STEP, Loss
from ...model.losses import TARGET, levels, row_terms
from ...model.problem import Problem

# The most Newton steps to a proximal point between two kinks. One is exact where L is straight.
PROXIMAL_STEPS = 40
# Those steps end once none is longer than this.
PROXIMAL_TOLERANCE = 1e-12


class FormulaObjective:
    """Q without its penalty, where a row costs a machine w(u)·(L(u) − baseline).

    u = offset + sign·f is the margin ỹf or the residual y − f. For a margin, w is 1 and the
    baseline is 0. For a residual, w is τ where u > 0 and 1 − τ elsewhere. The baseline is then
    L(0), so that the cost does not jump where w does.
    """

    def __init__(self, problem: Problem, loss: Loss) -> None:
        self.problem = problem
        self.loss = loss
        self.levels = np.array(levels(problem.settings.H))[:, None]
        self.offset: Floats | float
        self.sign: Floats | float
        if loss.of == "residual":
            self.offset = problem.y
            self.sign = -1
            self.baseline = float(loss._value_at(np.zeros(1))[0])
        else:
            self.offset = 0
            self.sign = row_terms(problem.machines, problem.y, TARGET)
            self.baseline = 0

    def argument(self, scores: Floats, intercepts: Floats) -> Floats:
        """Return u for each machine and row."""
        return self.offset + self.sign * (scores + intercepts[:, None])

    def side_weight(self, u: Floats | float) -> Floats | float:
        """Return w(u) for each machine."""
        if self.loss.of == "residual":
            return np.where(u > 0, self.levels, 1 - self.levels)
        return 1

    def costs(self, u: Floats) -> Floats:
        return self.side_weight(u) * (self.loss._value_at(u) - self.baseline)

    def cost_derivatives(self, u: Floats) -> tuple[Floats, Floats]:
        """Return the first and the second derivative of the `costs` in u."""
        weight = self.side_weight(u)
        derivative = self.loss._derivative_at(u)
        return weight * derivative, weight * self.loss._curvature_at(u, derivative)

    def total(self, scores: Floats, costs: Floats) -> float:
        """Add the variances of the scores to C times the mean of the costs, over all machines."""
        n = self.problem.total_weight
        squares = np.einsum("ki,ki->i", scores, scores)
        by_row = squares / (n - 1) + self.problem.settings.C / n * costs.sum(axis=0)
        return float(by_row @ self.problem.units.weights)

    def unpenalised(self, scores: Floats, intercepts: Floats) -> float:
        return self.total(scores, self.costs(self.argument(scores, intercepts)))

    def proximal(self, u: Floats, stiffness: float) -> tuple[Floats, Floats, Floats]:
        """Return the z that minimises cost(z) + stiffness·(z − u)²/2, and two derivatives.

        Those are the first and the second derivative, in u, of the minimum.
        """
        low, high = self._kinks_around_proximal_point(u, stiffness)
        is_on_kink = low == high
        # Derivatives are taken clear of the kinks, which a finite difference must not cross.
        inner_low = low + 2 * DIFFERENCE_STEP
        inner_high = high - 2 * DIFFERENCE_STEP
        z = u.clip(low, high)
        for _ in range(PROXIMAL_STEPS):
            first, second = self.cost_derivatives(z.clip(inner_low, inner_high))
            change = (z - (first + stiffness * (z - u)) / (second + stiffness)).clip(low, high) - z
            z += change
            if np.abs(change).max() < PROXIMAL_TOLERANCE:
                break
        first = np.where(is_on_kink, stiffness * (u - z), first)
        second = np.where(is_on_kink, stiffness, second * stiffness / (second + stiffness))
        return z, first, second

    def _kinks_around_proximal_point(self, u: Floats, stiffness: float) -> tuple[Floats, Floats]:
        """Return the nearest kinks below and above each proximal point, or ±∞ if there is none.

        The point lies on a kink if the quadratic's force there is within the jump of the cost's
        derivative. Both bounds are then that kink.
        """
        low = np.full(u.shape, -np.inf)
        high = np.full(u.shape, np.inf)
        for place, before, after in self.loss.kinks:
            force = stiffness * (u - place)
            # A kink at 0 has another weight on either side.
            is_at_or_above = force >= self.side_weight(place - 1e-9) * before
            is_at_or_below = force <= self.side_weight(place + 1e-9) * after
            low = np.where(is_at_or_above, place, low)
            high = np.where(is_at_or_below, np.minimum(place, high), high)
        return low, high


@dataclass(frozen=True)
class FormulaPart:
    """A `FormulaObjective` with any kinks rounded around the `multipliers`.

    With a multiplier μ and the stiffness σ, a row's rounded cost is the augmented Lagrangian

        min_z [cost(z) + σ(z − u + sign·μ/σ)²/2] − μ²/(2σ).
    """

    objective: FormulaObjective
    multipliers: Floats | None  # None for a smooth loss
    stiffness: float

    @np.errstate(over="ignore", invalid="ignore")  # A step that overflows is cut short later.
    def derivatives(self, scores: Floats, intercepts: Floats) -> tuple[float, Floats, Floats]:
        """Return the value, and the pull and the curvature of each machine and row."""
        objective = self.objective
        u = objective.argument(scores, intercepts)
        if self.multipliers is None:
            z = u
            first, second = objective.cost_derivatives(u)
            quadratic_terms = np.zeros(1)
        else:
            z, first, second = objective.proximal(
                u - objective.sign * self.multipliers / self.stiffness, self.stiffness
            )
            quadratic_terms = (first**2 - self.multipliers**2) / (2 * self.stiffness)
        value = objective.total(scores, objective.costs(z) + quadratic_terms)
        return value, -objective.sign * first, np.asarray(second, dtype=float)

    def slope(
        self,
        scores: Floats,
        intercepts: Floats,
        score_step: Floats,
        intercept_step: Floats,
        length: float,
    ) -> tuple[float, float]:
        """Return the first and the second derivative along a step, at some `length` of it."""
        problem = self.objective.problem
        moved = scores + length * score_step
        _, pull, curvature = self.derivatives(moved, intercepts + length * intercept_step)
        change = score_step + intercept_step[:, None]
        variance_factor = 2 / (problem.total_weight - 1)
        loss_factor = problem.settings.C / problem.total_weight
        first = variance_factor * moved * score_step - loss_factor * pull * change
        second = variance_factor * score_step**2 + loss_factor * curvature * change**2
        weights = problem.units.weights
        return first.sum(axis=0) @ weights, second.sum(axis=0) @ weights

"""The quadratic model of Q at a point, and the cheapest way to minimise it."""

import math
from functools import cached_property

import numpy as np

from ...._kernels.descent.anderson import Anderson
from ...._kernels.descent.groups import GroupPenalty
from ...._kernels.descent.newton import NewtonModel
from ...._kernels.descent.residual import ResidualModel
from ...._kernels.model.design import Design
from ...._kernels.model.square import products
from ...._types import Floats
from ...model.problem import Problem

# Sweeps on residuals are tried first if at least so many of them cost no more than the Hessians.
LEAST_SWEEPS = 15
# Sweeps are judged by their rate of convergence after so many.
TRIAL_SWEEPS = 9
MAX_RESIDUAL_SWEEPS = 2000
# Hessians are never formed if they have more entries than this, and more than X has.
MAX_HESSIAN_ENTRIES = 2**24
# The model gives an intercept at least this share of the curvature of the most curved row. That
# keeps its step finite where the loss is straight at every row.
LEAST_INTERCEPT_CURVATURE = 1e-2


class SweepBackoff:
    """The record of when to try sweeps: after each failure, twice as many models skip them."""

    def __init__(self, kinked: bool) -> None:
        # A rounded kink is too stiff for sweeps.
        self.models_to_skip = math.inf if kinked else 0
        self.last_pause = 2

    def next_may_sweep(self) -> bool:
        """Count one more model, and say whether it may try sweeps."""
        self.models_to_skip -= 1
        return self.models_to_skip < 0

    def record_failure(self) -> None:
        self.last_pause *= 2
        self.models_to_skip = self.last_pause


class TaylorModel:
    """The second-order model of Q's smooth part, on the columns of a `design`.

    Machine k has the Hessian Xᵀ diag(v_k) X + 2S, where v is the loss's curvature times C/n. The
    Hessians are formed only if coordinate sweeps on the residuals would cost more.
    """

    def __init__(
        self, problem: Problem, design: Design, curvature: Floats, backoff: SweepBackoff
    ) -> None:
        self.design = design
        self.backoff = backoff
        self.hessians: Floats | None = None

        loss = problem.settings.loss
        if loss.constant_curvature and not loss.needs_two_classes:
            curvature = curvature[:1]  # All machines share one Hessian.
        loss_factor = problem.settings.C / problem.total_weight
        self.v = loss_factor * curvature
        self.variance_factor = 2 / (problem.total_weight - 1)  # 2S is this times the slopes' XᵀX.

        # S does not bend the intercept. A machine with no curvature at all borrows another's.
        largest_v = self.v.max(axis=1)
        largest_v[largest_v == 0] = largest_v.max() or loss_factor
        self.intercept_floor = (
            LEAST_INTERCEPT_CURVATURE * problem.total_weight / problem.n * largest_v
        )

    def minimiser(
        self,
        theta: Floats,
        residuals: Floats,
        gradient: Floats,
        penalty: GroupPenalty,
        tolerance: Floats,
    ) -> Floats:
        """Minimise the model plus the penalty, to a `tolerance` for each group. Return the new Θ.

        The model is centred at `theta`, where its `gradient` is Xᵀ times the `residuals`. Those
        are not y − f, but each row's derivative of the smooth part, as in `residuals_at`.
        """
        theta = theta.copy()
        if self.hessians is None:
            budget = self._sweep_budget(len(theta), penalty)
            must_sweep = budget == math.inf
            if must_sweep or (budget >= LEAST_SWEEPS and self.backoff.next_may_sweep()):
                residuals = residuals.copy()
                converged = self._sweep(theta, residuals, penalty, tolerance, budget)
                if converged or must_sweep:
                    return theta
                self.backoff.record_failure()
                gradient = products(residuals, self.design.array)
            self.hessians = self._form_hessians()
            self.v = self.v[:, :0].copy()  # It is no longer needed, and as large as the scores.
        NewtonModel(self.hessians, gradient.copy(), theta, penalty, tolerance).minimise()
        return theta

    def _sweep_budget(self, h: int, penalty: GroupPenalty) -> float:
        """Return how many sweeps cost as much as the Hessians, or ∞ if those are too large."""
        m, n = self.design.array.shape
        n_hessians = len(self.v)
        if n_hessians * m * m > max(MAX_HESSIAN_ENTRIES, m * n):
            return math.inf
        # A sweep takes about 4hmn operations. A Hessian takes m²n to form, and 3m³ to use.
        sweeps = n_hessians * m / (4 * h) * (1 + 3 * m / n)
        # A sweep moves a group by less the wider it is.
        return int(sweeps / penalty.widths().mean())

    def _form_hessians(self) -> Floats:
        hessians = self.design.grams(self.v, self.variance_factor * (self.design.n - 1))
        hessians[:, 0, 0] = np.maximum(hessians[:, 0, 0], self.intercept_floor)
        return hessians

    @cached_property
    def diagonals(self) -> Floats:
        """The diagonal of each Hessian."""
        squares = np.square(self.design.array)
        diagonals = (self.v + self.variance_factor) @ squares.T
        diagonals[:, 0] = np.maximum(self.v @ squares[0], self.intercept_floor)
        return diagonals

    def _sweep(
        self,
        theta: Floats,
        residuals: Floats,
        penalty: GroupPenalty,
        tolerance: Floats,
        budget: float,
    ) -> bool:
        """Run coordinate descent with Anderson's extrapolation, and say whether it converged.

        It updates `theta` and `residuals` in place. It gives up as soon as its rate of convergence
        shows that it needs more sweeps than the `budget`.
        """
        columns = self.design.array
        # A group's block of a Hessian lies below its diagonal times the width of the group.
        bounds = self.diagonals * penalty.widths()
        model = ResidualModel(
            columns,
            self.v + self.variance_factor,
            self.variance_factor,
            bounds,
            residuals,
            theta,
            penalty,
            tolerance,
        )
        first_violation = model.sweep()  # This is the worst one, in tolerances.
        if first_violation <= 1:
            return True

        anderson = Anderson(theta.size, residuals.size)
        for n_sweeps in range(1, MAX_RESIDUAL_SWEEPS):
            proposal = anderson.proposal(theta, residuals)
            if proposal is not None:
                step, residual_change = proposal
                model_change = np.vdot(step @ columns, residuals + residual_change / 2)
                if model_change + penalty.value(theta + step) < penalty.value(theta):
                    theta += step
                    residuals += residual_change

            violation = model.sweep()
            if violation <= 1:
                return True
            # The log of the violation falls by `rate` a sweep, so reaching 0 takes
            # log(first_violation)/rate sweeps. The rate is kept positive, since ∞·0 is NaN.
            rate = max(math.log(first_violation / violation), 1e-9) / n_sweeps
            is_too_slow = n_sweeps >= TRIAL_SWEEPS and math.log(first_violation) > budget * rate
            if n_sweeps > budget or is_too_slow:
                break
        return False

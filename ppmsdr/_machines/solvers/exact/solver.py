"""The outer loop of the exact solver.

An iteration picks a working set of predictors and minimises over it. A loss with a kink is
rounded, and each iteration also updates the multipliers that undo the rounding (the augmented
Lagrangian method). SCAD and MCP descend from the lasso's solution at the same λ, so a fit does
not depend on which other λ were solved before it.

A group's violation is the distance of its subgradient from 0, relative to λ. An iterate's
optimality is the largest violation, or the mismatch of its multipliers if that is larger.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._search.working_set import admit
from ...._types import Floats, Indices
from ...model.penalties import Penalty
from ...model.settings import Settings
from .coordinates import Coordinates, ExactSolution, principal_axes
from .proximal_newton import OBJECTIVE_ROUNDING, SMALL_PROBLEM_COLUMNS
from .smooth import Iterate, Quadratic, RowLoss

# Violations are relative to λ, but to no less than this share of a group's gradient scale.
SMALLEST_VIOLATION_UNIT = 1e-3
# The curvature of a rounded kink, per residual unit: at the start, its growth, and its limit.
FIRST_STIFFNESS = 10.0
STIFFNESS_GROWTH = 4.0
MAX_STIFFNESS = 1e6
# The relative rise in Q that a converged iterate may show over an unconverged one.
CONVERGED_SLACK = 1e-10
# An iterate whose optimality is below this share of the tolerance will not get any better.
SETTLED_SHARE = 1e-3
# A group may join the working set once its gradient reaches this share of its threshold.
WORKING_SET_SHARE = 0.9
# No λ empties a pure ridge. As in glmnet, its grid starts where this l1_ratio would.
LEAST_L1_RATIO = 1e-3
# Under a loss with a kink, the smallest λ that selects nothing is found to within this factor.
CEILING_PRECISION = 1.001


class Assessment(NamedTuple):
    """An iterate, judged under one penalty."""

    iterate: Iterate
    value: float  # Q
    violations: Floats  # of each group
    optimality: float


@dataclass(frozen=True)
class Assessor:
    """A penalty, and the unit in which each group's violation is measured under it."""

    penalty: GroupPenalty
    units: Floats

    def assess(self, iterate: Iterate) -> Assessment:
        violations = self.penalty.violations(iterate.theta, iterate.gradient) / self.units
        value = iterate.unpenalised + self.penalty.value(iterate.theta)
        optimality = max(float(violations.max()), iterate.mismatch)
        return Assessment(iterate, value, violations, optimality)


class Schedule:
    """How precisely the next iteration works, and how sharp its rounded kink is.

    The `goal` for the optimality starts at `tol`. It is tightened whenever an iterate reaches it
    and still cannot be accepted.
    """

    def __init__(self, tol: float, kinked: bool) -> None:
        self.tol = tol
        self.kinked = kinked
        self.goal = tol
        self.stiffness = FIRST_STIFFNESS

    def inner_tolerance(self, optimality: float, is_complete: bool) -> float:
        """Return the violation to which the next working set is solved.

        Precision is wasted while the set lacks predictors, or while the multipliers are still off.
        It is then enough to leave a share of the present `optimality`.
        """
        share = 0.0 if is_complete else 0.01
        if self.kinked:
            share = max(share, 0.1 / self.stiffness**0.5)
        return max(0.3 * self.goal, share * min(optimality, 1))

    def stiffen(self) -> None:
        self.stiffness = min(self.stiffness * STIFFNESS_GROWTH, MAX_STIFFNESS)

    def tighten(self) -> None:
        self.goal = max(self.goal / 10, 1e-4 * self.tol)


class ExactSolver:
    """A solver that minimises Q, starting each λ from the lasso's solution at the one before.

    The `null` fit has only the intercepts and the unpenalised predictors. It is the lasso's
    solution at every λ above the `ceiling`.
    """

    def __init__(
        self, smooth: Quadratic | RowLoss, coordinates: Coordinates, settings: Settings
    ) -> None:
        self.smooth = smooth
        self.coordinates = coordinates
        self.settings = settings
        self.groups = coordinates.groups
        self.all_columns = np.arange(self.groups.starts[-1])
        group_squares = np.add.reduceat(smooth.gradient_scale**2, self.groups.starts[:-1])
        self.gradient_scale = np.sqrt(group_squares)

        # `_descend` falls back on the null fit. Until that is known, the start takes its place.
        self.null = smooth.start
        self.null_value = -math.inf
        self.null = self._fit_null()
        self.null_value = self.null.unpenalised

        # A group stays out for as long as its gradient is within λ times its strength.
        gradient_norms = self.groups.under(settings.penalty_at(1)).sizes(self.null.gradient)
        is_penalised = self.groups.strengths > 0
        entries = gradient_norms[is_penalised] / self.groups.strengths[is_penalised]
        self.ceiling = float(entries.max())

        self.lasso = self.null  # the latest solution of the lasso
        self.trail: list[tuple[float, Iterate]] = []  # the last two of those, each with its λ

    def solve(self, lambda_: float) -> ExactSolution:
        """Minimise Q at one λ, and return the fit in the caller's units."""
        penalty = self.settings.penalty_at(lambda_)
        best, values = self._descend(self._warm_start(lambda_), penalty.as_lasso())
        self.lasso = best.iterate
        self.trail = [*self.trail[-1:], (lambda_, self.lasso)]
        if not penalty.convex:
            best, values = self._descend(self.lasso, penalty)

        coordinates = self.coordinates
        theta = best.iterate.theta
        axes, variances = principal_axes(theta, partial(self.smooth.covariance, best.iterate))
        return ExactSolution(
            theta=coordinates.restore(theta),
            iter=len(values),
            status="converged" if best.optimality < self.settings.tol else "max.iter",
            entry=self.ceiling / max(self.settings.l1_ratio, LEAST_L1_RATIO),
            objective=values,
            optimality=best.optimality,
            preparation=coordinates.preparation,
            axes=axes,
            variances=variances * coordinates.y_unit**2,
            trend=coordinates.trend,
        )

    def lambda_max(self) -> float:
        """Return the smallest λ that selects nothing, or 0 if no λ selects anything."""
        if self.smooth.kinked and self.ceiling > 0:
            self._lower_ceiling()
        # The margin keeps rounding from letting a predictor in at this λ.
        return self.ceiling * (1 + 1e-12) / max(self.settings.l1_ratio, LEAST_L1_RATIO)

    def _fit_null(self) -> Iterate:
        """Fit the intercepts and the unpenalised predictors."""
        is_free = self.groups.strengths == 0
        if self.smooth.kinked:
            # The multipliers need the outer loop, so a huge λ keeps the other predictors out.
            weakest = self.groups.strengths[~is_free].min()
            barrier = Penalty.lasso(1e6 * self.gradient_scale.max() / weakest)
            best, _ = self._descend(self.smooth.start, barrier)
            return best.iterate
        columns, free_groups = self.groups.subset(np.flatnonzero(is_free))
        penalty = free_groups.under(self.settings.penalty_at(1))
        tolerance = self.gradient_scale[is_free] * 1e-12  # That is about as far as rounding allows.
        return self.smooth.improve(self.smooth.start, columns, penalty, tolerance, stiffness=0)

    def _warm_start(self, lambda_: float) -> Iterate:
        """Return the lasso's latest solution, or where its path is heading at this λ.

        Extrapolation saves most of the sweeps where least squares works from the rows, and many
        columns are in use. It goes no further than the last step along the path did.
        """
        smooth = self.smooth
        is_least_squares = self.settings.loss.constant_curvature
        if len(self.trail) < 2 or not is_least_squares or not isinstance(smooth, RowLoss):
            return self.lasso
        (earlier_lambda, earlier), (last_lambda, last) = self.trail
        last_step = earlier_lambda - last_lambda
        next_step = last_lambda - lambda_
        if 0 < next_step <= last_step and np.count_nonzero(last.theta[0]) > smooth.newcomers:
            return smooth.extrapolate(earlier, last, length=next_step / last_step)
        return self.lasso

    def _lower_ceiling(self) -> None:
        """Lower the ceiling of a loss with a kink to the smallest λ that selects nothing.

        Rows on the kink can choose their multipliers, so the null fit's gradient gives only an
        upper bound. λ is halved until the lasso selects something. Its fit B then gives a lower
        bound, since the smooth part Q₀ is convex with a variance term:

            λ_max · Σ‖B_j‖ ≥ Q₀(null) − Q₀(B) + Σ_k var(change in machine k's scores).

        Raising λ to that bound, again and again, is Newton's method for the λ at which B vanishes.
        """
        floor = 1e-5 * self.ceiling  # If nothing enters above this, nothing is taken to enter.
        lambda_ = self.ceiling / CEILING_PRECISION
        has_lower_bound = False
        while floor < lambda_ < self.ceiling:
            lasso = Penalty.lasso(lambda_)
            fit, _ = self._descend(self.null, lasso)
            penalty_value = self.groups.under(lasso).value(fit.iterate.theta)
            if penalty_value == 0:
                self.null = fit.iterate
                self.lasso = fit.iterate
                self.ceiling = lambda_
                if has_lower_bound:
                    break
                lambda_ /= 2
            else:
                change = fit.iterate._replace(scores=fit.iterate.scores - self.null.scores)
                variance = self.smooth.covariance(change, np.eye(len(change.theta))).trace()
                surplus = self.null_value - fit.value + variance
                lambda_ *= CEILING_PRECISION * (1 + max(surplus, 0) / penalty_value)
                has_lower_bound = True
        if not lambda_ > floor:
            self.ceiling = 0.0

    def _descend(self, start: Iterate, penalty: Penalty) -> tuple[Assessment, list[float]]:
        """Minimise Q from a `start`. Return the best iterate, and its Q after each iteration."""
        tol = self.settings.tol
        scale = self.gradient_scale
        # Violations are measured in units of λ plus the ridge, kept near each gradient's scale.
        units = np.clip(penalty.lambda_ + penalty.ridge, SMALLEST_VIOLATION_UNIT * scale, scale)
        assessor = Assessor(self.groups.under(penalty), units)
        schedule = Schedule(tol, self.smooth.kinked)
        current = assessor.assess(start)
        best = current

        # The start counts as the first iteration if it is already optimal. It also does for SCAD
        # and MCP, where it is the lasso's solution at this λ.
        start_is_ignored = penalty.convex and best.optimality >= tol
        values = [] if start_is_ignored else [best.value]
        while best.optimality >= tol and len(values) < self.settings.max_iter:
            working, is_complete = self._working_set(current, assessor.penalty, penalty.lambda_)
            if len(working) < len(units):
                columns, working_groups = self.groups.subset(working)
                working_penalty = working_groups.under(penalty)
            else:
                columns = self.all_columns
                working_penalty = assessor.penalty

            tolerance = schedule.inner_tolerance(current.optimality, is_complete) * units[working]
            current = assessor.assess(
                self.smooth.improve(
                    current.iterate, columns, working_penalty, tolerance, schedule.stiffness
                )
            )
            if is_complete and current.iterate.mismatch >= schedule.goal:
                schedule.stiffen()

            best, current = _compare(best, current, schedule)
            best = self._null_if_as_good(current, assessor, schedule) or best
            values.append(best.value)
        return best, values

    def _working_set(
        self, current: Assessment, penalty: GroupPenalty, lambda_: float
    ) -> tuple[Indices, bool]:
        """Return the groups that are in use, free or nearest to entering.

        Also say whether the set is complete, so that no other group violates the tolerance.
        """
        n_groups = len(self.groups.strengths)
        if len(self.all_columns) <= SMALL_PROBLEM_COLUMNS:
            return np.arange(n_groups), True
        thresholds = lambda_ * self.groups.strengths
        is_working = (penalty.sizes(current.iterate.theta) > 0) | (thresholds == 0)
        gradient_norms = penalty.sizes(current.iterate.gradient)
        is_near = gradient_norms > WORKING_SET_SHARE * thresholds
        excess = (gradient_norms - thresholds) / self.gradient_scale
        admit(is_working, is_near, excess, self.smooth.newcomers)

        # Carrying a few idle groups along is cheaper than copying most of the columns.
        if np.count_nonzero(is_working) > max(n_groups / 2, n_groups - 50):
            is_working[:] = True
        is_complete = not (current.violations[~is_working] > self.settings.tol).any()
        return np.flatnonzero(is_working), is_complete

    def _null_if_as_good(
        self, current: Assessment, assessor: Assessor, schedule: Schedule
    ) -> Assessment | None:
        """Return the null fit if a converged iterate under a kink does not beat it, or else None.

        The slopes of such an iterate are small, but not 0. Its multipliers may prove that the null
        fit is optimal. If they do not yet, the goal is tightened, until the iterate has settled.
        """
        tol = schedule.tol
        multipliers = current.iterate.multipliers
        if multipliers is None or current.optimality >= tol:
            return None
        if current.value < self.null_value * (1 - OBJECTIVE_ROUNDING):
            return None
        smooth = cast(RowLoss, self.smooth)  # Only that has multipliers.
        null = assessor.assess(smooth.at(self.null.theta, self.null.scores, multipliers))
        if null.optimality >= tol and current.optimality < SETTLED_SHARE * tol:
            return None
        schedule.tighten()
        return null


def _compare(
    best: Assessment, current: Assessment, schedule: Schedule
) -> tuple[Assessment, Assessment]:
    """Return the better of two iterates, and the one to go on from. Adjust the `schedule`.

    While a kink is rounded, Q can rise, and slopes that should be 0 are only small. So an iterate
    must beat the best one so far, which may take more precision than the tolerance asks.
    """
    is_converged = current.optimality < schedule.tol
    is_as_good = current.value <= best.value * (1 + CONVERGED_SLACK)
    if current.value < best.value or (is_converged and is_as_good):
        return current, current
    if current.optimality < schedule.goal:
        schedule.tighten()
        if current.optimality < SETTLED_SHARE * schedule.tol:
            # It has settled in a worse basin of a concave penalty. Go back, with a sharper kink.
            schedule.goal = schedule.tol
            schedule.stiffen()
            return best, best
    return best, current

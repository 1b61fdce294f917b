"""The outer loop of the exact solver.

An iteration picks a working set of predictors and minimises over it. A loss with a kink is
rounded, and each iteration also updates the multipliers that undo the rounding (the augmented
Lagrangian method). SCAD and MCP descend from the lasso's solution at the same λ, so a fit does
not depend on which other λ were solved before it.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ...._kernels.descent.groups import GroupPenalty
from ...._search.working_set import admit
from ...._types import Floats, Indices
from ...model.penalties import Penalty
from ...model.settings import Settings
from ..base import Solution
from .coordinates import Coordinates, ExactSolution, principal_axes
from .proximal_newton import FEW_COLUMNS, ROUNDING
from .smooth import Iterate, Quadratic, RowLoss

# Violations are relative to λ, but to no less than this share of a group's gradient scale.
SMALLEST_UNIT = 1e-3
# The curvature of a rounded kink, per residual unit: at the start, its growth, and its limit.
FIRST_STIFFNESS, STIFFENING, MAX_STIFFNESS = 10.0, 4.0, 1e6
# The relative rise in Q that a converged iterate may show over an unconverged one.
SLACK = 1e-10
# No λ empties a pure ridge. As in glmnet, its grid starts where this l1_ratio would.
LEAST_L1_RATIO = 1e-3


class Reading(NamedTuple):
    """An iterate, judged under one penalty."""

    iterate: Iterate
    value: float  # Q
    violation: Floats  # of each group, in its unit
    optimality: float


@dataclass(frozen=True)
class Gauge:
    penalty: GroupPenalty
    unit: Floats

    def __call__(self, iterate: Iterate) -> Reading:
        violation = self.penalty.violations(iterate.theta, iterate.gradient) / self.unit
        value = iterate.unpenalised + self.penalty.value(iterate.theta)
        return Reading(iterate, value, violation, max(float(violation.max()), iterate.mismatch))


class Schedule:
    """How precisely the next iteration works, and how sharp its rounded kink is."""

    def __init__(self, tol: float, kinked: bool) -> None:
        self.tol, self.goal, self.kinked, self.stiffness = tol, tol, kinked, FIRST_STIFFNESS

    def aim(self, optimality: float, complete: bool) -> float:
        """Precision is wasted while predictors are missing, or the multipliers are still off."""
        share = 0.1 / self.stiffness**0.5 if self.kinked else 0
        return max(0.3 * self.goal, max(share, 0 if complete else 0.01) * min(optimality, 1))

    def stiffen(self) -> None:
        self.stiffness = min(self.stiffness * STIFFENING, MAX_STIFFNESS)

    def tighten(self) -> None:
        self.goal = max(self.goal / 10, 1e-4 * self.tol)


class ExactSolver:
    def __init__(
        self, smooth: Quadratic | RowLoss, coordinates: Coordinates, settings: Settings
    ) -> None:
        self.smooth, self.coordinates, self.settings = smooth, coordinates, settings
        groups = self.groups = coordinates.groups
        self.all_rows = np.arange(groups.starts[-1])
        self.scale = np.sqrt(np.add.reduceat(smooth.gradient_scale**2, groups.starts[:-1]))
        # The null fit has only the intercepts and the unpenalised predictors.
        self.null, self.null_value = smooth.start, -math.inf
        free = groups.strengths == 0
        if smooth.kinked:
            barrier = Penalty(1e6 * self.scale.max() / groups.strengths[~free].min(), 0, math.inf)
            self.null = self._descend(self.null, barrier)[0].iterate
        else:
            rows, kept = groups.subset(np.flatnonzero(free))
            penalty = kept.under(settings.penalty_at(1))
            self.null = smooth.improve(self.null, rows, penalty, self.scale[free] * 1e-12, 0)
        pressure = groups.under(settings.penalty_at(1)).sizes(self.null.gradient)
        self.ceiling = float((pressure[~free] / groups.strengths[~free]).max())
        self.null_value, self.lasso = self.null.unpenalised, self.null
        self.trail: list[tuple[float, Iterate]] = []  # the last two solutions of the lasso

    def solve(self, lambda_: float) -> Solution:
        penalty = self.settings.penalty_at(lambda_)
        best, values = self._descend(self._predicted(lambda_), penalty.as_lasso())
        self.lasso, self.trail = best.iterate, [*self.trail[-1:], (lambda_, best.iterate)]
        if not penalty.convex:
            best, values = self._descend(self.lasso, penalty)
        coordinates, theta = self.coordinates, best.iterate.theta
        axes, variances = principal_axes(theta, partial(self.smooth.covariance, best.iterate))
        return ExactSolution(
            coordinates.restore(theta),
            len(values),
            "converged" if best.optimality < self.settings.tol else "max.iter",
            self.ceiling / max(self.settings.l1_ratio, LEAST_L1_RATIO),
            values,
            optimality=best.optimality,
            preparation=coordinates.preparation,
            axes=axes,
            variances=variances * coordinates.y_unit**2,
            trend=coordinates.trend,
        )

    def _predicted(self, lambda_: float) -> Iterate:
        """Where the lasso's path is heading. Among many columns, that saves most of the sweeps."""
        if len(self.trail) < 2 or not self.settings.loss.constant_curvature:
            return self.lasso
        (first, earlier), (second, last) = self.trail
        if (
            last.derivatives is None
            or earlier.derivatives is None
            or not 0 < second - lambda_ <= first - second
        ):
            return self.lasso
        crowded = np.count_nonzero(last.theta[0]) > self.smooth.newcomers
        return (
            cast(RowLoss, self.smooth).beyond(earlier, last, (second - lambda_) / (first - second))
            if crowded
            else last
        )

    def lambda_max(self) -> float:
        if self.smooth.kinked and self.ceiling > 0:
            self._lower_ceiling()
        # The margin keeps rounding from letting a predictor in at this λ.
        return self.ceiling * (1 + 1e-12) / max(self.settings.l1_ratio, LEAST_L1_RATIO)

    def _lower_ceiling(self) -> None:
        """Rows that sit on the kink can choose their multipliers, which lowers the ceiling.

        Any fit B that is not null shows that λ must reach the loss that B saves per unit of
        Σ‖B_j‖. Raising λ to that bound is Newton's method for the λ at which B vanishes.
        """
        lambda_, floor, bounded = self.ceiling / 1.001, 1e-5 * self.ceiling, False
        while floor < lambda_ < self.ceiling:
            lasso = Penalty(lambda_, 0, math.inf)
            iterate, value = self._descend(self.null, lasso)[0][:2]
            if (cost := self.groups.under(lasso).value(iterate.theta)) == 0:
                self.lasso = self.null = iterate
                self.ceiling = lambda_
                if bounded:
                    break
                lambda_ /= 2
                continue
            change = replace(iterate, scores=iterate.scores - self.null.scores)
            saved = (
                self.null_value
                - value
                + self.smooth.covariance(change, np.eye(len(iterate.theta))).trace()
            )
            lambda_ *= 1.001 * (1 + max(saved, 0) / cost)
            bounded = True
        self.ceiling *= lambda_ > floor

    def _descend(self, start: Iterate, penalty: Penalty) -> tuple[Reading, list[float]]:
        """Return the best iterate, and the lowest Q after each iteration."""
        unit = np.clip(penalty.lambda_ + penalty.ridge, SMALLEST_UNIT * self.scale, self.scale)
        gauge, tol = Gauge(self.groups.under(penalty), unit), self.settings.tol
        schedule = Schedule(tol, self.smooth.kinked)
        now = best = gauge(start)
        # For a concave penalty, reaching the lasso's solution counts as the first iteration.
        values = [] if penalty.convex and best.optimality >= tol else [best.value]
        while best.optimality >= tol and len(values) < self.settings.max_iter:
            working, complete = self._working_set(now, gauge, penalty)
            rows, terms = self.all_rows, gauge.penalty
            if len(working) < len(unit):
                rows, groups = self.groups.subset(working)
                terms = groups.under(penalty)
            aim = schedule.aim(now.optimality, complete) * unit[working]
            now = gauge(self.smooth.improve(now.iterate, rows, terms, aim, schedule.stiffness))
            if complete and now.iterate.mismatch >= schedule.goal:
                schedule.stiffen()
            best, now = self._compare(best, now, schedule)
            best = self._null_if_as_good(now, gauge, schedule) or best
            values.append(best.value)
        return best, values

    def _working_set(self, now: Reading, gauge: Gauge, penalty: Penalty) -> tuple[Indices, bool]:
        """The non-zero groups and those nearest to entering, and whether all violators are in."""
        if len(self.all_rows) <= FEW_COLUMNS:
            return np.arange(len(self.scale)), True
        thresholds = penalty.lambda_ * self.groups.strengths
        working = (gauge.penalty.sizes(now.iterate.theta) > 0) | (thresholds == 0)
        pressure = gauge.penalty.sizes(now.iterate.gradient)
        admit(
            working,
            pressure > 0.9 * thresholds,
            (pressure - thresholds) / self.scale,
            self.smooth.newcomers,
        )
        if np.count_nonzero(working) > max(len(working) / 2, len(working) - 50):
            working[:] = True  # cheaper than copying most of the columns
        return np.flatnonzero(working), not (now.violation[~working] > self.settings.tol).any()

    @staticmethod
    def _compare(best: Reading, now: Reading, schedule: Schedule) -> tuple[Reading, Reading]:
        """The best iterate, and the one to go on from.

        While a kink is rounded, Q can rise, and slopes that should be 0 are only small. So an
        iterate must beat the best one, which may need more than the tolerance.
        """
        converged = now.optimality < schedule.tol
        if now.value < best.value or (converged and now.value <= best.value * (1 + SLACK)):
            return now, now
        if now.optimality < schedule.goal:
            schedule.tighten()
            if now.optimality < 1e-3 * schedule.tol:  # in another basin of a concave penalty
                schedule.goal = schedule.tol
                schedule.stiffen()
                return best, best
        return best, now

    def _null_if_as_good(self, now: Reading, gauge: Gauge, schedule: Schedule) -> Reading | None:
        """Under a kink, the empty fit with the multipliers of an iterate that does not beat it."""
        tol, multipliers = schedule.tol, now.iterate.multipliers
        if (
            multipliers is None
            or now.optimality >= tol
            or now.value < self.null_value * (1 - ROUNDING)
        ):
            return None
        null = gauge(cast(RowLoss, self.smooth).at(self.null.theta, self.null.scores, multipliers))
        if null.optimality >= tol and now.optimality < 1e-3 * tol:
            return None
        schedule.tighten()
        return null

"""Minimises ½ βᵀSβ + (ν/2)(βᵀΔ − 1)² + λ‖β‖₁, in the units of `ClassMoments`.

The lasso is solved only for the default ν₀, since any other ν has the same solutions, rescaled, at
other λ. If β ≠ 0 solves (ν₀, λ) and b = βᵀΔ, then tβ solves (ν, tλ) for 1/t = b + (1 − b)ν₀/ν.
"""

import numpy as np

from .._kernels.descent.groups import GroupPenalty
from .._kernels.descent.newton import NewtonModel
from .._search.working_set import admit
from .._types import Floats, Indices
from ._moments import ClassMoments

# The optimality conditions may be violated by this share of the largest λ.
TOLERANCE = 1e-9
# Below this share of the largest λ, rounding decides whether βᵀΔ is above or below 1.
SMALLEST_LAMBDA = 1e-8
# At this share of the largest λ, the first feature has just entered.
FIRST_ENTRY = 1 - 1e-6
# The λ under ν₀ that matches a λ under another ν is found to this relative accuracy.
ROOT_TOLERANCE = 1e-12

# A feature may join the working set once its gradient is above this share of λ.
NEAR_ENTRY = 0.8
# This many features may join at once.
NEWCOMERS = 100
# This many values of λ are solved on a working set before the other features are checked.
STRETCH = 5


class Direction:
    """The solver for β. Each solution starts from the last, so ask for λ in decreasing order."""

    def __init__(self, moments: ClassMoments) -> None:
        self.covariance = moments.covariance
        self.difference = moments.difference
        self.nu_0 = moments.nu_0
        self.converged = True
        # The last solution, and there the gradient Sβ + ν₀(βᵀΔ − 1)Δ of the smooth part.
        self.beta = np.zeros(len(self.difference))
        self.gradient = -self.nu_0 * self.difference
        # The smallest λ under ν₀ that selects nothing.
        self.lambda_max = float(np.abs(self.gradient).max())

    def path(self, grid: Floats, nu: float | None = None) -> Floats:
        """Return β for each λ of the grid, as rows. A `nu` of None stands for ν₀."""
        if self.lambda_max == 0:
            return np.zeros((len(grid), len(self.beta)))
        if nu is None:
            return self._lasso_path(grid)
        return np.array([self._solve_for_nu(lambda_, nu) for lambda_ in grid.tolist()])

    def variances(self, betas: Floats) -> Floats:
        """Return βᵀSβ for each row β."""
        used = np.flatnonzero(betas.any(axis=0))
        return np.einsum("ij,ij->i", self.covariance.times(used, betas[:, used]), betas)

    def inverse_scales(self, betas: Floats, nu: float) -> Floats:
        """Return 1/t for each row β, where tβ solves (ν, tλ) if β solves (ν₀, λ)."""
        separation = betas @ self.difference
        return separation + (1 - separation) * self.nu_0 / nu

    def _lasso_path(self, grid: Floats) -> Floats:
        """Return β under ν₀ for each λ, solving a stretch of the grid at a time on a working set.

        A solution holds for all features if none outside the set has a gradient above λ in size.
        From the first that fails this test, the stretch is solved again on a larger set.
        """
        path = np.zeros((len(grid), len(self.beta)))
        n_done = 0
        working = self.beta != 0
        gradient_sizes = np.abs(self.gradient)
        while n_done < len(grid):
            stretch = np.array(grid[n_done : n_done + STRETCH])
            is_near = gradient_sizes > NEAR_ENTRY * stretch[-1]
            admit(working, is_near, excess=gradient_sizes, newcomers=NEWCOMERS)
            features = np.flatnonzero(working)
            betas = self._restricted_path(features, stretch)
            gradients = self._gradients(features, betas)

            fails = (np.abs(gradients[:, ~working]) > stretch[:, None]).any(axis=1)
            if fails.any():
                n_solved = int(fails.argmax())
                gradient_sizes = np.abs(gradients[n_solved])
            else:
                n_solved = len(stretch)
                gradient_sizes = np.abs(gradients[-1])
            if n_solved > 0:
                path[n_done : n_done + n_solved, working] = betas[:n_solved]
                n_done += n_solved
                self.beta = path[n_done - 1].copy()
                self.gradient = gradients[n_solved - 1]
                working = self.beta != 0
        return path

    def _restricted_path(self, features: Indices, grid: Floats) -> Floats:
        """Return the lasso's solutions as candidates × `features`, with all others held at 0."""
        m = len(features)
        if m == 0:
            return np.zeros((len(grid), 0))
        difference = self.difference[features]
        hessian = self.covariance.block(features)
        hessian += self.nu_0 * np.outer(difference, difference)

        # The kernel fits a group penalty to a stack of models. Here there is one model, each
        # feature is a group, and the penalty's slope never starts to fall. The path sets λ.
        lasso = GroupPenalty(
            starts=np.arange(m + 1),
            strengths=np.zeros(m),
            ridges=np.zeros(m),
            gamma=0,
            onset=np.inf,
        )
        gradient = self.gradient[None, features].copy()
        start = self.beta[None, features].copy()
        tolerance = np.full(m, TOLERANCE * self.lambda_max)
        model = NewtonModel(hessian[None], gradient, start, lasso, tolerance)
        solutions, converged = model.lasso_path(grid)
        self.converged &= converged
        return solutions[:, 0]

    def _gradients(self, features: Indices, betas: Floats) -> Floats:
        """Return Sβ + ν₀(βᵀΔ − 1)Δ for each row β, which holds only the entries for `features`."""
        gradients = self.covariance.times(features, betas)
        gradients += self.nu_0 * np.outer(betas @ self.difference[features] - 1, self.difference)
        return gradients

    def _solve_for_nu(self, lambda_: float, nu: float) -> Floats:
        """Return the β that solves (ν, λ), as a multiple of a solution under ν₀."""
        if lambda_ * self.nu_0 / nu >= self.lambda_max:
            return np.zeros(len(self.beta))
        betas = self._lasso_path(np.array([self._matching_lambda(lambda_, nu)]))
        # With b = βᵀΔ, the objective at tβ is least for t = (b − λ‖β‖₁/ν)/(βᵀSβ/ν + b²). For an
        # infinite ν that is 1/b, which meets ROAD's constraint βᵀΔ = 1.
        separation = (betas @ self.difference).item()
        l1_norm = np.abs(betas).sum()
        curvature = self.variances(betas).item() / nu + separation**2
        return betas[0] * max(separation - lambda_ * l1_norm / nu, 0) / curvature

    def _matching_lambda(self, lambda_: float, nu: float) -> float:
        """Return the λ₀ whose solution under ν₀ is a multiple of the one for (ν, λ).

        That is the root of λ₀ = λ/t, where t depends on the solution at λ₀. Halving brackets the
        root from above, and Brent's method refines it.
        """
        from scipy.optimize import brentq  # It is slow to import, and seldom needed.

        def excess(lambda_0: float) -> float:
            betas = self._lasso_path(np.array([lambda_0]))
            return lambda_0 - lambda_ * self.inverse_scales(betas, nu).item()

        # 1/t lies between 1 and ν₀/ν, which bounds the root. However large λ is, it leaves the
        # first feature, so the search need not start above that feature's entry.
        upper_bound = min(self.lambda_max * FIRST_ENTRY, lambda_ * max(self.nu_0 / nu, 1))
        floor = SMALLEST_LAMBDA * self.lambda_max
        low = high = max(upper_bound, floor)
        while excess(low) > 0 and low >= floor:
            high = low
            low /= 2
        is_bracketed = floor <= low < high
        return brentq(excess, low, high, xtol=ROOT_TOLERANCE * low) if is_bracketed else low

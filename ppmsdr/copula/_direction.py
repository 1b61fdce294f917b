"""Minimises ½ βᵀS̃β + (ν/2)(βᵀΔ − 1)² + λ‖β‖₁, in the units of `ClassMoments`.

The lasso is solved for ν = ν₀ only. Any other ν has the same solutions, rescaled, at other λ.
"""

import numpy as np

from .._kernels.descent.groups import GroupPenalty
from .._kernels.descent.newton import NewtonModel
from .._search.working_set import admit
from .._types import Floats, Mask
from ._moments import ClassMoments

# The violation of the optimality conditions that is accepted, over the largest useful λ.
TOLERANCE = 1e-9
# Below this share of the largest λ, rounding decides whether βᵀΔ is above or below 1.
SMALLEST_LAMBDA = 1e-8
# Features that may join the working set at once.
NEWCOMERS = 100
# Values of λ solved on a working set before the other features are checked.
STRETCH = 5


class Direction:
    """Each solution starts from the last one, so ask for λ in decreasing order."""

    def __init__(self, moments: ClassMoments) -> None:
        self.covariance, self.difference = moments.covariance, moments.difference
        self.balance, self.converged = moments.balance, True
        self.beta = np.zeros(len(self.difference))
        self.gradient = -self.balance * self.difference
        self.lambda_max = float(np.abs(self.gradient).max())

    def path(self, grid: Floats, nu: float | None = None) -> Floats:
        """β for each λ, as rows. A `nu` of None is ν₀."""
        if self.lambda_max == 0:
            return np.zeros((len(grid), len(self.beta)))
        if nu is not None:
            return np.array([self._solve(lambda_, nu) for lambda_ in grid.tolist()])
        path, done = np.zeros((len(grid), len(self.beta))), 0
        working, pressure = self.beta != 0, np.abs(self.gradient)
        while done < len(grid):
            stretch = np.array(grid[done : done + STRETCH])
            admit(working, pressure > 0.8 * stretch[-1], pressure, NEWCOMERS)
            betas, gradients = self._on_working_set(working, stretch)
            missed = (np.abs(gradients[:, ~working]) > stretch[:, None]).any(axis=1)
            solved = int(missed.argmax()) if missed.any() else len(stretch)
            pressure = np.abs(gradients[min(solved, len(stretch) - 1)])
            if solved:
                path[done : done + solved, working] = betas[:solved]
                done += solved
                self.beta, self.gradient = path[done - 1].copy(), gradients[solved - 1]
                working = self.beta != 0
        return path

    def _on_working_set(self, working: Mask, grid: Floats) -> tuple[Floats, Floats]:
        """The solutions with the other features held at 0, and all features' gradients there."""
        features = np.flatnonzero(working)
        difference, betas = self.difference[features], np.zeros((len(grid), 0))
        if features.size:
            hessian = self.covariance.block(features)
            hessian += self.balance * np.outer(difference, difference)
            start = self.gradient[None, features].copy(), self.beta[None, features].copy()
            tolerance = np.full(len(features), TOLERANCE * self.lambda_max)
            lasso = GroupPenalty(
                np.arange(len(features) + 1), 0 * tolerance, 0 * tolerance, 0, np.inf
            )
            thetas, converged = NewtonModel(hessian[None], *start, lasso, tolerance).lasso_path(
                grid
            )
            betas = thetas[:, 0]
            self.converged &= converged
        gradients = self.covariance.times(features, betas)
        gradients += self.balance * np.outer(betas @ difference - 1, self.difference)
        return betas, gradients

    def variances(self, betas: Floats) -> Floats:
        """βᵀS̃β for each row."""
        used = np.flatnonzero(betas.any(axis=0))
        return np.einsum("ij,ij->i", self.covariance.times(used, betas[:, used]), betas)

    def rescaling(self, betas: Floats, nu: float) -> Floats:
        """1/t for each row, where tβ solves (ν, tλ) if β solves (ν₀, λ)."""
        separation = betas @ self.difference
        return separation + (1 - separation) * self.balance / nu

    def _solve(self, lambda_: float, nu: float) -> Floats:
        from scipy.optimize import brentq  # slow to import, and seldom needed

        def beta_at(reference: float) -> Floats:
            return self.path(np.array([reference]))

        def excess(reference: float) -> float:
            return reference - lambda_ * self.rescaling(beta_at(reference), nu).item()

        if lambda_ * self.balance / nu >= self.lambda_max:
            return np.zeros(len(self.beta))
        # Just below its top the path has its first feature, which is all that a huge λ leaves.
        low = min(self.lambda_max * (1 - 1e-6), lambda_ * max(self.balance / nu, 1))
        floor = SMALLEST_LAMBDA * self.lambda_max
        high = low = max(low, floor)
        while excess(low) > 0 and low >= floor:
            high, low = low, low / 2
        beta = beta_at(brentq(excess, low, high, xtol=1e-12 * low) if floor <= low < high else low)
        # The best multiple of β, which for an infinite ν has βᵀΔ = 1.
        separation, size = (beta @ self.difference).item(), np.abs(beta).sum()
        curvature = self.variances(beta).item() / nu + separation**2
        return beta[0] * max(separation - lambda_ * size / nu, 0) / curvature

"""Tunes a kernel ridge on some rows: the ridge by left-out errors, and the metric by gradients.

Learning how far a kernel reaches along each column from the gradients of its own fit is the
recursive feature machine of Radhakrishnan and others (Science, 2024).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .._input.units import SamplingUnits
from .._kernels.cholesky import cholesky_root, inverse_from_root
from .._kernels.similarity import add_similarities
from .._search.rows import Subsample
from .._types import Floats
from .kernel import VAGUE, Kernel, Points, kernel_matrix

# These are the least ridge, the first that is tried and the greatest, for a radial kernel.
LEAST_RIDGE = 1e-6
FIRST_RIDGE = 0.03
MOST_RIDGE = 1e3
# A ridge is good enough once a further step promises less than this share of its error.
SMALL_GAIN = 0.02
# A kernel reaches so many typical distances between rows.
KERNEL_REACH = 3
# The metric is learnt in so many rounds, from up to so many mixtures of the targets.
METRIC_ROUNDS = 2
METRIC_MIXTURES = 9
# Learning its axes too takes so many rounds.
AXES_ROUNDS = 4


class TunedKernel(NamedTuple):
    """A kernel with its best ridge. The arrays are rows × targets."""

    kernel: Kernel
    ridge: float
    dual_coefficients: Floats
    left_out: Floats  # each row's fit from the other units
    error: float  # the weighted sum of squares of the left-out errors


@dataclass(frozen=True)
class TrainingRows:
    """The rows of a kernel ridge. The weights have mean 1, and the targets mean 0.

    With the kernel matrix K, the weights W and the ridge λ, the fit is K·a for the dual
    coefficients a = (K + λ·W⁻¹)⁻¹·targets.
    """

    points: Points
    targets: Floats  # rows × targets
    units: SamplingUnits

    def take(self, sample: Subsample) -> "TrainingRows":
        """Keep a sample of the rows, with weights that make up for the others."""
        rows = sample.rows
        weights = sample.sampling_weights * self.units.weights[rows]
        clusters = self.units.clusters[rows] if self.units.is_clustered else None
        units = SamplingUnits(len(rows), weights / weights.mean(), clusters)
        return TrainingRows(self.points.take(rows), self.targets[rows], units)

    def tune(self, kernel: Kernel, ridge: float) -> TunedKernel:
        """Find the ridge that errs least when each unit is left out in turn.

        Gauss–Newton steps in its logarithm lead there from the given one, by at most a decade each.
        Rows and targets are multiplied by the roots of the weights, which makes the ridge λ·I.
        """
        roots = np.sqrt(self.units.weights)[:, None]
        targets = roots * self.targets
        matrix = kernel_matrix([(1, kernel)], self.points)
        matrix *= roots
        matrix *= roots.T
        diagonal = matrix.diagonal().copy()

        best: TunedKernel | None = None
        while True:
            np.fill_diagonal(matrix, diagonal + ridge)
            inverse = inverse_from_root(cholesky_root(matrix))
            coefficients = inverse @ targets
            errors, derivatives = self._left_out_errors(inverse, coefficients)
            # The caller takes its logarithm, which the 1e-300 keeps finite for an exact fit.
            error = np.vdot(errors, errors) + 1e-300
            if best is not None and error > best.error:
                return best
            left_out = self.targets - errors / roots.clip(min=1e-100)  # A weight may underflow.
            best = TunedKernel(kernel, ridge, roots * coefficients, left_out, error)

            ridge = _next_ridge(ridge, errors, derivatives)
            promised = errors + best.ridge * np.log(ridge / best.ridge) * derivatives
            if not np.vdot(promised, promised) < (1 - SMALL_GAIN) * np.vdot(errors, errors):
                return best

    def _left_out_errors(self, inverse: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the errors of each unit when it is left out, and their derivatives by the ridge.

        With the inverse G = (K + λ·I)⁻¹ and the coefficients a, the errors of a unit c are
        e = G[c, c]⁻¹·a[c]. As G has the derivative −G², theirs is G[c, c]⁻¹·(G²[c, c]·e −
        (G·a)[c]).
        """
        inverse_times_coefficients = inverse @ coefficients
        # First each row is taken as a unit, and then the rows of larger clusters are corrected.
        diagonal = inverse.diagonal()[:, None]
        diagonal_of_square = np.einsum("ij,ij->i", inverse, inverse)[:, None]
        errors = coefficients / diagonal
        derivatives = (diagonal_of_square * errors - inverse_times_coefficients) / diagonal

        for rows in self.units.clusters_by_size():
            blocks = inverse[rows[:, :, None], rows[:, None]]  # clusters × size × size
            strips = inverse[rows]
            blocks_of_square = strips @ strips.swapaxes(1, 2)
            errors[rows] = np.linalg.solve(blocks, coefficients[rows])
            change = blocks_of_square @ errors[rows] - inverse_times_coefficients[rows]
            derivatives[rows] = np.linalg.solve(blocks, change)
        return errors, derivatives

    def dual_coefficients(self, matrix: Floats) -> Floats:
        """Solve for the ridge 1. The kernel matrix's upper triangle is read and overwritten."""
        # A weight may have underflowed to 0.
        matrix[np.diag_indices_from(matrix)] += 1 / self.units.weights.clip(min=1e-100)
        root = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return cho_solve(root, self.targets, check_finite=False)

    def laplace_scales(self, shares: Floats) -> Floats:
        """Return a Laplace kernel's scales, given each column's share of the squared distances."""
        mean_squared_distance = 2 * shares @ self.points.radial.var(axis=0)
        return np.sqrt(shares / (mean_squared_distance or 1)) / KERNEL_REACH

    def _gradients(self, points: Floats, n_mixtures: int) -> Iterator[Floats]:
        """Fit a Laplace kernel on these points u, and yield its gradients as rows × coordinates.

        The fit Σⱼ aⱼ·exp(−rⱼ), with rⱼ = ‖u − uⱼ‖, has the gradient Σⱼ aⱼ·exp(−rⱼ)·(uⱼ − u)/rⱼ.
        There is one for each of the leading mixtures of the targets. The ridge is not tuned, since
        a large one would hide the bends that are to be found.
        """
        n = len(points)
        similarities = np.zeros((n, n))
        add_similarities(points, points, "euclidean", 1, False, similarities)
        coefficients = self.dual_coefficients((similarities + VAGUE) / FIRST_RIDGE)
        mixtures, sizes, _ = np.linalg.svd(coefficients, full_matrices=False)

        # The kernel has a cusp at r = 0, where a similarity of 1e-300 stands for no slope.
        similarities[similarities > 1 - 1e-6] = 1e-300
        factors = np.divide(similarities, np.log(similarities), out=similarities)  # −exp(−r)/r
        for mixture in (mixtures * sizes).T[:n_mixtures]:
            yield factors @ (mixture[:, None] * points) - (factors @ mixture)[:, None] * points

    def squared_gradients(self, shares: Floats, n_mixtures: int) -> Floats:
        """Return the mean squared slope along each column, of a Laplace kernel with some shares."""
        scales = self.laplace_scales(shares)
        squares = np.zeros(len(scales))
        for gradients in self._gradients(self.points.radial * scales, n_mixtures):
            squares += self.units.weights @ np.square(gradients)
        return squares * scales**2 / self.units.n_rows

    def learn_metric(self, shares: Floats) -> Floats:
        """Return the `squared_gradients` after some rounds, in which their roots are the shares."""
        for _ in range(METRIC_ROUNDS):
            shares = self.squared_gradients(shares, METRIC_MIXTURES) ** 0.5
        return self.squared_gradients(shares, METRIC_MIXTURES)

    def gradient_axes(self) -> tuple[Floats, Floats]:
        """Find the directions along which the targets change most, for uncorrelated columns.

        They are the eigenvectors of the mean outer product of the gradients (Xia and others, 2002).
        This is `learn_metric` with the whole of that matrix. Return the eigenvalues as shares of
        the largest, in falling order, and the eigenvectors as columns.
        """
        p = self.points.radial.shape[1]
        sizes = np.ones(p)
        axes = np.eye(p)
        for _ in range(AXES_ROUNDS):
            # The floor lets a direction that one round has missed come back in the next.
            stretch = axes * (sizes + 1e-4) ** 0.25
            points = self.points.radial @ stretch
            points /= KERNEL_REACH * (np.sqrt(2 * points.var(axis=0).sum()) or 1)
            outer_product = np.zeros((p, p))
            for gradients in self._gradients(points, METRIC_MIXTURES):
                outer_product += gradients.T * self.units.weights @ gradients
            values, axes = np.linalg.eigh(stretch @ outer_product @ stretch.T)
            sizes = values.clip(min=0) / (values[-1] or 1)
        return sizes[::-1], axes[:, ::-1]


def _next_ridge(ridge: float, errors: Floats, derivatives: Floats) -> float:
    """Take a Gauss–Newton step in the logarithm of the ridge."""
    # The derivatives are all 0 if the targets are.
    step = -np.vdot(errors, derivatives) / (ridge * np.vdot(derivatives, derivatives) + 1e-300)
    step = np.clip(step, *np.log([0.1, 10]))
    return np.clip(ridge * np.exp(step), LEAST_RIDGE, MOST_RIDGE)

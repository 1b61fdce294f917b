"""Kernels whose reach along each column is learnt from the gradients of a ridge's fit.

That is the diagonal recursive feature machine of Radhakrishnan and others (Science, 2024).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dgemm

from .._input.clusters import by_size
from .._input.scaling import order_statistics
from .._kernels.cholesky import inverse_from, root_of
from .._kernels.similarity import add_similarities
from .._types import Floats, Indices
from ..storage import Stored

# The ridges that are allowed and the first that is tried, for a kernel whose diagonal is about 1.
LEAST_RIDGE, FIRST_RIDGE, MOST_RIDGE = 1e-6, 0.03, 1e3
# A ridge is good enough once a further step promises less than this share of its error.
SMALL_GAIN = 0.02
# A kernel reaches so many typical distances between rows.
REACH = 3
# The weight of a linear term beside a radial one, and of the intercept, which are hardly shrunk.
VAGUE = 30
# Of many classes, so many mixtures teach a kernel its reach.
MIXTURES = 9


@dataclass(frozen=True)
class Embedding(Stored, home="ppmsdr"):
    """Standardised columns, and the same with tails drawn in so that none owns a distance."""

    middle: Floats
    width: Floats
    unit: Floats
    size: Floats  # below 1 for a rare 0/1 column, which its standard deviation would blow up

    @classmethod
    def of(cls, x: Floats, is_level: np.ndarray) -> "Embedding":
        places = np.array([0, len(x) // 4, (len(x) - 1) // 2])
        ordered = order_statistics(x, np.r_[1 + places, len(x) - places], None)
        (low, first, below), (high, third, above) = np.split(ordered, 2)
        middle = (below + above) / 2
        width, span = np.where(third > first, third - first, 1), np.where(high > low, high - low, 1)
        is_binary = ((x == low) | (x == high)).all(axis=0)
        size = np.where(is_binary & ~is_level, np.minimum(2 / span, 1), 1.0)
        drawn = np.arcsinh((x - middle) / width)
        spread = np.where(is_binary, np.ptp(drawn, axis=0) / span, drawn.std(axis=0))
        return cls(middle, width, np.where(spread > 0, spread, 1) / size, size)

    def __call__(self, x: Floats) -> "Points":
        return Points(np.arcsinh((x - self.middle) / self.width) / self.unit, x * self.size)


class Points(NamedTuple):
    near: Floats  # for distances
    linear: Floats

    def take(self, rows: Indices | slice) -> "Points":
        return Points(self.near[rows], self.linear[rows])


@dataclass(frozen=True)
class Kernel(Stored, home="ppmsdr"):
    """exp(−distance) for columns times `scales`, plus a linear kernel and a constant."""

    scales: Any  # or None, for no such term
    metric: Literal["euclidean", "sqeuclidean", "cityblock"] = "euclidean"
    linear: float = 0

    def __call__(self, a: Points, b: Points) -> Floats:
        return mixture([(1, self)], a, b)


def mixture(parts: Sequence[tuple[float, Kernel]], a: Points, b: Points | None = None) -> Floats:
    """A sum of multiples of kernels. Without `b`, it is the upper triangle for `a` with itself."""
    triangle, b = b is None, b or a
    found = np.full((len(a.near), len(b.near)), VAGUE * sum(factor for factor, _ in parts), float)
    if linear := sum(factor * kernel.linear for factor, kernel in parts):
        dgemm(linear, b.linear, a.linear, 1, found.T, trans_b=True, overwrite_c=True)
    for factor, kernel in parts:
        if (scales := kernel.scales) is not None:
            left = a.near * scales
            right = left if triangle else b.near * scales
            add_similarities(left, right, kernel.metric, factor, triangle, found)
    return found


class Tuned(NamedTuple):
    kernel: Kernel
    ridge: float
    heights: Floats  # rows × targets
    left_out: Floats
    error: float


@dataclass(frozen=True)
class TrainingRows:
    """Training rows. The weights have mean 1, and the targets mean 0."""

    points: Points
    targets: Floats
    weights: Floats
    clusters: Indices | None = None

    def sample(self, rows: Indices, raised: Floats) -> "TrainingRows":
        """Some rows, with their weights `raised` to make up for the others."""
        weights = raised * self.weights[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return TrainingRows(
            self.points.take(rows), self.targets[rows], weights / weights.mean(), clusters
        )

    def tuned(self, kernel: Kernel, ridge: float) -> Tuned:
        """With the ridge that errs least when each row, or each cluster, is left out in turn.

        Gauss–Newton steps in its logarithm lead there from the given one, by at most a decade each.
        """
        roots = np.sqrt(self.weights)[:, None]
        best: Tuned | None = None
        matrix = mixture([(1, kernel)], self.points)
        matrix *= roots
        matrix *= roots.T
        diagonal = matrix.diagonal().copy()
        while True:
            np.fill_diagonal(matrix, diagonal + ridge)
            inverse = inverse_from(root_of(matrix))
            misses, slopes = self._misses(inverse, heights := inverse @ (roots * self.targets))
            error = np.vdot(misses, misses) + 1e-300
            if best and error > best.error:
                return best
            left_out = self.targets - misses / roots.clip(min=1e-100)
            best = Tuned(kernel, ridge, roots * heights, left_out, error)
            step = -np.vdot(misses, slopes) / (ridge * np.vdot(slopes, slopes) + 1e-300)
            ridge = np.clip(
                ridge * np.exp(np.clip(step, *np.log([0.1, 10]))), LEAST_RIDGE, MOST_RIDGE
            )
            promised = misses + best.ridge * np.log(ridge / best.ridge) * slopes
            if not np.vdot(promised, promised) < (1 - SMALL_GAIN) * np.vdot(misses, misses):
                return best

    def _misses(self, inverse: Floats, heights: Floats) -> tuple[Floats, Floats]:
        """The errors at rows that are left out, and their slopes in the ridge.

        With G the inverse, those of a cluster c are G[c, c]⁻¹·heights[c], and G's slope is −G².
        """
        own, fall = inverse.diagonal()[:, None], inverse @ heights
        misses = heights / own
        slopes = (np.einsum("ij,ij->i", inverse, inverse)[:, None] * misses - fall) / own
        for rows in by_size(self.clusters):
            own, part = inverse[rows[:, :, None], rows[:, None]], inverse[rows]
            misses[rows] = np.linalg.solve(own, heights[rows])
            slopes[rows] = np.linalg.solve(
                own, part @ part.swapaxes(1, 2) @ misses[rows] - fall[rows]
            )
        return misses, slopes

    def laplace(self, shares: Floats) -> Kernel:
        """The kernel in which each column has this share of the squared distances."""
        total = 2 * shares @ self.points.near.var(axis=0)
        return Kernel(np.sqrt(shares / (total or 1)) / REACH)

    def gradients(self, kernel: Kernel, mixtures: int) -> Floats:
        """The mean square of a Laplace fit's slope along each column, for leading mixtures of y.

        Its ridge is not tuned, since a large one would hide the bends that are to be found.
        """
        scales = np.asarray(kernel.scales)
        points, found = self.points.near * scales, np.zeros(len(scales))
        values = np.zeros((len(points), len(points)))
        add_similarities(points, points, "euclidean", 1, False, values)
        all_heights = self.heights((values + VAGUE) / FIRST_RIDGE)
        values[values > 1 - 1e-6] = 1e-300  # a cusp has no slope
        slopes = np.divide(values, np.log(values), out=values)
        axes, sizes, _ = np.linalg.svd(all_heights, full_matrices=False)
        for heights in (axes * sizes).T[:mixtures]:
            gradient = slopes @ (heights[:, None] * points) - (slopes @ heights)[:, None] * points
            found += self.weights @ np.square(gradient)
        return found * scales**2 / len(points)

    def heights(self, matrix: Floats) -> Floats:
        """For a ridge of 1, given the upper triangle of a kernel's matrix, which is overwritten."""
        matrix.flat[:: len(matrix) + 1] += 1 / self.weights.clip(min=1e-100)
        root = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        return cho_solve(root, self.targets, check_finite=False)

    def learnt(self, shares: Floats, rounds: int) -> Floats:
        """The `gradients` under these `shares`, which their sizes then replace so many times."""
        for _ in range(rounds):
            shares = self.gradients(self.laplace(shares), MIXTURES) ** 0.5
        # Without rounds they only name columns, for which the first mixture is enough.
        return self.gradients(self.laplace(shares), MIXTURES if rounds else 1)

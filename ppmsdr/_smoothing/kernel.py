"""Kernels whose reach along each column is learnt from the gradients of a ridge's fit.

That is the diagonal recursive feature machine of Radhakrishnan and others (Science, 2024).
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from .._input.clusters import by_size
from .._types import Floats, Indices
from ..storage import Stored

# The ridges that are tried, for a kernel whose diagonal is about 1.
RIDGES = np.logspace(-6, 3, 19)
# A kernel reaches so many typical distances between rows.
REACH = 3
# The weight of a linear term beside a radial one, and of the intercept, which are hardly shrunk.
VAGUE = 30


@dataclass(frozen=True)
class Embedding(Stored, home="ppmsdr"):
    """Standardised columns, and the same with tails drawn in so that none owns a distance."""

    middle: Floats
    width: Floats
    unit: Floats
    size: Floats  # below 1 for a rare 0/1 column, which its standard deviation would blow up

    @classmethod
    def of(cls, x: Floats, is_level: np.ndarray) -> "Embedding":
        low, first, middle, third, high = np.quantile(x, [0, 0.25, 0.5, 0.75, 1], axis=0)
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
        found = (
            np.zeros((len(a.near), len(b.near))) if self.scales is None else self.radial(a, b)[0]
        )
        if self.linear:
            found += a.linear @ (self.linear * b.linear.T)
        found += VAGUE
        return found

    def radial(self, a: Points, b: Points) -> tuple[Floats, Floats]:
        """Its values, and the distances."""
        left = a.near * self.scales
        right = left if a is b else b.near * self.scales
        distances = (_cityblock if self.metric == "cityblock" else squared_distances)(left, right)
        if self.metric == "euclidean":
            distances[distances < 1e-12] = 0  # or the root would magnify rounding
            np.sqrt(distances, out=distances)
        values = np.negative(distances)
        return np.exp(values, out=values), distances


def squared_distances(left: Floats, right: Floats) -> Floats:
    """A product gives |a|² + |b|² − 2a·b far sooner than cdist would."""
    found = left @ right.T
    found *= -2
    found += np.einsum("ij,ij->i", left, left)[:, None]
    found += np.einsum("ij,ij->i", right, right)
    return found


def _cityblock(left: Floats, right: Floats) -> Floats:
    """In a column of two values, such as a level's, |a − b| is (a − b)² over their gap."""
    both = np.vstack([left, right])
    low, high = both.min(axis=0), both.max(axis=0)
    is_binary = ((both == low) | (both == high)).all(axis=0)
    found = cdist(*np.split(np.ascontiguousarray(both[:, ~is_binary]), [len(left)]), "cityblock")
    if is_binary.any():
        steps = ((both > low) * np.sqrt(high - low))[:, is_binary]
        found += squared_distances(*np.split(steps, [len(left)]))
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

    def tuned(self, kernel: Kernel) -> Tuned:
        """With the ridge that errs least when each row, or each cluster, is left out in turn."""
        roots = np.sqrt(self.weights)[:, None]
        values, vectors = eigh(roots * kernel(self.points, self.points) * roots.T, driver="evd")
        inverses = 1 / (values.clip(min=0) + RIDGES[:, None])
        moments = inverses.T[:, :, None] * (vectors.T @ (roots * self.targets))[:, None]
        heights = np.tensordot(vectors, moments, 1)  # rows × ridges × targets
        misses = heights / (np.square(vectors) @ inverses.T)[:, :, None]
        for rows in by_size(self.clusters):
            part = vectors[rows]
            for k, inverse in enumerate(inverses):
                misses[rows, k] = np.linalg.solve(
                    part * inverse @ part.swapaxes(1, 2), heights[rows, k]
                )
        errors = np.square(misses).sum(axis=(0, 2)) + 1e-300
        best = int(errors.argmin())
        left_out = self.targets - misses[:, best] / roots.clip(min=1e-100)
        return Tuned(kernel, RIDGES[best], roots * heights[:, best], left_out, errors[best])

    def laplace(self, shares: Floats) -> Kernel:
        """The kernel in which each column has this share of the squared distances."""
        total = 2 * shares @ self.points.near.var(axis=0)
        return Kernel(np.sqrt(shares / (total or 1)) / REACH)

    def gradients(self, fit: Tuned) -> Floats:
        """The mean square of a Laplace fit's slope along each column."""
        values, distances = fit.kernel.radial(self.points, self.points)
        scales = np.asarray(fit.kernel.scales)
        slopes = values / np.where(distances > 0, distances, np.inf)
        points, found = self.points.near * scales, np.zeros(len(scales))
        axes, sizes, _ = np.linalg.svd(fit.heights, full_matrices=False)
        for heights in (axes * sizes).T[:9]:
            gradient = slopes @ (heights[:, None] * points) - (slopes @ heights)[:, None] * points
            found += self.weights @ np.square(gradient)
        return found * scales**2 / len(points)

    def learnt(self, shares: Floats, rounds: int) -> list[Tuned]:
        """A fit under these `shares`, and then under the size of the last fit's gradients."""
        fits = [self.tuned(self.laplace(shares))]
        for _ in range(rounds):
            fits.append(self.tuned(self.laplace(self.gradients(fits[-1]) ** 0.5)))
        return fits

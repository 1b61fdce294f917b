"""The kernels of the kernel ridge, and the space in which they measure distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg.blas import dgemm

from .._input.outliers import order_statistics
from .._kernels.similarity import add_similarities
from .._types import Floats, Indices, Mask
from ..storage import Stored

# This is the prior variance of a term that is hardly shrunk, beside a radial kernel's 1. The
# intercept has it, and so has a linear term beside a radial one.
VAGUE = 30


class Points(NamedTuple):
    """Some rows, in the two forms that a kernel reads."""

    radial: Floats  # for distances
    linear: Floats  # for inner products

    def take(self, rows: Indices | slice) -> "Points":
        return Points(self.radial[rows], self.linear[rows])


@dataclass(frozen=True)
class Embedding(Stored, home="ppmsdr"):
    """Maps standardised columns x to `Points`.

    For distances x becomes asinh((x − median)/iqr)/unit, so that no long tail decides them alone.
    For inner products it becomes x·size.
    """

    median: Floats
    iqr: Floats  # the interquartile range, or 1 if that is 0
    unit: Floats
    size: Floats  # below 1 for a rare 0/1 column, which its standard deviation has blown up

    @classmethod
    def of(cls, x: Floats, is_level: Mask) -> "Embedding":
        """Fit the embedding to the training rows."""
        n = len(x)
        depths = np.array([0, n // 4, (n - 1) // 2])
        statistics = order_statistics(x, np.r_[1 + depths, n - depths], weights=None)
        low, lower_quartile, lower_median, high, upper_quartile, upper_median = statistics
        median = (lower_median + upper_median) / 2
        iqr = np.where(upper_quartile > lower_quartile, upper_quartile - lower_quartile, 1)
        span = np.where(high > low, high - low, 1)

        # A balanced 0/1 column spans 2 once it is standardised, and a rarer one is cut back to
        # that. The levels of a factor already share a unit.
        is_binary = ((x == low) | (x == high)).all(axis=0)
        size = np.where(is_binary & ~is_level, np.minimum(2 / span, 1), 1.0)
        # A level whose gaps were filled is treated as it would be without them.
        iqr = np.where(is_level & ~is_binary, span, iqr)
        is_binary |= is_level

        # A column with two values keeps its span, and any other gets the variance 1 again.
        drawn_in = np.arcsinh((x - median) / iqr)
        spread = np.where(is_binary, np.ptp(drawn_in, axis=0) / span, drawn_in.std(axis=0))
        return cls(median, iqr, np.where(spread > 0, spread, 1) / size, size)

    def __call__(self, x: Floats) -> Points:
        return Points(np.arcsinh((x - self.median) / self.iqr) / self.unit, x * self.size)


@dataclass(frozen=True)
class Kernel(Stored, home="ppmsdr"):
    """k(a, b) = exp(−distance(a·scales, b·scales)) + linear·aᵀb + `VAGUE`."""

    scales: Floats | None  # for each column, or None for a kernel without the first term
    metric: Literal["euclidean", "sqeuclidean", "cityblock"] = "euclidean"
    linear: float = 0

    def __call__(self, a: Points, b: Points) -> Floats:
        return kernel_matrix([(1, self)], a, b)


def kernel_matrix(
    mixture: Sequence[tuple[float, Kernel]], a: Points, b: Points | None = None
) -> Floats:
    """Evaluate a sum of multiples of kernels, as the rows of a × those of b.

    Without b it is the matrix of a with itself, of which only the upper triangle is right.
    """
    is_symmetric = b is None
    if b is None:
        b = a
    constant = VAGUE * sum(factor for factor, _ in mixture)
    matrix = np.full((len(a.radial), len(b.radial)), constant, float)

    linear = sum(factor * kernel.linear for factor, kernel in mixture)
    if linear:  # This adds linear·a·bᵀ without a second matrix of that size.
        dgemm(linear, b.linear, a.linear, beta=1, c=matrix.T, trans_b=True, overwrite_c=True)

    for factor, kernel in mixture:
        if kernel.scales is not None:
            left = a.radial * kernel.scales
            right = left if is_symmetric else b.radial * kernel.scales
            add_similarities(left, right, kernel.metric, factor, is_symmetric, matrix)
    return matrix

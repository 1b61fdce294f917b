"""The class means and the pooled covariance of the latent features.

There are d features and n rows, of which class k has the share p_k. Variances divide by the number
of rows, not by one fewer.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._input.scaling import centred
from .._types import Floats, Indices, Mask
from ._correlation import correlations, unit_ranks
from ._projection import clip, max_norm

# With more features than this, and than twice the rows, Spearman's covariance is kept factored.
MANY_FEATURES = 200


@dataclass(frozen=True)
class FullCovariance:
    """A covariance S that is held as a d × d matrix."""

    matrix: Floats

    def block(self, features: Indices) -> Floats:
        """Return a new array with the rows and columns of S for some features."""
        return self.matrix[np.ix_(features, features)]

    def times(self, features: Indices, vectors: Floats) -> Floats:
        """Return vS for each row v, which holds the entries for `features` and is 0 elsewhere."""
        return vectors @ self.matrix[features]


@dataclass(frozen=True)
class FactoredCovariance:
    """A covariance S = FFᵀ that is held as its d × n factor. It acts as `FullCovariance` does."""

    factor: Floats

    def block(self, features: Indices) -> Floats:
        rows = self.factor[features]
        return rows @ rows.T

    def times(self, features: Indices, vectors: Floats) -> Floats:
        return vectors @ self.factor[features] @ self.factor.T


class _ClassSample(NamedTuple):
    """The latent values of the n_k rows of one class, and their moments."""

    values: Floats  # d × n_k
    deviations: Floats  # from the mean, transposed to n_k × d
    mean: Floats
    spread: Floats  # √p_k times the standard deviation; the squares add to the pooled variance


def _class_sample(latent: Floats, in_class: Mask) -> _ClassSample:
    values = latent.compress(in_class, axis=1)
    deviations, mean = centred(values.T)
    sums_of_squares = np.einsum("ij,ij->j", deviations, deviations)
    return _ClassSample(values, deviations, mean, spread=np.sqrt(sums_of_squares / len(in_class)))


class ClassMoments:
    """The difference Δ of the class means, and the pooled covariance S within the classes.

    Both measure each feature in its `unit`, which is its standard deviation over all rows. The
    `midpoint` of the class means is in the latent features' own units. `nu_0` is p₀p₁, the default
    ν, and `converged` is False if the max-norm projection reached its limit.
    """

    covariance: FullCovariance | FactoredCovariance

    def __init__(self, latent: Floats, positive: Mask, correlation: str, projection: str) -> None:
        d, n = latent.shape
        class_0 = _class_sample(latent, ~positive)
        class_1 = _class_sample(latent, positive)
        classes = [class_0, class_1]
        self.nu_0 = len(class_0.deviations) * len(class_1.deviations) / n**2
        self.midpoint = (class_0.mean + class_1.mean) / 2

        # The variance over all rows is that within the classes plus p₀p₁Δ².
        within_sd = np.hypot(class_0.spread, class_1.spread)
        difference = class_1.mean - class_0.mean
        self.unit = np.hypot(within_sd, self.nu_0**0.5 * difference)
        self.unit[self.unit == 0] = 1
        self.difference = difference / self.unit

        self.converged = True
        if correlation == "pearson":
            self.covariance = _pearson_covariance(classes, self.unit)
        elif correlation == "spearman" and projection == "clip" and d > max(MANY_FEATURES, 2 * n):
            self.covariance = _factored_spearman_covariance(classes, self.unit)
        else:
            matrix = _pooled_correlations(classes, within_sd, correlation)
            if projection == "clip":
                matrix = clip(matrix)
            else:
                matrix, self.converged = max_norm(matrix)
            # A feature with no spread within the classes keeps none, whatever it was projected to.
            matrix *= np.outer(within_sd / self.unit, within_sd / self.unit)
            self.covariance = FullCovariance(matrix)


def _pearson_covariance(
    classes: list[_ClassSample], unit: Floats
) -> FullCovariance | FactoredCovariance:
    """Return the pooled sample covariance, in whichever form is smaller."""
    factor = np.vstack([sample.deviations for sample in classes]).T
    d, n = factor.shape
    factor /= n**0.5 * unit[:, None]
    return FactoredCovariance(factor) if d > n else FullCovariance(factor @ factor.T)


def _factored_spearman_covariance(classes: list[_ClassSample], unit: Floats) -> FactoredCovariance:
    """Return the pooled covariance with (π/3)ρ in place of the clipped 2 sin(πρ/6).

    The sine is (π/3)ρ less a small semidefinite term. With far more features than rows, clipping
    takes away nearly all of that term. What is left is a product of ranks, so it needs no d × d
    matrix.
    """
    factor = np.hstack([unit_ranks(sample.values) * sample.spread[:, None] for sample in classes])
    return FactoredCovariance(factor * (math.sqrt(math.pi / 3) / unit[:, None]))


def _pooled_correlations(classes: list[_ClassSample], within_sd: Floats, method: str) -> Floats:
    """Return the correlation matrix of Σ_k p_k diag(s_k) R_k diag(s_k), which can be indefinite.

    R_k holds the sine-corrected rank correlations in class k, and s_k its standard deviations.
    """
    d = len(within_sd)
    pooled = np.zeros((d, d))
    for sample in classes:
        weight = sample.spread / np.where(within_sd > 0, within_sd, 1)
        pooled += correlations(sample.values, method, sine=True) * weight * weight[:, None]
    return pooled

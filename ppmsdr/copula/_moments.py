"""The class means and the pooled covariance of the latent features."""

import math
from dataclasses import dataclass

import numpy as np

from .._input.scaling import centred
from .._types import Floats, Indices, Mask
from ._correlation import correlations, unit_ranks
from ._projection import clip, max_norm

# 2 sin(πρ/6) is (π/3)ρ less a small semidefinite term. With far more features than rows, clipping
# takes away nearly all of that term, which leaves a product of ranks and needs no d × d matrix.
MANY_FEATURES = 200


@dataclass(frozen=True)
class FullCovariance:
    matrix: Floats

    def block(self, features: Indices) -> Floats:
        return self.matrix[np.ix_(features, features)]

    def times(self, features: Indices, vectors: Floats) -> Floats:
        """vS for each row v, which holds the entries for `features` and is 0 elsewhere."""
        return vectors @ self.matrix[features]


@dataclass(frozen=True)
class FactoredCovariance:
    """S = FFᵀ, which is never formed."""

    factor: Floats

    def block(self, features: Indices) -> Floats:
        part = self.factor[features]
        return part @ part.T

    def times(self, features: Indices, vectors: Floats) -> Floats:
        return vectors @ self.factor[features] @ self.factor.T


class ClassMoments:
    """Δ and S̃, with each feature in its `unit`: its standard deviation over both classes."""

    covariance: FullCovariance | FactoredCovariance

    def __init__(self, latent: Floats, positive: Mask, correlation: str, projection: str) -> None:
        d, n = latent.shape
        parts = [latent.compress(rows, axis=1) for rows in (~positive, positive)]
        deviations, means = zip(*(centred(part.T) for part in parts), strict=True)
        spreads = [np.sqrt(np.einsum("ij,ij->j", part, part) / n) for part in deviations]
        within, difference = np.hypot(*spreads), means[1] - means[0]
        self.balance = parts[0].shape[1] * parts[1].shape[1] / n**2  # ν₀
        self.midpoint = (means[0] + means[1]) / 2
        self.unit = np.hypot(within, self.balance**0.5 * difference)
        self.unit[self.unit == 0] = 1
        self.difference = difference / self.unit
        self.converged = True

        if correlation == "pearson":
            factor = np.vstack(deviations).T
            factor /= n**0.5 * self.unit[:, None]
            self.covariance = (
                FactoredCovariance(factor) if d > n else FullCovariance(factor @ factor.T)
            )
            return
        if (correlation, projection) == ("spearman", "clip") and d > max(MANY_FEATURES, 2 * n):
            factor = np.hstack(
                [
                    unit_ranks(part) * spread[:, None]
                    for part, spread in zip(parts, spreads, strict=True)
                ]
            )
            self.covariance = FactoredCovariance(
                factor * (math.sqrt(math.pi / 3) / self.unit[:, None])
            )
            return
        pooled = np.zeros((d, d))
        for part, spread in zip(parts, spreads, strict=True):
            weight = spread / np.where(within > 0, within, 1)
            pooled += correlations(part, correlation, sine=True) * weight * weight[:, None]
        if projection == "clip":
            pooled = clip(pooled)
        else:
            pooled, self.converged = max_norm(pooled)
        # A feature with no spread within the classes keeps none, whatever the projection gave it.
        pooled *= np.outer(within / self.unit, within / self.unit)
        self.covariance = FullCovariance(pooled)

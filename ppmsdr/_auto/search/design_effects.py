"""Design effects: the factors by which weights and clusters inflate the variance of a score.

The score of a column x is Σ wᵢ·xᵢ·rᵢ, for the weights w and the residuals r of a fit without it. A
likelihood takes its variance to be Σ wᵢ·xᵢ²·rᵢ². It really is the sum of squares of the terms' sums
within the units. The design effect is the second over the first. Residuals are outputs × rows.
"""

from typing import NamedTuple

import numpy as np

from ..._input.matrix import CodedMatrix
from ..._input.units import SamplingUnits
from ..._types import Floats


def observed_design_effects(
    x: CodedMatrix, units: SamplingUnits, residual: Floats | float = 1
) -> Floats:
    """Estimate the design effect of each column's score from its own terms."""
    terms = units.weights * residual
    if units.is_clustered:
        variances = x.cluster_squares(terms, units.clusters)
    else:
        variances = x.squared.cross(terms**2)
    # The 1e-300 gives a constant column the effect 0.
    return variances / (x.squared.cross(terms * residual) + 1e-300)


class ExpectedDesignEffects(NamedTuple):
    """Moulton's formula for a design effect, which is steadier than one observed on few clusters.

    It goes by the share of a column that lies between the clusters. A column that varies only
    within them has the effect of the weights alone. One that is constant within them has that of
    the residuals themselves.
    """

    units: SamplingUnits
    within: float  # the effect where that share is 0
    between: float  # the effect where it is 1
    # These are the same two for residuals that are all 1, which measure the share.
    within_for_ones: float
    between_for_ones: float

    @classmethod
    def of(cls, residuals: Floats, units: SamplingUnits) -> "ExpectedDesignEffects":
        """Learn the two ends of the formula from the residuals of a fit."""
        weights = units.weights
        squares = np.square(residuals).sum(axis=0) + 1e-300  # All residuals may be 0.
        within = squares @ weights**2 / (squares @ weights)
        between = max(observed_design_effects(CodedMatrix(residuals.T), units).max(), within)
        constant = CodedMatrix(np.ones((units.n_rows, 1)))
        return cls(
            units,
            within,
            between,
            within_for_ones=weights @ weights / weights.sum(),
            between_for_ones=observed_design_effects(constant, units)[0],
        )

    def __call__(self, x: CodedMatrix) -> Floats:
        """Return the expected design effect of each column's score."""
        if not self.units.is_clustered:
            return np.full(x.n_columns, self.within)
        # The floor allows for clusters that are nearly all single rows.
        span = max(self.between_for_ones - self.within_for_ones, 1e-9)
        share_between = (observed_design_effects(x, self.units) - self.within_for_ones) / span
        return self.within + (self.between - self.within) * share_between.clip(max=1)


def column_design_effects(
    x: CodedMatrix, residuals: Floats, units: SamplingUnits, expected: Floats
) -> Floats:
    """Return each column's observed design effect, or its `expected` one where that is larger.

    An observed one can fall short by chance. Among many classes, two residuals stand for all.
    """
    if not units.is_clustered and (units.weights == 1).all():
        return np.ones(x.n_columns)
    observed = [observed_design_effects(x, units, residual) for residual in residuals[:2]]
    return np.max([*observed, expected], axis=0)

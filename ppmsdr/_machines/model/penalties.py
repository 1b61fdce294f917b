"""The three penalties on the norm of a predictor's slopes."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.descent.groups import GroupPenalty
from ..._types import Floats, Indices

# Each penalty has the slope λ up to a norm of onset·λ. The slope then falls linearly to 0 at γλ.
ONSETS = {"grSCAD": 1.0, "grMCP": 0.0, "grLasso": math.inf}


class Penalty(NamedTuple):
    """One of the penalties at one λ. The kernels read its fields by name."""

    lambda_: float
    gamma: float
    onset: float
    ridge: float = 0  # the strength of ‖·‖²/2, in an elastic net

    @classmethod
    def lasso(cls, lambda_: float) -> "Penalty":
        """Return the group lasso with no ridge. It never levels off, so its γ is not used."""
        return cls(lambda_, gamma=0, onset=math.inf)

    @property
    def convex(self) -> bool:
        return self.onset == math.inf

    def as_lasso(self) -> "Penalty":
        """Return the group lasso with the same λ and the same ridge."""
        return self._replace(onset=math.inf)


class Groups(NamedTuple):
    """The columns of X that share a penalty. Group 0 is the intercept, which is not penalised."""

    starts: Indices  # group g has the columns from starts[g] up to starts[g + 1]
    strengths: Floats  # each group's multiple of λ
    ridge_factors: Floats  # each group's multiple of the ridge

    def subset(self, chosen: Indices) -> tuple[Indices, "Groups"]:
        """Return the columns of the `chosen` groups, and the groups among those columns alone."""
        old_starts = self.starts[chosen]
        widths = self.starts[chosen + 1] - old_starts
        starts = np.concatenate([[0], widths.cumsum()])
        columns = np.repeat(old_starts - starts[:-1], widths) + np.arange(starts[-1])
        return columns, Groups(starts, self.strengths[chosen], self.ridge_factors[chosen])

    def under(self, penalty: Penalty) -> GroupPenalty:
        """Return the kernels' form of a `penalty` on these groups."""
        strengths = penalty.lambda_ * self.strengths
        ridges = penalty.ridge * self.ridge_factors
        return GroupPenalty(self.starts, strengths, ridges, penalty.gamma, penalty.onset)

"""The three penalties on the norm of a predictor's slopes."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.descent.groups import GroupPenalty
from ..._types import Floats, Indices

# Each has slope λ up to a norm of onset·λ. The slope then falls linearly to 0 at γλ.
ONSETS = {"grSCAD": 1.0, "grMCP": 0.0, "grLasso": math.inf}


class Penalty(NamedTuple):
    lambda_: float
    gamma: float
    onset: float
    ridge: float = 0  # the strength of ‖·‖²/2, in an elastic net

    @property
    def convex(self) -> bool:
        return self.onset == math.inf

    def as_lasso(self) -> "Penalty":
        return self._replace(onset=math.inf)


class Groups(NamedTuple):
    """The rows of Θ that share a penalty. Group g is those from starts[g] up to starts[g + 1]."""

    starts: Indices
    strengths: Floats  # the multiple of λ for each; group 0 is the intercepts, and has 0
    factors: Floats  # and that of the ridge

    def subset(self, chosen: Indices) -> tuple[Indices, "Groups"]:
        """The rows of some groups, and how those are grouped."""
        firsts = self.starts[chosen]
        widths = self.starts[chosen + 1] - firsts
        starts = np.concatenate([[0], widths.cumsum()])
        rows = np.repeat(firsts - starts[:-1], widths) + np.arange(starts[-1])
        return rows, Groups(starts, self.strengths[chosen], self.factors[chosen])

    def under(self, penalty: Penalty) -> GroupPenalty:
        strengths, ridges = penalty.lambda_ * self.strengths, penalty.ridge * self.factors
        return GroupPenalty(self.starts, strengths, ridges, penalty.gamma, penalty.onset)

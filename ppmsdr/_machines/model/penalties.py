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

    @property
    def convex(self) -> bool:
        return self.onset == math.inf

    def as_lasso(self) -> "Penalty":
        return self._replace(onset=math.inf)


class Groups(NamedTuple):
    """The rows of Θ that share a penalty. Group g is those from starts[g] up to starts[g + 1]."""

    starts: Indices
    strengths: Floats  # the multiple of λ for each; group 0 is the intercepts, and has 0

    def subset(self, chosen: Indices) -> tuple[Indices, "Groups"]:
        """The rows of some groups, and how those are grouped."""
        firsts = self.starts[chosen]
        widths = self.starts[chosen + 1] - firsts
        starts = np.concatenate([[0], widths.cumsum()])
        rows = np.repeat(firsts - starts[:-1], widths) + np.arange(starts[-1])
        return rows, Groups(starts, self.strengths[chosen])

    def under(self, penalty: Penalty) -> GroupPenalty:
        strengths = penalty.lambda_ * self.strengths
        return GroupPenalty(self.starts, strengths, 0 * strengths, penalty.gamma, penalty.onset)

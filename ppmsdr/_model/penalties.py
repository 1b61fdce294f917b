"""The three penalties on the norm of a predictor's slopes."""

import math
from typing import NamedTuple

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

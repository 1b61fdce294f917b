"""From the best subset to the final slopes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .._input.call import Call
from .._input.data import Data
from .._input.table import unnamed
from .._machines.arguments import check_settings
from .._machines.fit import ppm, solve
from .._machines.model.functions import orthonormal
from .._machines.smoothing import ridge
from .._types import Floats, Indices, Mask
from .subsets import Subsets

# The false discovery rate at which a predictor's own association with y earns it a second look.
POOL_LEVEL, MAX_POOL = 0.05, 300
# It is added if a ridge this many times the best for prediction gives it this share of the
# longest slopes. A firm ridge spreads the slopes over correlated predictors.
FIRMNESS, SHARE = 4, 0.3
# With so many rows for each column a logistic machine beats least squares. With very many rows,
# the gain is not worth its time.
MACHINE_ROWS, MAX_MACHINE_ROWS, MACHINE_C = 15, 20_000, 1000
MAX_DENSE = 1000


class Refit(NamedTuple):
    used: Mask  # of the coded columns
    slopes: Floats
    scores: Floats  # under the ridge, each row's are from a fit without it
    method: str


@dataclass(frozen=True)
class Refitter:
    """`data` has standardised columns, and `roots` are those of its weights, as a column."""

    data: Data
    roots: Floats
    F: Floats
    owners: Indices  # each column's block
    d: int

    def variates(self, used: Mask) -> tuple[Floats, Floats]:
        """The d combinations of F's rows that some columns explain best, and their values."""
        cross = orthonormal((self.data.x.values[:, used] * self.roots).T) @ self.F.T
        mix = np.linalg.eigh(cross.T @ cross)[1][:, -self.d :]
        return mix, self.F.T @ mix * math.sqrt(self.data.n) / self.roots

    def widened(self, used: Mask, subsets: Subsets) -> Mask:
        """A subset search misses weak predictors that are correlated with chosen ones."""
        (mix, targets), freedom = self.variates(used), subsets.freedom.clip(min=1)
        alone = subsets.n * np.add.reduceat(
            np.square(subsets.cross @ mix).sum(axis=1), subsets.starts[:-1]
        )
        order = np.argsort(chances := chdtrc(self.d * freedom, alone), kind="stable")
        passes = chances[order] <= POOL_LEVEL * np.arange(1, len(order) + 1) / len(order)
        within = np.logical_or.accumulate(passes[::-1])[::-1] & (
            freedom[order].cumsum() <= min(subsets.n / 4, MAX_POOL)
        )
        pool = used | np.isin(self.owners, order[within])
        if (pool == used).all():
            return used
        problem = self.data.x.values[:, pool], targets, self.data.weights
        slopes = ridge(*problem, ridges=np.array([FIRMNESS * ridge(*problem).ridge])).slopes
        lengths = np.sqrt(
            np.bincount(self.owners[pool], np.square(slopes).sum(axis=1), len(freedom)) / freedom
        )
        return used | (lengths > SHARE * lengths.max())[self.owners]

    def fit(self, used: Mask) -> Refit:
        data, x, targets = self.data, self.data.x.values, self.variates(used)[1]
        fit, varying = ridge(x[:, used], targets, data.weights), x.any(axis=0)
        if len(used) <= min(data.n, MAX_DENSE) and (varying & ~used).any():
            # Where many predictors matter a little, all of them predict clearly better.
            everything = used | np.isin(self.owners, self.owners[varying])
            dense = ridge(x[:, everything], targets, data.weights)
            saved = fit.errors - dense.errors
            if saved.mean() > saved.std() / math.sqrt(data.n):
                return Refit(everything, dense.slopes, dense.left_out, "ridge")
        if (
            MACHINE_ROWS * used.sum() <= data.n <= MAX_MACHINE_ROWS
            and not data.target.one_against_rest
        ):
            options = {
                "H": 2 if data.target.binary else 10,
                "C": MACHINE_C,
                "l1_ratio": 0,
                "tol": 1e-4,
            }
            settings = check_settings(Call(ppm, {"loss": "logit", "standardize": False} | options))[
                1
            ]
            few = replace(data, x=unnamed(x[:, used]), grouping=None)
            # The logistic loss has a curvature of about C/4, so this λ is the same ridge.
            slopes = solve(few, settings, MACHINE_C / 4 * fit.ridge).projection(self.d).T
            if slopes.shape[1] == self.d:
                return Refit(used, slopes, few.x.values @ slopes, "logistic machine")
        return Refit(used, fit.slopes, fit.left_out, "ridge")

"""Normal scores of new rows, from a bounded summary of the training values."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._types import Floats
from .scores import ranks_among

MAX_KNOTS = 1000


class Knots(NamedTuple):
    """A step function for each column, which no increasing transform of it changes."""

    values: Floats  # columns × knots, increasing
    scores: Floats  # at each count of knots below a value plus knots not above it

    def __call__(self, x: Floats) -> Floats:
        inside = np.clip(x.T, self.values[:, :1], self.values[:, -1:])
        places = 2 * ranks_among(self.values, inside) - 1
        return np.take_along_axis(self.scores, places.astype(np.intp), axis=1).T


def knots_of(x: Floats, weights: Floats | None) -> Knots:
    size = min(len(x), MAX_KNOTS)
    knots = Knots(np.empty((x.shape[1], size)), np.empty((x.shape[1], 2 * size + 1)))
    for column, values, scores in zip(x.T, *knots, strict=True):
        distinct, codes = np.unique(column, return_inverse=True)
        counts = np.bincount(codes, weights)
        upto = counts.cumsum()
        at = ndtri((upto - (counts - 1) / 2) / (upto[-1] + 1))
        kept = np.arange(len(at))
        if len(at) > size:  # evenly spaced in the scores, so that rare values in a tail stay
            kept = np.unique(
                at.searchsorted(np.linspace(at[0], at[-1], size)).clip(max=len(at) - 1)
            )
        between = (upto[kept[:-1]] + (upto - counts)[kept[1:]] + 1) / 2
        values[:], scores[:] = distinct[-1], at[-1]
        values[: len(kept)] = distinct[kept]
        scores[1 : 2 * len(kept) : 2] = at[kept]
        scores[2 : 2 * len(kept) - 1 : 2] = ndtri(between / (upto[-1] + 1))
    return knots

"""Normal scores of new rows, from a bounded summary of the training values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from .._types import Floats, Mask
from ..storage import Stored

MAX_KNOTS = 1000


@dataclass(frozen=True)
class Knots(Stored, home="ppmsdr"):
    """A step function for each column, which no increasing transform of it changes."""

    values: Floats  # columns × knots, increasing
    scores: Floats  # at each count of knots below a value plus knots not above it

    def __call__(self, x: Floats) -> Floats:
        inside = np.clip(x.T, self.values[:, :1], self.values[:, -1:])
        places = 2 * ranks_among(self.values, inside) - 1
        return np.take_along_axis(self.scores, places.astype(np.intp), axis=1).T

    def of(self, columns: Mask) -> "Knots":
        return Knots(self.values[columns], self.scores[columns])


def knots_of(x: Floats, weights: Floats | None) -> Knots:
    size = min(len(x), MAX_KNOTS)
    knots = Knots(np.empty((x.shape[1], size)), np.empty((x.shape[1], 2 * size + 1)))
    for column, values, scores in zip(x.T, knots.values, knots.scores, strict=True):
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


def ranks_among(ordered: Floats, features: Floats) -> Floats:
    """A training value gets its midrank, and any other value ½ more than the count below it."""
    return (counts(ordered, features, "left") + counts(ordered, features, "right") + 1) / 2


def counts(ordered: Floats, features: Floats, side: Literal["left", "right"]) -> Floats:
    """How many training values are below each value; with "right", below or equal."""
    result = np.empty(features.shape)
    for j, values in enumerate(features):
        result[j] = ordered[j].searchsorted(values, side)
    return result

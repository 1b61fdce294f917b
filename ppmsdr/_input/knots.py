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
    """A step function for each column, from a value to its normal score.

    Only the order of the values counts, so no increasing transform of a column changes a score.
    Knot k has the score at position 2k + 1, and what lies between it and the next that at 2k + 2.
    """

    values: Floats  # columns × knots, increasing
    scores: Floats  # columns × (2·knots + 1)

    def __call__(self, x: Floats) -> Floats:
        """Return the normal scores of x, which is rows × columns."""
        clipped = np.clip(x.T, self.values[:, :1], self.values[:, -1:])
        positions = 2 * ranks_among(self.values, clipped) - 1
        return np.take_along_axis(self.scores, positions.astype(np.intp), axis=1).T

    def of(self, columns: Mask) -> "Knots":
        """Keep only some columns."""
        return Knots(self.values[columns], self.scores[columns])


def fit_knots(x: Floats, weights: Floats | None) -> Knots:
    """Learn each column's normal scores Φ⁻¹(r/(n + 1)), where r is a value's midrank.

    A weight counts as so many rows. A column with fewer knots than the others repeats its last.
    """
    n_knots = min(len(x), MAX_KNOTS)
    values = np.empty((x.shape[1], n_knots))
    scores = np.empty((x.shape[1], 2 * n_knots + 1))
    for j, column in enumerate(x.T):
        knots, at_knots, between_knots = _knots_of_column(column, weights, n_knots)
        values[j] = column.max()
        values[j, : len(knots)] = knots
        scores[j] = at_knots[-1]
        scores[j, 1 : 2 * len(knots) : 2] = at_knots
        scores[j, 2 : 2 * len(knots) - 1 : 2] = between_knots
    return Knots(values, scores)


def _knots_of_column(
    column: Floats, weights: Floats | None, most: int
) -> tuple[Floats, Floats, Floats]:
    """Return up to `most` knots, the scores at them, and the scores between them."""
    distinct, codes = np.unique(column, return_inverse=True)
    sizes = np.bincount(codes, weights)
    highest_ranks = sizes.cumsum()
    n = highest_ranks[-1]
    midranks = highest_ranks - (sizes - 1) / 2
    scores = ndtri(midranks / (n + 1))

    if len(distinct) <= most:
        kept = np.arange(len(distinct))
    else:  # The knots are evenly spaced in the scores, so that rare values in a tail stay.
        grid = np.linspace(scores[0], scores[-1], most)
        kept = np.unique(scores.searchsorted(grid).clip(max=len(scores) - 1))

    n_below = highest_ranks - sizes
    midranks_between = (highest_ranks[kept[:-1]] + n_below[kept[1:]] + 1) / 2
    return distinct[kept], scores[kept], ndtri(midranks_between / (n + 1))


def ranks_among(ordered: Floats, features: Floats) -> Floats:
    """Rank new values among sorted training values. Both arrays are columns × rows.

    A training value gets its midrank, and any other value ½ more than the count below it.
    """
    return (counts(ordered, features, "left") + counts(ordered, features, "right") + 1) / 2


def counts(ordered: Floats, features: Floats, side: Literal["left", "right"]) -> Floats:
    """Count the training values below each new value, or with "right" those below or equal."""
    n_below = np.empty(features.shape)
    for j, values in enumerate(features):
        n_below[j] = ordered[j].searchsorted(values, side)
    return n_below

"""Orders and thins the rows. No choice here depends on the order in which the caller gave them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._input.data import Data
from .._input.target import Target
from .._types import Floats, Indices

# The multiples of this, modulo 1, spread evenly and fall in step with no period in the rows.
GOLDEN = (5**0.5 - 1) / 2
# A numeric y is sampled within so many strata of equal size.
SAMPLING_STRATA = 10
# Sampling weights that differ by less than this share do so only because the strata are rounded.
EVEN_SAMPLING = 0.01


def canonical_order(data: Data) -> Indices:
    """Order the rows of prepared data by their length and then by y, with clusters kept together.

    The lengths are rounded to single precision, so that the order of the columns has no say.
    """
    lengths = data.x.matrix.row_squares().astype(np.float32)
    order = np.lexsort((data.target.ordering, lengths))
    if not data.units.is_clustered:
        return order
    clusters_as_met = pd.factorize(data.units.clusters[order])[0]
    return order[np.argsort(clusters_as_met, kind="stable")]


class Subsample(NamedTuple):
    """Some rows, each with the number of rows that it stands for."""

    rows: Indices
    sampling_weights: Floats

    def of(self, data: Data) -> Data:
        """Take these rows of the data, with weights that make up for the others."""
        if len(self.rows) == data.n:
            return data
        sampled = data.take(self.rows)
        if np.ptp(self.sampling_weights) <= EVEN_SAMPLING * self.sampling_weights.min():
            return sampled
        weights = data.units.weights[self.rows] * self.sampling_weights
        return sampled.with_units(sampled.units.with_weights(weights / weights.mean()))

    def weigh(self, weights: Floats) -> Floats:
        """Take these rows of some weights, and multiply them by the relative sampling weights."""
        return weights[self.rows] * self.sampling_weights / self.sampling_weights.mean()


def subsample(target: Target, count: int) -> Subsample:
    """Choose at most `count` rows, systematically within strata that favour rare values of y."""
    n = len(target.values)
    if n <= count:
        return Subsample(np.arange(n), np.ones(n))
    strata = _strata(target)
    rates = _rates(strata, count)
    # A row is taken wherever the running sum of the rates reaches another whole number.
    by_stratum = np.argsort(strata, kind="stable")
    n_taken = rates[by_stratum].cumsum().round()
    rows = np.sort(by_stratum[np.diff(n_taken, prepend=0) > 0])
    return Subsample(rows, 1 / rates[rows])


def sampling_rates(target: Target, count: int) -> Floats:
    """Return each row's chance of being in a `subsample` of so many rows."""
    return _rates(_strata(target), count)


def _strata(target: Target) -> Indices:
    """Put each row in a stratum: its class, or its tenth of a numeric y.

    Censoring may depend on x, so times must not guide the choice. Censored data are one stratum,
    unless the events are under a tenth of the rows. Those are then one stratum of ten.
    """
    n = len(target.values)
    if target.events is None:
        _, strata, sizes = np.unique(target.values, return_inverse=True, return_counts=True)
        if not target.is_classes:
            midranks = sizes.cumsum() - sizes / 2
            strata = (SAMPLING_STRATA * midranks / n).astype(np.intp)[strata]
    elif target.events.mean() < 1 / SAMPLING_STRATA:
        strata = np.where(target.events, -1, np.arange(n) * (SAMPLING_STRATA - 1) // n)
    else:
        strata = np.zeros(n, np.intp)
    # They are numbered in the order of their first rows, so that no class's label has a say.
    return pd.factorize(strata)[0]


def _rates(strata: Indices, count: int) -> Floats:
    """Return each row's sampling rate, if every stratum gives as many rows or all that it has."""
    sizes = np.bincount(strata)
    ascending = np.sort(sizes)
    # If the k smallest strata give all their rows, the others share what is still needed equally.
    still_needed = count - ascending.cumsum() + ascending
    n_sharing = np.arange(len(sizes), 0, -1)
    quota = np.max(still_needed / n_sharing)
    return np.minimum(quota / sizes, 1)[strata]

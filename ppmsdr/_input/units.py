"""The sampling units of a table: how much each row counts, and which rows belong together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from .arrays import group_sums


@dataclass(frozen=True)
class SamplingUnits:
    """The weights and the clusters of some rows, and where the rows came from.

    A unit is what is independent of the others: a cluster, or else a single row. The clusters are
    the caller's, or are copies of one record. A row with a count is repeated so often, and its
    repeats are independent.

    Read `weights` and `clusters`, which are always arrays. The fields that may be None are for
    routines that are faster when they know that the weights are equal.
    """

    n_rows: int
    weights_or_none: Floats | None = None
    clusters_or_none: Indices | None = None  # numbered from 0
    are_declared: bool = False  # whether the caller named clusters
    are_counted: bool = False  # whether the caller gave counts
    # Where rows were left out or repeated: which of the caller's count, and the source of each row.
    is_kept: Mask | None = None
    sources_or_none: Indices | None = None

    @property
    def is_weighted(self) -> bool:
        return self.weights_or_none is not None

    @property
    def is_clustered(self) -> bool:
        return self.clusters_or_none is not None

    @property
    def are_copies(self) -> bool:
        """Whether the clusters are only copies of records, which were found and not declared."""
        return self.is_clustered and not self.are_declared

    @cached_property
    def weights(self) -> Floats:
        """The weight of each row."""
        return np.ones(self.n_rows) if self.weights_or_none is None else self.weights_or_none

    @cached_property
    def clusters(self) -> Indices:
        """The unit of each row."""
        return np.arange(self.n_rows) if self.clusters_or_none is None else self.clusters_or_none

    @property
    def sources(self) -> Indices:
        """The position of each row among the caller's."""
        return np.arange(self.n_rows) if self.sources_or_none is None else self.sources_or_none

    @property
    def n_given_rows(self) -> int:
        """The number of the caller's rows."""
        return self.n_rows if self.is_kept is None else len(self.is_kept)

    @property
    def n_left_out(self) -> int:
        """The number of the caller's rows that do not count."""
        return 0 if self.is_kept is None else int(np.count_nonzero(~self.is_kept))

    @property
    def has_repeats(self) -> bool:
        """Whether any row is here more than once, because of its count."""
        return self.n_rows > self.n_given_rows - self.n_left_out

    @property
    def count(self) -> int:
        """The number of units."""
        return int(self.clusters.max()) + 1

    @property
    def effective_rows(self) -> float:
        """How many rows of equal weight these are worth, if they are independent."""
        return kish_count(self.weights / self.weights.max())

    @property
    def effective_count(self) -> float:
        """How many units of equal weight these are worth."""
        return kish_count(self.total(self.weights / self.weights.max()))

    @property
    def effective_weights(self) -> Floats:
        """The weights, scaled so that they sum to the `effective_count`."""
        return self.weights * (self.effective_count / self.weights.sum())

    def total(self, terms: Any) -> Any:
        """Sum an array within each unit. Its last axis is the rows."""
        return group_sums(terms, self.clusters) if self.is_clustered else terms

    def mean(self, values: Floats) -> float:
        """Return the weighted mean of a value for each row."""
        return float(np.average(values, weights=self.weights_or_none))

    def is_constant_within(self, values: Floats) -> Mask:
        """Check for each column whether its observed values are the same throughout each unit."""
        by_unit = pd.DataFrame(values).groupby(self.clusters)
        return ~(by_unit.max() > by_unit.min()).any().to_numpy()

    def clusters_by_size(self) -> list[Indices]:
        """List for each size above 1 the rows of all such clusters, as clusters × that size."""
        if not self.is_clustered:
            return []
        rows = np.argsort(self.clusters, kind="stable")
        sizes = np.bincount(self.clusters)[self.clusters[rows]]
        return [rows[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]

    def weights_of(self, rows: Indices) -> Floats | None:
        """Return the weights of some rows as numbers of rows, so with a mean of at least 1."""
        if not self.is_weighted:
            return None
        weights = self.weights[rows]
        return weights / min(weights.mean(), 1)

    def take(self, rows: Indices) -> "SamplingUnits":
        """Keep some rows. Their weights get the mean 1, and their clusters are numbered anew."""
        weights = None
        if self.is_weighted:
            weights = self.weights[rows]
            weights = weights / weights.mean()
        clusters = pd.factorize(self.clusters[rows])[0] if self.is_clustered else None
        return SamplingUnits(len(rows), weights, clusters, self.are_declared, self.are_counted)

    def with_weights(self, weights: Floats) -> "SamplingUnits":
        return replace(self, weights_or_none=weights)

    def with_clusters(self, clusters: Indices | None) -> "SamplingUnits":
        return replace(self, clusters_or_none=clusters)


def kish_count(weights: Floats) -> float:
    """Return Kish's effective sample size, (Σw)²/Σw²."""
    return float(weights.sum() ** 2 / (weights @ weights))

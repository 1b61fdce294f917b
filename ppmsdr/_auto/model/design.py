"""The columns that a search works on, and their weighted products. Arrays are columns × rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..._input.clusters import totals
from ..._input.coded import CodedTable, narrow, placed
from ..._kernels.forward.products import Chosen, dense_gram, dense_products
from ..._types import Floats, Indices, Mask

# Levels are multiplied faster as dense columns if they are so few, or have this share of entries.
FEW_LEVELS, DENSE = 40, 0.1


class ModelMatrix:
    """Dense columns."""

    def __init__(self, X: Floats) -> None:
        self.X, self.n = np.ascontiguousarray(X), X.shape[1]
        self.all = np.arange(len(X))

    def rows(self, columns: Indices, part: slice = slice(None)) -> Floats:
        return self.X[columns, part]

    def mapped(self, function: Callable[[Floats, Any], Floats]) -> "ModelMatrix":
        """With ``function(value, column)`` in place of each value."""
        return ModelMatrix(function(self.X, self.all[:, None]))

    def times(self, others: Floats) -> Floats:
        """The products of every column with some others, or with one."""
        return self.X @ others.T

    def products(self, columns: Indices, weights: Floats, others: Floats) -> Floats:
        return dense_products(self.X, columns, weights, np.ascontiguousarray(others))

    def gram(self, columns: Indices, weights: Floats) -> Floats:
        """The weights must not be negative."""
        return dense_gram(self.X, columns, weights)

    def scores(self, columns: Indices, B: Floats) -> Floats:
        return B.T @ self.X[columns]

    def cluster_squares(self, terms: Floats, clusters: Indices) -> Floats:
        """For each column, the sum of the squares of its products with `terms` in each cluster."""
        sums = totals(self.X, clusters, terms)
        return np.einsum("jc,jc->j", sums, sums)

    @cached_property
    def squared(self) -> "ModelMatrix":
        return self.mapped(lambda values, _: np.square(values))

    def centred(self, shares: Floats) -> "ModelMatrix":
        means = self.times(shares)
        return self.mapped(lambda values, column: values - means[column])


class FactorMatrix(ModelMatrix):
    """A level's column holds one value, its offset, in most rows. So X = dense + sparse + offsets.

    The sparse matrix is rows × columns, and `X` holds only the columns that are not levels.
    """

    def __init__(self, dense: Floats, sparse: Any, offsets: Floats, is_level: Mask) -> None:
        super().__init__(dense)
        self.sparse, self.offsets, self.is_level = sparse, offsets, is_level
        self.all, self.slots = np.arange(len(is_level)), np.cumsum(~is_level) - 1

    @cached_property
    def _by_column(self) -> Any:
        return self.sparse.T.tocsr()

    def _parts(self, columns: Indices) -> tuple[Mask, Indices]:
        """Which of some columns are levels, and where the others lie in X."""
        is_level = self.is_level[columns]
        return is_level, self.slots[columns[~is_level]]

    def rows(self, columns: Indices, part: slice = slice(None)) -> Floats:
        is_level, slots = self._parts(columns)
        rows = self.sparse[part][:, columns].T.toarray(order="C")
        rows += self.offsets[columns, None]
        rows[~is_level] = self.X[slots, part]
        return rows

    def mapped(self, function: Callable[[Floats, Any], Floats]) -> ModelMatrix:
        sparse, offsets = self.sparse.copy(), function(self.offsets, self.all) * self.is_level
        columns = sparse.indices
        sparse.data = function(sparse.data + self.offsets[columns], columns) - offsets[columns]
        dense = function(self.X, self.all[~self.is_level, None])
        return FactorMatrix(dense, sparse, offsets, self.is_level)

    def times(self, others: Floats) -> Floats:
        found = self._by_column @ others.T + np.multiply.outer(self.offsets, others.sum(axis=-1))
        found[~self.is_level] = super().times(others)
        return found

    def products(self, columns: Indices, weights: Floats, others: Floats) -> Floats:
        (is_level, slots), others = self._parts(columns), np.ascontiguousarray(others)
        found = Chosen(self.sparse, columns).products(weights, others)
        found += np.outer(self.offsets[columns], others @ weights)
        found[~is_level] = super().products(slots, weights, others)
        return found

    def gram(self, columns: Indices, weights: Floats) -> Floats:
        (is_level, slots), offsets = self._parts(columns), self.offsets[columns]
        sums = (self._by_column @ weights)[columns] + weights.sum() / 2 * offsets
        found = Chosen(self.sparse, columns).gram(weights)
        found += np.c_[sums, offsets] @ np.array([offsets, sums])
        found[:, ~is_level] = self.products(columns, weights, self.X[slots])
        found[~is_level] = found[:, ~is_level].T
        return found

    def scores(self, columns: Indices, B: Floats) -> Floats:
        whole = np.zeros((len(self.all), B.shape[1]))
        whole[columns] = B
        return whole[~self.is_level].T @ self.X + (self.sparse @ whole + self.offsets @ whole).T

    def cluster_squares(self, terms: Floats, clusters: Indices) -> Floats:
        sums, own = totals(self._by_column, clusters, terms), np.bincount(clusters, terms)
        found = sums.power(2).sum(axis=1) + self.offsets * (
            2 * sums @ own + own @ own * self.offsets
        )
        found[~self.is_level] = super().cluster_squares(terms, clusters)
        return found.clip(min=0)


def design_of(values: Floats, is_level: Mask) -> ModelMatrix:
    """From a table of rows × columns, which are about centred."""
    if np.count_nonzero(is_level) < FEW_LEVELS:
        return ModelMatrix(values.T)
    (dense, places), low, high = narrow(values), values.min(axis=0), values.max(axis=0)
    offsets = np.where(-low < high, low, high) * is_level
    is_entry = (offsets[places, None] != dense.T) & is_level[places, None]
    if isinstance(values, np.ndarray) and is_entry.sum() > DENSE * len(values) * is_level.sum():
        return ModelMatrix(values.T)
    slots, rows = np.divmod(np.flatnonzero(is_entry), len(values))
    cells = rows.astype(np.intc), places[slots].astype(np.intc)
    sparse = csr_array((dense[rows, slots] - offsets[places[slots]], cells), values.shape)
    if isinstance(values, CodedTable):
        offsets[values.is_wide] = values.off
        rises = csr_array(values.ones * (values.on - values.off))
        sparse += placed(rises, np.flatnonzero(values.is_wide), len(is_level))
    return FactorMatrix(dense.T[~is_level[places]], sparse, offsets, is_level)

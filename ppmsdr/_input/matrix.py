"""The matrix of coded columns, in which the levels of a wide factor take one entry for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._kernels.forward.products import SparseColumns, dense_gram, dense_products
from .._types import Floats, Indices, Mask
from .arrays import chunks, group_sums

# Products are faster with dense columns if the levels are fewer than this, or if they have an entry
# in more than this share of their cells.
FEW_LEVELS = 40
DENSE_SHARE = 0.1


class SparseLevels(NamedTuple):
    """Columns with two values each: ``offsets + pattern * rises``.

    Centring and scaling keep this form. The arrays cover all columns, and are 0 in the dense ones.
    """

    is_sparse: Mask
    pattern: csr_array  # rows × columns, of 0 and 1
    offsets: Floats
    rises: Floats


@dataclass(frozen=True, eq=False)
class CodedMatrix:
    """A matrix X of rows × columns, of which some may be the sparse levels of factors.

    Only `to_dense` and `column_vectors` write those levels out. A sparse level has no gap and no
    outlier, so whatever looks for those reads `dense` alone.

    The weighted products take and give vectors over the rows as the rows of an array, and are
    fastest once `for_products` has arranged the matrix.
    """

    dense: np.ndarray  # rows × the columns that are not sparse
    levels: SparseLevels | None = None

    @property
    def n_rows(self) -> int:
        return len(self.dense)

    @property
    def n_columns(self) -> int:
        return self.dense.shape[1] if self.levels is None else len(self.levels.is_sparse)

    @cached_property
    def dense_columns(self) -> Indices:
        """The position of each dense column among all."""
        if self.levels is None:
            return np.arange(self.n_columns)
        return np.flatnonzero(~self.levels.is_sparse)

    def slots(self, columns: Indices) -> Indices:
        """Return the positions in `dense` of some columns that are dense."""
        return columns if self.levels is None else self.dense_columns.searchsorted(columns)

    def of_dense(self, per_column: np.ndarray) -> np.ndarray:
        """Take the entries for the dense columns from an array whose last axis is all columns."""
        return per_column if self.levels is None else per_column[..., self.dense_columns]

    def for_all(self, per_dense: np.ndarray, fill: Any = 0) -> np.ndarray:
        """Undo `of_dense`, with the value `fill` for the sparse columns."""
        if self.levels is None:
            return per_dense
        per_column = np.full((*per_dense.shape[:-1], self.n_columns), fill, per_dense.dtype)
        per_column[..., self.dense_columns] = per_dense
        return per_column

    # Parts of the matrix, and changed copies.

    def with_dense(self, dense: np.ndarray) -> "CodedMatrix":
        """Replace the dense columns."""
        return CodedMatrix(dense, self.levels)

    def zeros_beside(self, dense: np.ndarray) -> "CodedMatrix":
        """Replace the dense columns, and set the sparse ones to 0."""
        if self.levels is None:
            return CodedMatrix(dense)
        zeros = np.zeros(self.n_columns)
        return CodedMatrix(dense, self.levels._replace(offsets=zeros, rises=zeros))

    def take(self, rows: Indices | slice) -> "CodedMatrix":
        """Keep some rows. An array of rows gives a copy, in the same memory order."""
        if isinstance(rows, np.ndarray) and self.dense.flags.fnc:
            dense = self.dense.T.take(rows, axis=1).T
        else:
            dense = self.dense[rows]
        return CodedMatrix(dense, self._levels_of(rows))

    def reordered(self, order: Indices) -> "CodedMatrix":
        """Put the rows in another order. This overwrites the dense columns, a few at a time."""
        columns = self.dense.T
        for part in chunks(len(columns), self.n_rows):
            columns[part] = columns[part].take(order, axis=1)
        return CodedMatrix(self.dense, self._levels_of(order))

    def _levels_of(self, rows: Indices | slice) -> SparseLevels | None:
        if self.levels is None:
            return None
        return self.levels._replace(pattern=self.levels.pattern[rows])

    def select(self, columns: Indices) -> "CodedMatrix":
        """Copy some columns, in the given order."""
        if self.levels is None:
            return CodedMatrix(self.dense[:, columns])
        is_sparse, pattern, offsets, rises = self.levels
        is_sparse = is_sparse[columns]
        dense = self.dense[:, self.slots(columns[~is_sparse])]
        if not is_sparse.any():
            return CodedMatrix(dense)
        levels = SparseLevels(is_sparse, pattern[:, columns], offsets[columns], rises[columns])
        return CodedMatrix(dense, levels)

    def append(self, more: np.ndarray) -> "CodedMatrix":
        """Add dense columns after the last."""
        dense = np.c_[self.dense, more]
        if self.levels is None:
            return CodedMatrix(dense)
        is_sparse, pattern, offsets, rises = self.levels
        padding = (0, more.shape[1])
        pattern = placed(pattern, np.arange(self.n_columns), self.n_columns + more.shape[1])
        levels = SparseLevels(
            np.pad(is_sparse, padding), pattern, np.pad(offsets, padding), np.pad(rises, padding)
        )
        return CodedMatrix(dense, levels)

    def mapped(
        self, function: Callable[..., Floats], *per_column: np.ndarray, in_place: bool = False
    ) -> "CodedMatrix":
        """Apply ``function(cell, *arguments)`` to each cell, with the arguments of its column.

        `in_place` overwrites the dense columns, and needs a ufunc.
        """
        out = {"out": self.dense} if in_place else {}
        dense = function(self.dense, *map(self.of_dense, per_column), **out)
        if self.levels is None:
            return CodedMatrix(dense)
        is_sparse, pattern, offsets, rises = self.levels
        new_offsets = np.where(is_sparse, function(offsets, *per_column), 0)
        new_rises = np.where(is_sparse, function(rises + offsets, *per_column) - new_offsets, 0)
        return CodedMatrix(dense, SparseLevels(is_sparse, pattern, new_offsets, new_rises))

    @cached_property
    def squared(self) -> "CodedMatrix":
        return self.mapped(np.square)

    def centred(self, shares: Floats) -> "CodedMatrix":
        """Subtract each column's mean under weights that sum to 1."""
        return self.mapped(np.subtract, self.cross(shares))

    def to_dense(self) -> Floats:
        """Write out all columns, as rows × columns. It is meant for few rows or few columns."""
        if self.levels is None:
            return self.dense
        return self.column_vectors(np.arange(self.n_columns)).T

    def column_vectors(self, columns: Indices, rows: slice = slice(None)) -> Floats:
        """Write out some columns, as columns × rows."""
        if self.levels is None:
            return self.dense.T[columns, rows]
        is_dense = ~self.levels.is_sparse[columns]
        vectors = self._entries[rows][:, columns].T.toarray(order="C")
        vectors += self.levels.offsets[columns, None]
        vectors[is_dense] = self.dense.T[self.slots(columns[is_dense]), rows]
        return vectors

    def with_level_codes(self) -> Floats:
        """Return the dense columns, and for each sparse factor the column of each row's level.

        Two rows are equal there if they are equal here. Every row must have a level in each factor.
        """
        if self.levels is None:
            return self.dense
        return np.c_[self.dense, self.levels.pattern.indices.reshape(self.n_rows, -1)]

    # Sums over the rows or the columns.

    def has_gaps(self) -> Mask:
        """Find the columns with a missing cell. A sum is NaN if any term is, and needs no copy."""
        return self.for_all(np.isnan(self.dense.sum(axis=0)))

    def gap_counts(self) -> Indices:
        """Count the missing cells in each column."""
        return self.for_all(np.isnan(self.dense).sum(axis=0))

    def column_means(self, weights: Floats | None = None) -> Floats:
        if self.levels is None:
            return (
                self.dense.mean(axis=0) if weights is None else weights @ self.dense / weights.sum()
            )
        weights = np.ones(self.n_rows) if weights is None else weights
        return self.cross(weights) / weights.sum()

    def column_squares(self, weights: Floats | None = None) -> Floats:
        """Return each column's weighted sum of squares."""
        if self.levels is None:  # The table may be very wide, and einsum needs no copy of it.
            if weights is None:
                return np.einsum("ij,ij->j", self.dense, self.dense)
            return np.einsum("ij,ij,i->j", self.dense, self.dense, weights)
        weights = np.ones(self.n_rows) if weights is None else weights
        _, pattern, offsets, rises = self.levels
        inside = weights @ pattern
        outside = weights.sum() - inside
        squares = inside * np.square(rises + offsets) + outside * np.square(offsets)
        squares[self.dense_columns] = weights @ np.square(self.dense)
        return squares

    def row_squares(self) -> Floats:
        """Return each row's sum of squares."""
        if self.levels is None:
            return np.einsum("ij,ij->i", self.dense, self.dense)
        return self.mapped(np.square).times(np.ones(self.n_columns))

    # Products.

    def times(self, slopes: Floats) -> Floats:
        """Return X·slopes, for a vector or a matrix with a row for each column."""
        if self.levels is None:
            return self.dense @ slopes
        is_sparse, _, offsets, _ = self.levels
        of_levels = self._entries @ slopes + offsets[is_sparse] @ slopes[is_sparse]
        return self.dense @ slopes[~is_sparse] + of_levels

    def scores(self, columns: Indices, B: Floats) -> Floats:
        """Return (X[:, columns]·B)ᵀ, as directions × rows."""
        if self.levels is None:
            return B.T @ self._vectors[columns]
        slopes = np.zeros((self.n_columns, B.shape[1]))
        slopes[columns] = B
        of_levels = self._entries @ slopes + self.levels.offsets @ slopes
        return slopes[self.dense_columns].T @ self._vectors + of_levels.T

    def cross(self, vectors: Floats) -> Floats:
        """Return Xᵀ·vectorsᵀ: the products of every column with one vector, or with several."""
        of_dense = self._vectors @ vectors.T
        if self.levels is None:
            return of_dense
        products = self._entries_by_column @ vectors.T
        products += np.multiply.outer(self.levels.offsets, vectors.sum(axis=-1))
        products[self.dense_columns] = of_dense
        return products

    def products(self, columns: Indices, weights: Floats, vectors: Floats) -> Floats:
        """Return X[:, columns]ᵀ·diag(weights)·vectorsᵀ."""
        vectors = np.ascontiguousarray(vectors)
        if self.levels is None:
            return dense_products(self._vectors, columns, weights, vectors)
        is_dense = ~self.levels.is_sparse[columns]
        products = SparseColumns(self._entries, columns).products(weights, vectors)
        products += np.outer(self.levels.offsets[columns], vectors @ weights)
        slots = self.slots(columns[is_dense])
        products[is_dense] = dense_products(self._vectors, slots, weights, vectors)
        return products

    def gram(self, columns: Indices, weights: Floats) -> Floats:
        """Return X[:, columns]ᵀ·diag(weights)·X[:, columns]. No weight may be negative."""
        if self.levels is None:
            return dense_gram(self._vectors, columns, weights)
        # With entries E and offsets o, the levels give EᵀWE + s·oᵀ + o·sᵀ, for s = Eᵀw + o·Σw/2.
        offsets = self.levels.offsets[columns]
        sums = (self._entries_by_column @ weights)[columns] + weights.sum() / 2 * offsets
        gram = SparseColumns(self._entries, columns).gram(weights)
        gram += np.c_[sums, offsets] @ np.array([offsets, sums])

        is_dense = ~self.levels.is_sparse[columns]
        dense_vectors = self._vectors[self.slots(columns[is_dense])]
        gram[:, is_dense] = self.products(columns, weights, dense_vectors)
        gram[is_dense] = gram[:, is_dense].T
        return gram

    def cluster_squares(self, terms: Floats, clusters: Indices) -> Floats:
        """Return for each column j the sum over the clusters c of (Σ_{i ∈ c} X_ij·terms_i)²."""
        sums = group_sums(self._vectors, clusters, terms)
        of_dense = np.einsum("jc,jc->j", sums, sums)
        if self.levels is None:
            return of_dense
        # A level's sum in a cluster is that of its entries, plus its offset times that of the
        # terms.
        offsets = self.levels.offsets
        entry_sums = group_sums(self._entries_by_column, clusters, terms)
        term_sums = np.bincount(clusters, terms)
        of_offsets = offsets * (2 * entry_sums @ term_sums + term_sums @ term_sums * offsets)
        squares = entry_sums.power(2).sum(axis=1) + of_offsets
        squares[self.dense_columns] = of_dense
        return squares.clip(min=0)  # The expanded square can round to below 0.

    def for_products(self, is_level: Mask) -> "CodedMatrix":
        """Arrange the matrix for many products: by column, and with all levels sparse if that pays.

        The commoner value of each column that `is_level` must be nearer to 0. One that has more
        than two values, because its gaps were filled, stays dense.
        """
        by_column = CodedMatrix(np.asfortranarray(self.dense), self.levels)
        if np.count_nonzero(is_level) < FEW_LEVELS:
            return by_column

        values = self.dense[:, self.of_dense(is_level)]
        low = values.min(axis=0)
        high = values.max(axis=0)
        is_two_valued = ((values == low) | (values == high)).all(axis=0)
        if not is_two_valued.all():
            is_level = is_level.copy()
            is_level[self.dense_columns[self.of_dense(is_level)][~is_two_valued]] = False
            return self.for_products(is_level)

        is_dense_level = self.of_dense(is_level)
        common = np.where(-low < high, low, high)
        rare = np.where(-low < high, high, low)
        is_entry = values != common
        if self.levels is None and is_entry.mean() > DENSE_SHARE:
            return by_column

        columns = self.dense_columns[is_dense_level]
        pattern = placed(csr_array(is_entry, dtype=float), columns, self.n_columns)
        offsets = np.zeros(self.n_columns)
        rises = np.zeros(self.n_columns)
        offsets[columns] = common
        rises[columns] = rare - common
        if self.levels is not None:
            pattern = pattern + self.levels.pattern
            offsets += self.levels.offsets
            rises += self.levels.rises
        dense = np.asfortranarray(self.dense[:, ~is_dense_level])
        return CodedMatrix(dense, SparseLevels(is_level, pattern, offsets, rises))

    @property
    def _vectors(self) -> Floats:
        """The dense columns as contiguous columns × rows. After `for_products` it is a view."""
        return np.ascontiguousarray(self.dense.T)

    @cached_property
    def _entries(self) -> csr_array:
        """The sparse levels less their offsets."""
        assert self.levels is not None
        _, pattern, _, rises = self.levels
        return csr_array((rises[pattern.indices], pattern.indices, pattern.indptr), pattern.shape)

    @cached_property
    def _entries_by_column(self) -> csr_array:
        return self._entries.T.tocsr()


def with_indicators(dense: Floats, is_sparse: Mask, pattern: csr_array) -> CodedMatrix:
    """Join dense columns with 0/1 columns, whose `pattern` has a column for each of all columns."""
    if not is_sparse.any():
        return CodedMatrix(dense)
    offsets = np.zeros(len(is_sparse))
    rises = is_sparse.astype(float)
    return CodedMatrix(dense, SparseLevels(is_sparse, pattern, offsets, rises))


def placed(matrix: csr_array, columns: Indices, n_columns: int) -> csr_array:
    """Return a wider sparse matrix, which has the columns of this one at the given positions."""
    indices = columns[matrix.indices].astype(matrix.indptr.dtype)
    return csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], n_columns))

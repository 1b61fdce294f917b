"""The centred columns, and their weighted products."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._types import Floats, Indices, Mask

# A sparse product costs about so many times a dense one for each pair of entries.
SPARSE_COST = 200


class Design:
    """`X` is columns × rows. A level's column is one value in most rows, so it is sparse."""

    def __init__(self, X: Floats, is_level: Mask | None = None) -> None:
        self.X, self.is_level = X, np.zeros(len(X), dtype=bool) if is_level is None else is_level

    @cached_property
    def _sparse(self) -> tuple[Any, Floats]:
        """S and the offsets, with X = S + offsets."""
        offsets = self.X.min(axis=1) * self.is_level
        rows, places = np.nonzero(offsets[:, None] != self.X)
        return csr_array(
            (self.X[rows, places] - offsets[rows], (rows, places)), self.X.shape
        ), offsets

    def _is_sparse(self, columns: Indices) -> bool:
        levels = np.count_nonzero(self.is_level[columns])
        if len(columns) ** 2 <= SPARSE_COST * (len(columns) - levels + 1) ** 2:
            return False
        per_row = np.diff(self._sparse[0].indptr)[columns].sum() / self.X.shape[1]
        return bool(len(columns) ** 2 > SPARSE_COST * per_row**2)

    def grams(self, columns: Indices, weights: list[Floats]) -> list[Floats]:
        """X·diag(w)·Xᵀ of some columns, for each w, which must not be negative."""
        if not self._is_sparse(columns):
            X = self.X[columns]
            return [(rooted := X * np.sqrt(w)) @ rooted.T for w in weights]
        S, offsets = self._sparse[0][columns], self._sparse[1][columns]
        halves = (np.outer(S @ w + w.sum() / 2 * offsets, offsets) for w in weights)
        return [
            (S.multiply(w) @ S.T).toarray() + half + half.T
            for w, half in zip(weights, halves, strict=True)
        ]

    def times(self, columns: Indices, rows: Floats) -> Floats:
        """The products of some columns with some other rows."""
        if not self._is_sparse(columns):
            # Taking most of the columns out would cost more than multiplying the rest too.
            is_most = 4 * len(columns) > 3 * len(self.X)
            return (self.X @ rows.T)[columns] if is_most else self.X[columns] @ rows.T
        S, offsets = self._sparse[0][columns], self._sparse[1][columns]
        return S @ rows.T + np.outer(offsets, rows.sum(axis=1))

    def scores(self, columns: Indices, B: Floats) -> Floats:
        if not self._is_sparse(columns):
            return B.T @ self.X[columns]
        S, offsets = self._sparse[0][columns], self._sparse[1][columns]
        return (S.T @ B + offsets @ B).T

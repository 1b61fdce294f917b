"""A coded table whose wide factors take one entry for each row, and not one for each level.

It stands in for the dense matrix. Indexing, products, arithmetic with a value for each column, and
sums over the rows keep it compact. Anything else makes it dense, which is slow but still right.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy.sparse import csr_array

from .._types import Floats, Indices, Mask


@dataclass(eq=False)
class CodedTable(NDArrayOperatorsMixin):
    """The column of a wide factor's level holds one value where a row has it, and one elsewhere."""

    dense: np.ndarray  # the narrow columns
    ones: csr_array  # rows × wide columns
    off: np.ndarray  # for each wide column
    on: np.ndarray
    is_wide: Mask  # for each of all columns
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.is_wide)

    def __len__(self) -> int:
        return len(self.dense)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        found = np.empty(self.shape, dtype or self.dense.dtype, order="F")
        found[:, ~self.is_wide] = self.dense
        found[:, self.is_wide] = np.where(self.ones.toarray(), self.on, self.off)
        return found

    def _slots(self, columns: Any) -> tuple[Any, Any]:
        """Whether some columns are wide, and their places among those of their kind."""
        places = np.where(self.is_wide, self.is_wide.cumsum(), (~self.is_wide).cumsum()) - 1
        return self.is_wide[columns], places[columns]

    def __getitem__(self, key: Any) -> Any:
        """Narrow columns alone, one row or one column come as an array."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        is_wide, slots = self._slots(columns)
        if not is_wide.any():
            return self.dense[rows, slots]
        if not is_wide.ndim:
            return np.asarray(self[rows, [columns]])[:, 0]
        if isinstance(rows, int):
            return np.asarray(self[[rows], columns])[0]
        dense, ones, wide = self.dense[rows][:, slots[~is_wide]], self.ones[rows], slots[is_wide]
        if not np.array_equal(wide, np.arange(len(self.on))):
            ones = ones[:, wide]
        return CodedTable(dense, ones, self.off[wide], self.on[wide], is_wide)

    def __setitem__(self, key: Any, values: Any) -> None:
        """Only narrow columns change. Whole rows come from a table with the same levels."""
        rows, columns = key if isinstance(key, tuple) else (key, ~self.is_wide)
        is_wide, slots = self._slots(columns)
        assert not is_wide.any()
        self.dense[rows, slots if isinstance(key, tuple) else slice(None)] = narrow(values)[0]

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, out: Any = None) -> Any:
        if ufunc is np.matmul:
            left, right = operands
            return self._times(right) if left is self else self._summed(left)
        found = elementwise(getattr(ufunc, method), *operands)
        if out is None or out[0] is None:
            return found
        vars(out[0]).update(vars(found))
        return out[0]

    def _times(self, slopes: Floats) -> Floats:
        wide = slopes[self.is_wide]
        of_levels = self.ones @ (wide.T * (1.0 * self.on - self.off)).T + self.off @ wide
        return self.dense @ slopes[~self.is_wide] + of_levels

    def _summed(self, weights: Floats) -> Floats:
        found = np.empty((*weights.shape[:-1], self.shape[1]))
        found[..., ~self.is_wide], inside = weights @ self.dense, weights @ self.ones
        found[..., self.is_wide] = (
            inside * self.on + (weights.sum(-1)[..., None] - inside) * self.off
        )
        return found

    def sum(self, axis: int) -> Floats:
        ones = np.ones(self.shape[axis])
        return self._times(ones) if axis else self._summed(ones)

    def mean(self, axis: int) -> Floats:
        return self.sum(axis) / self.shape[axis]

    def any(self, axis: int) -> Mask:
        return (self != 0).sum(axis) > 0

    def all(self, axis: int) -> Mask:
        return ~(self == 0).any(axis)

    def _extreme(self, choose: np.ufunc, axis: int) -> Floats:
        assert axis == 0
        found, counts = np.empty(self.shape[1]), self.ones.sum(axis=0)
        found[~self.is_wide] = choose.reduce(self.dense)
        found[self.is_wide] = choose(
            np.where(counts < len(self), self.off, self.on), np.where(counts, self.on, self.off)
        )
        return found

    min, max = partialmethod(_extreme, np.minimum), partialmethod(_extreme, np.maximum)

    def clip(self, low: Any, high: Any, out: Any = None, order: Any = None) -> "CodedTable":
        return np.minimum(np.maximum(self, low), high, out=out)

    def astype(self, dtype: Any) -> "CodedTable":
        return elementwise(partial(np.array, dtype=dtype), self)

    def copy(self) -> "CodedTable":
        return self.astype(self.dense.dtype)


def elementwise(function: Callable[..., Any], *operands: Any) -> Any:
    """``function(*operands)``, which may be the same rows of tables, or values for the columns."""
    table = next((each for each in operands if isinstance(each, CodedTable)), None)
    if table is None:
        return function(*operands)
    if any(isinstance(each, np.ndarray) and each.ndim > 1 for each in operands):
        return function(*map(np.asarray, operands))

    def parts(each: Any) -> tuple[Any, Any, Any]:
        if isinstance(each, CodedTable):
            return each.dense, each.off, each.on
        if not np.ndim(each):
            return each, each, each
        return each[~table.is_wide], each[table.is_wide], each[table.is_wide]

    dense, off, on = map(function, *map(parts, operands))
    return replace(table, dense=dense, off=off, on=on)


def narrow(values: Any) -> tuple[Floats, Any]:
    """The columns that are held as a matrix, and their places among all."""
    if isinstance(values, CodedTable):
        return values.dense, np.flatnonzero(~values.is_wide)
    return values, np.arange(values.shape[-1])


def with_codes(values: Any) -> Floats:
    """A matrix in which training rows are equal if they are in `values`."""
    if not isinstance(values, CodedTable):
        return values
    return np.c_[values.dense, values.ones.indices.reshape(len(values), -1)]


def joined(values: Any, more: np.ndarray) -> Any:
    """With some narrow columns after the last."""
    if not isinstance(values, CodedTable):
        return np.c_[values, more]
    is_wide = np.pad(values.is_wide, (0, more.shape[1]))
    return replace(values, dense=np.c_[values.dense, more], is_wide=is_wide)


def among_gaps(values: Any, is_given: Mask, is_wide: Mask) -> Any:
    """A table of which `values` are some columns. The others are NaN."""
    dense = np.full((len(values), np.count_nonzero(~is_wide)), np.nan, order="F")
    dense[:, is_given[~is_wide]] = narrow(values)[0]
    if not is_wide.any():
        return dense
    ends = np.where(is_given[is_wide], [[0], [1]], np.nan)
    ones = csr_array((len(values), ends.shape[1]))
    if isinstance(values, CodedTable):
        ones = placed(values.ones, np.flatnonzero(is_given[is_wide]), ends.shape[1])
    return CodedTable(dense, ones, ends[0], ends[1], is_wide)


def placed(matrix: csr_array, places: Indices, width: int) -> csr_array:
    """A wider matrix, with the columns of this one at these places."""
    indices = places[matrix.indices].astype(matrix.indptr.dtype)
    return csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], width))


def squares(values: Any, axis: int, weights: Floats | None = None) -> Floats:
    """Their sums along an axis, with no copy of a dense matrix. Only rows can have `weights`."""
    if isinstance(values, CodedTable):
        return np.square(values).sum(axis) if weights is None else weights @ np.square(values)
    if weights is None:
        return np.einsum(f"ij,ij->{'ji'[axis]}", values, values)
    return np.einsum("ij,ij,i->j", values, values, weights)

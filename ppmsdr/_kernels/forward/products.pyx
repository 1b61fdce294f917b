"""Weighted products of columns, a panel of rows at a time, so that no copy is as long as the data.

Dense arrays are columns × rows. A sparse one is rows × columns, in SciPy's CSR format.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdlib cimport free, malloc

from ..common cimport mirror, unshared, vectorised
from ..interrupt cimport poll
from ..model.square cimport add_products, add_square

cdef enum:
    PANEL_ROWS = 256
    PANEL_STRIDE = PANEL_ROWS + 8  # `add_square` needs this room after each column.
    CACHE_LINE = 64  # bytes
    NOT_CHOSEN = -1


cdef vectorised multiply(
    Py_ssize_t n, const double* a, const double* b, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[i]


cdef vectorised multiply_gathered(
    Py_ssize_t n, const double* a, const double* b, const Py_ssize_t* rows, unshared out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[rows[i]]


cdef vectorised add_scaled(
    Py_ssize_t n, double factor, const double* a, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * a[i]


cdef vectorised take_roots(Py_ssize_t n, double* values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = sqrt(values[i])


cdef inline double* at_cache_line(double* address) noexcept nogil:
    """Skip up to 7 numbers, to the start of a cache line. A vector that spans two loads slowly."""
    return <double*> ((<size_t> address + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE)


cdef int add_gram(
    const double[:, ::1] X, const Py_ssize_t* chosen, Py_ssize_t m, const double* weights,
    double* out,
) except -1 nogil:
    """Add X[chosen]·diag(weights)·X[chosen]ᵀ to the symmetric m × m matrix `out`.

    If `chosen` is NULL, the first m columns are taken. Rows whose weight is not positive are left
    out, and cost nothing.
    """
    cdef Py_ssize_t n = X.shape[1]
    cdef Py_ssize_t rows[PANEL_ROWS]
    cdef double roots[PANEL_ROWS]
    cdef const double* column
    cdef bint are_consecutive
    cdef Py_ssize_t i = 0
    cdef Py_ssize_t count, j
    cdef double work = 0
    cdef double* space = <double*> malloc((m + 1) * PANEL_STRIDE * sizeof(double))
    if space == NULL:
        raise MemoryError
    cdef double* panel = at_cache_line(space)
    try:
        while i < n:
            count = 0
            while i < n and count < PANEL_ROWS:
                # Every row is written, and the next overwrites an unwanted one, without a branch.
                rows[count] = i
                roots[count] = weights[i]
                count += 1 if weights[i] > 0 else 0
                i += 1
            if count == 0:
                break
            take_roots(count, roots)
            are_consecutive = rows[count - 1] - rows[0] < count
            for j in range(m):
                column = &X[j if chosen == NULL else chosen[j], 0]
                if are_consecutive:
                    multiply(count, roots, column + rows[0], panel + j * PANEL_STRIDE)
                else:
                    multiply_gathered(count, roots, column, rows, panel + j * PANEL_STRIDE)
            add_square(m, count, 1, panel, PANEL_STRIDE, out)
            poll(&work, 0.5 * count * m * m)
    finally:
        free(space)
    mirror(m, out)
    return 0


def dense_gram(const double[:, ::1] X, const Py_ssize_t[::1] chosen, const double[::1] weights):
    """Return X[chosen]·diag(weights)·X[chosen]ᵀ. A negative weight counts as 0."""
    cdef Py_ssize_t m = chosen.shape[0]
    gram = np.zeros((m, m))
    if m == 0:
        return gram
    cdef double[:, ::1] out = gram
    with nogil:
        add_gram(X, &chosen[0], m, &weights[0], &out[0, 0])
    return gram


def dense_products(
    const double[:, ::1] X,
    const Py_ssize_t[::1] chosen,
    const double[::1] weights,
    const double[:, ::1] others,
):
    """Return X[chosen]·diag(weights)·othersᵀ."""
    cdef Py_ssize_t n = X.shape[1]
    cdef Py_ssize_t m = chosen.shape[0]
    cdef Py_ssize_t n_others = others.shape[0]
    result = np.zeros((m, n_others))
    if m == 0 or n_others == 0:
        return result
    cdef double[:, ::1] out = result
    cdef double[::1] space = np.empty((m + 1) * PANEL_STRIDE)
    cdef double* panel = at_cache_line(&space[0])
    cdef Py_ssize_t start, count, j
    cdef double work = 0
    with nogil:
        for start from 0 <= start < n by PANEL_ROWS:
            count = min(<Py_ssize_t> PANEL_ROWS, n - start)
            for j in range(m):
                multiply(count, &weights[start], &X[chosen[j], start], panel + j * PANEL_STRIDE)
            add_products(n_others, &others[0, start], n, m, panel, PANEL_STRIDE, count, &out[0, 0])
            poll(&work, <double> count * m * n_others)
    return result


cdef class SparseColumns:
    """The m chosen columns Z of a sparse matrix. Each product costs only their entries."""

    cdef Py_ssize_t m
    cdef const int[::1] indptr, indices
    cdef const double[::1] data
    cdef Py_ssize_t[::1] positions  # each column's among the chosen, or NOT_CHOSEN
    cdef Py_ssize_t[::1] row_positions  # those of the entries of the row that was read last
    cdef double[::1] row_values

    def __init__(self, matrix, chosen):
        self.m = len(chosen)
        self.indptr = matrix.indptr
        self.indices = matrix.indices
        self.data = matrix.data
        positions = np.full(matrix.shape[1], NOT_CHOSEN, np.intp)
        positions[chosen] = np.arange(self.m)
        self.positions = positions
        self.row_positions = np.empty(self.m + 1, np.intp)
        self.row_values = np.empty(self.m + 1)

    cdef Py_ssize_t read_row(self, Py_ssize_t i) noexcept nogil:
        """List the entries of row i of Z, and return their number."""
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t entry, position
        for entry in range(self.indptr[i], self.indptr[i + 1]):
            # Every entry is written, and the next overwrites an unwanted one, without a branch.
            position = self.positions[self.indices[entry]]
            self.row_positions[count] = position
            self.row_values[count] = self.data[entry]
            count += 0 if position == NOT_CHOSEN else 1
        return count

    def gram(self, const double[::1] weights):
        """Return Zᵀ diag(weights) Z."""
        # Each pair of entries is added once, on either side of the diagonal.
        half = np.zeros((self.m, self.m))
        cdef double[:, ::1] out = half
        cdef Py_ssize_t i, a, b, position
        cdef double weighted
        with nogil:
            for i in range(weights.shape[0]):
                for a in range(self.read_row(i)):
                    position = self.row_positions[a]
                    weighted = weights[i] * self.row_values[a]
                    out[position, position] += weighted * self.row_values[a] / 2
                    for b in range(a):
                        out[position, self.row_positions[b]] += weighted * self.row_values[b]
        return half + half.T

    def products(self, const double[::1] weights, const double[:, ::1] others):
        """Return Zᵀ diag(weights) othersᵀ."""
        cdef Py_ssize_t n_others = others.shape[0]
        result = np.zeros((self.m, n_others))
        if n_others == 0:
            return result
        cdef double[:, ::1] out = result
        cdef double[::1] weighted = np.empty(n_others)
        cdef Py_ssize_t i, j, a
        with nogil:
            for i in range(weights.shape[0]):
                for j in range(n_others):
                    weighted[j] = weights[i] * others[j, i]
                for a in range(self.read_row(i)):
                    add_scaled(
                        n_others, self.row_values[a], &weighted[0], &out[self.row_positions[a], 0]
                    )
        return result

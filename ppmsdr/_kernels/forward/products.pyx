"""Weighted products of columns, a few rows at a time, so that no copy is as long as the data.

Dense arrays are columns × rows. A sparse one is SciPy's compressed matrix of rows × columns.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdlib cimport free, malloc

from ..common cimport mirror, unshared, vectorised
from ..interrupt cimport poll
from ..model.square cimport add_products, add_square

cdef enum:
    PANEL = 256
    PITCH = PANEL + 8


cdef vectorised multiply(
    Py_ssize_t n, const double* a, const double* b, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[i]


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


cdef vectorised gather(
    Py_ssize_t n, const double* a, const double* b, const Py_ssize_t* places, unshared out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[places[i]]


cdef int add_gram(
    const double[:, ::1] X, const Py_ssize_t* chosen, Py_ssize_t m, const double* weights,
    double* out,
) except -1 nogil:
    """Of m chosen columns, or of the first m. Rows whose weight is not positive cost nothing."""
    cdef Py_ssize_t i = 0, count, j
    cdef double* panel = <double*> malloc((m + 1) * PITCH * sizeof(double))
    cdef const double* column
    cdef double roots[PANEL]
    cdef Py_ssize_t places[PANEL]
    cdef double work = 0
    if not panel:
        raise MemoryError
    try:
        while i < X.shape[1]:
            count = 0
            while i < X.shape[1] and count < PANEL:
                places[count], roots[count] = i, weights[i]
                count, i = count + (weights[i] > 0), i + 1
            take_roots(count, roots)
            for j in range(m if count else 0):
                column = &X[chosen[j] if chosen else j, 0]
                if places[count - 1] - places[0] < count:
                    multiply(count, roots, column + places[0], panel + j * PITCH)
                else:
                    gather(count, roots, column, places, panel + j * PITCH)
            add_square(m, count, 1, panel, PITCH, out)
            poll(&work, 0.5 * count * m * m)
    finally:
        free(panel)
    mirror(m, out)
    return 0


def dense_gram(const double[:, ::1] X, const Py_ssize_t[::1] chosen, const double[::1] weights):
    """X[chosen]·diag(weights)·X[chosen]ᵀ. A negative weight counts as 0."""
    result = np.zeros((chosen.shape[0], chosen.shape[0]))
    cdef double[:, ::1] out = result
    if out.shape[0]:
        with nogil:
            add_gram(X, &chosen[0], out.shape[0], &weights[0], &out[0, 0])
    return result


def dense_products(
    const double[:, ::1] X, const Py_ssize_t[::1] chosen, const double[::1] weights,
    const double[:, ::1] others,
):
    """X[chosen]·diag(weights)·othersᵀ."""
    cdef Py_ssize_t m = chosen.shape[0], k = others.shape[0], n = X.shape[1], start, count, j
    result = np.zeros((m, k))
    cdef double[:, ::1] out = result, panel = np.empty((m, PITCH))
    cdef double work = 0
    with nogil:
        for start from 0 <= start < (n if m and k else 0) by PANEL:
            count = min(<Py_ssize_t> PANEL, n - start)
            for j in range(m):
                multiply(count, &weights[start], &X[chosen[j], start], &panel[j, 0])
            add_products(k, &others[0, start], n, m, &panel[0, 0], PITCH, count, &out[0, 0])
            poll(&work, <double> count * m * k)
    return result


cdef class Chosen:
    """Some columns of a sparse matrix. Each product costs only their entries."""

    cdef const int[::1] starts, indices
    cdef const double[::1] values
    cdef Py_ssize_t[::1] place_of, places
    cdef double[::1] entries
    cdef Py_ssize_t m

    def __init__(self, matrix, chosen):
        self.starts, self.indices, self.values = matrix.indptr, matrix.indices, matrix.data
        self.m, place_of = len(chosen), np.full(matrix.shape[1], -1, np.intp)
        place_of[chosen] = np.arange(self.m)
        self.place_of, self.places = place_of, np.empty(self.m + 1, np.intp)
        self.entries = np.empty(self.m + 1)

    cdef Py_ssize_t read(self, Py_ssize_t row) noexcept nogil:
        """List a row's entries and their places among the chosen, and return their number."""
        cdef Py_ssize_t at, count = 0
        for at in range(self.starts[row], self.starts[row + 1]):
            self.places[count] = self.place_of[self.indices[at]]
            self.entries[count] = self.values[at]
            count += self.places[count] >= 0
        return count

    def gram(self, const double[::1] weights):
        cdef Py_ssize_t i, a, b, count
        half = np.zeros((self.m, self.m))
        cdef double[:, ::1] out = half
        cdef double weighted
        with nogil:
            for i in range(weights.shape[0]):
                count = self.read(i)
                for a in range(count):
                    weighted = weights[i] * self.entries[a]
                    out[self.places[a], self.places[a]] += weighted * self.entries[a] / 2
                    for b in range(a):
                        out[self.places[a], self.places[b]] += weighted * self.entries[b]
        return half + half.T

    def products(self, const double[::1] weights, const double[:, ::1] others):
        cdef Py_ssize_t k = others.shape[0], i, j
        result = np.zeros((self.m, k))
        cdef double[:, ::1] out = result
        cdef double[::1] row = np.empty(k)
        with nogil:
            for i in range(weights.shape[0] if k else 0):
                for j in range(k):
                    row[j] = weights[i] * others[j, i]
                for j in range(self.read(i)):
                    add_scaled(k, self.entries[j], &row[0], &out[self.places[j], 0])
        return result

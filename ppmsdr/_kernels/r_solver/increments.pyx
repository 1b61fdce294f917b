"""A_k = s·S + Xᵀ diag(v) X + ρI, for weights v that stay near their values v⁰ at Θ = 0.

R's steps are short and nearly parallel. So v/v⁰ is almost a combination of 1 and of its earlier
values, and A_k is the same combination of stored matrices. Only what is left of v/v⁰ needs a pass
over X, and since it is small, single precision will do. If no weight is off by more than a share
ε, then no eigenvalue of A_k is, however ill conditioned it may be.
"""

import numpy as np

from libc.math cimport fabs
from scipy.linalg.lapack import dpotrf

from ..common cimport add_multiple, copy, dot, fill, vectorised
from ..interrupt cimport poll
from ..model.design cimport aligned_zeros
from ..model.square cimport SINGLE_ROWS, add_single_square, has_tiles

# What is left of v/v⁰ is dropped if every entry is below this. It is orthogonal to the rest and
# changes sign from row to row, so Θ moves by less than that.
cdef double NEGLIGIBLE = 4e-9
# Up to this it goes in single precision, whose rounding then moves Θ by a few parts in 1e9 at most.
# That takes enough rows to average it out, and no small eigenvalue of X's correlations to magnify it.
cdef double SMALL = 0.04, LEAST_ROWS = 250, LEAST_EIGENVALUE = 0.1

cdef enum:
    KEPT = 4  # earlier values for each machine


cdef vectorised relate(
    Py_ssize_t n, const double* weights, const double* outer, double position, double* origin,
    double* change,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        origin[i] = outer[i] + position * (outer[n + i] - outer[i])
        change[i] = weights[i] / origin[i] - 1


cdef vectorised count_beyond(
    Py_ssize_t n, const double* values, double first, double second, Py_ssize_t* out
) noexcept nogil:
    cdef Py_ssize_t i, within_first = 0, within_second = 0
    for i in range(n):
        within_first += fabs(values[i]) <= first
        within_second += fabs(values[i]) <= second
    out[0], out[1] = n - within_first, n - within_second


cdef vectorised rescale(
    Py_ssize_t n, const double* first, const double* last, double position, const double* constant,
    double share, double* out,
) noexcept nogil:
    """A at Θ = 0, with all weights larger by a `share`."""
    cdef Py_ssize_t i
    cdef double entry
    for i in range(n):
        entry = first[i] + position * (last[i] - first[i])
        out[i] = entry + share * (entry - constant[i])


cdef class Increments:
    """`outer` holds v⁰, and `ends` A at Θ = 0, for the first and the last of h machines."""

    def __init__(self, Design design, Py_ssize_t h, outer, ends, double variance, double ridge):
        cdef Py_ssize_t n = design.n, m = design.m, i, j, first
        self.design, self.n, self.m, self.variance, self.ridge = design, n, m, variance, ridge
        self.outer, self.ends = outer, ends
        self.bases, self.grams = np.empty((h, KEPT, n)), np.empty((h, KEPT, m, m))
        self.counts, self.lengths = np.zeros(h, dtype=np.intp), np.empty((h, KEPT))
        self.change, self.origin, self.ones = np.ones((3, n))
        self.constant = np.zeros((m, m))
        design.base_gram(0, variance, ridge, &self.constant[0, 0])
        self.has_panels = (
            has_tiles() and n >= LEAST_ROWS and is_well_conditioned(np.asarray(design.xtx), n)
        )
        if self.has_panels:
            self.panels = aligned_zeros(((n - 1) // SINGLE_ROWS + 1) * m * SINGLE_ROWS, np.float32).reshape(
                -1, m, SINGLE_ROWS
            )
            with nogil:
                for j in range(m):
                    for first from 0 <= first < n by SINGLE_ROWS:
                        for i in range(min(<Py_ssize_t> SINGLE_ROWS, n - first)):
                            self.panels[first // SINGLE_ROWS, j, i] = design.columns[j, first + i]

    cdef void forget(self) noexcept nogil:
        """Start a new fit, whose digits must not depend on the fits before it."""
        self.counts[:] = 0

    cdef int gram(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil:
        cdef Py_ssize_t n = self.n, size = self.m * self.m, count = self.counts[k], i
        cdef double* change = &self.change[0]
        cdef double position = k / max(self.bases.shape[0] - 1.0, 1.0), share
        cdef Py_ssize_t beyond[2]
        relate(n, weights, &self.outer[0, 0], position, &self.origin[0], change)
        count_beyond(n, change, 0.5, 0.5, beyond)
        if beyond[0]:  # a combination would cancel digits
            return self.design.gram(weights, self.variance, self.ridge, out)

        share = dot(n, change, &self.ones[0]) / n
        add_multiple(n, -share, &self.ones[0], change)
        rescale(size, &self.ends[0, 0, 0], &self.ends[self.ends.shape[0] - 1, 0, 0], position,
                &self.constant[0, 0], share, out)
        for i in range(count):
            share = dot(n, change, &self.bases[k, i, 0]) / self.lengths[k, i]
            add_multiple(n, -share, &self.bases[k, i, 0], change)
            add_multiple(size, share, &self.grams[k, i, 0, 0], out)
        count_beyond(n, change, NEGLIGIBLE, SMALL, beyond)
        if beyond[0] == 0:
            return 0

        count = min(count, KEPT - 1)  # when there is no room, the newest makes way
        cdef double* new = &self.grams[k, count, 0, 0]
        fill(size, 0, new)
        if self.has_panels and beyond[1] == 0:
            self.single_gram(new)
        else:
            self.design.gram(weights, self.variance, self.ridge, new)
            add_multiple(size, -1, out, new)
        add_multiple(size, 1, new, out)
        copy(n, change, &self.bases[k, count, 0])
        self.lengths[k, count], self.counts[k] = dot(n, change, change), count + 1
        return 0

    cdef int single_gram(self, double* out) except -1 nogil:
        """out += Xᵀ diag(v⁰∘change) X."""
        cdef Py_ssize_t first, i, count
        cdef float weights[SINGLE_ROWS]
        for first from 0 <= first < self.n by SINGLE_ROWS:
            count = min(<Py_ssize_t> SINGLE_ROWS, self.n - first)
            for i in range(count):
                weights[i] = self.origin[first + i] * self.change[first + i]
            for i in range(count, SINGLE_ROWS):
                weights[i] = 0
            add_single_square(self.m, count, weights, &self.panels[first // SINGLE_ROWS, 0, 0], out)
            poll(&self.design.work, 0.25 * count * self.m * self.m)
        return 0


def is_well_conditioned(plain, Py_ssize_t n):
    """Whether X, of which `plain` is one triangle of XᵀX, is far from singular and fits in floats."""
    squares = plain.diagonal()
    if not 1e-8 * n < squares.min() <= squares.max() < 1e8 * n:
        return False
    return dpotrf(plain - np.diag(LEAST_EIGENVALUE * squares), clean=False)[1] == 0

"""The matrix X of ones and centred predictors, and its products.

Gram matrices hold one triangle: entry (i, j) with i ≥ j is at ``j * m + i``.
"""

import numpy as np

from libc.math cimport sqrt
cimport scipy.linalg.cython_blas as blas

from ..common cimport add_dots, blas_int, dot, fill, mirror, vectorised
from ..interrupt cimport poll
from .square cimport add_square

cdef enum:
    PANEL = 256  # rows per rank update of a Gram matrix
    PITCH = PANEL + 8  # their stride: whole cache lines, but not all in the same cache set
    TILE = 32  # columns listed before they are added up


cdef vectorised pick_rows(
    Py_ssize_t n, const double* weights, double sign, Py_ssize_t* picked, Py_ssize_t* found
) noexcept nogil:
    """Count the weights of one sign, and list them unless that is none or all."""
    cdef Py_ssize_t i, hits = 0
    for i in range(n):
        hits += sign * weights[i] > 0
    found[0] = hits
    if 0 < hits < n:
        hits = 0
        for i in range(n):
            picked[hits] = i
            hits += sign * weights[i] > 0


cdef vectorised scale_rows(
    Py_ssize_t m, Py_ssize_t n, const double* columns, Py_ssize_t stride,
    const double* weights, double sign, double* roots, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(n):
        roots[i] = sqrt(sign * weights[i])
    for j in range(m):
        for i in range(n):
            out[j * PITCH + i] = roots[i] * columns[j * stride + i]


cdef vectorised subtract(Py_ssize_t n, double value, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] -= value


cdef vectorised add_columns(
    Py_ssize_t count, const double** columns, const double* slopes, Py_ssize_t n, double* out
) noexcept nogil:
    cdef Py_ssize_t i, j = 0
    cdef const double *a
    cdef const double *b
    cdef const double *c
    cdef const double *d
    cdef double sa, sb, sc, sd
    while j + 4 <= count:
        a, b, c, d = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        sa, sb, sc, sd = slopes[j], slopes[j + 1], slopes[j + 2], slopes[j + 3]
        for i in range(n):
            out[i] += sa * a[i] + sb * b[i] + sc * c[i] + sd * d[i]
        j += 4
    for j in range(j, count):
        a, sa = columns[j], slopes[j]
        for i in range(n):
            out[i] += sa * a[i]


def centre(const double[:, :] x, const Py_ssize_t[::1] rows):
    """Return Xᵀ for the given rows of x, and the root mean square of each of its columns."""
    cdef Py_ssize_t n = rows.shape[0], p = x.shape[1], i, j, start
    transposed, spreads = np.empty((p + 1, n)), np.ones(p + 1)
    cdef double[:, ::1] out = transposed
    cdef double[::1] spread = spreads
    cdef double origin, work = 0
    cdef blas_int length = n, one = 1
    # Few rows at a time if each lies in one piece, so that memory is read almost in order.
    cdef Py_ssize_t height = 16 if abs(x.strides[0]) > abs(x.strides[1]) else 16 * PANEL
    with nogil:
        fill(n, 1, &out[0, 0])
        for start from 0 <= start < n by height:
            for j in range(p):
                # Measuring from the first row keeps digits, and makes a constant column exactly 0.
                origin = x[rows[0], j]
                for i in range(start, min(start + height, n)):
                    out[j + 1, i] = x[rows[i], j] - origin
            poll(&work, 10.0 * height * p)
        for j in range(1, p + 1):
            subtract(n, dot(n, &out[0, 0], &out[j, 0]) / n, &out[j, 0])
            spread[j] = sqrt(dot(n, &out[j, 0], &out[j, 0]) / n)
            if spread[j] < 1e-140:  # the squares may have underflowed
                spread[j] = blas.dnrm2(&length, &out[j, 0], &one) / sqrt(n)
    return transposed, spreads


cdef class Design:
    """X, given as its transpose. It owns scratch space, so each thread needs its own."""

    def __init__(self, array):
        self.array = array
        self.columns = array
        self.m, self.n = array.shape

    cdef void scores(
        self, const double* theta, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Xθ without the intercept, on a block of rows. Zero slopes cost nothing."""
        cdef const double* columns[TILE]
        cdef double slopes[TILE]
        cdef Py_ssize_t j, held = 0
        fill(count, 0, out)
        for j in range(1, self.m):
            if theta[j] != 0:
                columns[held] = &self.columns[j, start]
                slopes[held] = theta[j]
                held += 1
            if held == TILE or (held and j == self.m - 1):
                add_columns(held, columns, slopes, count, out)
                self.work += held * count
                held = 0

    cdef void add_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """out += Xᵀ values, on a block of rows."""
        add_dots(self.m, count, 1, &self.columns[0, start], self.n, values, out)
        self.work += self.m * count

    cdef void add_sparse_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """The same for values that are nearly all 0, reading only the other rows."""
        cdef Py_ssize_t i, j
        for i in range(count):
            if values[i] != 0:
                for j in range(self.m):
                    out[j] += values[i] * self.columns[j, start + i]

    cdef int reserve_grams(self) except -1:
        """Allocate what the Gram methods need. Fits that form no Gram matrix never call this."""
        cdef Py_ssize_t start
        if not self.has_plain:
            self.plain = np.zeros((self.m, self.m))
            self.panel = aligned_zeros(PITCH * self.m, 8)
            self.roots = np.empty(PANEL)
            self.excess = np.ones(BLOCK)
            self.picked = np.empty(BLOCK + 1, dtype=np.intp)
            with nogil:
                for start from 0 <= start < self.n by BLOCK:
                    self.add_gram(&self.excess[0], start, min(<Py_ssize_t> BLOCK, self.n - start),
                                  &self.plain[0, 0])
            self.has_plain = True
        return 0

    cdef int add_gram(
        self, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil:
        """out += Xᵀ diag(weights) X on a block of rows. Rows of weight zero cost nothing."""
        cdef Py_ssize_t side, i, j, first, size, found
        cdef Py_ssize_t* picked = &self.picked[0]
        cdef double* roots = &self.roots[0]
        cdef double sign
        for side in range(2):
            sign = 1 - 2 * side
            pick_rows(count, weights, sign, picked, &found)
            for first from 0 <= first < found by PANEL:
                size = min(<Py_ssize_t> PANEL, found - first)
                if found == count:
                    scale_rows(self.m, size, &self.columns[0, start + first], self.n,
                               weights + first, sign, roots, &self.panel[0])
                else:
                    for i in range(size):
                        roots[i] = sqrt(sign * weights[picked[first + i]])
                    for j in range(self.m):
                        for i in range(size):
                            self.panel[j * PITCH + i] = (
                                roots[i] * self.columns[j, start + picked[first + i]]
                            )
                add_square(self.m, size, sign, &self.panel[0], PITCH, out)
                poll(&self.work, 0.5 * size * self.m * self.m)
        return 0

    cdef int base_gram(
        self, double weight, double variance, double ridge, double* out
    ) except -1 nogil:
        """out = weight·XᵀX + variance·S + ridge·I, where S is the predictors' covariance."""
        cdef Py_ssize_t m = self.m, i, j
        cdef double factor
        for j in range(m):
            factor = weight + (variance / (self.n - 1) if j else 0)
            for i in range(j, m):
                out[j * m + i] = factor * self.plain[j, i]
            out[j * m + j] += ridge
        return poll(&self.work, m * m)

    cdef int gram(
        self, const double* weights, double variance, double ridge, double* out
    ) except -1 nogil:
        """out = Xᵀ diag(weights) X + variance·S + ridge·I.

        Most losses give most rows the same weight. XᵀX then serves for those rows.
        """
        cdef double usual = majority(self.n, weights)
        cdef Py_ssize_t i, count, start
        self.base_gram(usual, variance, ridge, out)
        for start from 0 <= start < self.n by BLOCK:
            count = min(<Py_ssize_t> BLOCK, self.n - start)
            for i in range(count):
                self.excess[i] = weights[start + i] - usual
            self.add_gram(&self.excess[0], start, count, out)
        return 0

    def grams(self, const double[:, ::1] weights, double variance):
        """The full matrix Xᵀ diag(w) X + variance·S for each row w of `weights`."""
        cdef Py_ssize_t h = weights.shape[0], k
        self.reserve_grams()
        result = np.empty((h, self.m, self.m))
        cdef double[:, :, ::1] out = result
        with nogil:
            for k in range(h):
                self.gram(&weights[k, 0], variance, 0, &out[k, 0, 0])
                mirror(self.m, &out[k, 0, 0])
        return result


cdef aligned_zeros(Py_ssize_t count, int size):
    """Floats of `size` bytes each, starting on a cache line."""
    space = np.zeros(count * size + 64, dtype=np.uint8)
    cdef const unsigned char[::1] view = space
    cdef Py_ssize_t skipped = (64 - <size_t> &view[0] % 64) % 64
    return space[skipped : skipped + count * size].view(np.float32 if size == 4 else np.float64)


cdef double majority(Py_ssize_t n, const double* values) noexcept nogil:
    """The first or second distinct value, if half of the entries have it. Otherwise 0."""
    cdef Py_ssize_t i, attempt, hits, position = 0
    for attempt in range(2):
        hits = 0
        for i in range(n):
            hits += values[i] == values[position]
        if 2 * hits >= n:
            return values[position]
        while position < n - 1 and values[position] == values[0]:
            position += 1
    return 0

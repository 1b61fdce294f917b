"""The n × m matrix X of ones and centred predictors, and its products.

S is the predictors' sample covariance, bordered by zeros for the intercept. Gram matrices are
m × m, and only their upper triangles are kept.
"""

import numpy as np

from libc.math cimport sqrt
cimport scipy.linalg.cython_blas as blas

from ..common cimport add_dots, blas_int, dot, fill, mirror, vectorised
from ..interrupt cimport poll
from .square cimport add_square

cdef enum:
    CACHE_LINE = 64  # in bytes
    PANEL_ROWS = 256  # So many rows are added to a Gram matrix at once.
    # The columns of a panel start on cache lines, but not all in the same cache set.
    PANEL_STRIDE = PANEL_ROWS + 8
    COLUMN_BATCH = 32  # `scores` lists so many columns before it adds them up.
    # `centre` transposes so many rows at a time, so that it reads memory almost in order.
    ROW_MAJOR_BAND = 16
    COLUMN_MAJOR_BAND = 4096

# The squares of a column with a smaller root mean square may have underflowed.
cdef double UNDERFLOWING_SPREAD = 1e-140


cdef vectorised pick_rows(
    Py_ssize_t n, const double* weights, double sign, Py_ssize_t* rows, Py_ssize_t* n_picked
) noexcept nogil:
    """Count the weights that have this sign. Unless that is none or all, list their `rows`."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    for i in range(n):
        count += 1 if sign * weights[i] > 0 else 0
    n_picked[0] = count
    if 0 < count < n:
        count = 0
        for i in range(n):
            # Every row is written, and the next overwrites an unwanted one. That needs no branch.
            rows[count] = i
            count += 1 if sign * weights[i] > 0 else 0


cdef vectorised fill_panel(
    Py_ssize_t m, Py_ssize_t n, const double* columns, Py_ssize_t stride,
    const double* weights, double sign, double* roots, double* panel,
) noexcept nogil:
    """Copy n consecutive rows to a panel, each multiplied by √(sign·weight)."""
    cdef Py_ssize_t i, j
    for i in range(n):
        roots[i] = sqrt(sign * weights[i])
    for j in range(m):
        for i in range(n):
            panel[j * PANEL_STRIDE + i] = roots[i] * columns[j * stride + i]


cdef inline void gather_panel(
    Py_ssize_t m, Py_ssize_t n, const Py_ssize_t* rows, const double* columns, Py_ssize_t stride,
    const double* weights, double sign, double* roots, double* panel,
) noexcept nogil:
    """Copy n listed rows to a panel, each multiplied by √(sign·weight)."""
    cdef Py_ssize_t i, j
    for i in range(n):
        roots[i] = sqrt(sign * weights[rows[i]])
    for j in range(m):
        for i in range(n):
            panel[j * PANEL_STRIDE + i] = roots[i] * columns[j * stride + rows[i]]


cdef vectorised subtract(Py_ssize_t n, double value, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] -= value


cdef vectorised add_columns(
    Py_ssize_t count, const double** columns, const double* slopes, Py_ssize_t n, double* out
) noexcept nogil:
    """Add Σ_j slopes[j]·columns[j] to `out`. Four columns at a time save passes over `out`."""
    cdef Py_ssize_t n_in_fours = count - count % 4
    cdef Py_ssize_t i, j, a
    cdef const double* x[4]
    cdef double b[4]
    for j in range(0, n_in_fours, 4):
        for a in range(4):
            x[a] = columns[j + a]
            b[a] = slopes[j + a]
        for i in range(n):
            out[i] += b[0] * x[0][i] + b[1] * x[1][i] + b[2] * x[2][i] + b[3] * x[3][i]
    for j in range(n_in_fours, count):
        x[0] = columns[j]
        b[0] = slopes[j]
        for i in range(n):
            out[i] += b[0] * x[0][i]


def centre(const double[:, :] x, const Py_ssize_t[::1] rows):
    """Return Xᵀ for the given rows of x, and the root mean square of each column of X."""
    cdef Py_ssize_t n = rows.shape[0]
    cdef Py_ssize_t p = x.shape[1]
    transposed = np.empty((p + 1, n))
    spreads = np.ones(p + 1)
    cdef double[:, ::1] out = transposed
    cdef double[::1] spread = spreads
    cdef const double* ones = &out[0, 0]
    cdef bint is_row_major = abs(x.strides[0]) > abs(x.strides[1])
    cdef Py_ssize_t band = ROW_MAJOR_BAND if is_row_major else COLUMN_MAJOR_BAND
    cdef Py_ssize_t start, i, j
    cdef double origin, mean
    cdef double work = 0
    with nogil:
        fill(n, 1, &out[0, 0])
        for start from 0 <= start < n by band:
            for j in range(p):
                # Measuring from the first row keeps digits, and makes a constant column exactly 0.
                origin = x[rows[0], j]
                for i in range(start, min(start + band, n)):
                    out[j + 1, i] = x[rows[i], j] - origin
            poll(&work, 10.0 * band * p)
        for j in range(1, p + 1):
            mean = dot(n, ones, &out[j, 0]) / n
            subtract(n, mean, &out[j, 0])
            spread[j] = root_mean_square(n, &out[j, 0])
    return transposed, spreads


cdef double root_mean_square(blas_int n, double* values) noexcept nogil:
    cdef blas_int one = 1
    cdef double spread = sqrt(dot(n, values, values) / n)
    if spread < UNDERFLOWING_SPREAD:
        return blas.dnrm2(&n, values, &one) / sqrt(n)  # This is slower, but it rescales.
    return spread


cdef class Design:
    """The matrix X, given as its transpose. It owns scratch space, so each thread needs its own.

    A method with `start` and `count` works on that block of rows, and its vectors over the rows
    hold only those.
    """

    def __init__(self, array):
        self.array = array
        self.columns = array
        self.m, self.n = array.shape

    cdef void scores(
        self, const double* theta, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Set `out` to Xθ without the intercept. Zero slopes cost nothing."""
        cdef const double* columns[COLUMN_BATCH]
        cdef double slopes[COLUMN_BATCH]
        cdef Py_ssize_t n_listed = 0
        cdef Py_ssize_t j
        fill(count, 0, out)
        for j in range(1, self.m):
            if theta[j] != 0:
                columns[n_listed] = &self.columns[j, start]
                slopes[n_listed] = theta[j]
                n_listed += 1
            if n_listed == COLUMN_BATCH or (n_listed > 0 and j == self.m - 1):
                add_columns(n_listed, columns, slopes, count, out)
                self.work += n_listed * count
                n_listed = 0

    cdef void add_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Add Xᵀ values to `out`."""
        add_dots(self.m, count, 1, &self.columns[0, start], self.n, values, out)
        self.work += self.m * count

    cdef void add_sparse_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Add Xᵀ values to `out`, where nearly all values are 0, so that few rows are read."""
        cdef Py_ssize_t i, j
        for i in range(count):
            if values[i] != 0:
                for j in range(self.m):
                    out[j] += values[i] * self.columns[j, start + i]

    cdef int reserve_grams(self) except -1:
        """Compute XᵀX and allocate scratch space. Call this before any of the methods below."""
        cdef Py_ssize_t start, count
        if self.has_xtx:
            return 0
        self.xtx = np.zeros((self.m, self.m))
        self.panel = aligned_zeros(PANEL_STRIDE * self.m, np.float64)
        self.roots = np.empty(PANEL_ROWS)
        self.block_weights = np.ones(BLOCK)
        self.picked_rows = np.empty(BLOCK + 1, dtype=np.intp)
        with nogil:
            for start from 0 <= start < self.n by BLOCK:
                count = min(<Py_ssize_t> BLOCK, self.n - start)
                self.add_gram(&self.block_weights[0], start, count, &self.xtx[0, 0])
        self.has_xtx = True
        return 0

    cdef int add_gram(
        self, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil:
        """Add Xᵀ diag(weights) X to `out`, for at most BLOCK rows. Zero weights cost nothing."""
        self.add_signed_gram(1, weights, start, count, out)
        self.add_signed_gram(-1, weights, start, count, out)
        return 0

    cdef int add_signed_gram(
        self, double sign, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil:
        """Add the rows whose weights have this sign, as sign·PᵀP for P = diag(√|weights|) X."""
        cdef const double* columns = &self.columns[0, start]
        cdef Py_ssize_t* rows = &self.picked_rows[0]
        cdef double* roots = &self.roots[0]
        cdef double* panel = &self.panel[0]
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t n_picked, first, size
        pick_rows(count, weights, sign, rows, &n_picked)
        for first from 0 <= first < n_picked by PANEL_ROWS:
            size = min(<Py_ssize_t> PANEL_ROWS, n_picked - first)
            if n_picked == count:
                fill_panel(m, size, columns + first, self.n, weights + first, sign, roots, panel)
            else:
                gather_panel(m, size, rows + first, columns, self.n, weights, sign, roots, panel)
            add_square(m, size, sign, panel, PANEL_STRIDE, out)
            poll(&self.work, 0.5 * size * m * m)
        return 0

    cdef int base_gram(
        self, double weight, double variance, double ridge, double* out
    ) except -1 nogil:
        """Set `out` to weight·XᵀX + variance·S + ridge·I."""
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t i, j
        cdef double factor
        for j in range(m):
            factor = weight
            if j > 0:  # Outside the intercept's row and column, S is XᵀX/(n − 1).
                factor += variance / (self.n - 1)
            for i in range(j, m):
                out[j * m + i] = factor * self.xtx[j, i]
            out[j * m + j] += ridge
        return poll(&self.work, m * m)

    cdef int gram(
        self, const double* weights, double variance, double ridge, double* out
    ) except -1 nogil:
        """Set `out` to Xᵀ diag(weights) X + variance·S + ridge·I, over all rows.

        Most losses give most rows the same weight. So this starts from that multiple of XᵀX, and
        then corrects it for the other rows.
        """
        cdef double usual_weight = majority_value(self.n, weights)
        cdef Py_ssize_t start, count, i
        self.base_gram(usual_weight, variance, ridge, out)
        for start from 0 <= start < self.n by BLOCK:
            count = min(<Py_ssize_t> BLOCK, self.n - start)
            for i in range(count):
                self.block_weights[i] = weights[start + i] - usual_weight
            self.add_gram(&self.block_weights[0], start, count, out)
        return 0

    def grams(self, const double[:, ::1] weights, double variance):
        """Return Xᵀ diag(w) X + variance·S for each row w of `weights`, with both triangles."""
        cdef Py_ssize_t h = weights.shape[0]
        cdef Py_ssize_t k
        self.reserve_grams()
        matrices = np.empty((h, self.m, self.m))
        cdef double[:, :, ::1] out = matrices
        with nogil:
            for k in range(h):
                self.gram(&weights[k, 0], variance, ridge=0, out=&out[k, 0, 0])
                mirror(self.m, &out[k, 0, 0])
        return matrices


cdef aligned_zeros(Py_ssize_t count, dtype):
    """Return a vector of zeros that starts on a cache line."""
    cdef Py_ssize_t n_bytes = count * np.dtype(dtype).itemsize
    space = np.zeros(n_bytes + CACHE_LINE, dtype=np.uint8)
    cdef const unsigned char[::1] view = space
    cdef size_t address = <size_t> &view[0]
    cdef Py_ssize_t offset = (CACHE_LINE - address % CACHE_LINE) % CACHE_LINE
    return space[offset : offset + n_bytes].view(dtype)


cdef double majority_value(Py_ssize_t n, const double* values) noexcept nogil:
    """Return the first or the second distinct value if half of the entries have it, or else 0."""
    cdef Py_ssize_t second = 0
    if 2 * count_equal(n, values, values[0]) >= n:
        return values[0]
    while second < n - 1 and values[second] == values[0]:
        second += 1
    if 2 * count_equal(n, values, values[second]) >= n:
        return values[second]
    return 0


cdef inline Py_ssize_t count_equal(Py_ssize_t n, const double* values, double value) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    for i in range(n):
        count += 1 if values[i] == value else 0
    return count

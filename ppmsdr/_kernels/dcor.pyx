"""Distance correlation (Székely, Rizzo and Bakirov, 2007) in O(n) memory.

With distances a and b, weights w that sum to W, and row sums a_i = Σ_j w_j a_ij, the product of
the two doubly centred matrices is

    Σ_ij w_i w_j a_ij b_ij − 2 Σ_i w_i a_i b_i / W + (Σ_i w_i a_i)(Σ_i w_i b_i) / W²

Points are given with one row for each coordinate.
"""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport dot, fill, unshared, vectorised
from .interrupt cimport poll


cdef vectorised distances_from(
    Py_ssize_t i, const double* points, Py_ssize_t d, Py_ssize_t n, double* out
) noexcept nogil:
    """From point i to the earlier ones."""
    cdef Py_ssize_t c, j
    cdef double own
    fill(i, 0, out)
    for c in range(d):
        own = points[c * n + i]
        for j in range(i):
            out[j] += (points[c * n + j] - own) * (points[c * n + j] - own)
    for j in range(i):
        out[j] = sqrt(out[j])


cdef vectorised add_row(
    Py_ssize_t i, double weight, const double* points, Py_ssize_t d, Py_ssize_t n, double cap,
    const double* y, double own, double y_cap, unshared distances, unshared sums, unshared cross,
) noexcept nogil:
    """On a line or a plane it finds the `distances` too, so that sums fill the wait for roots."""
    cdef Py_ssize_t j
    cdef double first = points[i], second = points[(d > 1) * n + i], across, up, distance
    if d == 2:
        for j in range(i):
            across, up = points[j] - first, points[n + j] - second
            distances[j] = distance = sqrt(across * across + up * up)
            sums[j] += weight * distance
            cross[j] += weight * distance * min(fabs(y[j] - own), y_cap)
        return
    for j in range(i if d == 1 else 0):
        distances[j] = min(fabs(points[j] - first), cap)
    for j in range(i):
        sums[j] += weight * distances[j]
        cross[j] += weight * distances[j] * min(fabs(y[j] - own), y_cap)


cdef class DistanceCorrelation:
    """The V-statistic between one response and any number of score matrices.

    Distances in y are capped at `cap`. With class numbers and a cap of 1 they are proportional
    to the distances between one-hot labels.
    """

    cdef const double[:, ::1] y
    cdef const double[::1] weights
    cdef Py_ssize_t n
    cdef double cap, weight, y_variance, work
    cdef double[::1] y_sums, sums, cross, distances, y_distances

    def __init__(self, y, double cap, weights=None):
        self.y, self.cap = np.atleast_2d(y), cap
        self.n = self.y.shape[1]
        self.weights = np.ones(self.n) if weights is None else weights
        self.weight = np.sum(self.weights)
        space = np.zeros((5, self.n))
        self.y_sums, self.sums, self.cross, self.distances, self.y_distances = space
        cdef double products
        with nogil:
            products = self.add_pairs(self.y.shape[0], &self.y[0, 0], cap)
        self.y_sums[:] = self.sums
        self.y_variance = self.centred(products, &self.y_sums[0], &self.y_sums[0])

    def __call__(self, double[:, ::1] scores, double constant_sd=0):
        """The correlation with `scores`, which are overwritten. Constant ones are dropped."""
        cdef Py_ssize_t n = self.n, c, i, kept = 0
        cdef double mean, spread, squares = 0, covariance = 0, variance = 0
        with nogil:
            for c in range(scores.shape[0]):
                mean = self.total(n, &scores[c, 0]) / self.weight
                for i in range(n):
                    scores[kept, i] = scores[c, i] - mean
                spread = self.product(&scores[kept, 0], &scores[kept, 0])
                if spread > 0 and sqrt(spread / (n - 1)) >= constant_sd:
                    squares += 2 * self.weight * spread
                    kept += 1
            if kept:
                covariance = self.add_pairs(kept, &scores[0, 0], 1e300)
                covariance = self.centred(covariance, &self.y_sums[0], &self.sums[0])
                variance = self.centred(squares, &self.sums[0], &self.sums[0])
        if covariance <= 0 or variance <= 0 or self.y_variance <= 0:
            return 0.0
        return sqrt(covariance / (sqrt(variance) * sqrt(self.y_variance)))

    cdef double add_pairs(self, Py_ssize_t d, const double* points, double cap) except -1 nogil:
        """Set the row `sums` of the points' distances a, and return Σ w_i w_j a_ij b_ij."""
        cdef Py_ssize_t n = self.n, q = self.y.shape[0], i
        cdef const double* y = &self.y[0, 0] if q == 1 else &self.y_distances[0]
        cdef double* distances = &self.distances[0]
        fill(n, 0, &self.sums[0])
        fill(n, 0, &self.cross[0])
        for i in range(1, n):
            if q > 1:
                distances_from(i, &self.y[0, 0], q, n, &self.y_distances[0])
            if d > 2:
                distances_from(i, points, d, n, distances)
            add_row(i, self.weights[i], points, d, n, cap, y, y[i] if q == 1 else 0, self.cap,
                    distances, &self.sums[0], &self.cross[0])
            self.sums[i] += self.total(i, distances)
            poll(&self.work, (d + q + 8) * i)
        return 2 * self.total(n, &self.cross[0])

    cdef inline double total(self, Py_ssize_t count, const double* values) noexcept nogil:
        # BLAS's dasum rounds differently at each address, so results would vary from run to run.
        return dot(count, values, &self.weights[0])

    cdef double product(self, const double* a, const double* b) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n):
            self.distances[i] = a[i] * b[i]
        return self.total(self.n, &self.distances[0])

    cdef double centred(self, double products, const double* a, const double* b) noexcept nogil:
        return (
            products - 2 * self.product(a, b) / self.weight
            + self.total(self.n, a) / self.weight * self.total(self.n, b) / self.weight
        )

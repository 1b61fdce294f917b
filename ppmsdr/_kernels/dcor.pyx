"""Distance correlation (Székely, Rizzo and Bakirov, 2007) in O(n) memory."""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport dot, fill, vectorised
from .interrupt cimport poll

# R drops a score whose standard deviation is below this, about the root of the machine epsilon.
cdef double CONSTANT_SD = 1.5e-8


cdef class DistanceCorrelation:
    """The V-statistic between one response and any number of score matrices.

    Distances in y are capped at `cap`. With class numbers and a cap of 1 they are proportional
    to the distances between one-hot labels.
    """

    cdef const double[::1] y
    cdef Py_ssize_t n
    cdef double cap, y_variance, work
    cdef double[::1] y_sums, sums, cross, distances, ones

    def __init__(self, y, double cap):
        cdef Py_ssize_t n = len(y), i
        cdef double squares = 0
        self.y, self.n, self.cap = y, n, cap
        self.y_sums, self.sums, self.cross, self.distances, self.ones = np.zeros((5, n))
        with nogil:
            fill(n, 1, &self.ones[0])
            for i in range(1, n):
                response_distances(i, &self.y[0], cap, &self.distances[0], &self.y_sums[0])
                self.y_sums[i] += self.total(i, &self.distances[0])
                squares += 2 * dot(i, &self.distances[0], &self.distances[0])
                poll(&self.work, 4 * i)
        self.y_variance = self.centred(squares, &self.y_sums[0], &self.y_sums[0])

    cdef inline double total(self, Py_ssize_t count, const double* values) noexcept nogil:
        # BLAS's dasum rounds differently at each address, so results would vary from run to run.
        return dot(count, values, &self.ones[0])

    cdef double centred(self, double products, const double* a, const double* b) noexcept nogil:
        """The sum of products of two doubly centred distance matrices with row sums a and b."""
        cdef double n = self.n
        return (
            products - 2 * dot(self.n, a, b) / n
            + self.total(self.n, a) / n * self.total(self.n, b) / n
        )

    def __call__(self, double[:, ::1] scores):
        """The correlation with `scores`, which has one row per direction and is overwritten."""
        cdef Py_ssize_t n = self.n, c, i, kept = 0
        cdef double mean, spread, squares = 0, covariance, variance
        with nogil:
            for c in range(scores.shape[0]):
                mean = dot(n, &scores[c, 0], &self.ones[0]) / n
                for i in range(n):
                    scores[kept, i] = scores[c, i] - mean
                spread = dot(n, &scores[kept, 0], &scores[kept, 0])
                if sqrt(spread / (n - 1)) >= CONSTANT_SD:
                    squares += 2 * n * spread
                    kept += 1
            fill(n, 0, &self.sums[0])
            fill(n, 0, &self.cross[0])
            for i in range(1, n if kept else 0):
                score_distances(i, &scores[0, 0], kept, n, &self.y[0], self.cap,
                                &self.distances[0], &self.sums[0], &self.cross[0])
                self.sums[i] += self.total(i, &self.distances[0])
                poll(&self.work, (kept + 8) * i)
            covariance = self.centred(
                2 * self.total(n, &self.cross[0]), &self.y_sums[0], &self.sums[0]
            )
            variance = self.centred(squares, &self.sums[0], &self.sums[0])
        if covariance <= 0 or variance <= 0 or self.y_variance <= 0:
            return 0.0
        return sqrt(covariance / (sqrt(variance) * sqrt(self.y_variance)))


cdef vectorised response_distances(
    Py_ssize_t i, const double* y, double cap, double* distances, double* sums
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double own = y[i]
    for j in range(i):
        distances[j] = min(fabs(y[j] - own), cap)
        sums[j] += distances[j]


cdef vectorised score_distances(
    Py_ssize_t i, const double* scores, Py_ssize_t d, Py_ssize_t n, const double* y, double cap,
    double* distances, double* sums, double* cross,
) noexcept nogil:
    """Distances from row i to the earlier rows, added to their sums and their products with y's."""
    cdef Py_ssize_t c, j
    cdef double own = scores[i], distance
    for j in range(i):
        distances[j] = (scores[j] - own) * (scores[j] - own)
    for c in range(1, d):
        own = scores[c * n + i]
        for j in range(i):
            distances[j] += (scores[c * n + j] - own) * (scores[c * n + j] - own)
    own = y[i]
    for j in range(i):
        distance = sqrt(distances[j])
        distances[j] = distance
        sums[j] += distance
        cross[j] += distance * min(fabs(y[j] - own), cap)

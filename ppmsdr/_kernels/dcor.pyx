"""Distance correlation (Székely, Rizzo and Bakirov, 2007) in O(n) memory.

Let a_ij be the distances between the rows' scores, and b_ij those between their responses. With
weights w that sum to W, and row sums a_i = Σ_j w_j a_ij, the product of the two doubly centred
matrices is

    V(a, b) = Σ_ij w_i w_j a_ij b_ij − 2 Σ_i w_i a_i b_i / W + (Σ_i w_i a_i)(Σ_i w_i b_i) / W²

The squared distance correlation is V(a, b) / √(V(a, a) V(b, b)).

Points are stored as coordinates × rows.
"""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport dot, fill, unshared, vectorised
from .interrupt cimport poll

cdef double NO_CAP = 1e300  # No distance reaches this.


cdef vectorised distances_to_earlier(
    Py_ssize_t i, const double* points, Py_ssize_t d, Py_ssize_t n, double* out
) noexcept nogil:
    """Set out[j] to the distance between the points i and j, for j < i. `points` is d × n."""
    cdef Py_ssize_t c, j
    cdef double coordinate, gap
    fill(i, 0, out)
    for c in range(d):
        coordinate = points[c * n + i]
        for j in range(i):
            gap = points[c * n + j] - coordinate
            out[j] += gap * gap
    for j in range(i):
        out[j] = sqrt(out[j])


cdef vectorised add_pairs_with_earlier(
    Py_ssize_t i, double weight, const double* points, Py_ssize_t d, Py_ssize_t n, double cap,
    const double* y, double y_i, double y_cap,
    unshared distances, unshared row_sums, unshared cross_sums,
) noexcept nogil:
    """Add w_i·a_ij to row_sums[j], and w_i·a_ij·b_ij to cross_sums[j], for j < i.

    b_ij is min(|y[j] − y_i|, y_cap). For d > 2, `distances` must hold the a_ij. Otherwise they
    are computed here and left in `distances`, and for d = 1 they are capped at `cap`.
    """
    cdef Py_ssize_t j
    cdef double first = points[i]  # point i's coordinates
    cdef double second
    cdef double first_gap, second_gap, distance
    if d == 2:
        # In a single loop, the processor adds up the sums while it waits for the square roots.
        second = points[n + i]
        for j in range(i):
            first_gap = points[j] - first
            second_gap = points[n + j] - second
            distance = sqrt(first_gap * first_gap + second_gap * second_gap)
            distances[j] = distance
            row_sums[j] += weight * distance
            cross_sums[j] += weight * distance * min(fabs(y[j] - y_i), y_cap)
        return
    if d == 1:
        for j in range(i):
            distances[j] = min(fabs(points[j] - first), cap)
    for j in range(i):
        row_sums[j] += weight * distances[j]
        cross_sums[j] += weight * distances[j] * min(fabs(y[j] - y_i), y_cap)


cdef class DistanceCorrelation:
    """The V-statistic between one response and any number of score matrices.

    y is a vector, or coordinates × rows. Distances in y are capped at `cap`, which must be
    infinite if y has several coordinates. With class numbers and a cap of 1, the distances are
    proportional to those between one-hot labels.
    """

    cdef Py_ssize_t n
    cdef const double[:, ::1] y
    cdef double y_cap
    cdef const double[::1] weights
    cdef double total_weight  # W
    cdef double[::1] y_row_sums  # b_i
    cdef double y_variance  # V(b, b)
    cdef double[::1] row_sums  # a_i, for the points that `sum_pairs` saw last
    cdef double[::1] cross_sums, distances, y_distances  # scratch space
    cdef double work

    def __init__(self, y, double cap, weights=None):
        cdef double pair_sum
        self.y = np.atleast_2d(y)
        self.y_cap = cap
        self.n = self.y.shape[1]
        self.weights = np.ones(self.n) if weights is None else weights
        self.total_weight = np.sum(self.weights)
        space = np.zeros((5, self.n))
        self.y_row_sums, self.row_sums, self.cross_sums, self.distances, self.y_distances = space
        with nogil:
            pair_sum = self.sum_pairs(self.y.shape[0], &self.y[0, 0], cap)
        self.y_row_sums[:] = self.row_sums
        self.y_variance = self.double_centre(pair_sum, &self.y_row_sums[0], &self.y_row_sums[0])

    def __call__(self, double[:, ::1] scores, double constant_sd=0):
        """Return the distance correlation of y with `scores` (d × n), which are overwritten.

        Scores with a standard deviation below `constant_sd` are dropped. The result is 0 if none
        is left, or if y is constant.
        """
        cdef Py_ssize_t n = self.n
        cdef Py_ssize_t n_kept = 0
        cdef Py_ssize_t c, i
        cdef double squared_distances = 0  # Σ_ij w_i w_j a_ij²
        cdef double covariance = 0
        cdef double variance = 0
        cdef double mean, squares, pair_sum
        with nogil:
            # Centre the scores, and move those that vary to the front.
            for c in range(scores.shape[0]):
                mean = self.weighted_sum(n, &scores[c, 0]) / self.total_weight
                for i in range(n):
                    scores[n_kept, i] = scores[c, i] - mean
                squares = self.weighted_dot(&scores[n_kept, 0], &scores[n_kept, 0])
                if squares > 0 and sqrt(squares / (n - 1)) >= constant_sd:
                    squared_distances += 2 * self.total_weight * squares
                    n_kept += 1
            if n_kept > 0:
                pair_sum = self.sum_pairs(n_kept, &scores[0, 0], NO_CAP)
                covariance = self.double_centre(pair_sum, &self.y_row_sums[0], &self.row_sums[0])
                variance = self.double_centre(
                    squared_distances, &self.row_sums[0], &self.row_sums[0]
                )
        if covariance <= 0 or variance <= 0 or self.y_variance <= 0:
            return 0.0
        return sqrt(covariance / (sqrt(variance) * sqrt(self.y_variance)))

    cdef double sum_pairs(self, Py_ssize_t d, const double* points, double cap) except -1 nogil:
        """Return Σ_ij w_i w_j a_ij b_ij for the distances a of d × n points, and set `row_sums`."""
        cdef Py_ssize_t n = self.n
        cdef Py_ssize_t y_dimension = self.y.shape[0]
        cdef double* distances = &self.distances[0]
        cdef const double* y
        cdef double y_i
        cdef Py_ssize_t i
        fill(n, 0, &self.row_sums[0])
        fill(n, 0, &self.cross_sums[0])
        for i in range(1, n):
            if y_dimension == 1:
                y = &self.y[0, 0]
                y_i = y[i]
            else:
                # The distances from row i serve as a scalar response, in which row i lies at 0.
                distances_to_earlier(i, &self.y[0, 0], y_dimension, n, &self.y_distances[0])
                y = &self.y_distances[0]
                y_i = 0
            if d > 2:
                distances_to_earlier(i, points, d, n, distances)
            add_pairs_with_earlier(
                i, self.weights[i], points, d, n, cap, y, y_i, self.y_cap,
                distances, &self.row_sums[0], &self.cross_sums[0],
            )
            self.row_sums[i] += self.weighted_sum(i, distances)
            poll(&self.work, (d + y_dimension + 8) * i)
        return 2 * self.weighted_sum(n, &self.cross_sums[0])

    cdef double double_centre(
        self, double pair_sum, const double* a, const double* b
    ) noexcept nogil:
        """Return V(a, b), given its first term and the row sums of both distance matrices."""
        cdef double W = self.total_weight
        cdef double a_total = self.weighted_sum(self.n, a)
        cdef double b_total = self.weighted_sum(self.n, b)
        return pair_sum - 2 * self.weighted_dot(a, b) / W + a_total / W * b_total / W

    cdef inline double weighted_sum(self, Py_ssize_t count, const double* values) noexcept nogil:
        """Return Σ w_i·values[i] over the first `count` rows."""
        # BLAS's dasum rounds differently at each address, so results would vary from run to run.
        return dot(count, values, &self.weights[0])

    cdef double weighted_dot(self, const double* a, const double* b) noexcept nogil:
        """Return Σ w_i a_i b_i. This overwrites `distances`."""
        cdef double* products = &self.distances[0]
        cdef Py_ssize_t i
        for i in range(self.n):
            products[i] = a[i] * b[i]
        return self.weighted_sum(self.n, products)

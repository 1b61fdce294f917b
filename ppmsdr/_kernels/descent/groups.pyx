"""The penalty on groups of rows of Θ, and the update of one group under it."""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt

from ..common cimport norm
from ..model.penalty cimport penalty_value

# Newton's method squares the error, so after a relative step this short only rounding is left.
cdef double LAST_STEP = 1e-8

cdef enum:
    MAX_STEPS = 50


cdef class GroupPenalty:
    """The penalty Σ_g P(‖Θ_g‖; λ_g) + ρ_g ‖Θ_g‖²/2.

    Group g is the rows from ``starts[g]`` up to ``starts[g + 1]``, and its size ‖Θ_g‖ is their
    Frobenius norm. λ_g is ``strengths[g]`` and ρ_g is ``ridges[g]``. A group whose λ_g is 0, such
    as the intercepts, is free. `gamma` and `onset` choose P, as in `make_penalty`.
    """

    def __init__(self, starts, strengths, ridges, double gamma, double onset):
        self.starts = starts
        self.strengths = strengths
        self.ridges = ridges
        self.gamma = gamma
        self.onset = onset
        self.n_groups = self.strengths.shape[0]
        self.m = self.starts[self.n_groups]

    def widths(self):
        """Return, for each row of Θ, the number of rows in its group."""
        counts = np.diff(self.starts)
        return np.repeat(counts, counts)

    def sizes(self, const double[:, ::1] theta):
        """Return ‖Θ_g‖ for each group."""
        cdef Py_ssize_t g, j, k
        cdef double squares
        space = np.zeros(self.m)
        cdef double[::1] out = space
        for k in range(theta.shape[0]):
            for j in range(self.m):
                out[j] += theta[k, j] * theta[k, j]
        # No group starts before its own number, so the sizes can overwrite the rows' squares.
        for g in range(self.n_groups):
            squares = 0
            for j in range(self.starts[g], self.starts[g + 1]):
                squares += out[j]
            out[g] = sqrt(squares) if squares != 0 else 0  # Most groups need no root.
        return space[: self.n_groups]

    def value(self, const double[:, ::1] theta):
        """Return the penalty at Θ."""
        cdef double[::1] sizes = self.sizes(theta)
        cdef double total = 0
        cdef double size
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            size = sizes[g]
            if size > 0:
                total += penalty_value(self.of_group(g), size) + self.ridges[g] * size ** 2 / 2
        return total

    def violations(self, const double[:, ::1] theta, const double[:, ::1] gradient):
        """Return each group's distance from stationarity, given the smooth part's gradient."""
        cdef Py_ssize_t h = theta.shape[0]
        cdef double[::1] sizes = self.sizes(theta)
        distances = self.sizes(gradient)
        cdef double[::1] out = distances
        cdef double slope
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            if sizes[g] == 0:
                out[g] = max(out[g] - self.strengths[g], 0.0)
            else:
                slope = self.slope(g, sizes[g])
                out[g] = self.violation(g, h, &theta[0, 0], &gradient[0, 0], sizes[g], slope)
        return distances

    def tangent(self, const double[:, ::1] theta):
        """Return the convex bound that replaces P by its tangent at Θ. That is a weighted lasso."""
        cdef Py_ssize_t h = theta.shape[0]
        cdef double[::1] slopes = np.empty(self.n_groups)
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            slopes[g] = self.slope(g, self.size(g, h, &theta[0, 0]))
        return GroupPenalty(self.starts, slopes, self.ridges, gamma=0, onset=INFINITY)

    def chord(self, const double[:, ::1] theta, const double[:, ::1] step):
        """Return how much ``tangent(theta)`` rises from Θ to Θ + step."""
        cdef Py_ssize_t h = theta.shape[0]
        cdef double total = 0
        cdef double size, change
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            size = self.size(g, h, &theta[0, 0])
            change = self.size_change(g, h, &theta[0, 0], &step[0, 0])
            total += change * (self.slope(g, size) + self.ridges[g] * (size + 0.5 * change))
        return total

    cdef double size_change(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* step
    ) noexcept nogil:
        """Return ‖Θ_g + step_g‖ − ‖Θ_g‖. It is (a² − b²)/(a + b), in which no digits cancel."""
        cdef double squares_change = 0
        cdef double new_squares = 0
        cdef double old, new
        cdef Py_ssize_t j, k
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                old = theta[k * self.m + j]
                new = old + step[k * self.m + j]
                squares_change += step[k * self.m + j] * (old + new)
                new_squares += new * new
        if squares_change == 0:
            return 0
        return squares_change / (sqrt(new_squares) + self.size(g, h, theta))

    cdef double violation(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* gradient,
        double size, double slope,
    ) noexcept nogil:
        """Return the distance from minus the gradient to the penalty's subdifferential, in group g.

        `size` is ‖Θ_g‖, and `slope` is P′ there.
        """
        cdef double squares = 0
        cdef double total_slope, entry
        cdef Py_ssize_t j, k
        if size == 0:
            return max(self.size(g, h, gradient) - slope, 0.0)
        total_slope = slope + self.ridges[g] * size
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                entry = gradient[k * self.m + j] + total_slope * (theta[k * self.m + j] / size)
                squares += entry * entry
        return sqrt(squares)

    cdef void minimise_group(
        self, Py_ssize_t g, double slope, Py_ssize_t h, const double* theta, const double* gradient,
        const double* bounds, bint shared_bounds, double* out, double* scratch,
    ) noexcept nogil:
        """Set `out` to the Θ_g that minimises a simple bound on a quadratic plus this penalty.

        The bound replaces P by its tangent, whose slope is given, and each machine's Hessian by
        the diagonal matrix of its `bounds`. Those are h × m, or 1 × m with `shared_bounds`.

        `out` and `scratch` are (rows of the group) × h.
        """
        cdef double* curvatures = scratch
        cdef Py_ssize_t n_entries = 0
        cdef Py_ssize_t j, k
        cdef double bound
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                bound = bounds[j if shared_bounds else k * self.m + j]
                out[n_entries] = bound * theta[k * self.m + j] - gradient[k * self.m + j]
                curvatures[n_entries] = bound + self.ridges[g]
                n_entries += 1
        soft_threshold(n_entries, out, curvatures, slope)


cdef void soft_threshold(Py_ssize_t n, double* z, const double* d, double slope) noexcept nogil:
    """Replace z by the θ that minimises Σ_i (d_i θ_i²/2 − z_i θ_i) + slope·‖θ‖.

    That is θ_i = z_i ‖θ‖/(d_i ‖θ‖ + slope), so only ‖θ‖ has to be found.
    """
    cdef double size = thresholded_size(n, z, d, slope)
    cdef Py_ssize_t i
    for i in range(n):
        if size > 0 and d[i] > 0:
            z[i] = z[i] * size / (d[i] * size + slope)
        else:
            z[i] = 0


cdef double thresholded_size(
    Py_ssize_t n, const double* z, const double* d, double slope
) noexcept nogil:
    """Return the t = ‖θ‖ of `soft_threshold`, or a number that is not positive if θ is 0.

    t solves f(t) = Σ_i (z_i/(d_i t + slope))² = 1. Newton's method on 1/√f rises to it from the
    solution that has the largest d_i in place of each.
    """
    cdef double largest_d = d[0]
    cdef double smallest_d = d[0]
    cdef double size, ratio, f, descent, step
    cdef Py_ssize_t i, _
    for i in range(n):
        largest_d = max(largest_d, d[i])
        smallest_d = min(smallest_d, d[i])
    if not largest_d > 0:
        return 0
    size = (norm(n, z, 1) - slope) / largest_d
    # The start is exact if all d_i are equal. Without a slope, θ does not depend on t.
    if not (size > 0 and slope > 0 and smallest_d < largest_d):
        return size

    for _ in range(MAX_STEPS):
        f = 0
        descent = 0  # −f′/2
        for i in range(n):
            ratio = z[i] / (d[i] * size + slope)
            f += ratio * ratio
            descent += ratio * ratio * d[i] / (d[i] * size + slope)
        step = f * (sqrt(f) - 1) / descent
        size += step
        if not fabs(step) > LAST_STEP * size:
            break
    return size

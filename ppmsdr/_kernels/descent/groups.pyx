"""The penalty on groups of rows of Θ:

    Σ_g P(‖Θ_g‖; λ_g) + ρ_g ‖Θ_g‖²/2

Group g is the rows from ``starts[g]`` up to ``starts[g + 1]``, and ‖·‖ is the Frobenius norm.
A group whose strength λ_g is 0, such as the intercepts, is free.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt

from ..common cimport norm
from ..model.penalty cimport penalty_value


cdef class GroupPenalty:
    def __init__(self, starts, strengths, ridges, double gamma, double onset):
        self.starts, self.strengths, self.ridges = starts, strengths, ridges
        self.count = self.strengths.shape[0]
        self.m = self.starts[self.count]
        self.gamma, self.onset = gamma, onset

    cdef double growth(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* step
    ) noexcept nogil:
        """‖Θ_g + step_g‖ − ‖Θ_g‖, without cancellation."""
        cdef Py_ssize_t j, k
        cdef double gain = 0, after = 0, old, new
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                old = theta[k * self.m + j]
                new = old + step[k * self.m + j]
                gain += step[k * self.m + j] * (old + new)
                after += new * new
        return gain / (sqrt(after) + self.size(g, h, theta)) if gain != 0 else 0

    cdef double violation(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* gradient,
        double size, double slope,
    ) noexcept nogil:
        """The distance from minus the gradient to the subdifferential, where P′ is `slope`."""
        cdef Py_ssize_t j, k
        cdef double entry, total = 0
        if size == 0:
            return max(self.size(g, h, gradient) - slope, 0.0)
        slope += self.ridges[g] * size
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                entry = gradient[k * self.m + j] + slope * (theta[k * self.m + j] / size)
                total += entry * entry
        return sqrt(total)

    def widths(self):
        """For each row of Θ, how many rows its group has."""
        counts = np.diff(self.starts)
        return np.repeat(counts, counts)

    def sizes(self, const double[:, ::1] theta):
        """‖Θ_g‖ for each group."""
        cdef Py_ssize_t g, j, k
        cdef double total
        squares = np.zeros(self.m)
        cdef double[::1] out = squares
        for k in range(theta.shape[0]):
            for j in range(self.m):
                out[j] += theta[k, j] * theta[k, j]
        for g in range(self.count):
            total = 0
            for j in range(self.starts[g], self.starts[g + 1]):
                total += out[j]
            out[g] = sqrt(total) if total else 0
        return squares[: self.count]

    def violations(self, const double[:, ::1] theta, const double[:, ::1] gradient):
        """How far each group is from stationary."""
        cdef Py_ssize_t h = theta.shape[0], g
        result = self.sizes(gradient)
        cdef double[::1] out = result, sizes = self.sizes(theta)
        for g in range(self.count):
            if sizes[g] == 0:
                out[g] = max(out[g] - self.strengths[g], 0.0)
            else:
                out[g] = self.violation(
                    g, h, &theta[0, 0], &gradient[0, 0], sizes[g], self.slope(g, sizes[g])
                )
        return result

    def value(self, const double[:, ::1] theta):
        cdef Py_ssize_t g
        cdef double total = 0
        cdef double[::1] sizes = self.sizes(theta)
        for g in range(self.count):
            if sizes[g] > 0:
                total += penalty_value(self.terms(g), sizes[g]) + self.ridges[g] * sizes[g] ** 2 / 2
        return total

    def chord(self, const double[:, ::1] theta, const double[:, ::1] step):
        """The change along `step` in the `tangent` at Θ."""
        cdef Py_ssize_t h = theta.shape[0], g
        cdef double total = 0, size, growth
        for g in range(self.count):
            size = self.size(g, h, &theta[0, 0])
            growth = self.growth(g, h, &theta[0, 0], &step[0, 0])
            total += growth * (self.slope(g, size) + self.ridges[g] * (size + 0.5 * growth))
        return total

    def tangent(self, const double[:, ::1] theta):
        """The convex bound that replaces P by its tangent at Θ, which is a weighted lasso."""
        cdef Py_ssize_t g
        cdef double[::1] slopes = np.empty(self.count)
        for g in range(self.count):
            slopes[g] = self.slope(g, self.size(g, theta.shape[0], &theta[0, 0]))
        return GroupPenalty(self.starts, slopes, self.ridges, 0, INFINITY)

    cdef void minimiser(
        self, Py_ssize_t g, double slope, Py_ssize_t h, const double* theta, const double* gradient,
        const double* bounds, bint shared, double* out, double* work,
    ) noexcept nogil:
        """Of the model over group g, with diagonal `bounds` in place of its blocks of H.

        The machines have one row of those if they are `shared`. `out` runs over machines fastest.
        """
        cdef Py_ssize_t j, k, i = 0
        cdef double bound
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                bound = bounds[j if shared else k * self.m + j]
                out[i] = bound * theta[k * self.m + j] - gradient[k * self.m + j]
                work[i] = bound + self.ridges[g]
                i += 1
        shrink(i, out, work, slope)


cdef void shrink(Py_ssize_t n, double* pull, const double* d, double slope) noexcept nogil:
    """Replace `pull` by the θ that minimises Σ_i (d_i θ_i²/2 − pull_i θ_i) + slope·‖θ‖."""
    cdef Py_ssize_t i, attempt
    cdef double steepest = d[0], flattest = d[0], size, squares, derivative, share, growth
    for i in range(n):
        steepest, flattest = max(steepest, d[i]), min(flattest, d[i])
    size = (norm(n, pull, 1) - slope) / steepest if steepest > 0 else 0
    # ‖θ‖ solves Σ (pull_i / (d_i‖θ‖ + slope))² = 1. Newton's method rises to it.
    for attempt in range(50 if size > 0 and slope > 0 and flattest < steepest else 0):
        squares = derivative = 0
        for i in range(n):
            share = pull[i] / (d[i] * size + slope)
            squares += share * share
            derivative += share * share * d[i] / (d[i] * size + slope)
        growth = squares * (sqrt(squares) - 1) / derivative
        size += growth
        if not fabs(growth) > 1e-8 * size:
            break
    for i in range(n):
        pull[i] = pull[i] * size / (d[i] * size + slope) if size > 0 and d[i] > 0 else 0

"""The penalty on groups of rows of Θ:

    Σ_g P(‖Θ_g‖; λ_g) + ρ_g ‖Θ_g‖²/2

Group g is the rows from ``starts[g]`` up to ``starts[g + 1]``, and ‖·‖ is the Frobenius norm.
A group whose strength λ_g is 0, such as the intercepts, is free.
"""

import numpy as np

from libc.math cimport sqrt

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

    def sizes(self, const double[:, ::1] theta):
        """‖Θ_g‖ for each group."""
        cdef Py_ssize_t g
        result = np.empty(self.count)
        cdef double[::1] out = result
        for g in range(self.count):
            out[g] = self.size(g, theta.shape[0], &theta[0, 0])
        return result

    def violations(self, const double[:, ::1] theta, const double[:, ::1] gradient):
        """How far each group is from stationary."""
        cdef Py_ssize_t h = theta.shape[0], g
        cdef double size
        result = np.empty(self.count)
        cdef double[::1] out = result
        for g in range(self.count):
            size = self.size(g, h, &theta[0, 0])
            out[g] = self.violation(g, h, &theta[0, 0], &gradient[0, 0], size, self.slope(g, size))
        return result

    def value(self, const double[:, ::1] theta):
        cdef Py_ssize_t g
        cdef double total = 0, size
        for g in range(self.count):
            size = self.size(g, theta.shape[0], &theta[0, 0])
            if size > 0:
                total += penalty_value(self.terms(g), size) + 0.5 * self.ridges[g] * size * size
        return total

    def chord(self, const double[:, ::1] theta, const double[:, ::1] step):
        """The change along `step` in the convex bound that replaces P by its tangent at Θ."""
        cdef Py_ssize_t h = theta.shape[0], g
        cdef double total = 0, size, growth
        for g in range(self.count):
            size = self.size(g, h, &theta[0, 0])
            growth = self.growth(g, h, &theta[0, 0], &step[0, 0])
            total += growth * (self.slope(g, size) + self.ridges[g] * (size + 0.5 * growth))
        return total

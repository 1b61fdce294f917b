"""A quadratic plus a row penalty, which is the inner problem of the exact solver:

    Σ_k [g_kᵀ(θ_k − θ⁰_k) + ½ (θ_k − θ⁰_k)ᵀ H_k (θ_k − θ⁰_k)] + Σ_j P(‖Θ_j‖)

This module measures stationarity and sweeps over the rows. `newton` finishes the job.
"""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport add_multiple, norm
from .interrupt cimport poll
from .penalty cimport Penalty, as_penalty, penalty_slope, penalty_total


cdef inline double row_violation(
    Py_ssize_t h, const double* theta, const double* gradient, Py_ssize_t stride,
    double size, double slope,
) noexcept nogil:
    """The distance from minus the gradient to the penalty's subdifferential."""
    cdef Py_ssize_t k
    cdef double entry, total = 0
    if size == 0:
        return max(norm(h, gradient, stride) - slope, 0.0)
    for k in range(h):
        entry = gradient[k * stride] + slope * (theta[k * stride] / size)
        total += entry * entry
    return sqrt(total)


def violations(const double[:, ::1] theta, const double[:, ::1] gradient, penalty):
    """How far each row of Θ is from stationary. Row 0 is unpenalised."""
    cdef Py_ssize_t h = theta.shape[0], m = theta.shape[1], j
    cdef Penalty terms = as_penalty(penalty)
    cdef double size
    result = np.empty(m)
    cdef double[::1] out = result
    for j in range(m):
        size = norm(h, &theta[0, j], m)
        out[j] = row_violation(
            h, &theta[0, j], &gradient[0, j], m, size, penalty_slope(terms, size) if j else 0
        )
    return result


def penalty_of(const double[:, ::1] theta, penalty):
    return penalty_total(as_penalty(penalty), &theta[0, 0], theta.shape[0], theta.shape[1])


def tangent_change(const double[:, ::1] theta, const double[:, ::1] step, penalty):
    """The change along `step` in the convex bound Σ P′(‖Θ_j‖)·‖·‖ on the penalty."""
    cdef Py_ssize_t h = theta.shape[0], m = theta.shape[1], j
    cdef Penalty terms = as_penalty(penalty)
    cdef double total = 0
    for j in range(1, m):
        total += (
            penalty_slope(terms, norm(h, &theta[0, j], m))
            * norm_change(h, &theta[0, j], &step[0, j], m)
        )
    return total


cdef class QuadraticModel:
    """The problem above, with one H for all machines or one each.

    `theta` and `gradient` are updated in place. The first `free` rows are unpenalised.
    """

    def __init__(self, hessians, gradient, theta, Py_ssize_t free):
        self.hessians, self.gradient, self.theta, self.free = hessians, gradient, theta, free
        self.h, self.m = theta.shape
        self.pull = np.empty(self.h)
        self.tangents = np.empty(self.m)

    cdef double sweep(self) except -1 nogil:
        """Minimise over each row in turn. Return the largest violation met, in tolerances."""
        cdef Py_ssize_t j
        cdef double worst = 0, size, slope, violation
        self.active = 0
        for j in range(self.m):
            size = self.size(j)
            slope = self.slope(j, size)
            violation = row_violation(
                self.h, &self.theta[0, j], &self.gradient[0, j], self.m, size, slope
            ) / self.tolerance[j]
            worst = max(worst, violation)
            if violation > 0.5:
                self.update_row(j, slope)
                poll(&self.work, 2.0 * self.h * self.m)
            self.active += size > 0
        return worst

    cdef void update_row(self, Py_ssize_t j, double slope) noexcept nogil:
        """Minimise Σ_k (d_k θ_k²/2 − pull_k θ_k) + slope·‖θ‖, where d_k = H_k[j, j]."""
        cdef Py_ssize_t k, attempt
        cdef double steepest = 0, size, squares, derivative, d, share, growth, new
        for k in range(self.h):
            d = self.column(k, j)[j]
            self.pull[k] = d * self.theta[k, j] - self.gradient[k, j]
            steepest = max(steepest, d)
        size = (norm(self.h, &self.pull[0], 1) - slope) / steepest if steepest > 0 else 0
        # The norm solves Σ (pull_k / (d_k·size + slope))² = 1. Newton's method rises to it.
        for attempt in range(50 if size > 0 and self.hessians.shape[0] > 1 else 0):
            squares = derivative = 0
            for k in range(self.h):
                d = self.column(k, j)[j]
                share = self.pull[k] / (d * size + slope)
                squares += share * share
                derivative += share * share * d / (d * size + slope)
            growth = squares * (sqrt(squares) - 1) / derivative
            size += growth
            if not fabs(growth) > 1e-8 * size:
                break
        for k in range(self.h):
            new = self.pull[k] * size / (self.column(k, j)[j] * size + slope) if size > 0 else 0
            add_multiple(self.m, new - self.theta[k, j], self.column(k, j), &self.gradient[k, 0])
            self.theta[k, j] = new

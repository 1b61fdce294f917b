"""The sweeps of `quadratic`, for so many columns that H_k = Xᵀ diag(v_k) X is not worth forming.

The gradient of machine k is Xᵀr_k, and a change δ in θ_jk adds δ v_k∘x_j to the residual r_k.
Column 0 is the intercept. The variance term does not bend it, so its v_k is less by `variance`.
"""

import numpy as np

from ..common cimport add_dots, fill, vectorised
from ..interrupt cimport poll
from .groups cimport GroupPenalty


cdef vectorised add_changes(
    Py_ssize_t h, Py_ssize_t n, const double* changes, const double* column, const double* v,
    Py_ssize_t stride, double less, double* residuals,
) noexcept nogil:
    cdef Py_ssize_t i, k = 0
    cdef double a, b, c, moved
    while stride == 0 and k + 3 <= h:  # machines that share v share its loads too
        a, b, c = changes[k], changes[k + 1], changes[k + 2]
        for i in range(n):
            moved = column[i] * (v[i] - less)
            residuals[k * n + i] += a * moved
            residuals[(k + 1) * n + i] += b * moved
            residuals[(k + 2) * n + i] += c * moved
        k += 3
    for k in range(k, h):
        a = changes[k]
        for i in range(n):
            residuals[k * n + i] += a * column[i] * (v[k * stride + i] - less)


cdef class ResidualModel:
    """`columns` is Xᵀ, and `v` has a row for all machines or for each.

    `theta` and `residuals` are updated in place.
    """

    cdef const double[:, ::1] columns, v
    cdef double[:, ::1] theta, residuals, gradient, bounds
    cdef const double[::1] tolerance
    cdef double[::1] pull, stiffness, products
    cdef GroupPenalty penalty
    cdef Py_ssize_t h, m, n
    cdef double variance, work

    def __init__(self, columns, v, double variance, bounds, residuals, theta, penalty, tolerance):
        """`bounds` holds a diagonal that lies above each group's block of H."""
        self.columns, self.v, self.variance, self.bounds = columns, v, variance, bounds
        self.residuals, self.theta = residuals, theta
        self.penalty, self.tolerance = penalty, tolerance
        self.h, (self.m, self.n) = len(theta), columns.shape
        self.gradient = np.empty((self.h, self.m))
        self.pull, self.stiffness = np.empty((2, self.h * self.m))
        self.products = np.empty(self.h)

    def sweep(self):
        """Update each group in turn. Return the largest violation met, in tolerances."""
        cdef Py_ssize_t g, j, k
        cdef double worst = 0, size, slope, violation
        with nogil:
            for g in range(self.penalty.count):
                for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                    fill(self.h, 0, &self.products[0])
                    add_dots(self.h, self.n, 1, &self.residuals[0, 0], self.n, &self.columns[j, 0],
                             &self.products[0])
                    for k in range(self.h):
                        self.gradient[k, j] = self.products[k]
                size = self.penalty.size(g, self.h, &self.theta[0, 0])
                slope = self.penalty.slope(g, size)
                violation = self.penalty.violation(
                    g, self.h, &self.theta[0, 0], &self.gradient[0, 0], size, slope
                ) / self.tolerance[g]
                worst = max(worst, violation)
                if violation > 0.1:
                    self.update_group(g, slope)
                poll(&self.work, 4.0 * self.h * self.n)
        return worst

    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil:
        cdef Py_ssize_t j, k, i = 0
        self.penalty.minimiser(
            g, slope, self.h, &self.theta[0, 0], &self.gradient[0, 0], &self.bounds[0, 0],
            self.bounds.shape[0] == 1, &self.pull[0], &self.stiffness[0],
        )
        for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
            for k in range(self.h):
                self.products[k] = self.pull[i] - self.theta[k, j]
                self.theta[k, j] = self.pull[i]
                i += 1
            add_changes(self.h, self.n, &self.products[0], &self.columns[j, 0], &self.v[0, 0],
                        self.n * (self.v.shape[0] > 1), 0 if j else self.variance,
                        &self.residuals[0, 0])

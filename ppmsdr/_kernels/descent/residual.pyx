"""The sweeps of `quadratic`, for so many columns that H_k = Xᵀ diag(v_k) X is not worth forming.

The gradient of machine k is Xᵀr_k, and a change δ in θ_jk adds δ·v_k∘x_j to the residual r_k.
"""

import numpy as np

from ..common cimport add_dots, fill, vectorised
from ..interrupt cimport poll
from .groups cimport GroupPenalty

# A sweep skips a group whose violation is at most this share of its tolerance.
cdef double SKIPPED_VIOLATION = 0.1


cdef vectorised update_residuals(
    Py_ssize_t h, Py_ssize_t n, const double* changes, const double* column,
    const double* v, Py_ssize_t v_stride, double v_offset, double* residuals,
) noexcept nogil:
    """Add changes[k]·column∘(v_k − v_offset) to each r_k. `v_stride` is 0 if they share v."""
    # Machines that share v are taken three at a time, so that they share its loads too.
    cdef Py_ssize_t n_in_threes = h - h % 3 if v_stride == 0 else 0
    cdef double change, second_change, third_change, weighted
    cdef Py_ssize_t i, k
    for k in range(0, n_in_threes, 3):
        change = changes[k]
        second_change = changes[k + 1]
        third_change = changes[k + 2]
        for i in range(n):
            weighted = column[i] * (v[i] - v_offset)
            residuals[k * n + i] += change * weighted
            residuals[(k + 1) * n + i] += second_change * weighted
            residuals[(k + 2) * n + i] += third_change * weighted
    for k in range(n_in_threes, h):
        change = changes[k]
        for i in range(n):
            residuals[k * n + i] += change * column[i] * (v[k * v_stride + i] - v_offset)


cdef class ResidualModel:
    """The problem of a `QuadraticModel`, held as residuals over the rows.

    `columns` is Xᵀ. `v` is h × n, or 1 × n if the machines share it. It includes the constant
    `variance`, which comes from the term θᵀSθ and so does not apply to the intercept in column 0.
    For each row of `v`, `bounds` has a diagonal that lies above each group's block of H.

    `theta` (h × m) and `residuals` (h × n) are updated in place.
    """

    cdef Py_ssize_t h, m, n
    cdef const double[:, ::1] columns, v
    cdef double variance
    cdef double[:, ::1] bounds, residuals, theta
    cdef GroupPenalty penalty
    cdef const double[::1] tolerance
    cdef double[:, ::1] gradient  # valid only in the group that a sweep has reached
    cdef double[::1] new_group, scratch
    cdef double[::1] per_machine  # scratch space for one row of the gradient, or of the step
    cdef double work

    def __init__(self, columns, v, double variance, bounds, residuals, theta, penalty, tolerance):
        self.columns = columns
        self.v = v
        self.variance = variance
        self.bounds = bounds
        self.residuals = residuals
        self.theta = theta
        self.penalty = penalty
        self.tolerance = tolerance
        self.h = len(theta)
        self.m, self.n = columns.shape
        self.gradient = np.empty((self.h, self.m))
        self.new_group, self.scratch = np.empty((2, self.h * self.m))
        self.per_machine = np.empty(self.h)

    def sweep(self):
        """Update each group in turn, and return the largest violation met, in tolerances."""
        cdef double worst = 0
        cdef double size, slope, violation
        cdef Py_ssize_t g
        with nogil:
            for g in range(self.penalty.n_groups):
                self.set_gradient(g)
                size = self.penalty.size(g, self.h, &self.theta[0, 0])
                slope = self.penalty.slope(g, size)
                violation = self.penalty.violation(
                    g, self.h, &self.theta[0, 0], &self.gradient[0, 0], size, slope
                )
                violation /= self.tolerance[g]
                worst = max(worst, violation)
                if violation > SKIPPED_VIOLATION:
                    self.update_group(g, slope)
                poll(&self.work, 4.0 * self.h * self.n)
        return worst

    cdef inline void set_gradient(self, Py_ssize_t g) noexcept nogil:
        """Compute group g's part of the gradient from the residuals."""
        cdef double* dots = &self.per_machine[0]
        cdef Py_ssize_t j, k
        for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
            fill(self.h, 0, dots)
            add_dots(self.h, self.n, 1, &self.residuals[0, 0], self.n, &self.columns[j, 0], dots)
            for k in range(self.h):
                self.gradient[k, j] = dots[k]

    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil:
        """Move Θ_g to the minimiser of its bound, where P′ is `slope`, and update the residuals."""
        cdef Py_ssize_t h = self.h
        cdef Py_ssize_t start = self.penalty.starts[g]
        cdef Py_ssize_t v_stride = self.n if self.v.shape[0] > 1 else 0
        cdef double* new_group = &self.new_group[0]  # (rows of the group) × h
        cdef double* changes = &self.per_machine[0]
        cdef double new, v_offset
        cdef Py_ssize_t j, k
        self.penalty.minimise_group(
            g, slope, h, &self.theta[0, 0], &self.gradient[0, 0], &self.bounds[0, 0],
            shared_bounds=self.bounds.shape[0] == 1, out=new_group, scratch=&self.scratch[0],
        )
        for j in range(start, self.penalty.starts[g + 1]):
            for k in range(h):
                new = new_group[(j - start) * h + k]
                changes[k] = new - self.theta[k, j]
                self.theta[k, j] = new
            v_offset = self.variance if j == 0 else 0
            update_residuals(
                h, self.n, changes, &self.columns[j, 0],
                &self.v[0, 0], v_stride, v_offset, &self.residuals[0, 0],
            )

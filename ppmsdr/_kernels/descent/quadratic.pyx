"""Block coordinate descent on a quadratic plus a GroupPenalty:

    Σ_k [g_kᵀ(θ_k − θ⁰_k) + ½ (θ_k − θ⁰_k)ᵀ H_k (θ_k − θ⁰_k)] + penalty(Θ)

`newton` finishes the job where sweeps are slow.
"""

import numpy as np

from libc.math cimport fabs
cimport scipy.linalg.cython_blas as blas

from ..common cimport add_combination, add_multiple, blas_int
from ..interrupt cimport poll


cdef class QuadraticModel:
    """The problem above, with one H for all machines or one each.

    `theta` and `gradient` are updated in place. `tolerance` has an entry for each group.
    """

    def __init__(self, hessians, gradient, theta, GroupPenalty penalty, tolerance):
        cdef Py_ssize_t k, g, j, l
        cdef double share
        self.hessians, self.gradient, self.theta = hessians, gradient, theta
        self.penalty, self.tolerance = penalty, tolerance
        self.h, self.m = theta.shape
        self.pull, self.stiffness = np.empty((2, self.h * self.m))
        # A group's block of H_k lies below the diagonal matrix of its absolute row sums.
        # Any share of that over a half still descends. This one is about exact for a factor.
        self.bounds = np.zeros((self.hessians.shape[0], self.m))
        for k in range(self.hessians.shape[0]):
            for g in range(penalty.count):
                share = min(0.5 + 1.0 / (penalty.starts[g + 1] - penalty.starts[g]), 1.0)
                for j in range(penalty.starts[g], penalty.starts[g + 1]):
                    for l in range(penalty.starts[g], penalty.starts[g + 1]):
                        self.bounds[k, j] += share * fabs(self.hessians[k, j, l])

    cdef double sweep(self) except -1 nogil:
        """Update each group in turn. Return the largest violation met, in tolerances."""
        cdef Py_ssize_t g, width
        cdef double worst = 0, size, slope, violation
        self.active = 0
        for g in range(self.penalty.count):
            width = self.penalty.starts[g + 1] - self.penalty.starts[g]
            size = self.size(g)
            slope = self.slope(g, size)
            violation = self.penalty.violation(
                g, self.h, &self.theta[0, 0], &self.gradient[0, 0], size, slope
            ) / self.tolerance[g]
            worst = max(worst, violation)
            if violation > 0.5:
                self.update_group(g, slope)
                poll(&self.work, 2.0 * self.h * self.m * width)
            self.active += width * (size > 0)
        return worst

    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil:
        cdef Py_ssize_t j, k, first = self.penalty.starts[g]
        cdef blas_int width = self.penalty.starts[g + 1] - first, h = self.h, m = self.m
        cdef double* changes = &self.stiffness[0]
        cdef double one = 1
        self.penalty.minimiser(
            g, slope, self.h, &self.theta[0, 0], &self.gradient[0, 0], &self.bounds[0, 0],
            self.bounds.shape[0] == 1, &self.pull[0], &self.stiffness[0],
        )
        for k in range(h):
            for j in range(width):
                changes[k * width + j] = self.pull[j * h + k] - self.theta[k, first + j]
                self.theta[k, first + j] = self.pull[j * h + k]
        if width == 1:
            for k in range(h):
                add_multiple(m, changes[k], self.column(k, first), &self.gradient[k, 0])
        elif self.hessians.shape[0] == 1:
            blas.dgemm("N", "N", &m, &h, &width, &one, <double*> self.column(0, first), &m, changes,
                       &width, &one, &self.gradient[0, 0], &m)
        else:
            for k in range(h):
                add_combination(
                    width, m, 1, self.column(k, first), m, changes + k * width, &self.gradient[k, 0]
                )

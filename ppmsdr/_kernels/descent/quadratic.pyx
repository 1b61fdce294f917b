"""Block coordinate descent on a quadratic plus a group penalty.

`newton` finishes the job where these sweeps are slow.
"""

import numpy as np

from libc.math cimport fabs
cimport scipy.linalg.cython_blas as blas

from ..common cimport add_combination, add_multiple, blas_int
from ..interrupt cimport poll

# A sweep skips a group whose violation is at most this share of its tolerance.
cdef double SKIPPED_VIOLATION = 0.5


cdef class QuadraticModel:
    """The problem of minimising, from the start Θ⁰,

        Σ_k [g_kᵀ(θ_k − θ⁰_k) + ½ (θ_k − θ⁰_k)ᵀ H_k (θ_k − θ⁰_k)] + penalty(Θ)

    `hessians` is h × m × m, or 1 × m × m if the machines share H. `theta` and `gradient` are h × m.
    They hold Θ⁰ and g at first, and are updated in place. `tolerance` is the violation of
    stationarity that each group may keep.
    """

    def __init__(self, hessians, gradient, theta, GroupPenalty penalty, tolerance):
        self.hessians = hessians
        self.gradient = gradient
        self.theta = theta
        self.penalty = penalty
        self.tolerance = tolerance
        self.h, self.m = theta.shape
        self.new_group, self.scratch = np.empty((2, self.h * self.m))
        self.bounds = np.zeros((self.hessians.shape[0], self.m))
        self.set_bounds()

    cdef void set_bounds(self) noexcept nogil:
        """Set the diagonals that stand for each group's block of each H_k.

        A block lies below the diagonal matrix of its absolute row sums, and an update still
        descends with any share of those above a half. The share ½ + 1/width is about exact for
        the levels of a factor.
        """
        cdef Py_ssize_t k, g, start, stop, j, l
        cdef double share
        for k in range(self.hessians.shape[0]):
            for g in range(self.penalty.n_groups):
                start = self.penalty.starts[g]
                stop = self.penalty.starts[g + 1]
                share = min(0.5 + 1.0 / (stop - start), 1.0)
                for j in range(start, stop):
                    for l in range(start, stop):
                        self.bounds[k, j] += share * fabs(self.hessians[k, j, l])

    cdef double sweep(self) except -1 nogil:
        """Update each group in turn, and return the largest violation met, in tolerances."""
        cdef double worst = 0
        cdef double size, slope, violation
        cdef Py_ssize_t g, width
        self.n_active_rows = 0
        for g in range(self.penalty.n_groups):
            width = self.penalty.starts[g + 1] - self.penalty.starts[g]
            size = self.size(g)
            slope = self.penalty.slope(g, size)
            violation = self.penalty.violation(
                g, self.h, &self.theta[0, 0], &self.gradient[0, 0], size, slope
            )
            violation /= self.tolerance[g]
            worst = max(worst, violation)
            if violation > SKIPPED_VIOLATION:
                self.update_group(g, slope)
                poll(&self.work, 2.0 * self.h * self.m * width)
            if size > 0:
                self.n_active_rows += width
        return worst

    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil:
        """Move Θ_g to the minimiser of its bound, where P′ is `slope`, and update the gradient."""
        cdef blas_int h = self.h
        cdef blas_int m = self.m
        cdef Py_ssize_t start = self.penalty.starts[g]
        cdef blas_int width = self.penalty.starts[g + 1] - start
        cdef double* new_group = &self.new_group[0]  # width × h
        cdef double* changes = &self.scratch[0]  # h × width
        cdef double unit = 1
        cdef Py_ssize_t j, k
        self.penalty.minimise_group(
            g, slope, h, &self.theta[0, 0], &self.gradient[0, 0], &self.bounds[0, 0],
            shared_bounds=self.bounds.shape[0] == 1, out=new_group, scratch=&self.scratch[0],
        )
        for k in range(h):
            for j in range(width):
                changes[k * width + j] = new_group[j * h + k] - self.theta[k, start + j]
                self.theta[k, start + j] = new_group[j * h + k]

        # Each branch adds H_k·changes[k] to gradient k, by the fastest routine for its shapes.
        if width == 1:
            for k in range(h):
                add_multiple(m, changes[k], self.column(k, start), &self.gradient[k, 0])
        elif self.hessians.shape[0] == 1:
            blas.dgemm(
                "N", "N", &m, &h, &width, &unit, <double*> self.column(0, start), &m,
                changes, &width, &unit, &self.gradient[0, 0], &m,
            )
        else:
            for k in range(h):
                add_combination(
                    width, m, 1, self.column(k, start), m, changes + k * width, &self.gradient[k, 0]
                )

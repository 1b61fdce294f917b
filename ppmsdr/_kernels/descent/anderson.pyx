"""Anderson's extrapolation: the mixture of the last few iterates whose steps cancel best."""

import numpy as np

cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, copy, dot, fill


cdef class Anderson:
    """It keeps iterates of Θ, and of a follower that is linear in Θ, such as the gradient."""

    def __init__(self, Py_ssize_t size, Py_ssize_t follower_size):
        self.thetas = np.empty((HISTORY + 1, size))
        self.followers = np.empty((HISTORY + 1, follower_size))
        self.step, self.change, self.held = np.empty(size), np.empty(follower_size), 0

    def proposal(self, const double[:, ::1] theta, const double[:, ::1] follower):
        """Record an iterate. Now and then, return a step from it and the follower's change."""
        if self.record(&theta[0, 0], &follower[0, 0]):
            h = theta.shape[0]
            return np.reshape(self.step, (h, -1)), np.reshape(self.change, (h, -1))

    cdef bint record(self, const double* theta, const double* follower) noexcept nogil:
        """Return whether `step` and `change` now hold a proposal."""
        cdef int size = self.step.shape[0], length = self.change.shape[0]
        cdef blas_int count = HISTORY, one = 1, info, i, j
        cdef double products[HISTORY][HISTORY]
        cdef double mix[HISTORY]
        cdef double total = 0
        copy(size, theta, &self.thetas[self.held, 0])
        copy(length, follower, &self.followers[self.held, 0])
        self.held = (self.held + 1) % (HISTORY + 1)
        if self.held:
            return False
        for i in range(count):  # each iterate becomes minus the step that follows it
            add_multiple(size, -1, &self.thetas[i + 1, 0], &self.thetas[i, 0])
            add_multiple(length, -1, &self.followers[i + 1, 0], &self.followers[i, 0])
            for j in range(i + 1):
                products[j][i] = dot(size, &self.thetas[i, 0], &self.thetas[j, 0])
        for i in range(count):
            mix[i] = 1
            products[i][i] *= 1 + 1e-10
        lapack.dposv("L", &count, &one, &products[0][0], &count, mix, &count, &info)
        if info:
            return False
        for i in range(count):
            total += mix[i]
            mix[i] = total
        fill(size, 0, &self.step[0])
        fill(length, 0, &self.change[0])
        for i in range(1, count):
            add_multiple(size, mix[i - 1] / total, &self.thetas[i, 0], &self.step[0])
            add_multiple(length, mix[i - 1] / total, &self.followers[i, 0], &self.change[0])
        return True

"""Anderson's extrapolation: the mixture of the last few iterates whose steps cancel best.

With the steps u_i = Θ_{i+1} − Θ_i as the columns of U, the extrapolated point is Σ c_i Θ_{i+1}.
The weights c sum to 1 and minimise ‖Uc‖, so they are proportional to (UᵀU)⁻¹1.
"""

import numpy as np

cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, copy, dot, fill

# The diagonal of UᵀU is raised by this share, because successive steps are nearly parallel.
cdef double JITTER = 1e-10


cdef class Anderson:
    """A record of iterates of Θ, and of a follower that is linear in Θ, such as the gradient."""

    def __init__(self, Py_ssize_t size, Py_ssize_t follower_size):
        self.thetas = np.empty((HISTORY + 1, size))
        self.followers = np.empty((HISTORY + 1, follower_size))
        self.n_recorded = 0
        self.step = np.empty(size)
        self.change = np.empty(follower_size)

    def proposal(self, const double[:, ::1] theta, const double[:, ::1] follower):
        """Record an iterate. Return a step from it and the follower's change, if one is due.

        Otherwise return None. The next proposal overwrites both arrays.
        """
        if not self.record(&theta[0, 0], &follower[0, 0]):
            return None
        shape = (theta.shape[0], -1)
        return np.reshape(self.step, shape), np.reshape(self.change, shape)

    cdef bint record(self, const double* theta, const double* follower) noexcept nogil:
        """Record an iterate, and return whether `step` and `change` now hold a proposal."""
        copy(self.step.shape[0], theta, &self.thetas[self.n_recorded, 0])
        copy(self.change.shape[0], follower, &self.followers[self.n_recorded, 0])
        self.n_recorded += 1
        if self.n_recorded <= HISTORY:
            return False
        self.n_recorded = 0
        return self.extrapolate()

    cdef bint extrapolate(self) noexcept nogil:
        """Set `step` and `change` from a full record, which is spent. Return whether it worked."""
        cdef int size = self.step.shape[0]
        cdef int follower_size = self.change.shape[0]
        cdef blas_int n_steps = HISTORY
        cdef blas_int one = 1
        cdef blas_int info, i, j
        cdef double gram[HISTORY][HISTORY]  # UᵀU
        cdef double weights[HISTORY]
        cdef double share
        # Each iterate is replaced by −u_i.
        for i in range(n_steps):
            add_multiple(size, -1, &self.thetas[i + 1, 0], &self.thetas[i, 0])
            add_multiple(follower_size, -1, &self.followers[i + 1, 0], &self.followers[i, 0])
            for j in range(i + 1):
                gram[j][i] = dot(size, &self.thetas[i, 0], &self.thetas[j, 0])
        for i in range(n_steps):
            weights[i] = 1
            gram[i][i] *= 1 + JITTER
        lapack.dposv("L", &n_steps, &one, &gram[0][0], &n_steps, weights, &n_steps, &info)
        if info != 0:
            return False

        # Seen from the latest iterate, the mixture lies at −Σ_i (c_0 + … + c_{i−1}) u_i.
        for i in range(1, n_steps):
            weights[i] += weights[i - 1]
        fill(size, 0, &self.step[0])
        fill(follower_size, 0, &self.change[0])
        for i in range(1, n_steps):
            share = weights[i - 1] / weights[n_steps - 1]
            add_multiple(size, share, &self.thetas[i, 0], &self.step[0])
            add_multiple(follower_size, share, &self.followers[i, 0], &self.change[0])
        return True

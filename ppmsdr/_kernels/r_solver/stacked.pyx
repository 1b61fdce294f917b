"""R's `wlssvm`: the group descent of grpreg on one stacked regression, in Gram form.

grpreg centres the N = m·h stacked rows, which brings in the column means e, and makes each
group orthonormal, which brings in the bases B_j with Θ_j = B_j α_j.
"""

import numpy as np

from libc.math cimport NAN, fabs, isfinite, sqrt
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, dot, fill, norm
from ..interrupt cimport poll
from .lanczos cimport INVERSE_ROOT, ROOT
from ..model.penalty cimport Penalty, as_penalty, threshold
from .surrogate cimport Surrogate

# grpreg stops at this change in α, relative to the spread of the stacked response.
cdef double STEP_TOLERANCE = 1e-5
# A group has no extent along an eigenvalue of its correlation matrix below this.
cdef double FLAT = 1e-14


cdef class StackedRegression:
    """The regression behind a fixed surrogate whose targets are b_k / C²."""

    cdef Surrogate surrogate
    cdef const double[::1] spread
    cdef Py_ssize_t h, m
    cdef double factor, response_mean, tolerance, offset
    cdef double[:, ::1] means, squares, theta, alpha
    cdef double[:, :, ::1] bases
    cdef Py_ssize_t[::1] slot
    cdef double[::1] g, z, change, space
    cdef blas_int[::1] integers
    cdef double work
    cdef bint centred
    cdef Penalty penalty
    cdef readonly double entry  # the largest ‖score‖ among the inactive predictors

    def __init__(self, Surrogate surrogate, spread, double C):
        cdef Py_ssize_t h = surrogate.h, m = surrogate.m, k, j
        self.surrogate, self.spread, self.h, self.m = surrogate, spread, h, m
        self.factor = C * C / (m * h)
        self.means, self.squares, self.alpha = np.empty((3, m, h))
        self.g, self.z, self.change = np.empty((3, h))
        self.space = np.empty(2 * h * h + 6 * h + 1)
        self.integers = np.empty(5 * h + 3, dtype=f"i{sizeof(blas_int)}")
        stacked = np.empty((h, m))
        cdef double[:, ::1] response = stacked
        cdef double[::1] ones = np.ones(m), root = np.empty(m)
        with nogil:
            for k in range(h):
                surrogate.transform(k, INVERSE_ROOT, &surrogate.targets[k, 0], &response[k, 0])
                surrogate.transform(k, ROOT, &ones[0], &root[0])
                for j in range(m):
                    self.means[j, k] = C / (m * h) * root[j]
                    self.squares[j, k] = self.factor * surrogate.diagonal(k, j)
        self.response_mean = C * stacked.mean()
        self.tolerance = STEP_TOLERANCE * C * stacked.std()

    def run(self, penalty, Py_ssize_t max_iter, bint centred):
        """Return Θ, the iterations and whether they converged. Without `centred`, e is 0."""
        cdef Py_ssize_t done = 0, active = 0, j
        cdef double step
        theta = np.zeros((self.h, self.m))
        self.theta, self.centred, self.penalty = theta, centred, as_penalty(penalty)
        self.offset = self.response_mean
        self.alpha[:, :] = 0
        self.slot = np.full(self.m, -1, dtype=np.intp)
        bases = np.empty((0, self.h, self.h))
        self.bases = bases
        entering = np.empty(self.m, dtype=np.intp)
        cdef Py_ssize_t[::1] rows = entering
        cdef Py_ssize_t count
        while done < max_iter:
            with nogil:
                while done < max_iter:
                    self.sweep(&step)
                    done += 1
                    if not step > self.tolerance:
                        break
                count = self.scan(&rows[0])
            if not isfinite(step) or step > self.tolerance:
                break
            if count == 0:
                return theta, done, True
            bases = np.concatenate([bases, np.empty((count, self.h, self.h))])
            self.bases = bases
            with nogil:
                for j in range(count):
                    self.slot[rows[j]] = active + j
                    self.orthonormalise(rows[j])
            active += count
        return theta, done, False

    cdef void gradient(self, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t k
        self.surrogate.gap(j, &self.theta[0, 0], &self.g[0])
        for k in range(self.h):
            self.g[k] = self.factor * self.g[k] - self.mean(j, k) * self.offset

    cdef inline double mean(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil:
        return self.means[j, k] if self.centred else 0

    cdef int sweep(self, double* step) except -1 nogil:
        cdef Py_ssize_t h = self.h, j, k, c
        cdef double length, shrink, new
        step[0] = 0
        self.surrogate.begin_sweep(&self.theta[0, 0])
        for j in range(self.m):
            if self.slot[j] < 0:
                continue
            self.gradient(j)
            for c in range(h):
                self.z[c] = dot(h, &self.bases[self.slot[j], c, 0], &self.g[0]) + self.alpha[j, c]
            length = norm(h, &self.z[0], 1)
            shrink = threshold(self.penalty, length, 1) / length if length != 0 else 0
            for c in range(h):
                new = shrink * self.z[c]
                if not fabs(new - self.alpha[j, c]) <= step[0]:
                    step[0] = fabs(new - self.alpha[j, c])
                self.alpha[j, c] = new
            fill(h, 0, &self.z[0])
            for c in range(h):
                add_multiple(h, self.alpha[j, c], &self.bases[self.slot[j], c, 0], &self.z[0])
            poll(&self.work, 4.0 * h * h)
            for k in range(h):
                new = self.z[k]
                self.change[k] = new - self.theta[k, j]
                self.theta[k, j] = new
                self.offset -= self.mean(j, k) * self.change[k]
            self.surrogate.commit(j, &self.theta[0, 0], &self.change[0])
        return 0

    cdef Py_ssize_t scan(self, Py_ssize_t* entering) except -1 nogil:
        """List the inactive rows whose score exceeds the penalty, and return how many."""
        cdef Py_ssize_t j, k, count = 0
        cdef double plain, cross, room, score
        self.entry = 0
        fill(self.h, 0, &self.change[0])
        self.surrogate.begin_sweep(&self.theta[0, 0])
        for j in range(self.m):
            if self.slot[j] >= 0:
                self.surrogate.commit(j, &self.theta[0, 0], &self.change[0])
            elif self.spread[j] > 0:
                # ‖score‖² = gᵀK⁻¹g, and K is a diagonal matrix less eeᵀ: no basis is needed yet.
                self.gradient(j)
                plain, cross, room = 0, 0, 1
                for k in range(self.h):
                    plain += self.g[k] * self.g[k] / self.squares[j, k]
                    cross += self.g[k] * self.mean(j, k) / self.squares[j, k]
                    room -= self.mean(j, k) * self.mean(j, k) / self.squares[j, k]
                score = sqrt(plain + (cross * cross / room if room > FLAT else 0))
                if j > 0:
                    self.entry = max(self.entry, score)
                if score > self.penalty.strength:
                    entering[count] = j
                    count += 1
        return count

    cdef int orthonormalise(self, Py_ssize_t j) except -1 nogil:
        """Store the columns of B_j = diag(1/d) V Λ^(−1/2)."""
        cdef blas_int h = self.h, room = self.space.shape[0], count = self.integers.shape[0], info
        cdef Py_ssize_t k, c
        cdef double* basis = &self.bases[self.slot[j], 0, 0]
        cdef double* d = &self.g[0]
        cdef double* values = &self.z[0]
        for k in range(h):
            d[k] = sqrt(self.squares[j, k] - self.mean(j, k) * self.mean(j, k))
        for c in range(h):
            for k in range(h):
                basis[c * h + k] = 1 if c == k else -self.mean(j, c) / d[c] * self.mean(j, k) / d[k]
        lapack.dsyevd("V", "L", &h, basis, &h, values, &self.space[0], &room,
                      &self.integers[0], &count, &info)
        if info:  # the fit then ends as diverged
            fill(h * h, NAN, basis)
        for c in range(h):
            for k in range(h):
                basis[c * h + k] *= 1 / (d[k] * sqrt(values[c])) if values[c] > FLAT else 0
        return poll(&self.work, 4.0 * h * h * h)

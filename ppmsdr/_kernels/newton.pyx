"""Minimises a QuadraticModel: sweeps while they pay, and Newton steps when they crawl.

The Newton step is on the norms η of the non-zero rows. P(‖θ‖) is the least, over η ≥ 0, of
P(η) + D(η)(‖θ‖² − η²)/2 with D = P′(η)/η. For given η each machine solves a ridge problem of its
own, and what remains is a smooth function of η. So no matrix is larger than rows × rows.
"""

import numpy as np

from libc.math cimport log
from scipy.linalg cimport cython_lapack as lapack

from .common cimport add_combination, add_multiple, copy, dot, fill, norm
from .interrupt cimport poll
from .penalty cimport as_penalty, penalty_change, penalty_concavity, penalty_slope
from .quadratic cimport QuadraticModel, norm_change

# Added to a diagonal, relatively, so that duplicate columns can be factorised. It shortens a
# step and does not move the minimiser.
cdef double DAMPING = 1e-12

cdef enum:
    MAX_STEPS = 200
    MAX_TRIALS = 6


cdef class NewtonModel(QuadraticModel):
    cdef int count  # rows that take part in the step
    cdef Py_ssize_t[::1] rows, kept
    cdef double[::1] norms, moved, direction, bend, spare, factor, coupling
    cdef double[:, ::1] step, best_step, solved

    def __init__(self, hessians, gradient, theta, Py_ssize_t free):
        super().__init__(hessians, gradient, theta, free)
        self.rows, self.kept = np.empty((2, self.m), dtype=np.intp)
        self.norms, self.moved, self.direction, self.bend, self.spare = np.empty((5, self.m))
        self.step, self.best_step, self.solved = np.empty((3, self.h, self.m))
        self.factor, self.coupling = np.empty((2, self.m * self.m))

    def minimise(self, penalty, const double[::1] tolerance, bint tangent=False):
        """Descend until no row's violation exceeds its tolerance. Return whether that happened.

        With `tangent`, a concave penalty is replaced by its convex bound at the starting point.
        """
        cdef Py_ssize_t j
        cdef bint converged
        self.penalty, self.tolerance, self.use_tangents = as_penalty(penalty), tolerance, tangent
        with nogil:
            for j in range(self.m):
                self.tangents[j] = penalty_slope(self.penalty, self.size(j))
            converged = self.descend()
        return converged

    def lasso_path(self, const double[::1] grid, const double[::1] tolerance):
        """Minimise under the lasso at each λ in turn. Return each Θ, and whether all converged."""
        cdef Py_ssize_t i
        cdef bint converged = True
        path = np.empty((grid.shape[0], self.h, self.m))
        cdef double[:, :, ::1] out = path
        self.tolerance, self.use_tangents = tolerance, True
        with nogil:
            for i in range(grid.shape[0]):
                fill(self.m, grid[i], &self.tangents[0])
                converged &= self.descend()
                copy(self.h * self.m, &self.theta[0, 0], &out[i, 0, 0])
        return path, converged

    cdef int descend(self) except -1 nogil:
        cdef Py_ssize_t attempt, sweeps
        cdef double worst, initial, price
        for attempt in range(MAX_STEPS):
            initial = worst = self.sweep()
            sweeps = 0
            while worst > 1:
                worst = self.sweep()
                sweeps += 1
                # Go on while sweeps, at their rate so far, promise to beat three Newton steps.
                price = self.price()
                if sweeps > 3 * price or (
                    sweeps > price / 8 and log(worst) * sweeps > 3 * price * log(initial / worst)
                ):
                    break
            if worst <= 1:
                return True
            self.newton_step()
        return False

    cdef inline double price(self) noexcept nogil:
        """About how many sweeps take as long as one Newton step."""
        cdef double rows = self.active
        return 3 + 0.4 * (self.hessians.shape[0] + 0.3) * rows * rows / (self.h * self.m)

    cdef int newton_step(self) except -1 nogil:
        cdef Py_ssize_t i, j, k, trial
        cdef double best, value, length = 1
        cdef bint convex, improved = False
        self.count = 0
        for j in range(self.m):
            if j < self.free or self.size(j) > 0:
                self.rows[self.count] = j
                self.norms[self.count] = self.size(j) if j >= self.free else 1
                self.count += 1
        # The ridge solution at the present norms is already a descent step.
        if self.count == 0 or not self.ridge_step(&self.norms[0], True):
            return 0
        best = self.value_change()
        copy(self.h * self.m, &self.step[0, 0], &self.best_step[0, 0])

        convex = self.norm_direction(True)
        for trial in range(MAX_TRIALS if convex or self.norm_direction(False) else 0):
            for i in range(self.count):
                self.moved[i] = max(self.norms[i] + length * self.direction[i], 0.0)
            if not self.ridge_step(&self.moved[0], False):
                break
            value = self.value_change()
            if value < best:
                best, improved = value, True
                copy(self.h * self.m, &self.step[0, 0], &self.best_step[0, 0])
                # Where the penalty's concavity wins, the step from its convex bound is too short.
                if convex or length < 1:
                    break
                length *= 2
            elif improved:
                break
            else:
                length /= 3

        for k in range(self.h if best < 0 else 0):
            add_multiple(self.m, 1, &self.best_step[k, 0], &self.theta[k, 0])
            add_combination(
                self.m, self.m, 1, self.column(k, 0), self.m, &self.best_step[k, 0],
                &self.gradient[k, 0],
            )
        return 0

    cdef int ridge_step(self, const double* norms, bint couple) except -1 nogil:
        """Set `step` to reach the ridge solution for these norms. Return whether there is one.

        With `couple`, also form Σ_k θ_kθ_kᵀ ∘ (H_k + D)⁻¹ at that solution.
        """
        cdef int size = 0, info, one = 1
        cdef Py_ssize_t i, l, j, k, first
        cdef Py_ssize_t batch = self.h // self.hessians.shape[0]  # machines that share a matrix
        cdef double* factor = &self.factor[0]
        cdef double* ridge = &self.spare[0]
        cdef double* solved
        cdef double own
        fill(self.h * self.m, 0, &self.step[0, 0])
        for i in range(self.count):
            j = self.rows[i]
            if norms[i] > 0:
                self.kept[size], ridge[size] = j, self.slope(j, norms[i]) / norms[i]
                size += 1
            else:
                for k in range(self.h):
                    self.step[k, j] = -self.theta[k, j]
        if couple:
            fill(<Py_ssize_t> size * size, 0, &self.coupling[0])

        for first in range(self.hessians.shape[0] if size else 0):
            for i in range(size):
                for l in range(i, size):
                    factor[i * size + l] = self.hessians[first, self.kept[i], self.kept[l]]
                factor[i * size + i] += DAMPING * factor[i * size + i] + ridge[i]
            lapack.dpotrf("L", &size, factor, &size, &info)
            if info:
                return False
            for k in range(first, first + batch):
                solved = &self.solved[k, 0]
                for i in range(size):
                    j = self.kept[i]
                    solved[i] = -self.gradient[k, j] - ridge[i] * self.theta[k, j]
                    if size < self.count:
                        solved[i] -= dot(self.m, self.column(k, j), &self.step[k, 0])
                lapack.dpotrs("L", &size, &one, factor, &size, solved, &size, &info)
                for i in range(size):
                    self.step[k, self.kept[i]] = solved[i]
                    solved[i] += self.theta[k, self.kept[i]]
            if couple:
                lapack.dpotri("L", &size, factor, &size, &info)
                for i in range(size):
                    for k in range(first, first + batch):
                        solved, own = &self.solved[k, 0], self.solved[k, i]
                        for l in range(i, size):
                            self.coupling[i * size + l] += own * solved[l] * factor[i * size + l]
            poll(&self.work, 0.5 * size * size * size)
        return True

    cdef int norm_direction(self, bint concave) except -1 nogil:
        """Set `direction` to Newton's step in the norms. Return whether the Hessian is definite.

        Without `concave`, the penalty's second derivative is left out, which makes it so.
        """
        cdef int size = self.count, info, one = 1
        cdef Py_ssize_t i, l, j
        cdef double* hessian = &self.factor[0]
        cdef double stretch
        for i in range(size):
            j = self.rows[i]
            # bend = −D′(η)
            self.bend[i] = self.slope(j, self.norms[i]) / self.norms[i]
            if concave and j >= self.free and not self.use_tangents:
                self.bend[i] += penalty_concavity(self.penalty, self.norms[i])
            self.bend[i] /= self.norms[i]
        for i in range(size):
            stretch = (norm(self.h, &self.solved[0, i], self.m) / self.norms[i]) ** 2
            self.direction[i] = 0.5 * self.bend[i] * self.norms[i] ** 2 * (stretch - 1)
            for l in range(i, size):
                hessian[i * size + l] = -self.bend[i] * self.bend[l] * self.coupling[i * size + l]
            if self.bend[i] == 0:
                hessian[i * size + i] = 1
            else:
                hessian[i * size + i] += (1 + DAMPING) * self.bend[i] * self.norms[i] * stretch
        lapack.dpotrf("L", &size, hessian, &size, &info)
        if info:
            return False
        lapack.dpotrs("L", &size, &one, hessian, &size, &self.direction[0], &size, &info)
        self.keep_norms_positive()
        return True

    cdef int keep_norms_positive(self) except -1 nogil:
        """Walk towards `direction`. Each norm that reaches 0 is held there, and the aim adjusts."""
        cdef int size = self.count, info, one = 1
        cdef Py_ssize_t i, held, blocking
        cdef double* reached = &self.moved[0]
        cdef double* aim = &self.direction[0]
        cdef double* response
        cdef double* earlier
        cdef double length, room
        fill(size, 0, reached)
        for held in range(size):
            length, blocking = 1, -1
            for i in range(size):
                if aim[i] < -self.norms[i]:
                    room = (-self.norms[i] - reached[i]) / (aim[i] - reached[i])
                    if room <= length:
                        length, blocking = room, i
            if blocking < 0:
                break
            for i in range(size):
                reached[i] += length * (aim[i] - reached[i])
            # How the aim responds to a force on this norm, with the earlier ones held.
            self.kept[held] = blocking
            response = &self.coupling[held * size]
            fill(size, 0, response)
            response[blocking] = 1
            lapack.dpotrs("L", &size, &one, &self.factor[0], &size, response, &size, &info)
            for i in range(held):
                earlier = &self.coupling[i * size]
                add_multiple(size, -earlier[blocking] / earlier[self.kept[i]], earlier, response)
            add_multiple(
                size, -(aim[blocking] + self.norms[blocking]) / response[blocking], response, aim
            )
            for i in range(held + 1):
                aim[self.kept[i]] = -self.norms[self.kept[i]]
            poll(&self.work, 4.0 * size * size)
        return 0

    cdef double value_change(self) noexcept nogil:
        """What `step` does to the value of the model."""
        cdef Py_ssize_t i, j, k
        cdef double total = 0, growth
        for i in range(self.count):
            j = self.rows[i]
            for k in range(self.h):
                total += self.step[k, j] * (
                    self.gradient[k, j] + 0.5 * dot(self.m, self.column(k, j), &self.step[k, 0])
                )
            if j >= self.free:
                growth = norm_change(self.h, &self.theta[0, j], &self.step[0, j], self.m)
                if self.use_tangents:
                    total += self.tangents[j] * growth
                else:
                    total += penalty_change(self.penalty, self.norms[i], growth)
        return total

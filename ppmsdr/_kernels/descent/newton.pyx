"""Minimises a QuadraticModel: sweeps while they pay, and Newton steps when they crawl.

The Newton step is on the norms η of the non-zero groups. P(‖Θ_g‖) is the least, over η_g ≥ 0, of
P(η_g) + D_g (‖Θ_g‖² − η_g²)/2, where D_g = P′(η_g)/η_g. For given η, each machine therefore
solves a ridge problem of its own:

    (1)  (H_k + D + ρ)(θ̂_k − θ_k) = −g_k − (D + ρ)θ_k

What remains is a smooth function F(η). With b_g = −dD_g/dη_g, its derivatives are

    (2)  −∂F/∂η_g = b_g (‖Θ̂_g‖² − η_g²)/2
    (3)  ∂²F/∂η_g∂η_f ≈ [g = f] b_g ‖Θ̂_g‖²/η_g − b_g b_f Σ_{j∈g, l∈f} K_jl
    (4)  K = Σ_k θ̂_kθ̂_kᵀ ∘ (H_k + D + ρ)⁻¹

So no matrix is larger than rows × rows. Square matrices hold one triangle, as in `design`.
"""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_combination, add_multiple, blas_int, copy, dot, fill
from ..interrupt cimport poll
from ..model.penalty cimport penalty_change, penalty_concavity
from .anderson cimport Anderson
from .quadratic cimport QuadraticModel

# Added to a diagonal, relatively, so that duplicate columns can be factorised. It shortens a
# step and does not move the minimiser.
cdef double DAMPING = 1e-12

cdef enum:
    MAX_STEPS = 200
    MAX_TRIALS = 6


cdef class NewtonModel(QuadraticModel):
    # The groups that take part in the step, their η, b, and Newton's change in η.
    cdef int count
    cdef Py_ssize_t[::1] groups
    cdef double[::1] norms, bend, direction
    cdef double[::1] trial_norms
    # The rows of (1), the place in `groups` of each, and its D + ρ.
    cdef int order
    cdef Py_ssize_t[::1] rows, owners
    cdef double[::1] ridge
    cdef double[:, ::1] solved  # Θ̂ on those rows
    cdef double[:, ::1] step, best_step  # Θ̂ − Θ on all rows
    cdef double[::1] factor  # the Cholesky factor of (1), and then that of (3)
    cdef double[::1] coupling  # K
    cdef Anderson anderson

    def __init__(self, *problem):
        super().__init__(*problem)
        self.groups, self.rows, self.owners = np.empty((3, self.m), dtype=np.intp)
        self.norms, self.bend, self.direction, self.trial_norms, self.ridge = np.empty((5, self.m))
        self.step, self.best_step, self.solved = np.empty((3, self.h, self.m))
        self.factor, self.coupling = np.empty((2, self.m * self.m))
        self.anderson = Anderson(self.h * self.m, self.h * self.m)

    def minimise(self):
        """Descend until no group's violation exceeds its tolerance. Return whether it did."""
        cdef bint converged
        with nogil:
            converged = self.descend()
        return converged

    def lasso_path(self, const double[::1] grid):
        """Minimise with each λ in turn as every strength. Return each Θ, and if all converged."""
        cdef Py_ssize_t i
        cdef bint converged = True
        path = np.empty((grid.shape[0], self.h, self.m))
        cdef double[:, :, ::1] out = path
        with nogil:
            for i in range(grid.shape[0]):
                fill(self.penalty.count, grid[i], &self.penalty.strengths[0])
                converged &= self.descend()
                copy(self.h * self.m, &self.theta[0, 0], &out[i, 0, 0])
        return path, converged

    cdef int descend(self) except -1 nogil:
        cdef Py_ssize_t attempt, sweeps
        cdef double worst, initial, cost
        for attempt in range(MAX_STEPS):
            initial = worst = self.sweep()
            sweeps = self.anderson.held = 0
            while worst > 1:
                self.extrapolate()
                worst = self.sweep()
                sweeps += 1
                # Go on while sweeps, at their rate so far, promise to beat three Newton steps.
                cost = self.cost()
                if sweeps > 3 * cost or (
                    sweeps > cost / 8 and log(worst) * sweeps > 3 * cost * log(initial / worst)
                ):
                    break
            if worst <= 1:
                return True
            self.newton_step()
        return False

    cdef void extrapolate(self) noexcept nogil:
        cdef int size = self.h * self.m
        cdef double* step = &self.anderson.step[0]
        cdef double* change = &self.anderson.change[0]
        if not self.anderson.record(&self.theta[0, 0], &self.gradient[0, 0]):
            return
        cdef double smooth = dot(size, step, &self.gradient[0, 0]) + dot(size, step, change) / 2
        if smooth + self.penalty_change(step) < 0:
            add_multiple(size, 1, step, &self.theta[0, 0])
            add_multiple(size, 1, change, &self.gradient[0, 0])

    cdef inline double cost(self) noexcept nogil:
        """About how many sweeps take as long as one Newton step."""
        cdef double rows = self.active
        return 3 + (0.35 * self.hessians.shape[0] + 0.9) * rows * rows / (self.h * self.m)

    cdef int newton_step(self) except -1 nogil:
        cdef Py_ssize_t g, k
        cdef bint bends = False  # whether any b is above 0, without which (1) is the answer
        self.count = 0
        for g in range(self.penalty.count):
            if self.size(g) > 0 or self.slope(g, 0) == 0:
                self.groups[self.count] = g
                self.norms[self.count] = self.size(g) or 1  # a free group's η plays no part
                self.count += 1
                bends |= self.slope(g, self.size(g)) > 0
        if self.count == 0 or not self.solve_ridge(&self.norms[0], bends):
            return 0
        for k in range(self.h if self.search_norms(bends) < 0 else 0):
            add_multiple(self.m, 1, &self.best_step[k, 0], &self.theta[k, 0])
            add_combination(
                self.m, self.m, 1, self.column(k, 0), self.m, &self.best_step[k, 0],
                &self.gradient[k, 0],
            )
        return 0

    cdef double search_norms(self, bint bends) except? -1 nogil:
        """Try η along Newton's direction. Set `best_step`, and return what it does to the value."""
        cdef Py_ssize_t i, trial
        cdef double value, length = 1
        # The ridge solution at the present norms is already a descent step.
        cdef double best = self.value_change()
        cdef bint improved = False, convex = bends and self.find_direction(True)
        copy(self.h * self.m, &self.step[0, 0], &self.best_step[0, 0])
        for trial in range(MAX_TRIALS if convex or (bends and self.find_direction(False)) else 0):
            for i in range(self.count):
                self.trial_norms[i] = max(self.norms[i] + length * self.direction[i], 0.0)
            if not self.solve_ridge(&self.trial_norms[0], False):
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
        return best

    cdef int solve_ridge(self, const double* norms, bint couple) except -1 nogil:
        """Solve (1) for these η, and with `couple` form (4). Return whether (1) has a solution."""
        cdef Py_ssize_t k, first
        cdef Py_ssize_t batch = self.h // self.hessians.shape[0]  # machines that share a matrix
        cdef bint dropped = self.list_rows(norms)
        if couple:
            fill(<Py_ssize_t> self.order * self.order, 0, &self.coupling[0])
        for first in range(self.hessians.shape[0] if self.order else 0):
            if not self.factorise(first):
                return False
            for k in range(first, first + batch):
                self.solve_machine(k, dropped)
            if couple:
                self.add_coupling(first, first + batch)
            poll(&self.work, 0.5 * self.order * self.order * self.order)
        return True

    cdef bint list_rows(self, const double* norms) noexcept nogil:
        """List the rows of groups with η > 0. Step the others to 0, and say if there are any."""
        cdef Py_ssize_t i, g, j, k
        cdef bint dropped = False
        self.order = 0
        fill(self.h * self.m, 0, &self.step[0, 0])
        for i in range(self.count):
            g = self.groups[i]
            for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                if norms[i] > 0:
                    self.rows[self.order], self.owners[self.order] = j, i
                    self.ridge[self.order] = self.slope(g, norms[i]) / norms[i]
                    self.ridge[self.order] += self.penalty.ridges[g]
                    self.order += 1
                else:
                    dropped = True
                    for k in range(self.h):
                        self.step[k, j] = -self.theta[k, j]
        return dropped

    cdef bint factorise(self, Py_ssize_t k) noexcept nogil:
        cdef blas_int order = self.order, info
        cdef Py_ssize_t i, l
        cdef double* line
        for i in range(order):
            line = &self.factor[i * order]
            for l in range(i, order):
                line[l] = self.hessians[k, self.rows[i], self.rows[l]]
            line[i] = (line[i] + DAMPING * line[i] + self.ridge[i]) or 1  # 0 for a constant column
        lapack.dpotrf("L", &order, &self.factor[0], &order, &info)
        return info == 0

    cdef void solve_machine(self, Py_ssize_t k, bint dropped) noexcept nogil:
        cdef blas_int order = self.order, info, one = 1
        cdef Py_ssize_t i, j
        cdef double* solved = &self.solved[k, 0]
        for i in range(order):
            j = self.rows[i]
            solved[i] = -self.gradient[k, j] - self.ridge[i] * self.theta[k, j]
            if dropped:
                solved[i] -= dot(self.m, self.column(k, j), &self.step[k, 0])
        lapack.dpotrs("L", &order, &one, &self.factor[0], &order, solved, &order, &info)
        for i in range(order):
            self.step[k, self.rows[i]] = solved[i]
            solved[i] += self.theta[k, self.rows[i]]

    cdef void add_coupling(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Add the terms of (4) for the machines whose matrix is in `factor`."""
        cdef blas_int order = self.order, info
        cdef Py_ssize_t i, l, k
        cdef double* inverse = &self.factor[0]
        cdef double* solved
        lapack.dpotri("L", &order, inverse, &order, &info)
        for i in range(order):
            for k in range(first, last):
                solved = &self.solved[k, 0]
                for l in range(i, order):
                    self.coupling[i * order + l] += solved[i] * solved[l] * inverse[i * order + l]

    cdef int find_direction(self, bint concave) except -1 nogil:
        """Set `direction` to Newton's step from (2) and (3). Return whether (3) is definite.

        Without `concave`, the penalty's second derivative is left out of b, which makes it so.
        """
        cdef blas_int count = self.count, info, one = 1
        cdef Py_ssize_t i, l, g
        cdef double* hessian = &self.factor[0]
        cdef double* squares = &self.trial_norms[0]
        self.sum_by_group(squares, hessian)
        for i in range(count):
            g = self.groups[i]
            self.bend[i] = self.slope(g, self.norms[i]) / self.norms[i]
            if concave:
                self.bend[i] += penalty_concavity(self.penalty.terms(g), self.norms[i])
            self.bend[i] /= self.norms[i]
        for i in range(count):
            self.direction[i] = 0.5 * self.bend[i] * (squares[i] - self.norms[i] ** 2)
            for l in range(i, count):
                hessian[i * count + l] *= -self.bend[i] * self.bend[l]
            hessian[i * count + i] += (1 + DAMPING) * self.bend[i] * squares[i] / self.norms[i]
            hessian[i * count + i] += self.bend[i] == 0
        lapack.dpotrf("L", &count, hessian, &count, &info)
        if info:
            return False
        lapack.dpotrs("L", &count, &one, hessian, &count, &self.direction[0], &count, &info)
        self.keep_norms_positive()
        return True

    cdef void sum_by_group(self, double* squares, double* blocks) noexcept nogil:
        """Each ‖Θ̂_g‖², and the sum of each block of K."""
        cdef Py_ssize_t i, l, k, own
        cdef double entry
        fill(self.count, 0, squares)
        fill(<Py_ssize_t> self.count * self.count, 0, blocks)
        for i in range(self.order):
            own = self.owners[i]
            for k in range(self.h):
                squares[own] += self.solved[k, i] * self.solved[k, i]
            for l in range(i, self.order):
                entry = self.coupling[i * self.order + l]
                blocks[own * self.count + self.owners[l]] += (
                    2 * entry if l > i and self.owners[l] == own else entry
                )

    cdef int keep_norms_positive(self) except -1 nogil:
        """Walk towards `direction`. Each norm that reaches 0 is held there, and the aim adjusts."""
        cdef blas_int count = self.count, info, one = 1
        cdef Py_ssize_t i, turn, blocking
        cdef double* aim = &self.direction[0]
        # These three are no longer needed, and lend their space.
        cdef double* reached = &self.trial_norms[0]
        cdef double* responses = &self.coupling[0]
        cdef Py_ssize_t* held = &self.rows[0]
        cdef double* response
        cdef double* earlier
        cdef double length, room
        fill(count, 0, reached)
        for turn in range(count):
            length, blocking = 1, -1
            for i in range(count):
                if aim[i] < -self.norms[i]:
                    room = (-self.norms[i] - reached[i]) / (aim[i] - reached[i])
                    if room <= length:
                        length, blocking = room, i
            if blocking < 0:
                break
            for i in range(count):
                reached[i] += length * (aim[i] - reached[i])
            # How the aim responds to a force on this norm, with the earlier ones held.
            held[turn] = blocking
            response = responses + turn * count
            fill(count, 0, response)
            response[blocking] = 1
            lapack.dpotrs("L", &count, &one, &self.factor[0], &count, response, &count, &info)
            for i in range(turn):
                earlier = responses + i * count
                add_multiple(count, -earlier[blocking] / earlier[held[i]], earlier, response)
            add_multiple(
                count, -(aim[blocking] + self.norms[blocking]) / response[blocking], response, aim
            )
            for i in range(turn + 1):
                aim[held[i]] = -self.norms[held[i]]
            poll(&self.work, 4.0 * count * count)
        return 0

    cdef double value_change(self) noexcept nogil:
        """What `step` does to the value of the model."""
        cdef Py_ssize_t i, g, j, k
        cdef double total = 0
        for i in range(self.count):
            g = self.groups[i]
            for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                for k in range(self.h):
                    total += self.step[k, j] * (
                        self.gradient[k, j] + 0.5 * dot(self.m, self.column(k, j), &self.step[k, 0])
                    )
        return total + self.penalty_change(&self.step[0, 0])

    cdef double penalty_change(self, const double* step) noexcept nogil:
        cdef Py_ssize_t g
        cdef double total = 0, size, growth
        for g in range(self.penalty.count):
            size, growth = self.size(g), self.penalty.growth(g, self.h, &self.theta[0, 0], step)
            total += self.penalty.ridges[g] * growth * (size + 0.5 * growth)
            total += penalty_change(self.penalty.terms(g), size, growth)
        return total

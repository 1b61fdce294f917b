"""Minimises a QuadraticModel: sweeps while they pay, and Newton steps when they crawl.

The Newton step is on the norms η of the non-zero groups. P(‖Θ_g‖) is the least, over η_g ≥ 0, of
P(η_g) + D_g (‖Θ_g‖² − η_g²)/2, where D_g = P′(η_g)/η_g. For given η, each machine therefore
solves a ridge problem of its own:

    (1)  (H_k + D + ρ)(θ̂_k − θ_k) = −g_k − (D + ρ)θ_k

What remains is a smooth function F(η). With b_g = −dD_g/dη_g, its derivatives are

    (2)  −∂F/∂η_g = b_g (‖Θ̂_g‖² − η_g²)/2
    (3)  ∂²F/∂η_g∂η_f ≈ [g = f] b_g ‖Θ̂_g‖²/η_g − b_g b_f Σ_{j∈g, l∈f} K_jl
    (4)  K = Σ_k θ̂_kθ̂_kᵀ ∘ (H_k + D + ρ)⁻¹

So no matrix is larger than m × m, however many machines there are. Of each square matrix, only
the upper triangle is kept.
"""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_combination, add_multiple, blas_int, copy, dot, fill
from ..interrupt cimport poll
from ..model.penalty cimport penalty_change, penalty_concavity
from .anderson cimport Anderson
from .quadratic cimport QuadraticModel

# A diagonal is raised by this share, so that duplicate columns can be factorised. That shortens a
# step, and does not move the minimiser.
cdef double DAMPING = 1e-12

cdef enum:
    MAX_NEWTON_STEPS = 200
    MAX_STEP_LENGTHS = 6  # So many are tried along one Newton direction.


cdef class NewtonModel(QuadraticModel):
    """A QuadraticModel that can be minimised."""

    cdef Anderson anderson

    # The active groups are those that are free or not 0. These arrays have an entry for each.
    cdef int n_active
    cdef Py_ssize_t[::1] active_groups
    cdef double[::1] norms  # η
    cdef double[::1] b
    cdef double[::1] direction  # Newton's change in η
    cdef double[::1] trial_norms

    # The system (1) holds the rows of the active groups with η > 0. These have an entry for each.
    cdef int n_rows
    cdef Py_ssize_t[::1] rows
    cdef Py_ssize_t[::1] owners  # the place of the row's group among the active ones
    cdef double[::1] ridges  # D + ρ
    cdef double[:, ::1] theta_hat  # Θ̂, with a line for each machine

    cdef double[:, ::1] step, best_step  # Θ̂ − Θ, on all m rows
    cdef double[::1] cholesky  # the factor of (1), and later that of (3)
    cdef double[::1] coupling  # K

    def __init__(self, hessians, gradient, theta, penalty, tolerance):
        super().__init__(hessians, gradient, theta, penalty, tolerance)
        self.active_groups, self.rows, self.owners = np.empty((3, self.m), dtype=np.intp)
        self.norms, self.b, self.direction, self.trial_norms, self.ridges = np.empty((5, self.m))
        self.step, self.best_step, self.theta_hat = np.empty((3, self.h, self.m))
        self.cholesky, self.coupling = np.empty((2, self.m * self.m))
        self.anderson = Anderson(self.h * self.m, self.h * self.m)

    def minimise(self):
        """Descend until no group's violation exceeds its tolerance. Return whether it converged."""
        cdef bint converged
        with nogil:
            converged = self.descend()
        return converged

    def lasso_path(self, const double[::1] grid):
        """Minimise with each λ of `grid` in turn as every group's strength, from warm starts.

        Return the solutions, as len(grid) × h × m, and whether all of them converged.
        """
        path = np.empty((grid.shape[0], self.h, self.m))
        cdef double[:, :, ::1] out = path
        cdef bint all_converged = True
        cdef Py_ssize_t i
        with nogil:
            for i in range(grid.shape[0]):
                fill(self.penalty.n_groups, grid[i], &self.penalty.strengths[0])
                if not self.descend():
                    all_converged = False
                copy(self.h * self.m, &self.theta[0, 0], &out[i, 0, 0])
        return path, all_converged

    cdef int descend(self) except -1 nogil:
        """Alternate between runs of sweeps and Newton steps. Return whether that converged."""
        cdef Py_ssize_t _
        for _ in range(MAX_NEWTON_STEPS):
            if self.sweep_while_it_pays():
                return True
            self.newton_step()
        return False

    # Sweeps

    cdef int sweep_while_it_pays(self) except -1 nogil:
        """Sweep until Newton steps promise to be faster. Return whether the sweeps converged."""
        cdef double first_violation = self.sweep()
        cdef double violation = first_violation
        cdef Py_ssize_t n_sweeps = 0
        self.anderson.n_recorded = 0
        while violation > 1:
            self.extrapolate()
            violation = self.sweep()
            n_sweeps += 1
            if self.sweeps_crawl(n_sweeps, first_violation, violation):
                break
        return violation <= 1

    cdef inline bint sweeps_crawl(
        self, Py_ssize_t n_sweeps, double first_violation, double violation
    ) noexcept nogil:
        """Return whether the sweeps so far, or those still needed, cost over three Newton steps."""
        cdef double newton_cost = self.sweeps_per_newton_step()
        cdef double budget = 3 * newton_cost
        if n_sweeps > budget:
            return True
        if n_sweeps <= newton_cost / 8:  # It is too early to judge their rate.
            return False
        # At their rate so far, they need n_sweeps·log(violation)/log(first/violation) more.
        return log(violation) * n_sweeps > budget * log(first_violation / violation)

    cdef inline double sweeps_per_newton_step(self) noexcept nogil:
        """Return about how many sweeps take as long as one Newton step."""
        cdef double n_rows = self.n_active_rows
        return 3 + (0.35 * self.hessians.shape[0] + 0.9) * n_rows * n_rows / (self.h * self.m)

    cdef void extrapolate(self) noexcept nogil:
        """Record the iterate, and take Anderson's step if one is due and it lowers the value."""
        cdef int size = self.h * self.m
        cdef double* theta = &self.theta[0, 0]
        cdef double* gradient = &self.gradient[0, 0]
        cdef double* step = &self.anderson.step[0]
        cdef double* gradient_change = &self.anderson.change[0]
        cdef double quadratic_change
        if not self.anderson.record(theta, gradient):
            return
        quadratic_change = dot(size, step, gradient) + dot(size, step, gradient_change) / 2
        if quadratic_change + self.penalty_change(step) < 0:
            add_multiple(size, 1, step, theta)
            add_multiple(size, 1, gradient_change, gradient)

    # The Newton step

    cdef int newton_step(self) except -1 nogil:
        """Move the active groups by the best step that `search_norms` finds, if it descends."""
        cdef bint is_penalised = self.list_active_groups()
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t k
        cdef double* step
        if self.n_active == 0:
            return 0
        if not self.solve_ridge(&self.norms[0], with_coupling=is_penalised):
            return 0
        if self.search_norms(is_penalised) < 0:
            for k in range(self.h):
                step = &self.best_step[k, 0]
                add_multiple(m, 1, step, &self.theta[k, 0])
                add_combination(m, m, 1, self.column(k, 0), m, step, &self.gradient[k, 0])
        return 0

    cdef bint list_active_groups(self) noexcept nogil:
        """List the active groups and their norms, and return whether P′ > 0 for any of them."""
        cdef bint is_penalised = False
        cdef Py_ssize_t g
        cdef double size
        self.n_active = 0
        for g in range(self.penalty.n_groups):
            size = self.size(g)
            if size > 0 or self.penalty.slope(g, 0) == 0:
                self.active_groups[self.n_active] = g
                # A free group's η plays no part, but it must be positive.
                self.norms[self.n_active] = size if size != 0 else 1
                self.n_active += 1
                if self.penalty.slope(g, size) > 0:
                    is_penalised = True
        return is_penalised

    cdef double search_norms(self, bint is_penalised) except? -1 nogil:
        """Try η along Newton's direction. Set `best_step`, and return its change in the value.

        (1) must have been solved at the present norms, which already gives a descent step.
        """
        cdef Py_ssize_t size = self.h * self.m
        cdef double best_change = self.value_change()
        cdef double length = 1
        cdef bint has_improved = False
        cdef bint is_convex
        cdef double change
        cdef Py_ssize_t i, _
        copy(size, &self.step[0, 0], &self.best_step[0, 0])
        if not is_penalised:  # Then (1) does not depend on η.
            return best_change
        is_convex = self.find_direction(with_concavity=True)
        if not is_convex and not self.find_direction(with_concavity=False):
            return best_change

        for _ in range(MAX_STEP_LENGTHS):
            for i in range(self.n_active):
                self.trial_norms[i] = max(self.norms[i] + length * self.direction[i], 0.0)
            if not self.solve_ridge(&self.trial_norms[0], with_coupling=False):
                break
            change = self.value_change()
            if change < best_change:
                best_change = change
                has_improved = True
                copy(size, &self.step[0, 0], &self.best_step[0, 0])
                if is_convex or length < 1:
                    break
                # Where the penalty's concavity wins, the step from its convex bound is too short.
                length *= 2
            elif has_improved:
                break
            else:
                length /= 3
        return best_change

    cdef double value_change(self) noexcept nogil:
        """Return how much `step` adds to the value of the model."""
        cdef double total = 0
        cdef double gradient_change
        cdef Py_ssize_t i, g, j, k
        for i in range(self.n_active):
            g = self.active_groups[i]
            for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                for k in range(self.h):
                    gradient_change = dot(self.m, self.column(k, j), &self.step[k, 0])
                    total += self.step[k, j] * (self.gradient[k, j] + 0.5 * gradient_change)
        return total + self.penalty_change(&self.step[0, 0])

    cdef double penalty_change(self, const double* step) noexcept nogil:
        """Return how much a step adds to the penalty."""
        cdef double total = 0
        cdef double size, change
        cdef Py_ssize_t g
        for g in range(self.penalty.n_groups):
            size = self.size(g)
            change = self.penalty.size_change(g, self.h, &self.theta[0, 0], step)
            total += self.penalty.ridges[g] * change * (size + 0.5 * change)
            total += penalty_change(self.penalty.of_group(g), size, change)
        return total

    # The ridge problems (1), and the matrix (4)

    cdef int solve_ridge(self, const double* norms, bint with_coupling) except -1 nogil:
        """Solve (1) for these η, and set `step` and `theta_hat`. Return whether that was possible.

        `with_coupling` asks for (4) too.
        """
        cdef Py_ssize_t n_hessians = self.hessians.shape[0]
        cdef Py_ssize_t n_sharing = self.h // n_hessians  # the machines with one Hessian: 1 or h
        cdef bint has_dropped = self.list_rows(norms)
        cdef Py_ssize_t first, k
        if self.n_rows == 0:
            return True
        if with_coupling:
            fill(<Py_ssize_t> self.n_rows * self.n_rows, 0, &self.coupling[0])
        for first in range(n_hessians):
            if not self.factorise(first):
                return False
            for k in range(first, first + n_sharing):
                self.solve_machine(k, has_dropped)
            if with_coupling:
                self.add_coupling(first, first + n_sharing)
            poll(&self.work, 0.5 * self.n_rows * self.n_rows * self.n_rows)
        return True

    cdef bint list_rows(self, const double* norms) noexcept nogil:
        """List the rows of (1) and their ridges, and return whether any active group has η = 0.

        Such a group is dropped: `step` takes it to 0.
        """
        cdef bint has_dropped = False
        cdef Py_ssize_t i, g, j, k
        cdef double ridge
        self.n_rows = 0
        fill(self.h * self.m, 0, &self.step[0, 0])
        for i in range(self.n_active):
            g = self.active_groups[i]
            if norms[i] > 0:
                ridge = self.penalty.slope(g, norms[i]) / norms[i] + self.penalty.ridges[g]
                for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                    self.rows[self.n_rows] = j
                    self.owners[self.n_rows] = i
                    self.ridges[self.n_rows] = ridge
                    self.n_rows += 1
            else:
                has_dropped = True
                for j in range(self.penalty.starts[g], self.penalty.starts[g + 1]):
                    for k in range(self.h):
                        self.step[k, j] = -self.theta[k, j]
        return has_dropped

    cdef bint factorise(self, Py_ssize_t k) noexcept nogil:
        """Set `cholesky` to the factor of H_k + D + ρ, and return whether it exists."""
        cdef blas_int n = self.n_rows
        cdef blas_int info
        cdef Py_ssize_t i, l
        cdef double* line
        for i in range(n):
            line = &self.cholesky[i * n]
            for l in range(i, n):
                line[l] = self.hessians[k, self.rows[i], self.rows[l]]
            line[i] = line[i] + DAMPING * line[i] + self.ridges[i]
            if line[i] == 0:  # The column is constant.
                line[i] = 1
        lapack.dpotrf("L", &n, &self.cholesky[0], &n, &info)
        return info == 0

    cdef void solve_machine(self, Py_ssize_t k, bint has_dropped) noexcept nogil:
        """Solve (1) for machine k, whose matrix is factorised in `cholesky`."""
        cdef blas_int n = self.n_rows
        cdef blas_int one = 1
        cdef blas_int info
        cdef Py_ssize_t i, j
        cdef double* x = &self.theta_hat[k, 0]  # the right side, then θ̂ − θ, and at last θ̂
        for i in range(n):
            j = self.rows[i]
            x[i] = -self.gradient[k, j] - self.ridges[i] * self.theta[k, j]
            if has_dropped:  # The dropped groups' step to 0 changes the gradient.
                x[i] -= dot(self.m, self.column(k, j), &self.step[k, 0])
        lapack.dpotrs("L", &n, &one, &self.cholesky[0], &n, x, &n, &info)
        for i in range(n):
            j = self.rows[i]
            self.step[k, j] = x[i]
            x[i] += self.theta[k, j]

    cdef void add_coupling(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Add the terms of (4) for a range of machines that share `cholesky`, which is spent."""
        cdef blas_int n = self.n_rows
        cdef blas_int info
        cdef Py_ssize_t i, l, k
        cdef double* inverse = &self.cholesky[0]
        cdef double* theta_hat
        lapack.dpotri("L", &n, inverse, &n, &info)
        for i in range(n):
            for k in range(start, stop):
                theta_hat = &self.theta_hat[k, 0]
                for l in range(i, n):
                    self.coupling[i * n + l] += theta_hat[i] * theta_hat[l] * inverse[i * n + l]

    # Newton's direction for η, from (2) and (3)

    cdef int find_direction(self, bint with_concavity) except -1 nogil:
        """Set `direction` to Newton's step for η, and return whether (3) is positive definite.

        b_g is (P′(η_g)/η_g − P″(η_g))/η_g. Without its concavity −P″, the penalty is replaced by
        its convex bound, which makes (3) definite.
        """
        cdef blas_int n = self.n_active
        cdef blas_int one = 1
        cdef blas_int info
        cdef Py_ssize_t i, l, g
        cdef double* eta = &self.norms[0]
        cdef double* b = &self.b[0]
        cdef double* hessian = &self.cholesky[0]
        cdef double* squares = &self.trial_norms[0]  # ‖Θ̂_g‖², in space that is idle until later
        self.sum_by_group(squares, hessian)  # `hessian` holds the sums of K, and then (3).
        for i in range(n):
            g = self.active_groups[i]
            b[i] = self.penalty.slope(g, eta[i]) / eta[i]
            if with_concavity:
                b[i] += penalty_concavity(self.penalty.of_group(g), eta[i])
            b[i] /= eta[i]
        for i in range(n):
            self.direction[i] = 0.5 * b[i] * (squares[i] - eta[i] ** 2)
            for l in range(i, n):
                hessian[i * n + l] *= -b[i] * b[l]
            hessian[i * n + i] += (1 + DAMPING) * b[i] * squares[i] / eta[i]
            if b[i] == 0:  # F does not depend on this η, which then stays where it is.
                hessian[i * n + i] += 1
        lapack.dpotrf("L", &n, hessian, &n, &info)
        if info != 0:
            return False
        lapack.dpotrs("L", &n, &one, hessian, &n, &self.direction[0], &n, &info)
        self.keep_norms_nonnegative()
        return True

    cdef void sum_by_group(self, double* squares, double* block_sums) noexcept nogil:
        """Set each active group's ‖Θ̂_g‖², and the sum of each block of K that (3) needs."""
        cdef Py_ssize_t i, l, k, owner
        cdef double entry
        fill(self.n_active, 0, squares)
        fill(<Py_ssize_t> self.n_active * self.n_active, 0, block_sums)
        for i in range(self.n_rows):
            owner = self.owners[i]
            for k in range(self.h):
                squares[owner] += self.theta_hat[k, i] * self.theta_hat[k, i]
            for l in range(i, self.n_rows):
                entry = self.coupling[i * self.n_rows + l]
                if l > i and self.owners[l] == owner:  # Its mirror image is in the same block.
                    entry *= 2
                block_sums[owner * self.n_active + self.owners[l]] += entry

    cdef int keep_norms_nonnegative(self) except -1 nogil:
        """Change `direction` so that η + direction ≥ 0, by an active-set method.

        A walk starts at η and heads for η + direction. The first norm that reaches 0 is held
        there, `direction` becomes Newton's step under that constraint, and the walk goes on.

        A norm is held by a Lagrange multiplier, its `force`. The step changes by the force times
        a `response`, which is that norm's column of the inverse of (3), with the norms that are
        already held eliminated.
        """
        cdef blas_int n = self.n_active
        cdef blas_int one = 1
        cdef blas_int info
        cdef double* eta = &self.norms[0]
        cdef double* direction = &self.direction[0]
        # These three arrays are no longer needed, and lend their space.
        cdef double* walked = &self.trial_norms[0]  # the change in η so far
        cdef Py_ssize_t* held = &self.rows[0]  # the norms that are held at 0
        cdef double* responses = &self.coupling[0]  # a vector for each of those
        cdef double* response
        cdef double* earlier
        cdef Py_ssize_t n_held, blocking, i
        cdef double length, length_to_zero, force
        fill(n, 0, walked)
        for n_held in range(n):
            # Walk on until a norm reaches 0.
            length = 1
            blocking = -1
            for i in range(n):
                if direction[i] < -eta[i]:
                    length_to_zero = (-eta[i] - walked[i]) / (direction[i] - walked[i])
                    if length_to_zero <= length:
                        length = length_to_zero
                        blocking = i
            if blocking < 0:
                break
            for i in range(n):
                walked[i] += length * (direction[i] - walked[i])

            # Find how Newton's step responds to a force on that norm, with the earlier ones held.
            held[n_held] = blocking
            response = responses + n_held * n
            fill(n, 0, response)
            response[blocking] = 1
            lapack.dpotrs("L", &n, &one, &self.cholesky[0], &n, response, &n, &info)
            for i in range(n_held):
                earlier = responses + i * n
                add_multiple(n, -earlier[blocking] / earlier[held[i]], earlier, response)

            # Apply the force that ends the step at 0, and clear the rounding from all held norms.
            force = -(direction[blocking] + eta[blocking]) / response[blocking]
            add_multiple(n, force, response, direction)
            for i in range(n_held + 1):
                direction[held[i]] = -eta[held[i]]
            poll(&self.work, 4.0 * n * n)
        return 0

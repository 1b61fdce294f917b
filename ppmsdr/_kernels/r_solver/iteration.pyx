"""R's iteration: one sweep, and one outer loop with step halving and the stopping rule."""

import numpy as np

from libc.math cimport NAN, fabs, isfinite

from ..common cimport copy, max_abs, norm
from ..model.penalty cimport Penalty, as_penalty, threshold
from .surrogate cimport Surrogate

# These are R's constants. Any other value changes the iteration count, and with it the estimate.
cdef double ZERO_NORM = 1e-12  # A shorter z has no direction.
cdef double DESCENT_SLACK = 1e-10  # the relative rise in Q that still counts as descent
cdef double STEP_TOLERANCE = 1e-5  # the relative step that counts as convergence

cdef enum:
    WINDOW = 10  # The steps of the last two windows show whether a run is settling.
    CHUNK = 128  # So many iterations run without the GIL, before Python collects their records.

cdef enum Status:
    RUNNING
    CONVERGED
    HALTED
    OVERFLOWED

STATUS_NAMES = {
    RUNNING: "max.iter",
    CONVERGED: "converged",
    HALTED: "line.search.halted",
    OVERFLOWED: "diverged",
}


cdef class Iteration:
    """R's iteration from Θ = 0, which can be run for any number of penalties in turn.

    An iteration updates the surrogate, and then replaces each row j of Θ by

        argmin_θ curvature·‖θ‖²/2 − zᵀθ + P(‖θ‖),    z = rate·(t − Aθ)_j + inertia·Θ_j

    A row stays 0 if its column's `spread` is 0. With `line_search`, the sweep's step is halved up
    to `max_halving` times, until Q does not rise.
    """

    cdef Surrogate surrogate
    cdef const double[::1] spread
    cdef Py_ssize_t h, m
    cdef double rate, inertia, curvature
    cdef bint line_search
    cdef Py_ssize_t max_halving

    cdef Penalty penalty
    cdef double[:, ::1] theta
    cdef double[:, ::1] direction  # the change in Θ that the last sweep proposed
    cdef double[:, ::1] trial  # Θ plus some multiple of that
    cdef double[::1] z, row_change
    cdef double value  # Q(Θ), which only the line search keeps up to date
    cdef double n_halvings  # in the last line search, or NaN if it failed
    cdef double step_size  # the largest change of an entry in the last step
    cdef double step_sizes[2 * WINDOW]  # the latest of those, in a ring
    cdef readonly double entry  # the largest ‖z‖ among the predictors in the last sweep

    def __init__(
        self,
        Surrogate surrogate,
        spread,
        double rate,
        double inertia,
        double curvature,
        bint line_search,
        Py_ssize_t max_halving,
    ):
        self.surrogate = surrogate
        self.spread = spread
        self.h = surrogate.h
        self.m = surrogate.m
        self.rate = rate
        self.inertia = inertia
        self.curvature = curvature
        self.line_search = line_search
        self.max_halving = max_halving
        self.direction, self.trial = np.empty((2, self.h, self.m))
        self.z, self.row_change = np.empty((2, self.h))

    def run(self, penalty, Py_ssize_t max_iter):
        """Return Θ, the number of iterations, the status, and (Q, halvings) of each line search."""
        cdef Status status = RUNNING
        cdef Py_ssize_t n_iter = 0
        cdef Py_ssize_t n_recorded, i
        cdef double values[CHUNK]
        cdef double halvings[CHUNK]
        searches = []
        theta = np.zeros((self.h, self.m))
        self.theta = theta
        self.penalty = as_penalty(penalty)
        while status == RUNNING and n_iter < max_iter:
            n_recorded = 0
            with nogil:
                while status == RUNNING and n_iter < max_iter and n_recorded < CHUNK:
                    self.iterate(is_first=n_iter == 0, status=&status)
                    self.step_sizes[n_iter % (2 * WINDOW)] = self.step_size
                    values[n_recorded] = self.value
                    halvings[n_recorded] = self.n_halvings
                    n_recorded += 1
                    n_iter += 1
            if self.line_search:
                searches += [(values[i], halvings[i]) for i in range(n_recorded)]
        return theta, n_iter, STATUS_NAMES[status], searches

    def recent_steps(self, Py_ssize_t done):
        """Return the largest step of the last ten of `done` iterations, and of the ten before."""
        oldest_first = [self.step_sizes[(done + i) % (2 * WINDOW)] for i in range(2 * WINDOW)]
        return max(oldest_first[WINDOW:]), max(oldest_first[:WINDOW])

    cdef int iterate(self, bint is_first, Status* status) except -1 nogil:
        """Make one iteration, and change `status` if the run is to end with it."""
        cdef Py_ssize_t size = self.h * self.m
        cdef double* theta = &self.theta[0, 0]
        cdef double* trial = &self.trial[0, 0]
        cdef double* direction = &self.direction[0, 0]
        cdef double tolerance = STEP_TOLERANCE * (1 + max_abs(size, theta))
        cdef bint is_accepted = True
        cdef Py_ssize_t i
        if is_first:
            self.surrogate.restart()
            if self.line_search:
                self.surrogate.objective.evaluate(theta, self.penalty, &self.value)
        else:
            self.surrogate.update(theta)

        copy(size, theta, trial)
        self.sweep(trial)
        for i in range(size):
            direction[i] = trial[i] - theta[i]
        self.step_size = max_abs(size, direction)
        if self.line_search:
            is_accepted = self.halve_step()
        if is_accepted:
            copy(size, trial, theta)

        if not isfinite(self.step_size):
            status[0] = OVERFLOWED
        elif self.step_size < tolerance:
            status[0] = CONVERGED
        elif not is_accepted:
            status[0] = HALTED
        return 0

    cdef int sweep(self, double* theta) except -1 nogil:
        """Update each row of `theta` in turn. As in R, the intercepts are penalised too."""
        cdef Py_ssize_t h = self.h
        cdef Py_ssize_t m = self.m
        cdef double* z = &self.z[0]
        cdef double z_norm, shrinkage, new
        cdef Py_ssize_t j, k
        self.surrogate.begin_sweep(theta)
        self.entry = 0
        for j in range(m):
            if self.spread[j] == 0:
                continue
            self.surrogate.gap(j, theta, z)
            for k in range(h):
                z[k] = self.rate * z[k] + self.inertia * theta[k * m + j]
            z_norm = norm(h, z, 1)
            if j > 0:
                self.entry = max(self.entry, z_norm)
            if z_norm < ZERO_NORM:
                shrinkage = 0
            else:
                shrinkage = threshold(self.penalty, z_norm, self.curvature) / z_norm
            for k in range(h):
                new = 0 if shrinkage == 0 else shrinkage * z[k]  # The product could be −0.
                self.row_change[k] = new - theta[k * m + j]
                theta[k * m + j] = new
            self.surrogate.commit(j, theta, &self.row_change[0])
        return 0

    cdef int halve_step(self) except -1 nogil:
        """Set `trial` by the first halved step that does not raise Q. Return whether one exists."""
        cdef double highest_value = self.value + DESCENT_SLACK * (1 + fabs(self.value))
        cdef double length = 1
        cdef Py_ssize_t n_halvings = 0
        cdef double value
        cdef Py_ssize_t k, j
        while n_halvings <= self.max_halving:
            for k in range(self.h):
                for j in range(self.m):
                    self.trial[k, j] = self.theta[k, j] + length * self.direction[k, j]
            self.surrogate.objective.evaluate(&self.trial[0, 0], self.penalty, &value)
            if isfinite(value) and value <= highest_value:
                self.value = value
                self.n_halvings = n_halvings
                self.step_size *= length
                return True
            if length == 0:  # It has underflowed, so further halving changes nothing.
                break
            length /= 2
            n_halvings += 1
        self.n_halvings = NAN
        return False

"""R's iteration: one sweep, and one outer loop with step halving and the stopping rule."""

import numpy as np

from libc.math cimport NAN, fabs, isfinite

from ..common cimport copy, max_abs, norm
from ..model.penalty cimport Penalty, as_penalty, threshold
from .surrogate cimport Surrogate

# R's constants. Any other value changes the iteration count, and with it the estimate.
cdef double ZERO_NORM = 1e-12  # a shorter z has no direction
cdef double DESCENT_SLACK = 1e-10  # the relative rise in Q that still counts as descent
cdef double STEP_TOLERANCE = 1e-5  # the relative step that counts as convergence

cdef enum:
    WINDOW = 10  # the steps of the last two windows show whether a run is settling
    CHUNK = 128  # iterations between visits to Python

cdef enum Status:
    RUNNING, CONVERGED, HALTED, OVERFLOWED

STATUS_NAMES = {
    RUNNING: "max.iter",
    CONVERGED: "converged",
    HALTED: "line.search.halted",
    OVERFLOWED: "diverged",
}


cdef class Iteration:
    """Runs R's iteration from Θ = 0, for any number of penalties in turn."""

    cdef Surrogate surrogate
    cdef const double[::1] spread
    cdef Py_ssize_t h, m, max_halving
    cdef double rate, inertia, curvature
    cdef bint line_search
    cdef Penalty penalty
    cdef double[:, ::1] theta, proposal, trial
    cdef double[::1] z, change
    cdef double value, halvings, step
    cdef double steps[2 * WINDOW]
    cdef readonly double entry  # the largest ‖z‖ among the predictors in the last sweep

    def __init__(
        self, Surrogate surrogate, spread, double rate, double inertia, double curvature,
        bint line_search, Py_ssize_t max_halving,
    ):
        self.surrogate = surrogate
        self.spread = spread
        self.h, self.m = surrogate.h, surrogate.m
        self.rate, self.inertia, self.curvature = rate, inertia, curvature
        self.line_search, self.max_halving = line_search, max_halving
        self.proposal, self.trial = np.empty((2, self.h, self.m))
        self.z, self.change = np.empty((2, self.h))

    def run(self, penalty, Py_ssize_t max_iter):
        """Return Θ, the iterations, the status, and (Q, halvings) of each line search."""
        cdef Py_ssize_t done = 0, count, i
        cdef Status status = RUNNING
        cdef double values[CHUNK]
        cdef double halvings[CHUNK]
        theta, searches = np.zeros((self.h, self.m)), []
        self.theta = theta
        self.penalty = as_penalty(penalty)
        while status == RUNNING and done < max_iter:
            count = 0
            with nogil:
                while status == RUNNING and done < max_iter and count < CHUNK:
                    self.iterate(done == 0, &status)
                    self.steps[done % (2 * WINDOW)] = self.step
                    values[count], halvings[count] = self.value, self.halvings
                    count += 1
                    done += 1
            if self.line_search:
                searches += [(values[i], halvings[i]) for i in range(count)]
        return theta, done, STATUS_NAMES[status], searches

    def recent_steps(self, Py_ssize_t done):
        """The largest step of the last ten of `done` iterations, and of the ten before."""
        steps = [self.steps[(done + i) % (2 * WINDOW)] for i in range(2 * WINDOW)]
        return max(steps[WINDOW:]), max(steps[:WINDOW])

    cdef int iterate(self, bint first, Status* status) except -1 nogil:
        cdef Py_ssize_t i, size = self.h * self.m
        cdef double* theta = &self.theta[0, 0]
        cdef double* direction = &self.proposal[0, 0]
        cdef double tolerance = STEP_TOLERANCE * (1 + max_abs(size, theta))
        cdef bint accepted = True
        if first:
            self.surrogate.restart()
            if self.line_search:
                self.surrogate.objective.evaluate(theta, self.penalty, &self.value)
        else:
            self.surrogate.update(theta)
        copy(size, theta, &self.trial[0, 0])
        self.sweep(&self.trial[0, 0])
        for i in range(size):
            direction[i] = (&self.trial[0, 0])[i] - theta[i]
        self.step = max_abs(size, direction)
        if self.line_search:
            accepted = self.halve()
        if accepted:
            copy(size, &self.trial[0, 0], theta)
        if not isfinite(self.step):
            status[0] = OVERFLOWED
        elif self.step < tolerance:
            status[0] = CONVERGED
        elif not accepted:
            status[0] = HALTED
        return 0

    cdef int sweep(self, double* theta) except -1 nogil:
        cdef Py_ssize_t h = self.h, m = self.m, j, k
        cdef double* z = &self.z[0]
        cdef double length, shrink, new
        self.surrogate.begin_sweep(theta)
        self.entry = 0
        for j in range(m):
            if self.spread[j] == 0:
                continue
            self.surrogate.gap(j, theta, z)
            for k in range(h):
                z[k] = self.rate * z[k] + self.inertia * theta[k * m + j]
            length = norm(h, z, 1)
            if j > 0:
                self.entry = max(self.entry, length)
            if length < ZERO_NORM:
                shrink = 0
            else:
                shrink = threshold(self.penalty, length, self.curvature) / length
            for k in range(h):
                new = 0 if shrink == 0 else shrink * z[k]
                self.change[k] = new - theta[k * m + j]
                theta[k * m + j] = new
            self.surrogate.commit(j, theta, &self.change[0])
        return 0

    cdef int halve(self) except -1 nogil:
        """Put the first halved step that does not raise Q in `trial`. Return whether one does."""
        cdef Py_ssize_t halvings = 0, k, j
        cdef double value, length = 1
        while halvings <= self.max_halving:
            for k in range(self.h):
                for j in range(self.m):
                    self.trial[k, j] = self.theta[k, j] + length * self.proposal[k, j]
            self.surrogate.objective.evaluate(&self.trial[0, 0], self.penalty, &value)
            if isfinite(value) and value <= self.value + DESCENT_SLACK * (1 + fabs(self.value)):
                self.value, self.halvings = value, halvings
                self.step *= length
                return True
            if length == 0:
                break
            length /= 2
            halvings += 1
        self.halvings = NAN
        return False

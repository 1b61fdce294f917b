"""Q, the objective that both solvers are judged by.

Q(Θ) = Σ_k [θ_kᵀSθ_k + (C/n) Σ_i L_ik] + Σ_{j≥1} P(‖Θ_j‖)

A row of weight w counts as w rows, in n, in S and in the sum.
"""

import numpy as np

from ..common cimport dot, fill, vectorised
from .design cimport BLOCK
from ..interrupt cimport poll
from .losses cimport Machine, shape_named
from .penalty cimport as_penalty, penalty_total

cdef enum:
    # Lines of scratch space.
    SCORES, FIRST, SECOND, ONES


cdef vectorised move(
    Py_ssize_t n, const double* origin, double length, const double* step, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = origin[i] + length * step[i]


cdef vectorised add_squares(
    Py_ssize_t n, double factor, const double* values, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * values[i] * values[i]


cdef vectorised along(
    Py_ssize_t n, const double* scores, const double* step, double shift, double variance,
    double* pull, double* curvature,
) noexcept nogil:
    """Turn each row's pull and curvature into its first and second derivative along the step."""
    cdef Py_ssize_t i
    cdef double change
    for i in range(n):
        change = step[i] + shift
        pull[i] = variance * scores[i] * step[i] - pull[i] * change
        curvature[i] = variance * step[i] * step[i] + curvature[i] * change * change


cdef class Objective:
    """Q for one data set. Each row of `machines` holds the nine numbers of a Machine."""

    def __init__(self, Design design, y, machines, str shape, double C, weights):
        self.design = design
        self.y = y
        self.machines = machines
        self.h = len(machines)
        self.shape = shape_named(shape)
        self.weights = weights
        n = design.n if weights is None else weights.sum()
        self.cost, self.variance = C / n, 1 / (n - 1.0)
        self.scratch = np.empty((4, BLOCK))
        fill(BLOCK, 1, &self.scratch[ONES, 0])

    cdef Rows rows(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil:
        """The block of rows from `start` on, for machine k."""
        cdef Py_ssize_t count = min(<Py_ssize_t> BLOCK, self.design.n - start)
        self.design.work += 10 * count
        return Rows(
            (<const Machine*> &self.machines[k, 0])[0],
            count, &self.y[start], scores, intercept, NULL, 0,
        )

    cdef Rows rows_at(self, Py_ssize_t k, Py_ssize_t start, const double* theta) noexcept nogil:
        """The same, with scores computed from Θ. They last until the next call."""
        theta += k * self.design.m
        cdef Rows rows = self.rows(k, start, &self.scratch[SCORES, 0], theta[0])
        self.design.scores(theta, start, rows.count, &self.scratch[SCORES, 0])
        return rows

    cdef double total(self, Rows rows, const double* values) noexcept nogil:
        if self.weights is None:
            return dot(rows.count, values, &self.scratch[ONES, 0])
        return dot(rows.count, values, &self.weights[rows.y - &self.y[0]])

    cdef double block_value(self, Rows rows) noexcept nogil:
        """A block's share of θᵀSθ, which is the variance of the scores, and of the loss."""
        self.shape.value(rows, &self.scratch[FIRST, 0])
        add_squares(rows.count, self.variance / self.cost, rows.scores, &self.scratch[FIRST, 0])
        return self.cost * self.total(rows, &self.scratch[FIRST, 0])

    cdef int evaluate(self, const double* theta, Penalty penalty, double* out) except -1 nogil:
        cdef Py_ssize_t k, start
        out[0] = penalty_total(penalty, theta, self.h, self.design.m)
        for start from 0 <= start < self.design.n by BLOCK:
            for k in range(self.h):
                out[0] += self.block_value(self.rows_at(k, start, theta))
            poll(&self.design.work, 0)
        return 0

    def value(self, const double[:, ::1] theta, penalty):
        """Q(Θ)."""
        cdef Penalty terms = as_penalty(penalty)
        cdef double total
        with nogil:
            self.evaluate(&theta[0, 0], terms, &total)
        return total

    def unpenalised(self, const double[:, ::1] scores, const double[:] intercepts):
        """Q without its penalty, where the scores are already known."""
        cdef Py_ssize_t k, start
        cdef double total = 0
        with nogil:
            for k in range(self.h):
                for start from 0 <= start < self.design.n by BLOCK:
                    total += self.block_value(self.rows(k, start, &scores[k, start], intercepts[k]))
                poll(&self.design.work, 0)
        return total


cdef class SmoothPart:
    """Q without its penalty, as a function of scores and intercepts, for the exact solver.

    A loss with a kink is rounded around `multipliers`; for other losses they are None.
    """

    cdef Objective objective
    cdef const double[:, ::1] multipliers
    cdef double stiffness

    def __init__(self, Objective objective, multipliers, double stiffness):
        self.objective = objective
        self.multipliers = multipliers
        self.stiffness = stiffness

    cdef Rows rows(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil:
        cdef Rows rows = self.objective.rows(k, start, scores, intercept)
        if self.multipliers is not None:
            rows.multipliers = &self.multipliers[k, start]
            rows.stiffness = self.stiffness
        return rows

    def derivatives(self, const double[:, ::1] scores, const double[:] intercepts):
        """Return the value, and −L′ and L″ for each machine and row."""
        cdef Py_ssize_t h = scores.shape[0], n = scores.shape[1], k, start
        pulls, curvatures = np.empty((h, n)), np.empty((h, n))
        cdef double[:, ::1] pull = pulls, curvature = curvatures
        cdef double total = 0
        cdef Rows rows
        with nogil:
            for k in range(h):
                for start from 0 <= start < n by BLOCK:
                    rows = self.rows(k, start, &scores[k, start], intercepts[k])
                    total += self.objective.block_value(rows)
                    self.objective.shape.derivatives(rows, &pull[k, start], &curvature[k, start])
                poll(&self.objective.design.work, 0)
        return total, pulls, curvatures

    def slope(
        self, const double[:, ::1] scores, const double[:] intercepts,
        const double[:, ::1] score_step, const double[:] intercept_step, double length,
    ):
        """The first and second derivative at `length` along a step."""
        cdef Py_ssize_t n = scores.shape[1], k, start
        cdef double* moved = &self.objective.scratch[SCORES, 0]
        cdef double* pull = &self.objective.scratch[FIRST, 0]
        cdef double* curvature = &self.objective.scratch[SECOND, 0]
        cdef const double* step
        cdef double first = 0, second = 0, cost = self.objective.cost
        cdef double variance = 2 * self.objective.variance / cost
        cdef Rows rows
        with nogil:
            for k in range(scores.shape[0]):
                for start from 0 <= start < n by BLOCK:
                    step = &score_step[k, start]
                    rows = self.rows(k, start, moved, intercepts[k] + length * intercept_step[k])
                    move(rows.count, &scores[k, start], length, step, moved)
                    self.objective.shape.derivatives(rows, pull, curvature)
                    along(rows.count, moved, step, intercept_step[k], variance, pull, curvature)
                    first += cost * self.objective.total(rows, pull)
                    second += cost * self.objective.total(rows, curvature)
                poll(&self.objective.design.work, 0)
        return first, second

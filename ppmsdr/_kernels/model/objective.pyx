"""Q, the objective that both solvers are judged by:

    Q(Θ) = Σ_k [θ_kᵀSθ_k + (C/n) Σ_i L_ik] + Σ_{j≥1} P(‖Θ_j‖)

Machine k's scores are Xθ_k without the intercept, so θ_kᵀSθ_k is their variance. A row of weight w
counts as w rows, in n, in S and in the sum.
"""

import numpy as np

from ..common cimport dot, fill, vectorised
from ..interrupt cimport poll
from .design cimport BLOCK
from .losses cimport Machine, shape_named
from .penalty cimport as_penalty, penalty_total

cdef enum:
    # The rows of `Objective.scratch`, each of which holds one block.
    SCORES
    VALUES  # of the loss, or of its first derivative
    CURVATURES
    ONES
    N_SCRATCH_ROWS


cdef vectorised take_step(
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


cdef vectorised differentiate_along(
    Py_ssize_t n, const double* scores, const double* score_step, double intercept_step,
    double ridge, double* pull, double* curvature,
) noexcept nogil:
    """Turn each row's pull and curvature into its first and second derivative along a step.

    These are the derivatives of L + ridge·score²/2, whose second term stands for the variance.
    """
    cdef Py_ssize_t i
    cdef double fit_step
    for i in range(n):
        fit_step = score_step[i] + intercept_step
        pull[i] = ridge * scores[i] * score_step[i] - pull[i] * fit_step
        curvature[i] = ridge * score_step[i] * score_step[i] + curvature[i] * fit_step * fit_step


cdef class Objective:
    """The function Q for one data set.

    `machines` is h × 9, and each of its rows is a `Machine`. `shape` names the shape of the loss,
    and `weights` may be None.
    """

    def __init__(self, Design design, y, machines, str shape, double C, weights):
        self.design = design
        self.y = y
        self.machines = machines
        self.h = len(machines)
        self.shape = shape_named(shape)
        self.weights = weights
        n = design.n if weights is None else weights.sum()
        self.loss_factor = C / n
        self.variance_factor = 1 / (n - 1.0)
        self.scratch = np.empty((N_SCRATCH_ROWS, BLOCK))
        fill(BLOCK, 1, &self.scratch[ONES, 0])

    cdef RowBlock block(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil:
        """Return the block of rows that begins at `start`, as machine k sees it."""
        cdef const Machine* machine = <const Machine*> &self.machines[k, 0]
        cdef Py_ssize_t count = min(<Py_ssize_t> BLOCK, self.design.n - start)
        # The loss is about to be evaluated. Callers poll this counter without adding to it.
        self.design.work += 10 * count
        return RowBlock(
            machine=machine[0],
            count=count,
            y=&self.y[start],
            scores=scores,
            intercept=intercept,
            multipliers=NULL,
            stiffness=0,
        )

    cdef RowBlock block_at(
        self, Py_ssize_t k, Py_ssize_t start, const double* theta
    ) noexcept nogil:
        """Return a block with its scores at Θ. They are valid until the next call."""
        cdef const double* theta_k = theta + k * self.design.m
        cdef double* scores = &self.scratch[SCORES, 0]
        cdef RowBlock rows = self.block(k, start, scores, intercept=theta_k[0])
        self.design.scores(theta_k, start, rows.count, scores)
        return rows

    cdef double weighted_sum(self, RowBlock rows, const double* values) noexcept nogil:
        """Return Σ w_i·values[i] over the rows of a block."""
        cdef Py_ssize_t start = rows.y - &self.y[0]
        if self.weights is None:
            return dot(rows.count, values, &self.scratch[ONES, 0])
        return dot(rows.count, values, &self.weights[start])

    cdef double block_value(self, RowBlock rows) noexcept nogil:
        """Return a block's share of θᵀSθ + (C/n) Σ L."""
        cdef double* values = &self.scratch[VALUES, 0]
        self.shape.value(rows, values)
        add_squares(rows.count, self.variance_factor / self.loss_factor, rows.scores, values)
        return self.loss_factor * self.weighted_sum(rows, values)

    cdef int evaluate(self, const double* theta, Penalty penalty, double* out) except -1 nogil:
        """Set out[0] to Q(Θ)."""
        cdef Py_ssize_t k, start
        out[0] = penalty_total(penalty, theta, self.h, self.design.m)
        for start from 0 <= start < self.design.n by BLOCK:
            for k in range(self.h):
                out[0] += self.block_value(self.block_at(k, start, theta))
            poll(&self.design.work, 0)
        return 0

    def value(self, const double[:, ::1] theta, penalty):
        """Return Q(Θ)."""
        cdef Penalty c_penalty = as_penalty(penalty)
        cdef double total
        with nogil:
            self.evaluate(&theta[0, 0], c_penalty, &total)
        return total

    def unpenalised(self, const double[:, ::1] scores, const double[:] intercepts):
        """Return Q without its penalty, from the machines' scores (h × n) and intercepts."""
        cdef double total = 0
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        with nogil:
            for k in range(self.h):
                for start from 0 <= start < self.design.n by BLOCK:
                    rows = self.block(k, start, &scores[k, start], intercepts[k])
                    total += self.block_value(rows)
                poll(&self.design.work, 0)
        return total


cdef class SmoothPart:
    """Q without its penalty, as a function of scores (h × n) and intercepts, for the exact solver.

    A loss with a kink is rounded around `multipliers` (h × n), more tightly for a larger
    `stiffness`. For other losses the multipliers are None.
    """

    cdef Objective objective
    cdef const double[:, ::1] multipliers
    cdef double stiffness

    def __init__(self, Objective objective, multipliers, double stiffness):
        self.objective = objective
        self.multipliers = multipliers
        self.stiffness = stiffness

    cdef RowBlock block(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil:
        """Return the objective's block of rows, together with their multipliers."""
        cdef RowBlock rows = self.objective.block(k, start, scores, intercept)
        if self.multipliers is not None:
            rows.multipliers = &self.multipliers[k, start]
            rows.stiffness = self.stiffness
        return rows

    def derivatives(self, const double[:, ::1] scores, const double[:] intercepts):
        """Return the value, and the pulls −L′ and the curvatures L″, which are both h × n."""
        cdef Py_ssize_t h = scores.shape[0]
        cdef Py_ssize_t n = scores.shape[1]
        pulls = np.empty((h, n))
        curvatures = np.empty((h, n))
        cdef double[:, ::1] pull = pulls
        cdef double[:, ::1] curvature = curvatures
        cdef double total = 0
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        with nogil:
            for k in range(h):
                for start from 0 <= start < n by BLOCK:
                    rows = self.block(k, start, &scores[k, start], intercepts[k])
                    total += self.objective.block_value(rows)
                    self.objective.shape.derivatives(rows, &pull[k, start], &curvature[k, start])
                poll(&self.objective.design.work, 0)
        return total, pulls, curvatures

    def slope(
        self,
        const double[:, ::1] scores,
        const double[:] intercepts,
        const double[:, ::1] score_step,
        const double[:] intercept_step,
        double length,
    ):
        """Return the smooth part's first and second derivative along a line, at t = `length`.

        The line is scores + t·score_step, with intercepts + t·intercept_step.
        """
        cdef Objective objective = self.objective
        cdef Py_ssize_t h = scores.shape[0]
        cdef Py_ssize_t n = scores.shape[1]
        cdef double* moved = &objective.scratch[SCORES, 0]
        cdef double* firsts = &objective.scratch[VALUES, 0]
        cdef double* seconds = &objective.scratch[CURVATURES, 0]
        # Each row adds loss_factor·(L + ridge·score²/2), whose second term is the variance's.
        cdef double ridge = 2 * objective.variance_factor / objective.loss_factor
        cdef double first = 0
        cdef double second = 0
        cdef const double* step
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        with nogil:
            for k in range(h):
                for start from 0 <= start < n by BLOCK:
                    step = &score_step[k, start]
                    rows = self.block(k, start, moved, intercepts[k] + length * intercept_step[k])
                    take_step(rows.count, &scores[k, start], length, step, moved)
                    objective.shape.derivatives(rows, firsts, seconds)
                    differentiate_along(
                        rows.count, moved, step, intercept_step[k], ridge, firsts, seconds
                    )
                    first += objective.loss_factor * objective.weighted_sum(rows, firsts)
                    second += objective.loss_factor * objective.weighted_sum(rows, seconds)
                poll(&objective.design.work, 0)
        return first, second

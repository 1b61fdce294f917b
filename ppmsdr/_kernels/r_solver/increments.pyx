"""A_k = s·S + Xᵀ diag(v) X + ρI, for weights v that stay near their values v⁰ at Θ = 0.

R's steps are short and nearly parallel. So the relative change v/v⁰ − 1 is almost a combination of
a constant and of its earlier values, and A_k is the same combination of stored matrices. Only the
remainder needs a pass over X, and since it is small, single precision will do. If no weight is off
by more than a share ε, then no eigenvalue of A_k is, however ill conditioned it may be.
"""

import numpy as np

from libc.math cimport fabs
from scipy.linalg.lapack import dpotrf

from ..common cimport add_multiple, copy, dot, fill, vectorised
from ..interrupt cimport poll
from ..model.design cimport aligned_zeros
from ..model.square cimport SINGLE_ROWS, add_single_square, has_tiles

# If any weight changes by a larger share, a combination would cancel digits.
cdef double MAX_CHANGE = 0.5
# The remainder is dropped if no entry exceeds this. It is orthogonal to the earlier changes and
# alternates in sign from row to row, so Θ moves by less than that.
cdef double NEGLIGIBLE_REMAINDER = 4e-9
# Up to this it goes in single precision, whose rounding then moves Θ by a few parts in 1e9 at most.
cdef double MAX_SINGLE_REMAINDER = 0.04
# That takes enough rows to average the rounding out,
cdef double MIN_SINGLE_ROWS = 250
# no small eigenvalue of X's correlations to magnify it,
cdef double MIN_SINGLE_EIGENVALUE = 0.1
# and mean squares of the columns that are far from a float's underflow and overflow.
cdef double MIN_SINGLE_SQUARE = 1e-8
cdef double MAX_SINGLE_SQUARE = 1e8

cdef enum:
    MAX_KEPT = 4  # the earlier changes that each machine keeps


cdef vectorised set_relative_change(
    Py_ssize_t n, const double* weights, const double* end_weights, double position,
    double* origin_weights, double* change,
) noexcept nogil:
    """Interpolate a machine's v⁰ between the rows of `end_weights` (2 × n), and set v/v⁰ − 1."""
    cdef Py_ssize_t i
    for i in range(n):
        origin_weights[i] = end_weights[i] + position * (end_weights[n + i] - end_weights[i])
        change[i] = weights[i] / origin_weights[i] - 1


cdef vectorised count_within(
    Py_ssize_t n, const double* values, double limit, Py_ssize_t* out
) noexcept nogil:
    """Count the values with |value| ≤ limit."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t i
    for i in range(n):
        count += 1 if fabs(values[i]) <= limit else 0
    out[0] = count


cdef inline bint all_within(Py_ssize_t n, const double* values, double limit) noexcept nogil:
    cdef Py_ssize_t count
    count_within(n, values, limit, &count)
    return count == n


cdef vectorised set_scaled_gram(
    Py_ssize_t n, const double* first, const double* last, double position,
    const double* constant_part, double share, double* out,
) noexcept nogil:
    """Set `out` to A for the weights (1 + share)·v⁰, from the first and the last machine's A."""
    cdef Py_ssize_t i
    cdef double at_origin
    for i in range(n):
        at_origin = first[i] + position * (last[i] - first[i])
        out[i] = at_origin + share * (at_origin - constant_part[i])


cdef class Increments:
    """The earlier weights and Gram matrices of h machines, from which new ones are combined.

    For the first and the last machine, `end_weights` (2 × n) holds v⁰, and `end_grams` holds A at
    Θ = 0. `end_grams` has a single matrix if both are the same.
    """

    def __init__(
        self, Design design, Py_ssize_t h, end_weights, end_grams, double variance, double ridge
    ):
        cdef Py_ssize_t n = design.n
        cdef Py_ssize_t m = design.m
        self.design = design
        self.h = h
        self.n = n
        self.m = m
        self.variance = variance
        self.ridge = ridge
        self.end_weights = end_weights
        self.end_grams = end_grams
        self.constant_part = np.zeros((m, m))
        design.base_gram(weight=0, variance=variance, ridge=ridge, out=&self.constant_part[0, 0])

        self.n_kept = np.zeros(h, dtype=np.intp)
        self.kept_changes = np.empty((h, MAX_KEPT, n))
        self.kept_squares = np.empty((h, MAX_KEPT))
        self.kept_grams = np.empty((h, MAX_KEPT, m, m))
        self.change, self.origin_weights, self.ones = np.ones((3, n))

        self.allows_single = has_tiles() and suits_single_precision(design)
        if self.allows_single:
            self.single_panels = in_single_panels(design)

    cdef void forget(self) noexcept nogil:
        """Start a new fit, whose digits must not depend on the fits before it."""
        self.n_kept[:] = 0

    cdef int gram(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil:
        """Set the upper triangle of `out` to machine k's A for these weights v."""
        cdef Py_ssize_t n = self.n
        cdef Py_ssize_t n_entries = self.m * self.m
        cdef double position = machine_position(k, self.h)
        cdef const double* first_gram = &self.end_grams[0, 0, 0]
        cdef const double* last_gram = &self.end_grams[self.end_grams.shape[0] - 1, 0, 0]
        cdef double* change = &self.change[0]
        cdef double share
        cdef Py_ssize_t i
        set_relative_change(
            n, weights, &self.end_weights[0, 0], position, &self.origin_weights[0], change
        )
        if not all_within(n, change, MAX_CHANGE):
            return self.design.gram(weights, self.variance, self.ridge, out)

        # Move the change's mean, and then its part along each kept vector, from `change` to `out`.
        share = dot(n, change, &self.ones[0]) / n
        add_multiple(n, -share, &self.ones[0], change)
        set_scaled_gram(
            n_entries, first_gram, last_gram, position, &self.constant_part[0, 0], share, out
        )
        for i in range(self.n_kept[k]):
            share = dot(n, change, &self.kept_changes[k, i, 0]) / self.kept_squares[k, i]
            add_multiple(n, -share, &self.kept_changes[k, i, 0], change)
            add_multiple(n_entries, share, &self.kept_grams[k, i, 0, 0], out)
        if not all_within(n, change, NEGLIGIBLE_REMAINDER):
            self.add_remainder(k, weights, out)
        return 0

    cdef int add_remainder(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil:
        """Add the Gram matrix of what is left in `change` to `out`, and keep both for later."""
        cdef Py_ssize_t n = self.n
        cdef Py_ssize_t n_entries = self.m * self.m
        # When there is no room, the newest of the kept changes makes way.
        cdef Py_ssize_t slot = min(self.n_kept[k], MAX_KEPT - 1)
        cdef double* change = &self.change[0]
        cdef double* gram = &self.kept_grams[k, slot, 0, 0]
        fill(n_entries, 0, gram)
        if self.allows_single and all_within(n, change, MAX_SINGLE_REMAINDER):
            self.add_single_gram(gram)
        else:  # It is the whole A, less what `out` already holds.
            self.design.gram(weights, self.variance, self.ridge, gram)
            add_multiple(n_entries, -1, out, gram)
        add_multiple(n_entries, 1, gram, out)
        copy(n, change, &self.kept_changes[k, slot, 0])
        self.kept_squares[k, slot] = dot(n, change, change)
        self.n_kept[k] = slot + 1
        return 0

    cdef int add_single_gram(self, double* out) except -1 nogil:
        """Add Xᵀ diag(v⁰∘change) X to `out`, in single precision."""
        cdef float weights[SINGLE_ROWS]
        cdef Py_ssize_t panel, start, count, i
        for panel in range(self.single_panels.shape[0]):
            start = panel * SINGLE_ROWS
            count = min(<Py_ssize_t> SINGLE_ROWS, self.n - start)
            for i in range(count):
                weights[i] = self.origin_weights[start + i] * self.change[start + i]
            for i in range(count, SINGLE_ROWS):
                weights[i] = 0
            add_single_square(self.m, count, weights, &self.single_panels[panel, 0, 0], out)
            poll(&self.design.work, 0.25 * count * self.m * self.m)
        return 0


cdef bint suits_single_precision(Design design) except -1:
    """Return whether X has enough rows, fits in floats, and is far from singular."""
    cdef Py_ssize_t n = design.n
    if n < MIN_SINGLE_ROWS:
        return False
    xtx = np.asarray(design.xtx)
    squares = xtx.diagonal()
    if not MIN_SINGLE_SQUARE * n < squares.min() <= squares.max() < MAX_SINGLE_SQUARE * n:
        return False
    # This has a Cholesky factor if all eigenvalues of the correlations exceed the limit.
    _, info = dpotrf(xtx - np.diag(MIN_SINGLE_EIGENVALUE * squares), clean=False)
    return info == 0


cdef in_single_panels(Design design):
    """Return X in single precision, as panels × m × SINGLE_ROWS, with zeros after the last row."""
    cdef Py_ssize_t n = design.n
    cdef Py_ssize_t m = design.m
    cdef Py_ssize_t n_panels = (n - 1) // SINGLE_ROWS + 1
    panels = aligned_zeros(n_panels * m * SINGLE_ROWS, np.float32).reshape(n_panels, m, SINGLE_ROWS)
    cdef float[:, :, ::1] out = panels
    cdef Py_ssize_t panel, start, i, j
    with nogil:
        for j in range(m):
            for panel in range(n_panels):
                start = panel * SINGLE_ROWS
                for i in range(min(<Py_ssize_t> SINGLE_ROWS, n - start)):
                    out[panel, j, i] = design.columns[j, start + i]
    return panels

"""The quadratic models that R's iteration sweeps over, one for each machine k:

    A_k = s·S + Xᵀ diag(v) X + ρI,    b_k = Xᵀ(v∘u),    t_k = gain·φ(A_k) b_k

The code calls A_k a gram, b_k moments and t_k targets. The rows' weights v and responses u come
from the loss, at the present Θ.

A sweep calls `begin_sweep`, and then visits the rows j of Θ in order. For each it asks for the
`gap` (t_k − A_kθ_k)_j, changes the row, and calls `commit`. It may skip rows that are zero and stay
so. The two subclasses of `Surrogate` give the same numbers at different costs.
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcmp

from ..common cimport add_combination, add_dots, add_multiple, copy, dot, fill, scale, vectorised
from ..interrupt cimport poll
from ..model.design cimport BLOCK
from ..model.losses cimport RowBlock, mark_short, weight_changes
from ..model.square cimport add_products
from .increments cimport Increments, machine_position
from .lanczos cimport IDENTITY, ROOT, spectral_named

cdef enum:
    SPARSE_RATIO = 16  # If fewer than one row in so many has changed, those are read one by one.


cdef vectorised interpolate(
    Py_ssize_t n, const double* first, const double* last, double position, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = first[i] + position * (last[i] - first[i])


cdef vectorised add_weighted(
    Py_ssize_t n, double factor, const double* column, const double* weights, double extra_weight,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * column[i] * (weights[i] + extra_weight)


cdef inline bint are_identical(Py_ssize_t n, const double* a, const double* b) noexcept nogil:
    return memcmp(a, b, n * sizeof(double)) == 0


cdef class Surrogate:
    """The state and the interface of the models, with the constants of a `Recipe`.

    Cython has no abstract methods, so the empty ones stand for them.
    """

    def __init__(self, Objective objective, recipe):
        self.objective = objective
        self.design = objective.design
        self.h = objective.h
        self.n = self.design.n
        self.m = self.design.m
        self.variance = recipe.variance
        self.ridge = recipe.ridge
        self.floor = recipe.floor
        self.gain = recipe.gain
        self.function = spectral_named(recipe.function)
        self.has_fixed_weights = recipe.fixed
        self.targets, self.origin_targets, self.origin = np.zeros((3, self.h, self.m))

    cdef int restart(self) except -1 nogil:
        """Return to the model at Θ = 0, which serves every λ."""
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        """Move to the model at Θ."""
        return 0

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        """Prepare for a sweep that starts at Θ."""
        return 0

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        """Set out[k] to (t_k − A_kθ_k)_j for each machine."""

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        """Take note that the sweep has added `change` to row j of Θ, and is done with that row."""

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        """Set `out` to function(A_k) b."""
        return 0

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        """Return A_k[j, j]."""
        return 0

    cdef int set_targets(self, const double* moments) except -1 nogil:
        """Compute each t_k from its b_k, which is row k of `moments`."""
        cdef Py_ssize_t k
        for k in range(self.h):
            self.transform(k, self.function, moments + k * self.m, &self.targets[k, 0])
            scale(self.m, self.gain, &self.targets[k, 0])
        return 0


cdef class GramSurrogate(Surrogate):
    """A surrogate that holds each A_k, so that a sweep does not touch the data. It suits n ≥ m.

    At Θ = 0, every loss's weights are linear in the machine's level, and the levels are evenly
    spaced. So the first and the last machine's matrices give all the others there.

    Elsewhere, `update` takes one of three ways. If each weight has one of two values, it corrects
    A_k for the rows that have changed sides. Otherwise it uses `Increments` if there is room for
    them, and else computes A_k anew.
    """

    cdef double[:, :, ::1] grams  # the upper triangle of each A_k, or of one that all share
    cdef double[:, :, ::1] end_grams  # A at Θ = 0 for the first and, if it differs, the last
    cdef double[:, ::1] moments, origin_moments  # each b_k, now and at Θ = 0
    cdef double[:, ::1] block_vu  # each machine's v∘u on a block of rows

    cdef bint has_two_weights
    cdef unsigned char[:, ::1] is_short  # which of the two each machine gives each row

    cdef Increments increments  # or None
    cdef double[:, ::1] weights  # each machine's v, for the increments

    cdef double[:, ::1] swept_part  # the part of A_kθ_k that comes from the rows already swept
    cdef Py_ssize_t last_nonzero  # the last row of Θ that was not 0 when the sweep began

    def __init__(self, Objective objective, recipe):
        super().__init__(objective, recipe)
        cdef Py_ssize_t h = self.h
        cdef Py_ssize_t m = self.m
        cdef double[:, ::1] end_weights = np.empty((2, self.n))
        cdef bint ends_are_alike
        cdef Py_ssize_t k
        self.design.reserve_grams()
        self.lanczos = Lanczos(m, self.ridge)
        self.moments, self.origin_moments, self.swept_part = np.zeros((3, h, m))
        self.block_vu = np.empty((h, min(<Py_ssize_t> BLOCK, self.n)))
        self.has_two_weights = recipe.stepwise and not self.has_fixed_weights
        if self.has_two_weights:
            self.is_short = np.empty((h, self.n), dtype=np.uint8)

        with nogil:
            self.weigh_origin(&end_weights[0, 0], &end_weights[1, 0])
            ends_are_alike = are_identical(self.n, &end_weights[0, 0], &end_weights[1, 0])
        self.end_grams = np.zeros((1 if ends_are_alike else 2, m, m))
        self.grams = np.zeros((1 if ends_are_alike and self.has_fixed_weights else h, m, m))
        with nogil:
            for k in range(self.end_grams.shape[0]):
                self.design.gram(
                    &end_weights[k, 0], self.variance, self.ridge, &self.end_grams[k, 0, 0]
                )
            self.restart()
            self.set_targets(&self.origin_moments[0, 0])
            copy(h * m, &self.targets[0, 0], &self.origin_targets[0, 0])

        if recipe.by_increments:
            self.weights = np.empty((h, self.n))
            self.increments = Increments(
                self.design, h, end_weights, self.end_grams, self.variance, self.ridge
            )

    cdef inline double* gram(self, Py_ssize_t k) noexcept nogil:
        """Return A_k."""
        return &self.grams[min(k, self.grams.shape[0] - 1), 0, 0]

    cdef int weigh_origin(self, double* first_v, double* last_v) except -1 nogil:
        """Set each b_k at Θ = 0, and the weights v of the first and the last machine there."""
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                # Each machine overwrites the weights of the one before, so the last one's stay.
                rows = self.objective.block_at(k, start, &self.origin[0, 0])
                self.objective.shape.surrogate(
                    rows, self.floor, last_v + start, &self.block_vu[k, 0]
                )
                if k == 0:
                    copy(rows.count, last_v + start, first_v + start)
            self.add_block_moments(start, rows.count, &self.origin_moments[0, 0])
        return 0

    cdef int add_block_moments(self, Py_ssize_t start, int count, double* moments) except -1 nogil:
        """Add a block's Xᵀ(v∘u) to the moments of all machines at once, from `block_vu`."""
        add_products(
            self.m, &self.design.columns[0, start], self.n,
            self.h, &self.block_vu[0, 0], self.block_vu.shape[1],
            count, moments,
        )
        return poll(&self.design.work, <double> self.h * self.m * count)

    cdef int restart(self) except -1 nogil:
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t last = self.end_grams.shape[0] - 1
        cdef Py_ssize_t k, j, start
        cdef double position
        cdef RowBlock rows
        if self.is_at_origin:
            return 0
        if self.increments is not None:
            self.increments.forget()
        for k in range(self.grams.shape[0]):
            position = machine_position(k, self.h)
            for j in range(m):
                interpolate(
                    m - j, &self.end_grams[0, j, j], &self.end_grams[last, j, j], position,
                    &self.grams[k, j, j],
                )
        copy(self.h * m, &self.origin_moments[0, 0], &self.moments[0, 0])
        copy(self.h * m, &self.origin_targets[0, 0], &self.targets[0, 0])
        if self.has_two_weights:
            for start from 0 <= start < self.n by BLOCK:
                for k in range(self.h):
                    rows = self.objective.block_at(k, start, &self.origin[0, 0])
                    mark_short(rows, &self.is_short[k, start])
        self.is_at_origin = True
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        if self.has_fixed_weights:
            return 0
        self.is_at_origin = False
        if self.has_two_weights:
            self.update_changed_rows(theta)
        elif self.increments is not None:
            self.update_by_increments(theta)
        else:
            self.update_anew(theta)
        return self.set_targets(&self.moments[0, 0])

    cdef int update_changed_rows(self, const double* theta) except -1 nogil:
        """Correct A_k and b_k for the rows whose weight has changed, which are usually few."""
        cdef double v_change[BLOCK]
        cdef double vu_change[BLOCK]
        cdef Py_ssize_t k, start, n_changed
        cdef RowBlock rows
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, theta)
                n_changed = weight_changes(rows, &self.is_short[k, start], v_change, vu_change)
                if n_changed == 0:
                    continue
                self.design.add_gram(v_change, start, rows.count, self.gram(k))
                if SPARSE_RATIO * n_changed < rows.count:
                    self.design.add_sparse_moments(
                        vu_change, start, rows.count, &self.moments[k, 0]
                    )
                else:
                    self.design.add_moments(vu_change, start, rows.count, &self.moments[k, 0])
            poll(&self.design.work, 0)
        return 0

    cdef int update_by_increments(self, const double* theta) except -1 nogil:
        """Compute b_k from all rows, and combine A_k from its earlier values."""
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        fill(self.h * self.m, 0, &self.moments[0, 0])
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, theta)
                self.objective.shape.surrogate(
                    rows, self.floor, &self.weights[k, start], &self.block_vu[k, 0]
                )
            self.add_block_moments(start, rows.count, &self.moments[0, 0])
        for k in range(self.h):
            self.increments.gram(k, &self.weights[k, 0], self.gram(k))
        return 0

    cdef int update_anew(self, const double* theta) except -1 nogil:
        """Compute A_k and b_k from all rows."""
        cdef double v[BLOCK]
        cdef double vu[BLOCK]
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        fill(self.h * self.m, 0, &self.moments[0, 0])
        for k in range(self.h):
            self.design.base_gram(
                weight=0, variance=self.variance, ridge=self.ridge, out=self.gram(k)
            )
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, theta)
                self.objective.shape.surrogate(rows, self.floor, v, vu)
                self.design.add_gram(v, start, rows.count, self.gram(k))
                self.design.add_moments(vu, start, rows.count, &self.moments[k, 0])
            poll(&self.design.work, 0)
        return 0

    # A sweep reads only the upper triangle of A_k. `gap` takes the rows from j on out of row j of
    # that triangle, and `commit` has already passed on the part of each earlier row.

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        cdef Py_ssize_t k, j
        fill(self.h * self.m, 0, &self.swept_part[0, 0])
        self.last_nonzero = -1
        for k in range(self.h):
            for j in range(self.last_nonzero + 1, self.m):
                if theta[k * self.m + j] != 0:
                    self.last_nonzero = j
        return poll(&self.design.work, self.h * self.m * (self.last_nonzero + 100.0))

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t n_ahead = self.last_nonzero + 1 - j
        cdef Py_ssize_t k
        for k in range(self.h):
            out[k] = self.targets[k, j] - self.swept_part[k, j]
            if n_ahead > 0:
                out[k] -= dot(n_ahead, self.gram(k) + j * m + j, theta + k * m + j)

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        cdef Py_ssize_t m = self.m
        cdef Py_ssize_t k
        cdef double coefficient
        for k in range(self.h):
            coefficient = theta[k * m + j]
            if coefficient != 0:
                add_multiple(m - j, coefficient, self.gram(k) + j * m + j, &self.swept_part[k, j])

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        return self.lanczos.apply(function, self.gram(k), b, out)

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        return self.gram(k)[j * self.m + j]


cdef class ResidualSurrogate(Surrogate):
    """A surrogate that holds vectors over the rows, and no A_k. It suits wide data, or a huge h.

    φ(A_k) is applied in the coordinates `reduced`, where X = reduced · basis and the rows of
    `basis` are orthonormal. Without a basis, `reduced` is X. Neither is needed where φ = 1.
    """

    cdef double[:, ::1] weights  # each machine's v
    cdef double[:, ::1] moments  # each b_k
    cdef double[:, ::1] weighted_fit  # the vectors with A_kθ_k = Xᵀ weighted_fit[k] + ρθ_k

    cdef Design reduced
    cdef const double[:, ::1] basis
    cdef double[:, ::1] reduced_gram  # one A_k in the reduced coordinates
    cdef Py_ssize_t gram_owner  # its k, or −1
    cdef double[:, ::1] reduced_vectors  # b and φ(A_k)b in those coordinates

    def __init__(self, Objective objective, recipe, Design reduced, basis):
        super().__init__(objective, recipe)
        self.weights, self.weighted_fit = np.empty((2, self.h, self.n))
        self.moments = np.empty((self.h, self.m))
        self.reduced = reduced
        self.basis = basis
        if reduced is not None:
            reduced.reserve_grams()
            self.lanczos = Lanczos(reduced.m, self.ridge)
            self.reduced_gram = np.empty((reduced.m, reduced.m))
            self.reduced_vectors = np.empty((2, reduced.m))
        with nogil:
            self.weigh(&self.origin[0, 0])
            self.set_targets(&self.moments[0, 0])
            copy(self.h * self.m, &self.targets[0, 0], &self.origin_targets[0, 0])
        self.is_at_origin = True

    cdef inline double variance_weight(self) noexcept nogil:
        """Return the weight that s·S gives each row. It applies to all but the intercept."""
        return self.variance / (self.n - 1)

    cdef int weigh(self, const double* theta) except -1 nogil:
        """Set each machine's v and b_k at Θ."""
        cdef double vu[BLOCK]
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        self.gram_owner = -1
        fill(self.h * self.m, 0, &self.moments[0, 0])
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, theta)
                self.objective.shape.surrogate(rows, self.floor, &self.weights[k, start], vu)
                self.design.add_moments(vu, start, rows.count, &self.moments[k, 0])
                poll(&self.design.work, 0)
        return 0

    cdef int restart(self) except -1 nogil:
        if self.is_at_origin:
            return 0
        self.weigh(&self.origin[0, 0])
        copy(self.h * self.m, &self.origin_targets[0, 0], &self.targets[0, 0])
        self.is_at_origin = True
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        if self.has_fixed_weights:
            return 0
        self.is_at_origin = False
        self.weigh(theta)
        return self.set_targets(&self.moments[0, 0])

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        cdef double variance_weight = self.variance_weight()
        cdef double intercept, score
        cdef double* fit
        cdef Py_ssize_t k, i
        for k in range(self.h):
            fit = &self.weighted_fit[k, 0]
            intercept = theta[k * self.m]
            self.design.scores(theta + k * self.m, start=0, count=self.n, out=fit)
            for i in range(self.n):
                score = fit[i]
                fit[i] = variance_weight * score + self.weights[k, i] * (score + intercept)
            poll(&self.design.work, self.n * self.m)
        return 0

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.h):
            out[k] = self.targets[k, j] - self.ridge * theta[k * self.m + j]
        add_dots(
            self.h, self.n, -1, &self.weighted_fit[0, 0], self.n, &self.design.columns[j, 0], out
        )

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        cdef double variance_weight = self.variance_weight() if j > 0 else 0
        cdef Py_ssize_t k
        for k in range(self.h):
            if change[k] != 0:
                add_weighted(
                    self.n, change[k], &self.design.columns[j, 0],
                    &self.weights[k, 0], variance_weight, &self.weighted_fit[k, 0],
                )

    cdef int set_reduced_gram(self, Py_ssize_t k) except -1 nogil:
        """Compute A_k in the reduced coordinates, unless the one at hand has the same weights."""
        cdef const double* weights = &self.weights[k, 0]
        cdef Py_ssize_t owner = self.gram_owner
        if owner >= 0 and are_identical(self.n, weights, &self.weights[owner, 0]):
            return 0
        self.reduced.gram(weights, self.variance, self.ridge, &self.reduced_gram[0, 0])
        self.gram_owner = k
        return 0

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        cdef Py_ssize_t m = self.m
        if function == IDENTITY:
            copy(m, b, out)
            return 0
        self.set_reduced_gram(k)
        if self.basis is None:
            return self.lanczos.apply(function, &self.reduced_gram[0, 0], b, out)

        cdef Py_ssize_t rank = self.reduced.m
        cdef double* reduced_b = &self.reduced_vectors[0, 0]
        cdef double* reduced_out = &self.reduced_vectors[1, 0]
        fill(rank, 0, reduced_b)
        add_dots(rank, m, 1, &self.basis[0, 0], m, b, reduced_b)
        self.lanczos.apply(function, &self.reduced_gram[0, 0], reduced_b, reduced_out)
        fill(m, 0, out)
        # Outside the basis A_k is ρI. Moments have no part there, but √A_k is applied to others.
        if function == ROOT:
            add_multiple(m, sqrt(self.ridge), b, out)
            add_multiple(rank, -sqrt(self.ridge), reduced_b, reduced_out)
        add_combination(rank, m, 1, &self.basis[0, 0], m, reduced_out, out)
        return 0

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        cdef double variance_weight = self.variance_weight() if j > 0 else 0
        cdef const double* column = &self.design.columns[j, 0]
        cdef double total = self.ridge
        cdef Py_ssize_t i
        for i in range(self.n):
            total += (self.weights[k, i] + variance_weight) * column[i] * column[i]
        return total

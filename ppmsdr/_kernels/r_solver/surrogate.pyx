"""The quadratic models that R's iteration sweeps over, one for each machine k:

    A_k = s·S + Xᵀ diag(v) X + ρI,    t_k = gain · φ(A_k) Xᵀ(v∘u)

A sweep visits the rows j of Θ in order. It asks for the ``gap`` (t_k − A_kθ_k)_j, changes the
row, and calls ``commit``. It may skip rows that are zero and stay so. The two subclasses give the
same numbers at different costs.

    variance, ridge   s and ρ          grams     each A_k, as one triangle
    function          φ                moments   each b_k = Xᵀ(v∘u)
    floor             R's eps          targets   each t_k
    origin            Θ = 0            first_…   their values at Θ = 0, which serve every λ
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcmp

from ..common cimport add_combination, add_dots, add_multiple, copy, dot, fill, vectorised
from ..model.design cimport BLOCK
from ..interrupt cimport poll
from ..model.square cimport add_products
from .increments cimport Increments
from .lanczos cimport IDENTITY, ROOT, spectral_named
from ..model.losses cimport RowBlock, mark_short, weight_changes


cdef vectorised interpolate(
    Py_ssize_t n, const double* first, const double* last, double position, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = first[i] + position * (last[i] - first[i])


cdef vectorised add_weighted(
    Py_ssize_t n, double factor, const double* column, const double* weights, double share,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * column[i] * (weights[i] + share)


cdef class Surrogate:
    """The shared state. Cython has no abstract methods, so the empty ones stand for them."""

    def __init__(self, Objective objective, recipe):
        self.objective = objective
        self.design = objective.design
        self.h, self.n, self.m = objective.h, self.design.n, self.design.m
        self.variance, self.ridge = recipe.variance, recipe.ridge
        self.floor, self.gain = recipe.floor, recipe.gain
        self.function = spectral_named(recipe.function)
        self.fixed = recipe.fixed
        self.targets, self.first_targets, self.origin = np.zeros((3, self.h, self.m))

    cdef int restart(self) except -1 nogil:
        """Return to the model at Θ = 0, which serves every λ."""
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        """Move to the model at Θ."""
        return 0

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        return 0

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        pass

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        pass

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        """out = function(A_k) b."""
        return 0

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        return 0

    cdef int solve_targets(self, const double* moments) except -1 nogil:
        cdef Py_ssize_t k, j
        for k in range(self.h):
            self.transform(k, self.function, moments + k * self.m, &self.targets[k, 0])
            for j in range(self.m):
                self.targets[k, j] *= self.gain
        return 0


cdef class GramSurrogate(Surrogate):
    """Holds each A_k, so a sweep does not touch the data. For more rows than columns."""

    cdef double[:, :, ::1] grams
    cdef double[:, :, ::1] ends  # A at Θ = 0, for the first and the last machine
    cdef double[:, ::1] moments, first_moments
    cdef double[:, ::1] pushed  # the part of A_kθ_k that comes from the rows already swept
    cdef Py_ssize_t last_nonzero  # the last row of Θ that is not 0
    cdef bint stepwise  # each weight takes one of two values
    cdef unsigned char[:, ::1] is_short  # and which one
    cdef bint fresh  # the model is that at Θ = 0
    cdef Increments increments  # for other weights that change, if there is room for it
    cdef double[:, ::1] weights  # each machine's v then
    cdef double[:, ::1] block  # each machine's v∘u on a block of rows

    def __init__(self, Objective objective, recipe):
        super().__init__(objective, recipe)
        cdef Py_ssize_t h = self.h, m = self.m, k
        cdef double[:, ::1] outer = np.empty((2, self.n))
        cdef bint alike
        self.design.reserve_grams()
        self.lanczos = Lanczos(m, self.ridge)
        self.moments, self.first_moments, self.pushed = np.zeros((3, h, m))
        self.block = np.empty((h, min(<Py_ssize_t> BLOCK, self.n)))
        self.stepwise = recipe.stepwise and not self.fixed
        if self.stepwise:
            self.is_short = np.empty((h, self.n), dtype=np.uint8)

        # At Θ = 0 every loss's weights are linear in the machine's level, and the levels are
        # evenly spaced. So the first and the last machine's matrices give all the others.
        with nogil:
            self.weigh_origin(&outer[0, 0], &outer[1, 0])
            alike = memcmp(&outer[0, 0], &outer[1, 0], self.n * sizeof(double)) == 0
        self.ends = np.zeros((1 if alike else 2, m, m))
        self.grams = np.zeros((1 if alike and self.fixed else h, m, m))
        with nogil:
            for k in range(self.ends.shape[0]):
                self.design.gram(&outer[k, 0], self.variance, self.ridge, &self.ends[k, 0, 0])
            self.restart()
            self.solve_targets(&self.first_moments[0, 0])
            copy(h * m, &self.targets[0, 0], &self.first_targets[0, 0])
        if recipe.by_increments:
            self.weights = np.empty((h, self.n))
            self.increments = Increments(self.design, h, outer, self.ends, self.variance, self.ridge)

    cdef int weigh_origin(self, double* first, double* last) except -1 nogil:
        """At Θ = 0, set each b_k, and the weights v of the first and the last machine."""
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, &self.origin[0, 0])
                self.objective.shape.surrogate(rows, self.floor, last + start, &self.block[k, 0])
                if k == 0:
                    copy(rows.count, last + start, first + start)
            self.add_block(start, rows.count, &self.first_moments[0, 0])
        return 0

    cdef int add_block(self, Py_ssize_t start, int count, double* moments) except -1 nogil:
        add_products(self.m, &self.design.columns[0, start], self.n, self.h, &self.block[0, 0],
                     self.block.shape[1], count, moments)
        return poll(&self.design.work, <double> self.h * self.m * count)

    cdef inline double* matrix(self, Py_ssize_t k) noexcept nogil:
        return &self.grams[min(k, self.grams.shape[0] - 1), 0, 0]

    cdef int restart(self) except -1 nogil:
        cdef Py_ssize_t m = self.m, k, j, start
        cdef const double* first = &self.ends[0, 0, 0]
        cdef const double* last = &self.ends[self.ends.shape[0] - 1, 0, 0]
        if self.fresh:
            return 0
        if self.increments is not None:
            self.increments.forget()
        for k in range(self.grams.shape[0]):
            for j in range(m):
                interpolate(m - j, first + j * m + j, last + j * m + j,
                            k / max(self.h - 1.0, 1.0), &self.grams[k, j, j])
        copy(self.h * m, &self.first_moments[0, 0], &self.moments[0, 0])
        copy(self.h * m, &self.first_targets[0, 0], &self.targets[0, 0])
        if self.stepwise:
            for start from 0 <= start < self.n by BLOCK:
                for k in range(self.h):
                    mark_short(self.objective.block_at(k, start, &self.origin[0, 0]),
                               &self.is_short[k, start])
        self.fresh = True
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        cdef Py_ssize_t k, start
        if self.fixed:
            return 0
        self.fresh = False
        if self.increments is not None:
            return self.update_by_increments(theta)
        if not self.stepwise:
            fill(self.h * self.m, 0, &self.moments[0, 0])
            for k in range(self.h):
                self.design.base_gram(0, self.variance, self.ridge, self.matrix(k))
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                self.add_rows(k, start, self.objective.block_at(k, start, theta))
            poll(&self.design.work, 0)
        return self.solve_targets(&self.moments[0, 0])

    cdef int update_by_increments(self, const double* theta) except -1 nogil:
        cdef Py_ssize_t k, start
        cdef RowBlock rows
        fill(self.h * self.m, 0, &self.moments[0, 0])
        for start from 0 <= start < self.n by BLOCK:
            for k in range(self.h):
                rows = self.objective.block_at(k, start, theta)
                self.objective.shape.surrogate(
                    rows, self.floor, &self.weights[k, start], &self.block[k, 0]
                )
            self.add_block(start, rows.count, &self.moments[0, 0])
        for k in range(self.h):
            self.increments.gram(k, &self.weights[k, 0], self.matrix(k))
        return self.solve_targets(&self.moments[0, 0])

    cdef int add_rows(self, Py_ssize_t k, Py_ssize_t start, RowBlock rows) except -1 nogil:
        """Add a block of rows to A_k and b_k, or for stepwise weights the change in its share."""
        cdef Py_ssize_t changed = rows.count
        cdef double v[BLOCK]
        cdef double vu[BLOCK]
        if self.stepwise:  # few rows change their weight in one iteration
            changed = weight_changes(rows, &self.is_short[k, start], v, vu)
        else:
            self.objective.shape.surrogate(rows, self.floor, v, vu)
        if changed == 0:
            return 0
        self.design.add_gram(v, start, rows.count, self.matrix(k))
        if 16 * changed < rows.count:
            self.design.add_sparse_moments(vu, start, rows.count, &self.moments[k, 0])
        else:
            self.design.add_moments(vu, start, rows.count, &self.moments[k, 0])
        return 0

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        cdef Py_ssize_t k, j
        fill(self.h * self.m, 0, &self.pushed[0, 0])
        self.last_nonzero = -1
        for k in range(self.h):
            for j in range(self.last_nonzero + 1, self.m):
                if theta[k * self.m + j] != 0:
                    self.last_nonzero = j
        return poll(&self.design.work, self.h * self.m * (self.last_nonzero + 100.0))

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        # Earlier rows have pushed their part of A_kθ_k forward, so one triangle is enough.
        cdef Py_ssize_t k, m = self.m, ahead = self.last_nonzero + 1 - j
        for k in range(self.h):
            out[k] = self.targets[k, j] - self.pushed[k, j]
            if ahead > 0:
                out[k] -= dot(ahead, self.matrix(k) + j * m + j, theta + k * m + j)

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        cdef Py_ssize_t k, m = self.m
        for k in range(self.h):
            if theta[k * m + j] != 0:
                add_multiple(m - j, theta[k * m + j], self.matrix(k) + j * m + j,
                             &self.pushed[k, j])

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        return self.lanczos.apply(function, self.matrix(k), b, out)

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        return self.matrix(k)[j * self.m + j]


cdef class ResidualSurrogate(Surrogate):
    """Holds vectors over the rows and no A_k. For wide data, or very many machines.

    φ(A_k) is applied in the coordinates `reduced`, where X = reduced · basis and the rows of
    `basis` are orthonormal. Without a basis, `reduced` is X. Neither is needed where φ = 1.
    """

    cdef Design reduced
    cdef const double[:, ::1] basis
    cdef double[:, ::1] weights, moments  # each machine's v and b_k
    cdef double[:, ::1] weighted_fit  # see begin_sweep
    cdef double[:, ::1] gram  # one A_k in the reduced coordinates
    cdef Py_ssize_t gram_owner  # its k, or −1
    cdef double[:, ::1] coordinates  # a vector in them, before and after φ
    cdef bint fresh

    def __init__(self, Objective objective, recipe, Design reduced, basis):
        super().__init__(objective, recipe)
        self.weights, self.weighted_fit = np.empty((2, self.h, self.n))
        self.moments = np.empty((self.h, self.m))
        self.reduced = reduced
        self.basis = basis
        if reduced is not None:
            reduced.reserve_grams()
            self.lanczos = Lanczos(reduced.m, self.ridge)
            self.gram = np.empty((reduced.m, reduced.m))
            self.coordinates = np.empty((2, reduced.m))
        with nogil:
            self.weigh(&self.origin[0, 0])
            self.solve_targets(&self.moments[0, 0])
            copy(self.h * self.m, &self.targets[0, 0], &self.first_targets[0, 0])
        self.fresh = True

    cdef int weigh(self, const double* theta) except -1 nogil:
        cdef Py_ssize_t k, start
        cdef double vu[BLOCK]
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
        if not self.fresh:
            self.weigh(&self.origin[0, 0])
            copy(self.h * self.m, &self.first_targets[0, 0], &self.targets[0, 0])
            self.fresh = True
        return 0

    cdef int update(self, const double* theta) except -1 nogil:
        if self.fixed:
            return 0
        self.fresh = False
        self.weigh(theta)
        return self.solve_targets(&self.moments[0, 0])

    cdef int begin_sweep(self, const double* theta) except -1 nogil:
        """Set weighted_fit[k] so that A_kθ_k = Xᵀ weighted_fit[k] + ρθ_k."""
        cdef Py_ssize_t k, i, n = self.n
        cdef double share = self.variance / (n - 1)
        cdef double* fit
        for k in range(self.h):
            fit = &self.weighted_fit[k, 0]
            self.design.scores(theta + k * self.m, 0, n, fit)
            for i in range(n):
                fit[i] = share * fit[i] + self.weights[k, i] * (fit[i] + theta[k * self.m])
            poll(&self.design.work, n * self.m)
        return 0

    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.h):
            out[k] = self.targets[k, j] - self.ridge * theta[k * self.m + j]
        add_dots(
            self.h, self.n, -1, &self.weighted_fit[0, 0], self.n, &self.design.columns[j, 0], out
        )

    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil:
        cdef Py_ssize_t k
        cdef double share = self.variance / (self.n - 1) if j else 0
        for k in range(self.h):
            if change[k] != 0:
                add_weighted(self.n, change[k], &self.design.columns[j, 0],
                             &self.weights[k, 0], share, &self.weighted_fit[k, 0])

    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil:
        if function == IDENTITY:
            copy(self.m, b, out)
            return 0
        cdef Py_ssize_t rank = self.reduced.m
        if self.gram_owner < 0 or memcmp(
            &self.weights[k, 0], &self.weights[self.gram_owner, 0], self.n * sizeof(double)
        ):
            self.reduced.gram(&self.weights[k, 0], self.variance, self.ridge, &self.gram[0, 0])
            self.gram_owner = k
        if self.basis is None:
            return self.lanczos.apply(function, &self.gram[0, 0], b, out)

        cdef double* before = &self.coordinates[0, 0]
        cdef double* after = &self.coordinates[1, 0]
        fill(rank, 0, before)
        add_dots(rank, self.m, 1, &self.basis[0, 0], self.m, b, before)
        self.lanczos.apply(function, &self.gram[0, 0], before, after)
        fill(self.m, 0, out)
        # Outside the basis A_k is ρI. Moments have no part there, but √A_k is applied to others.
        if function == ROOT:
            add_multiple(self.m, sqrt(self.ridge), b, out)
            add_multiple(rank, -sqrt(self.ridge), before, after)
        add_combination(rank, self.m, 1, &self.basis[0, 0], self.m, after, out)
        return 0

    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = self.ridge, share = self.variance / (self.n - 1) if j else 0
        cdef const double* column = &self.design.columns[j, 0]
        for i in range(self.n):
            total += (self.weights[k, i] + share) * column[i] * column[i]
        return total

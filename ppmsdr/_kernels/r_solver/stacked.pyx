"""R's `wlssvm`: the group descent of grpreg on one stacked regression, in Gram form.

R stacks the h machines into a regression with N = m·h rows. Machine k contributes the design
C·A_k^½ and the response ξ_k = A_k^(−½) b_k/C. Group j is row j of Θ.

grpreg centres the stacked rows. With ξ̄ for the mean response and e_jk for the mean of a column,
group j then has the negative gradient g_j and the h × h Gram matrix K_j:

    g_jk = (b_k − C²A_kθ_k)_j/N − e_jk (ξ̄ − Σ e∘Θ)
    K_j = diag_k(C²A_k[j, j]/N) − e_j e_jᵀ

grpreg also makes each group orthonormal. So it works on α_j, where Θ_j = B_j α_j and B_jᵀK_jB_j
is the identity. The group's score is B_jᵀg_j.
"""

import numpy as np

from libc.math cimport NAN, fabs, isfinite, sqrt
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, dot, fill, norm
from ..interrupt cimport poll
from ..model.penalty cimport Penalty, as_penalty, threshold
from .lanczos cimport INVERSE_ROOT, ROOT
from .surrogate cimport Surrogate

# grpreg stops at this change in α, relative to the spread of the stacked response.
cdef double STEP_TOLERANCE = 1e-5
# A group has no extent along an eigenvalue of its correlation matrix below this.
cdef double NEGLIGIBLE_EIGENVALUE = 1e-14

cdef enum:
    INACTIVE = -1


cdef class StackedRegression:
    """The regression behind a surrogate with fixed weights, whose targets are b_k/C².

    A row of Θ stays 0 if its column's `spread` is 0.
    """

    cdef Surrogate surrogate
    cdef const double[::1] spread
    cdef Py_ssize_t h, m
    cdef double gram_factor  # C²/N
    cdef double[:, ::1] column_means  # e, which is m × h
    cdef double[:, ::1] mean_squares  # C²A_k[j, j]/N, which is m × h
    cdef double response_mean  # ξ̄
    cdef double tolerance

    cdef Penalty penalty
    cdef bint centred
    cdef double[:, ::1] theta
    cdef double[:, ::1] alpha  # m × h
    cdef double intercept  # ξ̄ − Σ e∘Θ
    cdef double[:, :, ::1] bases  # B_jᵀ for each active row, in the order of their entry
    cdef Py_ssize_t[::1] slots  # each row's place in `bases`, or INACTIVE
    cdef readonly double entry  # the largest ‖score‖ among the inactive predictors

    cdef double[::1] g, z, row_change  # scratch space for one row
    cdef double[::1] lapack_floats
    cdef blas_int[::1] lapack_integers
    cdef double work

    def __init__(self, Surrogate surrogate, spread, double C):
        cdef Py_ssize_t h = surrogate.h
        cdef Py_ssize_t m = surrogate.m
        cdef Py_ssize_t N = m * h
        self.surrogate = surrogate
        self.spread = spread
        self.h = h
        self.m = m
        self.gram_factor = C * C / N
        self.column_means, self.mean_squares, self.alpha = np.empty((3, m, h))
        self.g, self.z, self.row_change = np.empty((3, h))
        # These are the sizes that dsyevd asks for.
        self.lapack_floats = np.empty(2 * h * h + 6 * h + 1)
        self.lapack_integers = np.empty(5 * h + 3, dtype=f"i{sizeof(blas_int)}")

        response_over_C = np.empty((h, m))
        cdef double[:, ::1] response = response_over_C
        cdef double[::1] ones = np.ones(m)
        cdef double[::1] root_sums = np.empty(m)  # the column sums of A_k^½
        cdef Py_ssize_t k, j
        with nogil:
            for k in range(h):
                surrogate.transform(k, INVERSE_ROOT, &surrogate.targets[k, 0], &response[k, 0])
                surrogate.transform(k, ROOT, &ones[0], &root_sums[0])
                for j in range(m):
                    self.column_means[j, k] = C / N * root_sums[j]
                    self.mean_squares[j, k] = self.gram_factor * surrogate.diagonal(k, j)
        self.response_mean = C * response_over_C.mean()
        self.tolerance = STEP_TOLERANCE * C * response_over_C.std()

    def run(self, penalty, Py_ssize_t max_iter, bint centred):
        """Return Θ, the number of iterations and whether they converged. Unless `centred`, e is 0.

        An iteration sweeps the active rows, of which there are none at first. Whenever the sweeps
        have settled, all rows whose scores exceed λ become active. The run ends if there is none.
        """
        cdef Py_ssize_t[::1] entering = np.empty(self.m, dtype=np.intp)
        cdef Py_ssize_t n_iter = 0
        cdef Py_ssize_t n_entering
        cdef double step_size
        theta = np.zeros((self.h, self.m))
        self.theta = theta
        self.penalty = as_penalty(penalty)
        self.centred = centred
        self.alpha[:, :] = 0
        self.intercept = self.response_mean
        self.slots = np.full(self.m, INACTIVE, dtype=np.intp)
        self.bases = np.empty((0, self.h, self.h))
        while n_iter < max_iter:
            with nogil:
                while n_iter < max_iter:
                    self.sweep(&step_size)
                    n_iter += 1
                    if not step_size > self.tolerance:
                        break
                n_entering = self.list_entering(&entering[0])
            if not isfinite(step_size) or step_size > self.tolerance:
                break
            if n_entering == 0:
                return theta, n_iter, True
            self.activate(n_entering, &entering[0])
        return theta, n_iter, False

    cdef inline double mean(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil:
        """Return e_jk."""
        return self.column_means[j, k] if self.centred else 0

    cdef void set_g(self, Py_ssize_t j) noexcept nogil:
        """Set `g` to g_j. The surrogate's sweep must have reached row j."""
        cdef Py_ssize_t k
        self.surrogate.gap(j, &self.theta[0, 0], &self.g[0])
        for k in range(self.h):
            self.g[k] = self.gram_factor * self.g[k] - self.mean(j, k) * self.intercept

    cdef int sweep(self, double* step_size) except -1 nogil:
        """Update each active row, and set `step_size` to the largest change in α."""
        cdef Py_ssize_t j
        step_size[0] = 0
        self.surrogate.begin_sweep(&self.theta[0, 0])
        for j in range(self.m):
            if self.slots[j] != INACTIVE:
                self.update_alpha(j, step_size)
                self.update_theta(j)
                poll(&self.work, 4.0 * self.h * self.h)
        return 0

    cdef void update_alpha(self, Py_ssize_t j, double* step_size) noexcept nogil:
        """Set α_j to z = score + α_j, thresholded, and raise `step_size` to its largest change."""
        cdef Py_ssize_t h = self.h
        cdef double* z = &self.z[0]
        cdef double z_norm, shrinkage, new, change
        cdef Py_ssize_t c
        self.set_g(j)
        for c in range(h):
            z[c] = dot(h, &self.bases[self.slots[j], c, 0], &self.g[0]) + self.alpha[j, c]
        z_norm = norm(h, z, 1)
        shrinkage = threshold(self.penalty, z_norm, curvature=1) / z_norm if z_norm != 0 else 0
        for c in range(h):
            new = shrinkage * z[c]
            change = fabs(new - self.alpha[j, c])
            if not change <= step_size[0]:  # A NaN is stored too, which ends the run.
                step_size[0] = change
            self.alpha[j, c] = new

    cdef void update_theta(self, Py_ssize_t j) noexcept nogil:
        """Set Θ_j to B_j α_j, and let the intercept and the surrogate follow."""
        cdef Py_ssize_t h = self.h
        cdef double* new_row = &self.z[0]
        cdef Py_ssize_t c, k
        fill(h, 0, new_row)
        for c in range(h):
            add_multiple(h, self.alpha[j, c], &self.bases[self.slots[j], c, 0], new_row)
        for k in range(h):
            self.row_change[k] = new_row[k] - self.theta[k, j]
            self.theta[k, j] = new_row[k]
            self.intercept -= self.mean(j, k) * self.row_change[k]
        self.surrogate.commit(j, &self.theta[0, 0], &self.row_change[0])

    cdef Py_ssize_t list_entering(self, Py_ssize_t* entering) except -1 nogil:
        """List the inactive rows whose ‖score‖ exceeds λ, and return how many there are."""
        cdef Py_ssize_t n_entering = 0
        cdef Py_ssize_t j
        cdef double score_norm
        self.entry = 0
        # To the surrogate, this is a sweep that changes nothing.
        fill(self.h, 0, &self.row_change[0])
        self.surrogate.begin_sweep(&self.theta[0, 0])
        for j in range(self.m):
            if self.slots[j] != INACTIVE:
                self.surrogate.commit(j, &self.theta[0, 0], &self.row_change[0])
            elif self.spread[j] > 0:
                score_norm = self.score_norm(j)
                if j > 0:
                    self.entry = max(self.entry, score_norm)
                if score_norm > self.penalty.strength:
                    entering[n_entering] = j
                    n_entering += 1
        return n_entering

    cdef double score_norm(self, Py_ssize_t j) noexcept nogil:
        """Return ‖B_jᵀg_j‖, without forming B_j.

        Its square is gᵀK⁻¹g. K is D − eeᵀ for a diagonal D, so by Sherman and Morrison's formula
        that is gᵀD⁻¹g + (gᵀD⁻¹e)²/(1 − eᵀD⁻¹e).
        """
        cdef double square = 0
        cdef double cross = 0
        cdef double divisor = 1
        cdef double g, e, d
        cdef Py_ssize_t k
        self.set_g(j)
        for k in range(self.h):
            g = self.g[k]
            e = self.mean(j, k)
            d = self.mean_squares[j, k]
            square += g * g / d
            cross += g * e / d
            divisor -= e * e / d
        if divisor > NEGLIGIBLE_EIGENVALUE:
            square += cross * cross / divisor
        return sqrt(square)

    cdef int activate(self, Py_ssize_t count, const Py_ssize_t* rows) except -1:
        """Give each of some rows a slot, and compute its basis."""
        cdef Py_ssize_t n_active = self.bases.shape[0]
        cdef Py_ssize_t i
        self.bases = np.concatenate([np.asarray(self.bases), np.empty((count, self.h, self.h))])
        with nogil:
            for i in range(count):
                self.slots[rows[i]] = n_active + i
                self.orthonormalise(rows[i])
        return 0

    cdef int orthonormalise(self, Py_ssize_t j) except -1 nogil:
        """Store B_j = diag(1/d) V Λ^(−½), where d = √diag(K_j) and K_j/(ddᵀ) = VΛVᵀ."""
        cdef blas_int h = self.h
        cdef blas_int n_floats = self.lapack_floats.shape[0]
        cdef blas_int n_integers = self.lapack_integers.shape[0]
        cdef blas_int info
        cdef double* basis = &self.bases[self.slots[j], 0, 0]  # K_j/(ddᵀ), then Vᵀ, then B_jᵀ
        cdef double* d = &self.g[0]
        cdef double* eigenvalues = &self.z[0]
        cdef Py_ssize_t k, c
        for k in range(h):
            d[k] = sqrt(self.mean_squares[j, k] - self.mean(j, k) * self.mean(j, k))
        for c in range(h):
            for k in range(h):
                basis[c * h + k] = -self.mean(j, c) / d[c] * self.mean(j, k) / d[k]
            basis[c * h + c] = 1
        lapack.dsyevd(
            "V", "L", &h, basis, &h, eigenvalues,
            &self.lapack_floats[0], &n_floats, &self.lapack_integers[0], &n_integers, &info,
        )
        if info != 0:  # The fit then ends as diverged.
            fill(h * h, NAN, basis)
        for c in range(h):
            for k in range(h):
                if eigenvalues[c] > NEGLIGIBLE_EIGENVALUE:
                    basis[c * h + k] *= 1 / (d[k] * sqrt(eigenvalues[c]))
                else:
                    basis[c * h + k] *= 0  # An assignment would hide a NaN.
        return poll(&self.work, 4.0 * h * h * h)

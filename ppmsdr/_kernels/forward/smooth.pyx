"""One step of penalised Fisher scoring, for q outputs that are sums of the same m terms.

Coefficients are terms × outputs, flattened. The first q are the constants. The slopes of the
linear terms follow, up to index k, and the rest belong to the spline.
"""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

from ..cholesky cimport factorise
from ..common cimport add_combination, add_multiple, blas_int, dot, fill
from .products cimport add_gram

# These prior precisions are tried for the spline's coefficients.
ROUGHNESS = np.logspace(4, -8, 25)
cdef const double[::1] ROUGHNESS_VIEW = ROUGHNESS
# The constants have no prior to speak of. This precision only keeps the matrix definite.
cdef double CONSTANT_PRECISION = 1e-8
# A running product is moved into its logarithm above this, before it can overflow.
cdef double MAX_PRODUCT = 1e200

cdef enum:
    LAPACK_BLOCK = 16  # dsytrd gets room to work on so many columns at once.


def best_roughness(const double[:, ::1] gram, const double[::1] moments, blas_int k):
    """Return the prior precision λ of the spline, among ROUGHNESS, that has the most evidence.

    `gram` must already include the priors of the first k coefficients. Eliminating those leaves a
    matrix A and a right side b. Twice the log marginal likelihood is then, up to a constant,

        bᵀ(A + λI)⁻¹b − log det(I + A/λ)

    [A b; bᵀ 0] is made tridiagonal once, which turns b onto A's last axis. After that, each λ
    takes only one pass.
    """
    cdef blas_int n = moments.shape[0] + 1
    cdef blas_int size = n - k  # of [A b; bᵀ 0]
    cdef double[:, ::1] bordered = np.zeros((n, n))
    cdef double[:, ::1] space = np.zeros((4 + LAPACK_BLOCK, n))
    cdef double* diagonal = &space[0, 0]
    cdef double* subdiagonal = &space[1, 0]  # Entry i lies before diagonal[i], so the first is 0.
    cdef double* tau = &space[2, 0]
    cdef double* scratch = &space[4, 0]
    cdef blas_int scratch_size = LAPACK_BLOCK * n
    cdef blas_int info
    cdef double unit = 1
    cdef double minus_one = -1
    cdef Py_ssize_t best = 0
    cdef double best_evidence = 0
    cdef double evidence
    cdef Py_ssize_t j
    with nogil:
        bordered[: n - 1, : n - 1] = gram
        bordered[n - 1, : n - 1] = moments
        # The Schur complement of the first k × k block is [A b; bᵀ ·], and the corner is not used.
        lapack.dpotrf("U", &k, &bordered[0, 0], &n, &info)
        blas.dtrsm("L", "U", "T", "N", &k, &size, &unit, &bordered[0, 0], &n, &bordered[k, 0], &n)
        blas.dsyrk("U", "T", &size, &k, &minus_one, &bordered[k, 0], &n, &unit, &bordered[k, k], &n)
        lapack.dsytrd(
            "U", &size, &bordered[k, k], &n, diagonal, subdiagonal + 1, tau,
            scratch, &scratch_size, &info,
        )
        for j in range(ROUGHNESS_VIEW.shape[0]):
            evidence = tridiagonal_evidence(size - 1, diagonal, subdiagonal, ROUGHNESS_VIEW[j])
            if j == 0 or evidence > best_evidence:
                best = j
                best_evidence = evidence
    return ROUGHNESS_VIEW[best]


cdef inline double tridiagonal_evidence(
    Py_ssize_t n, const double* diagonal, const double* subdiagonal, double ridge
) noexcept nogil:
    """Return bᵀ(A + λI)⁻¹b − log det(I + A/λ), for a tridiagonal A of order n and λ = `ridge`.

    b is subdiagonal[n] times the last unit vector. In Gauss's elimination of A + λI, the product
    of the pivots is the determinant, and the last pivot alone gives the quadratic form.
    """
    cdef double evidence = 0
    cdef double determinant = 1
    cdef double pivot = 1
    cdef Py_ssize_t i
    for i in range(n):
        pivot = ridge + max(diagonal[i] - subdiagonal[i] * subdiagonal[i] / pivot, 0.0)
        determinant *= pivot / ridge
        if determinant > MAX_PRODUCT:  # Logarithms are dear, so one is taken only now and then.
            evidence -= log(determinant)
            determinant = 1
    evidence += subdiagonal[n] * subdiagonal[n] / pivot - log(determinant)
    return evidence


def normal_equations(
    const double[:, ::1] terms,
    const double[:, ::1] axes,
    const double[:, ::1] information,
    const double[:, ::1] score,
    const double[:, ::1] eta,
):
    """Return the matrix and the right side of a step of Fisher scoring from the outputs η.

    `terms` is m × n, and `score` and `eta` are q × n. Row i's information is the q × q matrix
    W_i = Σ_t information[t, i]·u_t u_tᵀ, where u_t is row t of `axes`. With x_i for its terms,

        gram = Σ_i x_i x_iᵀ ⊗ W_i,    moments = Σ_i x_i ⊗ (score_i + W_i η_i)
    """
    cdef blas_int m = terms.shape[0]
    cdef blas_int n = terms.shape[1]
    cdef blas_int q = eta.shape[0]
    cdef blas_int n_axes = axes.shape[0]
    cdef blas_int m_squared = m * m
    cdef blas_int q_squared = q * q
    gram = np.empty((m * q, m * q))
    moments = np.empty(m * q)
    cdef double[:, ::1] matrix = gram
    cdef double[::1] right_side = moments
    cdef double[:, ::1] working = np.array(score)  # It becomes score + Wη.
    cdef double[::1] along_axis = np.empty(n)
    # This holds a flattened m × m Gram matrix for each axis, and then one for each pair of outputs.
    cdef double[:, ::1] grams = np.zeros((n_axes + q_squared, m_squared))
    cdef double[:, ::1] outer_products = np.empty((n_axes, q_squared))  # each u_t u_tᵀ
    cdef double unit = 1
    cdef double zero = 0
    cdef blas_int t, a, b, i, j
    with nogil:
        for t in range(n_axes):
            add_gram(terms, chosen=NULL, m=m, weights=&information[t, 0], out=&grams[t, 0])
            fill(n, 0, &along_axis[0])
            add_combination(q, n, 1, &eta[0, 0], n, &axes[t, 0], &along_axis[0])
            for i in range(n):
                along_axis[i] *= information[t, i]
            for a in range(q):
                add_multiple(n, axes[t, a], &along_axis[0], &working[a, 0])
                for b in range(q):
                    outer_products[t, a * q + b] = axes[t, a] * axes[t, b]

        # The matrix of the outputs a and b is Σ_t u_ta·u_tb times the matrix of axis t.
        blas.dgemm(
            "N", "T", &m_squared, &q_squared, &n_axes, &unit, &grams[0, 0], &m_squared,
            &outer_products[0, 0], &q_squared, &zero, &grams[n_axes, 0], &m_squared,
        )
        for i in range(m):
            for a in range(q):
                right_side[i * q + a] = dot(n, &terms[i, 0], &working[a, 0])
                for b in range(q):
                    for j in range(m):
                        matrix[i * q + a, j * q + b] = grams[n_axes + a * q + b, i * m + j]
    return gram, moments


def solve_with_priors(gram, moments, blas_int q, blas_int k, double precision, double roughness):
    """Add the prior precisions to `gram`, and overwrite `moments` with the posterior mode.

    `precision` is the prior precision of the slopes, and `roughness` that of the spline. A
    roughness of 0 asks for `best_roughness`. Return

    - the prior precision of each coefficient;
    - the root R of the posterior precision RᵀR;
    - log det(posterior precision) − log det(prior precision) of all but the constants.
      This is twice the log of the prior's volume over the posterior's;
    - the effective degrees of freedom of the slopes, Σ (1 − precision·posterior variance).
    """
    cdef double[:, ::1] matrix = gram
    cdef double[::1] solution = moments
    cdef blas_int size = matrix.shape[0]
    cdef blas_int n_slopes = k - q
    prior = np.empty(size)
    root = np.zeros((size, size))
    cdef double[::1] priors = prior
    cdef double[:, ::1] R = root
    cdef double[:, ::1] scratch = np.zeros((k, size))
    cdef double slope_df = n_slopes
    cdef double log_volume
    cdef double unit = 1
    cdef blas_int one = 1
    cdef blas_int info, i

    for i in range(k):
        priors[i] = CONSTANT_PRECISION if i < q else precision
        matrix[i, i] += priors[i]
    if size > k and roughness == 0:
        roughness = best_roughness(gram, moments, k)
    for i in range(k, size):
        priors[i] = roughness
        matrix[i, i] += roughness

    with nogil:
        # The constants have no prior to speak of, so their own volume is left out.
        log_volume = -factorise(q, &matrix[0, 0], size, &scratch[0, 0])
        log_volume += factorise(size, &matrix[0, 0], size, &R[0, 0]) - n_slopes * log(precision)
        if size > k:
            log_volume -= (size - k) * log(roughness)
        lapack.dpotrs("L", &size, &one, &R[0, 0], &size, &solution[0], &size, &info)

        if n_slopes > 0:  # The slopes' variances are the squared lengths of their columns in R⁻ᵀ.
            for i in range(q, k):
                scratch[i, i] = 1
            blas.dtrsm(
                "L", "L", "N", "N", &size, &n_slopes, &unit, &R[0, 0], &size, &scratch[q, 0], &size
            )
            slope_df -= precision * dot(n_slopes * size, &scratch[q, 0], &scratch[q, 0])
    return prior, root, log_volume, slope_df

"""One step of penalised Fisher scoring, for q outputs that are sums of the same m terms.

Coefficients are terms × outputs, flattened. The first term is the constant, and the first k
coefficients belong to the linear terms. The rest are the spline's.
"""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

from ..cholesky cimport factorise
from ..common cimport add_combination, add_multiple, blas_int, dot, fill
from .products cimport add_gram

# The precisions that are tried for the spline's coefficients.
ROUGHNESS = np.logspace(4, -8, 25)
cdef const double[::1] ridges = ROUGHNESS


def best_roughness(const double[:, ::1] gram, const double[::1] moments, blas_int k):
    """The spline's prior precision with the most evidence. That of the others is in `gram`.

    Eliminating those leaves A and b, and the evidence for λ is bᵀ(A + λ)⁻¹b − log det(I + A/λ).
    Making [A b; bᵀ 0] tridiagonal turns b onto A's last axis. Elimination then gives the
    determinant, and its last pivot gives the quadratic form.
    """
    cdef blas_int pitch = moments.shape[0] + 1, size = pitch - k, room = 16 * pitch, info, i, j
    cdef double[:, ::1] bordered = np.zeros((pitch, pitch)), rest = np.zeros((20, pitch))
    cdef double* diagonal = &rest[0, 0]
    cdef double* beside = &rest[1, 0]  # its first entry stays 0
    cdef double pivot, ratio, value, one = 1, minus = -1, best = 0, highest = 0
    with nogil:
        bordered[: pitch - 1, : pitch - 1] = gram
        bordered[pitch - 1, : pitch - 1] = moments
        lapack.dpotrf("U", &k, &bordered[0, 0], &pitch, &info)
        blas.dtrsm("L", "U", "T", "N", &k, &size, &one, &bordered[0, 0], &pitch, &bordered[k, 0],
                   &pitch)
        blas.dsyrk("U", "T", &size, &k, &minus, &bordered[k, 0], &pitch, &one, &bordered[k, k],
                   &pitch)
        lapack.dsytrd("U", &size, &bordered[k, k], &pitch, diagonal, beside + 1, &rest[2, 0],
                      &rest[4, 0], &room, &info)
        for j in range(ridges.shape[0]):
            pivot, ratio, value = 1, 1, 0
            for i in range(size - 1):
                pivot = ridges[j] + max(diagonal[i] - beside[i] * beside[i] / pivot, 0.0)
                ratio *= pivot / ridges[j]
                if ratio > 1e200:  # logarithms are dear, so one is taken only before an overflow
                    value, ratio = value - log(ratio), 1
            value += beside[size - 1] * beside[size - 1] / pivot - log(ratio)
            if j == 0 or value > highest:
                best, highest = ridges[j], value
    return best


def normal_equations(
    const double[:, ::1] terms, const double[:, ::1] axes, const double[:, ::1] information,
    const double[:, ::1] score, const double[:, ::1] eta,
):
    """Their matrix and right side, from the weighted derivatives at the outputs η.

    A row's information is the sum of its entries in `information` times their `axes` squared.
    """
    cdef blas_int m = terms.shape[0], n = terms.shape[1], q = eta.shape[0], count = axes.shape[0]
    cdef blas_int squares = m * m, pairs = q * q, t, a, b, i, j
    gram, moments = np.empty((m * q, m * q)), np.empty(m * q)
    cdef double[:, ::1] matrix = gram, working = np.array(score)
    cdef double[:, ::1] grams = np.zeros((count + pairs, squares))
    cdef double[:, ::1] outers = np.empty((count, pairs))
    cdef double[::1] right = moments, along = np.empty(n)
    cdef double one = 1, zero = 0
    with nogil:
        for t in range(count):
            add_gram(terms, NULL, m, &information[t, 0], &grams[t, 0])
            fill(n, 0, &along[0])
            add_combination(q, n, 1, &eta[0, 0], n, &axes[t, 0], &along[0])
            for i in range(n):
                along[i] *= information[t, i]
            for a in range(q):
                add_multiple(n, axes[t, a], &along[0], &working[a, 0])
                for b in range(q):
                    outers[t, a * q + b] = axes[t, a] * axes[t, b]
        blas.dgemm("N", "T", &squares, &pairs, &count, &one, &grams[0, 0], &squares, &outers[0, 0],
                   &pairs, &zero, &grams[count, 0], &squares)
        for i in range(m):
            for a in range(q):
                right[i * q + a] = dot(n, &terms[i, 0], &working[a, 0])
                for b in range(q):
                    for j in range(m):
                        matrix[i * q + a, j * q + b] = grams[count + a * q + b, i * m + j]
    return gram, moments


def shrunk(gram, moments, blas_int q, blas_int k, double precision, double roughness):
    """Add the prior precisions to `gram`, and overwrite `moments` with the solution.

    `precision` is that of the slopes, and a `roughness` of 0 asks for the spline's best. It returns
    the priors, the root of the posterior's precision, twice the log of the prior's volume over the
    posterior's, and the slopes' degrees of freedom.
    """
    cdef double[:, ::1] matrix = gram
    cdef blas_int size = matrix.shape[0], count = k - q, single = 1, info, i
    root, prior = np.zeros((size, size)), np.empty(size)
    cdef double[:, ::1] factor = root, scratch = np.zeros((k, size))
    cdef double[::1] priors = prior, solution = moments
    cdef double volume, freedom = count, one = 1
    for i in range(size):
        if i == k and not roughness:
            roughness = best_roughness(gram, moments, k)
        priors[i] = 1e-8 if i < q else precision if i < k else roughness
        matrix[i, i] += priors[i]
    with nogil:
        # The constants have no prior to speak of, so their own volume is left out.
        volume = -factorise(q, &matrix[0, 0], size, &scratch[0, 0])
        volume += factorise(size, &matrix[0, 0], size, &factor[0, 0]) - count * log(precision)
        volume -= (size - k) * log(roughness) if size > k else 0
        lapack.dpotrs("L", &size, &single, &factor[0, 0], &size, &solution[0], &size, &info)
        if count:  # the slopes' variances are the squared lengths of their columns in R⁻ᵀ
            for i in range(q, k):
                scratch[i, i] = 1
            blas.dtrsm("L", "L", "N", "N", &size, &count, &one, &factor[0, 0], &size,
                       &scratch[q, 0], &size)
            freedom -= precision * dot(count * size, &scratch[q, 0], &scratch[q, 0])
    return prior, root, volume, freedom

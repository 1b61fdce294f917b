"""From slopes to directions: a thin SVD, and the rule that fixes signs."""

import numpy as np

from libc.math cimport fabs
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, dot, fill, max_abs, norm


def principal_directions(const double[:, ::1] theta, double smallest):
    """Return the left singular vectors of the p × h slopes, their singular values, and the rank.

    The vectors are rows of length p. The rank counts the singular values above `smallest` times
    the largest. Only the selected predictors enter the SVD, so that the others stay exactly 0.
    """
    cdef blas_int h = theta.shape[0]
    cdef blas_int p = theta.shape[1] - 1
    cdef blas_int n_selected = 0
    cdef Py_ssize_t j, k, position
    for j in range(p):
        if is_selected(theta, j):
            n_selected += 1

    cdef blas_int n_vectors = min(n_selected, h)
    vectors = np.zeros((n_vectors, p))
    singular_values = np.empty(n_vectors)
    if n_vectors == 0:
        return vectors, singular_values, 0

    cdef double[:, ::1] out = vectors
    cdef double[::1] singular = singular_values
    cdef blas_int work_size = 5 * (n_selected + h) + 64 * n_vectors
    cdef double[::1] space = np.empty(work_size + <Py_ssize_t> h * n_selected)
    cdef double* packed = &space[work_size]  # the selected slopes, and then their vectors
    cdef blas_int one = 1
    cdef blas_int info
    cdef Py_ssize_t rank = 0
    with nogil:
        position = 0
        for j in range(p):
            if is_selected(theta, j):
                for k in range(h):
                    packed[k * n_selected + position] = theta[k, j + 1]
                position += 1
        lapack.dgesvd(
            "O", "N", &n_selected, &h, packed, &n_selected, &singular[0],
            NULL, &one, NULL, &one, &space[0], &work_size, &info,
        )
        position = 0
        for j in range(p):
            if is_selected(theta, j):
                for k in range(n_vectors):
                    out[k, j] = packed[k * n_selected + position]
                position += 1
        for k in range(n_vectors):
            if singular[k] > smallest * singular[0]:
                rank += 1
    if info != 0:
        raise np.linalg.LinAlgError("The SVD of the slopes did not converge.")
    return vectors, singular_values, rank


cdef inline bint is_selected(const double[:, ::1] theta, Py_ssize_t j) noexcept nogil:
    """Return whether predictor j has a non-zero slope in any machine."""
    return norm(theta.shape[0], &theta[0, j + 1], theta.shape[1]) != 0


def orient(double[:, ::1] vectors, const double[::1] singular):
    """Give each direction v the sign that makes the largest entry of Uᵀv positive, in place.

    R's signs are LAPACK's, and can flip with the last digit of M. This rule is stable, and nearly
    always gives R's sign.

    The rows of `vectors` are the eigenvectors of M = FᵀF, where F = diag(singular)·vectors. U
    reduces M to tridiagonal form by Householder reflections, as LAPACK does for R. The reflections
    are applied to F, whose rows thereby become positive multiples of Uᵀv.
    """
    cdef Py_ssize_t n_vectors = vectors.shape[0]
    cdef Py_ssize_t p = vectors.shape[1]
    if n_vectors == 0:
        return
    cdef double[:, ::1] F = np.multiply(vectors, np.asarray(singular)[:, None])
    cdef double[::1] reflector = np.empty(p)
    cdef Py_ssize_t k, j, peak
    with nogil:
        for j in range(p - 2):
            if norm(n_vectors, &F[0, j], p) == 0:
                continue
            if peaks_are_settled(F, j):
                break
            reflect(F, j, &reflector[0])

        for k in range(n_vectors):
            peak = 0
            for j in range(p):
                if fabs(F[k, j]) > fabs(F[k, peak]):
                    peak = j
            if F[k, peak] < 0:
                for j in range(p):
                    vectors[k, j] = 0 - vectors[k, j]  # Plain negation would turn 0 into −0.


cdef bint peaks_are_settled(double[:, ::1] F, Py_ssize_t j) noexcept nogil:
    """Return whether no reflection of the columns after j can give any row a new largest entry."""
    cdef Py_ssize_t n_after = F.shape[1] - j - 1
    cdef Py_ssize_t k
    for k in range(F.shape[0]):
        if not norm(n_after, &F[k, j + 1], 1) <= max_abs(j + 1, &F[k, 0]):
            return False
    return True


cdef void reflect(double[:, ::1] F, Py_ssize_t j, double* reflector) noexcept nogil:
    """Reflect the columns of F after j, so that column j of FᵀF is 0 below its subdiagonal."""
    cdef blas_int size = F.shape[1] - j - 1
    cdef blas_int one = 1
    cdef double subdiagonal, tau, overlap
    cdef Py_ssize_t k
    # LAPACK turns column j of FᵀF, below the diagonal, into the u of the reflection I − τuuᵀ.
    fill(size, 0, reflector)
    for k in range(F.shape[0]):
        add_multiple(size, F[k, j], &F[k, j + 1], reflector)
    subdiagonal = reflector[0]
    reflector[0] = 1
    lapack.dlarfg(&size, &subdiagonal, reflector + 1, &one, &tau)
    for k in range(F.shape[0]):
        overlap = dot(size, reflector, &F[k, j + 1])
        add_multiple(size, -tau * overlap, reflector, &F[k, j + 1])

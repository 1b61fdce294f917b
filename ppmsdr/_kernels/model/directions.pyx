"""From slopes to directions: a thin SVD, and the rule that fixes signs."""

import numpy as np

from libc.math cimport fabs
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, dot, max_abs, norm


def principal_directions(const double[:, ::1] theta, double smallest):
    """The SVD of the slopes, through their non-zero rows so that the others stay exactly 0.

    Returns the left singular vectors as rows of length p, the singular values, and how many of
    those exceed `smallest` times the largest.
    """
    cdef blas_int h = theta.shape[0], p = theta.shape[1] - 1, active = 0, info, one = 1, rank = 0
    cdef Py_ssize_t j, k, position
    for j in range(p):
        active += norm(h, &theta[0, j + 1], p + 1) != 0
    cdef blas_int count = min(active, h), room = 5 * (active + h) + 64 * count
    vectors, values = np.zeros((count, p)), np.empty(count)
    if count == 0:
        return vectors, values, 0
    cdef double[:, ::1] out = vectors
    cdef double[::1] singular = values, space = np.empty(<Py_ssize_t> h * active + room)
    cdef double* packed = &space[room]
    with nogil:
        position = 0
        for j in range(p):
            if norm(h, &theta[0, j + 1], p + 1) != 0:
                for k in range(h):
                    packed[k * active + position] = theta[k, j + 1]
                position += 1
        lapack.dgesvd("O", "N", &active, &h, packed, &active, &singular[0],
                      NULL, &one, NULL, &one, &space[0], &room, &info)
        position = 0
        for j in range(p):
            if norm(h, &theta[0, j + 1], p + 1) != 0:
                for k in range(count):
                    out[k, j] = packed[k * active + position]
                position += 1
        for k in range(count):
            rank += singular[k] > smallest * singular[0]
    if info:
        raise np.linalg.LinAlgError("The SVD of the slopes did not converge.")
    return vectors, values, rank


def orient(double[:, ::1] vectors, const double[::1] singular):
    """Give each direction v the sign that makes the largest entry of Uᵀv positive.

    U reduces M to tridiagonal form by Householder reflections, as LAPACK does for R. They act on
    the factor of M here, and stop once no later entry can be the largest.
    """
    cdef blas_int count = vectors.shape[0], p = vectors.shape[1], one = 1, size
    cdef Py_ssize_t c, j, i, peak
    cdef double tau, head
    cdef bint settled
    if count == 0:
        return
    cdef double[:, ::1] factor = np.multiply(vectors, np.asarray(singular)[:, None])
    cdef double[::1] reflector = np.empty(p)
    with nogil:
        for j in range(p - 2):
            if norm(count, &factor[0, j], p) == 0:
                continue
            size = p - j - 1
            settled = True
            for c in range(count):
                settled &= norm(size, &factor[c, j + 1], 1) <= max_abs(j + 1, &factor[c, 0])
            if settled:
                break
            for i in range(size):
                reflector[i] = 0
            for c in range(count):
                add_multiple(size, factor[c, j], &factor[c, j + 1], &reflector[0])
            head, reflector[0] = reflector[0], 1
            lapack.dlarfg(&size, &head, &reflector[1], &one, &tau)
            for c in range(count):
                add_multiple(size, -tau * dot(size, &reflector[0], &factor[c, j + 1]),
                             &reflector[0], &factor[c, j + 1])
        for c in range(count):
            peak = 0
            for j in range(p):
                if fabs(factor[c, j]) > fabs(factor[c, peak]):
                    peak = j
            if factor[c, peak] < 0:
                for j in range(p):
                    vectors[c, j] = 0 - vectors[c, j]

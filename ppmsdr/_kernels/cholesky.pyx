"""Cholesky factors of positive definite matrices, of which only the upper triangle is read.

The root of a matrix A is the upper triangular R with A = RᵀR.
"""

import numpy as np

from libc.math cimport NAN, log
cimport scipy.linalg.cython_lapack as lapack

from .common cimport copy, mirror

# The jitter is a share of the largest diagonal entry. It grows until the matrix can be factorised.
cdef double FIRST_JITTER = 1e-14
cdef double JITTER_GROWTH = 100
# This stands for the largest diagonal entry of a matrix of zeros, which would get no jitter.
cdef double LEAST_DIAGONAL = 1e-100


cdef double factorise(
    blas_int size, const double* matrix, blas_int stride, double* root
) noexcept nogil:
    """Write the root of a matrix to `root`, and return the matrix's log determinant.

    Both are size × size, and the rows of `matrix` lie `stride` apart. If rounding has left the
    matrix indefinite, a jitter is added to its diagonal. The result is NaN if that does not help.
    """
    cdef blas_int info, i
    cdef double largest_diagonal = LEAST_DIAGONAL
    cdef double jitter = 0
    cdef double log_determinant = 0
    for i in range(size):
        largest_diagonal = max(largest_diagonal, matrix[i * stride + i])
    while jitter < 1:
        for i in range(size):
            copy(size - i, &matrix[i * stride + i], &root[i * size + i])
            root[i * size + i] += jitter * largest_diagonal
        lapack.dpotrf("L", &size, root, &size, &info)
        if info == 0:
            for i in range(size):
                log_determinant += 2 * log(root[i * size + i])
            return log_determinant
        jitter = max(JITTER_GROWTH * jitter, FIRST_JITTER)
    return NAN


def cholesky_root(const double[:, ::1] matrix):
    """Return the root of a matrix, after adding jitter to the diagonal if that is needed."""
    cdef Py_ssize_t size = matrix.shape[0]
    root = np.zeros((size, size))
    cdef double[:, ::1] out = root
    with nogil:
        factorise(size, &matrix[0, 0], size, &out[0, 0])
    return root


def inverse_from_root(root):
    """Overwrite the root R with the full matrix (RᵀR)⁻¹, and return it."""
    cdef double[:, ::1] out = root
    cdef blas_int size = out.shape[0]
    cdef blas_int info
    with nogil:
        lapack.dpotri("L", &size, &out[0, 0], &size, &info)
        mirror(size, &out[0, 0])
    return root

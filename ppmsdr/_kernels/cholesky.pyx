"""Positive definite matrices, of which the upper triangle is read. Each is RᵀR for its root R."""

import numpy as np

from libc.math cimport NAN, log
cimport scipy.linalg.cython_lapack as lapack

from .common cimport copy, mirror


cdef double factorise(
    blas_int size, const double* matrix, blas_int pitch, double* root
) noexcept nogil:
    """It returns the log determinant. The diagonal is raised if rounding has left it too small."""
    cdef blas_int failed, i
    cdef double raised = 0, largest = 1e-100, volume = 0
    for i in range(size):
        largest = max(largest, matrix[i * pitch + i])
    while raised < 1:
        for i in range(size):
            copy(size - i, &matrix[i * pitch + i], &root[i * size + i])
            root[i * size + i] += raised * largest
        lapack.dpotrf("L", &size, root, &size, &failed)
        if not failed:
            for i in range(size):
                volume += 2 * log(root[i * size + i])
            return volume
        raised = max(100 * raised, 1e-14)
    return NAN


def root_of(const double[:, ::1] matrix):
    root = np.zeros((matrix.shape[0], matrix.shape[0]))
    cdef double[:, ::1] out = root
    with nogil:
        factorise(out.shape[0], &matrix[0, 0], out.shape[0], &out[0, 0])
    return root


def inverse_from(root):
    """The matrix's inverse, in the place of its root."""
    cdef double[:, ::1] out = root
    cdef blas_int size = out.shape[0], failed
    with nogil:
        lapack.dpotri("L", &size, &out[0, 0], &size, &failed)
        mirror(size, &out[0, 0])
    return root

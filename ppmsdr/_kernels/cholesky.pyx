"""The inverse of a positive definite matrix."""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_lapack as lapack

from .common cimport blas_int, mirror


def inverse_of(matrix):
    """It and the log determinant, from the upper triangle.

    Where rounding has made the matrix indefinite, its least eigenvalues are raised.
    """
    inverse = np.array(matrix, order="C")
    cdef double[:, ::1] out = inverse
    cdef blas_int size = out.shape[0], failed, i
    cdef double volume = 0
    with nogil:
        lapack.dpotrf("L", &size, &out[0, 0], &size, &failed)
        if not failed:
            for i in range(size):
                volume += 2 * log(out[i, i])
            lapack.dpotri("L", &size, &out[0, 0], &size, &failed)
            mirror(size, &out[0, 0])
    if not failed:
        return inverse, volume
    values, vectors = np.linalg.eigh(matrix, "U")
    values = values.clip(1e-14 * values[size - 1] + 1e-100)
    return vectors / values @ vectors.T, np.log(values).sum()

"""The evidence for a ridge, at a third of the cost of an eigendecomposition."""

import numpy as np

from libc.math cimport log
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport blas_int


def best_ridge(const double[:, :] A, const double[::1] b, const double[::1] ridges):
    """The λ with the highest bᵀ(A + λ)⁻¹b − log det(I + A/λ), for a semidefinite A.

    Making [0 bᵀ; b A] tridiagonal turns b onto the first axis. Elimination from the last row up
    then gives the determinant, and its last pivot gives the quadratic form.
    """
    cdef blas_int size = b.shape[0] + 1, info
    cdef Py_ssize_t i, j
    cdef double[:, ::1] bordered = np.zeros((size, size))
    cdef double[::1] diagonal, beside, reflections, scratch
    cdef double pivot, value, best = 0, highest = -np.inf
    diagonal, beside, reflections, scratch = np.zeros((4, size))
    with nogil:
        bordered[0, 1:] = b
        bordered[1:, 1:] = A
        lapack.dsytrd("L", &size, &bordered[0, 0], &size, &diagonal[0], &beside[0],
                      &reflections[0], &scratch[0], &size, &info)
        for j in range(ridges.shape[0]):
            pivot, value = 1, 0
            for i in range(size - 1, 0, -1):
                pivot = ridges[j] + max(diagonal[i] - beside[i] * beside[i] / pivot, 0.0)
                value -= log(pivot / ridges[j])
            value += beside[0] * beside[0] / pivot
            if j == 0 or value > highest:
                best, highest = ridges[j], value
    return best

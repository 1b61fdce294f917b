"""φ(A)b for a positive semidefinite A, without the eigenvectors of A."""

import numpy as np

from libc.math cimport NAN, fabs, isfinite, sqrt
from scipy.linalg cimport cython_blas as blas, cython_lapack as lapack

from .common cimport add_combination, add_dots, add_multiple, copy, dot, fill
from .interrupt cimport poll

# The relative residual of A⁻¹b at which to stop. It bounds the error of the gentler φ too.
cdef double PRECISION = 1e-13
# An eigenvalue below this share of the largest is rounding, and contributes nothing.
cdef double NEGLIGIBLE = 1e-18


cdef Spectral spectral_named(str name) except *:
    return {"identity": IDENTITY, "inverse root": INVERSE_ROOT, "damped": DAMPED}[name]


cdef class Lanczos:
    """Work space for matrices of order m. Pages that a short run never touches cost no memory."""

    def __init__(self, int m, double ridge):
        self.m = m
        self.ridge = ridge
        self.basis = np.empty((m + 1, m))
        self.diagonal, self.beside, self.overlap = np.empty((3, m))
        self.vectors, self.space = np.empty((2, (m + 2) * (m + 2)))
        self.integers = np.empty(3 + 5 * m, dtype=np.intc)

    cdef int apply(
        self, Spectral function, const double* matrix, const double* b, double* out
    ) except -1 nogil:
        """out = φ(matrix) b, from one triangle of the matrix. Overflow gives NaN."""
        cdef int m = self.m, size, i
        cdef double length = sqrt(dot(m, b, b))
        if function == IDENTITY or length == 0:
            copy(m, b, out)
            return 0
        for i in range(m):
            self.basis[0, i] = b[i] / length
        size = self.tridiagonalise(matrix)
        if size == 0:
            fill(m, NAN, out)
            return 0
        self.first_column(function, size)
        fill(m, 0, out)
        add_combination(size, m, length, &self.basis[0, 0], m, &self.overlap[0], out)
        return 0

    cdef int tridiagonalise(self, const double* matrix) except -1 nogil:
        """Extend the basis until it holds the answer. Return its size, or 0 after overflow."""
        cdef int m = self.m, one = 1, size = 0, i
        cdef double unit = 1, zero = 0, alpha, beta = 0, pivot = 1, residual = 1, scale = 0
        cdef double* last
        cdef double* new
        for size in range(1, m + 1):
            last, new = &self.basis[size - 1, 0], &self.basis[size, 0]
            blas.dsymv("L", &m, &unit, <double*> matrix, &m, last, &one, &zero, new, &one)
            if size > 1:
                add_multiple(m, -beta, last - m, new)
            alpha = dot(m, last, new)
            add_multiple(m, -alpha, last, new)
            fill(size, 0, &self.overlap[0])
            add_dots(size, m, 1, &self.basis[0, 0], m, new, &self.overlap[0])
            add_combination(size, m, -1, &self.basis[0, 0], m, &self.overlap[0], new)
            pivot = alpha - beta * (beta / pivot)
            beta = sqrt(dot(m, new, new))
            if not isfinite(alpha + beta):
                return 0
            self.diagonal[size - 1], self.beside[size - 1] = alpha, beta
            scale = max(scale, alpha)
            residual *= beta / fabs(pivot)
            if residual <= PRECISION or beta <= 1e-15 * scale:
                break
            for i in range(m):
                new[i] *= 1 / beta
            poll(&self.work, 2.0 * m * m)
        return size

    cdef void first_column(self, Spectral function, int size) noexcept nogil:
        """overlap = φ(T) e₁ for the tridiagonal T."""
        cdef int info, i, room = (size + 2) * (size + 2), slots = 3 + 5 * size
        cdef double* vectors = &self.vectors[0]
        cdef double root, factor
        lapack.dstevd("V", &size, &self.diagonal[0], &self.beside[0], vectors, &size,
                      &self.space[0], &room, &self.integers[0], &slots, &info)
        fill(size, NAN if info else 0, &self.overlap[0])
        for i in range(size):
            if self.diagonal[i] > NEGLIGIBLE * self.diagonal[size - 1]:
                root = sqrt(self.diagonal[i])
                if function == INVERSE_ROOT:
                    factor = 1 / root
                elif function == DAMPED:
                    factor = root / (root + self.ridge)
                else:
                    factor = root
                add_multiple(size, factor * vectors[i * size], vectors + i * size, &self.overlap[0])

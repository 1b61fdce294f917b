cdef enum Spectral:
    IDENTITY  # φ(μ) = 1
    INVERSE_ROOT  # φ(μ) = 1/√μ
    DAMPED  # φ(μ) = √μ / (√μ + ρ)
    ROOT  # φ(μ) = √μ


cdef Spectral spectral_named(str name) except *


cdef class Lanczos:
    cdef int m
    cdef double ridge, work
    cdef double[:, ::1] basis, rotations, terms
    cdef double[::1] diagonal, beside, overlap

    cdef int apply(
        self, Spectral function, const double* matrix, const double* b, double* out
    ) except -1 nogil
    cdef int tridiagonalise(self, const double* matrix) except -1 nogil
    cdef bint by_series(self, Spectral function, int size) noexcept nogil
    cdef void first_column(self, Spectral function, int size) noexcept nogil

cdef enum Spectral:
    # The functions φ that act on a matrix's eigenvalues μ.
    IDENTITY  # φ(μ) = 1
    INVERSE_ROOT  # φ(μ) = 1/√μ
    DAMPED  # φ(μ) = √μ / (√μ + ρ)
    ROOT  # φ(μ) = √μ


cdef Spectral spectral_named(str name) except *


cdef class Lanczos:
    cdef int m
    cdef double ridge  # ρ
    cdef double[:, ::1] basis  # U, with a row for each vector
    cdef double[::1] diagonal, off_diagonal  # of T
    cdef double[::1] coefficients  # of a vector in the basis, and in the end φ(T)e₁
    cdef double[:, ::1] series_space, rotation_space
    cdef double work

    cdef int apply(
        self, Spectral function, const double* matrix, const double* b, double* out
    ) except -1 nogil
    cdef int tridiagonalise(self, const double* matrix) except -1 nogil
    cdef bint apply_by_series(self, Spectral function, int size) noexcept nogil
    cdef void apply_by_rotations(self, Spectral function, int size) noexcept nogil

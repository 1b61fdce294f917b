from ..model.design cimport Design
from .lanczos cimport Lanczos, Spectral
from ..model.objective cimport Objective


cdef class Surrogate:
    cdef Objective objective
    cdef Design design
    cdef Py_ssize_t h, n, m
    cdef double variance, ridge, floor, gain
    cdef Spectral function
    cdef bint fixed
    cdef Lanczos lanczos
    cdef double[:, ::1] targets, first_targets, origin

    cdef int restart(self) except -1 nogil
    cdef int update(self, const double* theta) except -1 nogil
    cdef int begin_sweep(self, const double* theta) except -1 nogil
    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil
    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil
    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil
    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil
    cdef int solve_targets(self, const double* moments) except -1 nogil

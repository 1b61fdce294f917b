from ..model.design cimport Design
from ..model.objective cimport Objective
from .lanczos cimport Lanczos, Spectral


cdef class Surrogate:
    cdef Objective objective
    cdef Design design
    cdef Py_ssize_t h, n, m
    cdef double variance, ridge  # s and ρ
    cdef double floor  # R's eps, the least |r| in the weights of a loss with a kink
    cdef double gain  # the factor of t
    cdef Spectral function  # φ
    cdef Lanczos lanczos
    cdef bint has_fixed_weights  # whether the model is the same at every Θ
    cdef bint is_at_origin  # whether the present model is that at Θ = 0
    cdef double[:, ::1] origin  # Θ = 0
    cdef double[:, ::1] targets  # each t_k
    cdef double[:, ::1] origin_targets  # each t_k at Θ = 0

    cdef int restart(self) except -1 nogil
    cdef int update(self, const double* theta) except -1 nogil
    cdef int begin_sweep(self, const double* theta) except -1 nogil
    cdef void gap(self, Py_ssize_t j, const double* theta, double* out) noexcept nogil
    cdef void commit(self, Py_ssize_t j, const double* theta, const double* change) noexcept nogil
    cdef int transform(
        self, Py_ssize_t k, Spectral function, const double* b, double* out
    ) except -1 nogil
    cdef double diagonal(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil
    cdef int set_targets(self, const double* moments) except -1 nogil

from ..model.design cimport Design


cdef class Increments:
    cdef Design design
    cdef Py_ssize_t n, m
    cdef double variance, ridge
    cdef const double[:, ::1] outer
    cdef const double[:, :, ::1] ends
    cdef double[:, :, ::1] bases
    cdef double[:, :, :, ::1] grams
    cdef double[:, ::1] constant, lengths
    cdef Py_ssize_t[::1] counts
    cdef double[::1] change, origin, ones
    cdef float[:, :, ::1] panels
    cdef bint has_panels

    cdef void forget(self) noexcept nogil
    cdef int gram(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil
    cdef int single_gram(self, double* out) except -1 nogil

from .design cimport Design
from .losses cimport Rows, Shape
from .penalty cimport Penalty


cdef class Objective:
    cdef readonly Design design
    cdef readonly Py_ssize_t h
    cdef const double[::1] y
    cdef const double[:, ::1] machines
    cdef Shape shape
    cdef const double[::1] weights
    cdef double cost, variance
    cdef double[:, ::1] scratch

    cdef Rows rows(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil
    cdef Rows rows_at(self, Py_ssize_t k, Py_ssize_t start, const double* theta) noexcept nogil
    cdef double total(self, Rows rows, const double* values) noexcept nogil
    cdef double block_value(self, Rows rows) noexcept nogil
    cdef int evaluate(self, const double* theta, Penalty penalty, double* out) except -1 nogil

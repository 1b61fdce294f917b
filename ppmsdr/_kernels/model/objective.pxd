from .design cimport Design
from .losses cimport LossShape, RowBlock
from .penalty cimport Penalty


cdef class Objective:
    cdef readonly Design design
    cdef readonly Py_ssize_t h
    cdef const double[::1] y
    cdef const double[:, ::1] machines
    cdef LossShape shape
    cdef const double[::1] weights  # or None
    cdef double loss_factor  # C/n
    cdef double variance_factor  # 1/(n − 1)
    cdef double[:, ::1] scratch

    cdef RowBlock block(
        self, Py_ssize_t k, Py_ssize_t start, const double* scores, double intercept
    ) noexcept nogil
    cdef RowBlock block_at(self, Py_ssize_t k, Py_ssize_t start, const double* theta) noexcept nogil
    cdef double weighted_sum(self, RowBlock rows, const double* values) noexcept nogil
    cdef double block_value(self, RowBlock rows) noexcept nogil
    cdef int evaluate(self, const double* theta, Penalty penalty, double* out) except -1 nogil

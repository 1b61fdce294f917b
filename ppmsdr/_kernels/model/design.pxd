cdef enum:
    # Rows handled at a time, so that what is computed from them is still in cache when used.
    BLOCK = 1024


cdef class Design:
    cdef readonly object array
    cdef const double[:, ::1] columns
    cdef readonly Py_ssize_t n, m
    cdef double work
    cdef double[:, ::1] plain
    cdef bint has_plain
    cdef double[::1] panel, roots, excess
    cdef Py_ssize_t[::1] picked

    cdef void scores(
        self, const double* theta, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef void add_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef void add_sparse_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef int add_gram(
        self, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil
    cdef int reserve_grams(self) except -1
    cdef int base_gram(
        self, double weight, double variance, double ridge, double* out
    ) except -1 nogil
    cdef int gram(
        self, const double* weights, double variance, double ridge, double* out
    ) except -1 nogil


cdef aligned_zeros(Py_ssize_t count, int size)

cdef enum:
    # Rows are handled in blocks, so that what is computed from them is still in cache when used.
    BLOCK = 1024


cdef class Design:
    cdef readonly object array  # Xᵀ, which is m × n
    cdef const double[:, ::1] columns  # a view of the same
    cdef readonly Py_ssize_t n, m
    cdef double work  # the counter for `poll`

    # `reserve_grams` allocates the following.
    cdef bint has_xtx
    cdef double[:, ::1] xtx  # the upper triangle of XᵀX
    cdef double[::1] block_weights
    cdef Py_ssize_t[::1] picked_rows  # the rows of a block whose weights have one sign
    cdef double[::1] roots  # √|weight| for the rows of a panel
    cdef double[::1] panel  # those rows times their roots, column by column

    cdef void scores(
        self, const double* theta, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef void add_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef void add_sparse_moments(
        self, const double* values, Py_ssize_t start, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef int reserve_grams(self) except -1
    cdef int add_gram(
        self, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil
    cdef int add_signed_gram(
        self, double sign, const double* weights, Py_ssize_t start, Py_ssize_t count, double* out
    ) except -1 nogil
    cdef int base_gram(
        self, double weight, double variance, double ridge, double* out
    ) except -1 nogil
    cdef int gram(
        self, const double* weights, double variance, double ridge, double* out
    ) except -1 nogil


cdef aligned_zeros(Py_ssize_t count, dtype)

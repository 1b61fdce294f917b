from ..model.design cimport Design


cdef class Increments:
    cdef Design design
    cdef Py_ssize_t h, n, m
    cdef double variance, ridge  # s and ρ
    cdef const double[:, ::1] end_weights
    cdef const double[:, :, ::1] end_grams
    cdef double[:, ::1] constant_part  # s·S + ρI

    # Each machine keeps up to MAX_KEPT orthogonal vectors c.
    cdef Py_ssize_t[::1] n_kept
    cdef double[:, :, ::1] kept_changes  # c
    cdef double[:, ::1] kept_squares  # ‖c‖²
    cdef double[:, :, :, ::1] kept_grams  # Xᵀ diag(v⁰∘c) X

    cdef double[::1] origin_weights  # v⁰ of the machine at hand
    cdef double[::1] change  # what is still left of its v/v⁰ − 1
    cdef double[::1] ones
    cdef bint allows_single
    cdef float[:, :, ::1] single_panels  # X in single precision, as panels × m × SINGLE_ROWS

    cdef void forget(self) noexcept nogil
    cdef int gram(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil
    cdef int add_remainder(self, Py_ssize_t k, const double* weights, double* out) except -1 nogil
    cdef int add_single_gram(self, double* out) except -1 nogil


cdef inline double machine_position(Py_ssize_t k, Py_ssize_t h) noexcept nogil:
    """Return where machine k lies between the first, at 0, and the last of h, at 1."""
    return k / max(h - 1.0, 1.0)

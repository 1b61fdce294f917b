cdef enum:
    HISTORY = 5  # sweeps between extrapolations


cdef class Anderson:
    cdef double[:, ::1] thetas, followers
    cdef double[::1] step, change
    cdef Py_ssize_t held

    cdef bint record(self, const double* theta, const double* follower) noexcept nogil

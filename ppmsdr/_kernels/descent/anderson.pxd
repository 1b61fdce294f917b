cdef enum:
    HISTORY = 5  # the number of steps that an extrapolation combines


cdef class Anderson:
    cdef double[:, ::1] thetas, followers  # the iterates since the last extrapolation, flattened
    cdef Py_ssize_t n_recorded
    cdef double[::1] step  # from the latest Θ to the extrapolated one
    cdef double[::1] change  # what that step adds to the follower

    cdef bint record(self, const double* theta, const double* follower) noexcept nogil
    cdef bint extrapolate(self) noexcept nogil

from .groups cimport GroupPenalty


cdef class QuadraticModel:
    cdef const double[:, :, ::1] hessians
    cdef double[:, ::1] gradient, theta, bounds
    cdef Py_ssize_t h, m, active
    cdef GroupPenalty penalty
    cdef double[::1] pull, stiffness
    cdef const double[::1] tolerance
    cdef double work

    cdef double sweep(self) except -1 nogil
    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil

    cdef inline const double* column(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        return &self.hessians[k if self.hessians.shape[0] > 1 else 0, j, 0]

    cdef inline double size(self, Py_ssize_t g) noexcept nogil:
        return self.penalty.size(g, self.h, &self.theta[0, 0])

    cdef inline double slope(self, Py_ssize_t g, double size) noexcept nogil:
        return self.penalty.slope(g, size)

from .groups cimport GroupPenalty


cdef class QuadraticModel:
    cdef Py_ssize_t h, m
    cdef const double[:, :, ::1] hessians
    cdef double[:, ::1] gradient, theta
    cdef GroupPenalty penalty
    cdef const double[::1] tolerance
    cdef double[:, ::1] bounds  # for each Hessian, the diagonal that stands for it in a sweep
    cdef Py_ssize_t n_active_rows  # the rows whose groups were not 0 in the last sweep
    cdef double[::1] new_group, scratch
    cdef double work

    cdef void set_bounds(self) noexcept nogil
    cdef double sweep(self) except -1 nogil
    cdef void update_group(self, Py_ssize_t g, double slope) noexcept nogil

    cdef inline const double* column(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        """Return column j of H_k."""
        return &self.hessians[k if self.hessians.shape[0] > 1 else 0, j, 0]

    cdef inline double size(self, Py_ssize_t g) noexcept nogil:
        """Return ‖Θ_g‖ at the present Θ."""
        return self.penalty.size(g, self.h, &self.theta[0, 0])

from libc.math cimport sqrt

from .common cimport norm
from .penalty cimport Penalty, penalty_slope


cdef inline double norm_change(
    Py_ssize_t h, const double* theta, const double* step, Py_ssize_t stride
) noexcept nogil:
    """‖theta + step‖ − ‖theta‖, without cancellation."""
    cdef Py_ssize_t k
    cdef double growth = 0, after = 0, old, new
    for k in range(h):
        old = theta[k * stride]
        new = old + step[k * stride]
        growth += step[k * stride] * (old + new)
        after += new * new
    return growth / (sqrt(after) + norm(h, theta, stride)) if growth != 0 else 0


cdef class QuadraticModel:
    cdef const double[:, :, ::1] hessians
    cdef double[:, ::1] gradient, theta
    cdef Py_ssize_t h, m, free, active
    cdef Penalty penalty
    cdef bint use_tangents
    cdef double[::1] tangents, pull
    cdef const double[::1] tolerance
    cdef double work

    cdef double sweep(self) except -1 nogil
    cdef void update_row(self, Py_ssize_t j, double slope) noexcept nogil

    cdef inline const double* column(self, Py_ssize_t k, Py_ssize_t j) noexcept nogil:
        return &self.hessians[k if self.hessians.shape[0] > 1 else 0, j, 0]

    cdef inline double size(self, Py_ssize_t j) noexcept nogil:
        return norm(self.h, &self.theta[0, j], self.m)

    cdef inline double slope(self, Py_ssize_t j, double size) noexcept nogil:
        if j < self.free:
            return 0
        return self.tangents[j] if self.use_tangents else penalty_slope(self.penalty, size)

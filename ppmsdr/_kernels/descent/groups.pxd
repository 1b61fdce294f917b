from libc.math cimport sqrt

from ..model.penalty cimport Penalty, make_penalty, penalty_slope


cdef class GroupPenalty:
    cdef const Py_ssize_t[::1] starts
    cdef double[::1] strengths
    cdef const double[::1] ridges
    cdef Py_ssize_t count, m
    cdef double gamma, onset

    cdef double growth(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* step
    ) noexcept nogil
    cdef double violation(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* gradient,
        double size, double slope,
    ) noexcept nogil
    cdef void minimiser(
        self, Py_ssize_t g, double slope, Py_ssize_t h, const double* theta, const double* gradient,
        const double* bounds, bint shared, double* out, double* work,
    ) noexcept nogil

    cdef inline Penalty terms(self, Py_ssize_t g) noexcept nogil:
        return make_penalty(self.strengths[g], self.gamma, self.onset)

    cdef inline double slope(self, Py_ssize_t g, double size) noexcept nogil:
        return penalty_slope(self.terms(g), size)

    cdef inline double size(self, Py_ssize_t g, Py_ssize_t h, const double* theta) noexcept nogil:
        """‖Θ_g‖."""
        cdef Py_ssize_t j, k
        cdef double total = 0
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                total += theta[k * self.m + j] * theta[k * self.m + j]
        return sqrt(total)

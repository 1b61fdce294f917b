from libc.math cimport sqrt

from ..model.penalty cimport Penalty, make_penalty, penalty_slope


cdef class GroupPenalty:
    cdef Py_ssize_t n_groups, m
    cdef const Py_ssize_t[::1] starts
    cdef double[::1] strengths  # λ_g
    cdef const double[::1] ridges  # ρ_g
    cdef double gamma, onset

    cdef double size_change(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* step
    ) noexcept nogil
    cdef double violation(
        self, Py_ssize_t g, Py_ssize_t h, const double* theta, const double* gradient,
        double size, double slope,
    ) noexcept nogil
    cdef void minimise_group(
        self, Py_ssize_t g, double slope, Py_ssize_t h, const double* theta, const double* gradient,
        const double* bounds, bint shared_bounds, double* out, double* scratch,
    ) noexcept nogil

    cdef inline Penalty of_group(self, Py_ssize_t g) noexcept nogil:
        """Return P(·; λ_g)."""
        return make_penalty(self.strengths[g], self.gamma, self.onset)

    cdef inline double slope(self, Py_ssize_t g, double size) noexcept nogil:
        """Return P′(size; λ_g)."""
        return penalty_slope(self.of_group(g), size)

    cdef inline double size(self, Py_ssize_t g, Py_ssize_t h, const double* theta) noexcept nogil:
        """Return ‖Θ_g‖, for any array that is h × m."""
        cdef Py_ssize_t j, k
        cdef double squares = 0
        for j in range(self.starts[g], self.starts[g + 1]):
            for k in range(h):
                squares += theta[k * self.m + j] * theta[k * self.m + j]
        return sqrt(squares)

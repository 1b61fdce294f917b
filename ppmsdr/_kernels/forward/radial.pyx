"""Distances r from points to knots, which are both given as coordinates × points."""

import numpy as np

from libc.math cimport sqrt
cimport scipy.linalg.cython_blas as blas

from ..common cimport blas_int, fill, vectorised
from ..interrupt cimport poll

cdef enum:
    PANEL = 256


cdef vectorised add_squares(
    Py_ssize_t n, const double* values, double centre, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += (values[i] - centre) * (values[i] - centre)


cdef vectorised to_distances(Py_ssize_t n, bint cubed, double* squares) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        squares[i] = sqrt(squares[i]) * (squares[i] if cubed else 1)


def radial_sums(
    const double[:, ::1] points, const double[:, :] knots, const double[:, ::1] heights,
    bint cubed, double[:, ::1] out,
):
    """Set `out` to heights·r, or to heights·r³. `heights` is sums × knots."""
    cdef blas_int n = points.shape[1], m = knots.shape[1], k = heights.shape[0]
    cdef blas_int pitch = PANEL, count
    cdef Py_ssize_t start, j, a
    cdef double[:, ::1] panel = np.empty((m, PANEL))
    cdef double one = 1, zero = 0, work = 0
    with nogil:
        for start from 0 <= start < (n if k else 0) by PANEL:
            count = min(<Py_ssize_t> PANEL, n - start)
            for j in range(m):
                fill(count, 0, &panel[j, 0])
                for a in range(points.shape[0]):
                    add_squares(count, &points[a, start], knots[a, j], &panel[j, 0])
                to_distances(count, cubed, &panel[j, 0])
            blas.dgemm("N", "N", &count, &k, &m, &one, &panel[0, 0], &pitch,
                       <double*> &heights[0, 0], &m, &zero, &out[0, start], &n)
            poll(&work, <double> count * m * (k + 20))


def spread_rows(const double[:, ::1] points, Py_ssize_t count):
    """Up to so many points that fill their space: each is the furthest from those before it.

    The first is the furthest from 0. Single precision makes ties exact, so that the order of the
    points settles them and not rounding.
    """
    cdef Py_ssize_t n = points.shape[1], found = 0, furthest = 0, i, a
    rows = np.empty(max(count, 1), np.intp)
    cdef Py_ssize_t[::1] out = rows
    cdef double[::1] squares = np.empty(n)
    cdef float[::1] gaps = np.empty(n, np.float32)
    cdef float widest
    with nogil:
        while found < out.shape[0]:
            fill(n, 0, &squares[0])
            for a in range(points.shape[0]):
                add_squares(n, &points[a, 0], points[a, furthest] if found else 0, &squares[0])
            widest = -1
            for i in range(n):
                gaps[i] = min(gaps[i], <float> squares[i]) if found > 1 else <float> squares[i]
                if gaps[i] > widest:
                    widest, furthest = gaps[i], i
            if found and widest < 2e-5:
                break
            out[found] = furthest
            found += 1
    return rows[:found]

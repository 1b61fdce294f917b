"""Distances r from points to knots, which are both given as coordinates × points."""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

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


cdef vectorised narrow_gaps(
    Py_ssize_t n, const double* squares, bint anew, float* gaps, Py_ssize_t* furthest
) noexcept nogil:
    """The bits of positive floats sort as integers do, whose maximum a compiler can vectorise."""
    cdef int i, bits, widest = 0, first = n
    cdef float gap
    for i in range(<int> n):
        gaps[i] = gap = <float> squares[i] if anew else min(gaps[i], <float> squares[i])
        memcpy(&bits, &gap, 4)
        widest = max(widest, bits)
    memcpy(&gap, &widest, 4)
    for i in range(<int> n):
        bits = i if gaps[i] == gap else <int> n
        first = min(first, bits)
    furthest[0] = first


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


def whitened_bends(const double[:, ::1] knots):
    """Combinations of the r³ of some knots, whose roughness is the sum of their squares.

    Those that are orthogonal to every linear function have the roughness hᵀ·r³·h. A QR
    decomposition finds them, and a Cholesky factor makes that the identity.
    """
    cdef blas_int m = knots.shape[1], k = knots.shape[0] + 1, free = m - k, info, i, a
    if free <= 0:
        return np.zeros((0, m))
    mix = np.eye(free, m, k)
    cdef double[:, ::1] out = mix, cubes = np.zeros((m, m)), linear = np.ones((k, m))
    cdef double[::1] scratch = np.empty(m + k)
    cdef double* turns = &scratch[m]
    cdef double one = 1, trace = 0
    with nogil:
        linear[1:] = knots
        for i in range(m):
            for a in range(k - 1):
                add_squares(m, &knots[a, 0], knots[a, i], &cubes[i, 0])
            to_distances(m, True, &cubes[i, 0])
        lapack.dgeqr2(&m, &k, &linear[0, 0], &m, turns, &scratch[0], &info)
        lapack.dorm2r("L", "T", &m, &m, &k, &linear[0, 0], &m, turns, &cubes[0, 0], &m,
                      &scratch[0], &info)
        lapack.dorm2r("R", "N", &m, &m, &k, &linear[0, 0], &m, turns, &cubes[0, 0], &m,
                      &scratch[0], &info)
        for i in range(k, m):
            trace += cubes[i, i]
        for i in range(k, m):
            cubes[i, i] += 1e-11 * trace + 1e-12
        lapack.dpotrf("U", &free, &cubes[k, k], &m, &info)
        blas.dtrsm("R", "U", "N", "N", &free, &free, &one, &cubes[k, k], &m, &out[0, k], &m)
        lapack.dorm2r("L", "N", &m, &free, &k, &linear[0, 0], &m, turns, &out[0, 0], &m,
                      &scratch[0], &info)
    return mix


def spread_rows(const double[:, ::1] points, Py_ssize_t count):
    """Up to so many points that fill their space: each is the furthest from those before it.

    The first is the furthest from 0. Single precision makes ties exact, so that the order of the
    points settles them and not rounding.
    """
    cdef Py_ssize_t n = points.shape[1], found = 0, furthest = 0, a
    rows = np.empty(max(count, 1), np.intp)
    cdef Py_ssize_t[::1] out = rows
    cdef double[::1] squares = np.empty(n)
    cdef float[::1] gaps = np.empty(n, np.float32)
    with nogil:
        while found < out.shape[0]:
            fill(n, 0, &squares[0])
            for a in range(points.shape[0]):
                add_squares(n, &points[a, 0], points[a, furthest] if found else 0, &squares[0])
            narrow_gaps(n, &squares[0], found < 2, &gaps[0], &furthest)
            if found and gaps[furthest] < 2e-5:
                break
            out[found] = furthest
            found += 1
    return rows[:found]

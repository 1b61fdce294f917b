"""The cubic radial spline: its knots, its basis and its values.

r is the distance from a point to a knot. Points and knots are both stored as coordinates × points.
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport blas_int, fill, vectorised
from ..interrupt cimport poll

cdef enum:
    PANEL_ROWS = 256

# Knots that nearly coincide make the roughness singular. So its diagonal is raised by a share of
# its trace, and by a constant in case that is 0.
cdef double RELATIVE_JITTER = 1e-11
cdef double ABSOLUTE_JITTER = 1e-12
# A point within this squared distance of a chosen one counts as its copy.
cdef double MIN_SQUARED_GAP = 2e-5


cdef vectorised add_squared_gaps(
    Py_ssize_t n, const double* values, double centre, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double gap
    for i in range(n):
        gap = values[i] - centre
        out[i] += gap * gap


cdef vectorised to_distances(Py_ssize_t n, double* squares, bint cubed) noexcept nogil:
    """Turn each r² into r, or into r³."""
    cdef Py_ssize_t i
    for i in range(n):
        squares[i] = sqrt(squares[i]) * (squares[i] if cubed else 1)


cdef vectorised update_gaps(
    Py_ssize_t n, const double* squares, bint overwrite, float* gaps, Py_ssize_t* widest
) noexcept nogil:
    """Lower each gap to its entry in `squares`, and set `widest` to the first of the largest.

    With `overwrite`, the earlier gaps are ignored.
    """
    # The bits of positive floats sort as integers do, whose maximum a compiler can vectorise.
    cdef int largest_bits = 0
    cdef int first = n
    cdef int i, bits, candidate
    cdef float gap, largest_gap
    for i in range(<int> n):
        gap = <float> squares[i] if overwrite else min(gaps[i], <float> squares[i])
        gaps[i] = gap
        memcpy(&bits, &gap, sizeof(float))
        largest_bits = max(largest_bits, bits)
    memcpy(&largest_gap, &largest_bits, sizeof(float))
    for i in range(<int> n):
        candidate = i if gaps[i] == largest_gap else <int> n
        first = min(first, candidate)
    widest[0] = first


def radial_sums(
    const double[:, ::1] points,
    const double[:, :] knots,
    const double[:, ::1] coefficients,
    bint cubed,
    double[:, ::1] out,
):
    """Set out[s, i] to Σ_j coefficients[s, j]·r_ij, or with `cubed` to that sum of r_ij³.

    r_ij is the distance from point i to knot j.
    """
    cdef blas_int n = points.shape[1]
    cdef blas_int n_knots = knots.shape[1]
    cdef blas_int n_sums = coefficients.shape[0]
    if n_sums == 0:
        return
    cdef double[:, ::1] panel = np.empty((n_knots, PANEL_ROWS))
    cdef blas_int panel_stride = PANEL_ROWS
    cdef blas_int count
    cdef double unit = 1
    cdef double zero = 0
    cdef Py_ssize_t start, j, c
    cdef double work = 0
    with nogil:
        for start from 0 <= start < n by PANEL_ROWS:
            count = min(<Py_ssize_t> PANEL_ROWS, n - start)
            for j in range(n_knots):
                fill(count, 0, &panel[j, 0])
                for c in range(points.shape[0]):
                    add_squared_gaps(count, &points[c, start], knots[c, j], &panel[j, 0])
                to_distances(count, &panel[j, 0], cubed)
            blas.dgemm(
                "N", "N", &count, &n_sums, &n_knots, &unit, &panel[0, 0], &panel_stride,
                <double*> &coefficients[0, 0], &n_knots, &zero, &out[0, start], &n,
            )
            poll(&work, <double> count * n_knots * (n_sums + 20))


def whitened_spline_basis(const double[:, ::1] knots):
    """Return a basis of splines in which the roughness is the sum of the squared coefficients.

    Each row c of the result stands for the spline Σ_j c_j r_j³. If c is orthogonal to every linear
    function of the knots, that has the roughness cᵀEc, where E holds the r³ between the knots.

    The QR decomposition of the linear functions gives an orthonormal basis Z of such c. With
    ZᵀEZ = RᵀR, the result is (ZR⁻¹)ᵀ. For m knots in d coordinates it is (m − d − 1) × m.
    """
    cdef blas_int m = knots.shape[1]
    cdef blas_int k = knots.shape[0] + 1  # the number of linear functions
    cdef blas_int n_splines = m - k
    if n_splines <= 0:
        return np.zeros((0, m))
    basis = np.eye(n_splines, m, k)  # Z is the last columns of Q, which this selects.
    cdef double[:, ::1] out = basis
    cdef double[:, ::1] E = np.zeros((m, m))
    cdef double[:, ::1] linear = np.ones((k, m))
    cdef double[::1] space = np.empty(m + k)
    cdef double* scratch = &space[0]
    cdef double* qr = &linear[0, 0]  # LAPACK keeps Q as reflections, here and in `tau`.
    cdef double* tau = &space[m]
    cdef double unit = 1
    cdef double trace = 0
    cdef blas_int info, i, c
    with nogil:
        linear[1:] = knots
        lapack.dgeqr2(&m, &k, qr, &m, tau, scratch, &info)
        for i in range(m):
            for c in range(k - 1):
                add_squared_gaps(m, &knots[c, 0], knots[c, i], &E[i, 0])
            to_distances(m, &E[i, 0], cubed=True)

        # E becomes QᵀEQ, whose last block is ZᵀEZ. That block then becomes R.
        lapack.dorm2r("L", "T", &m, &m, &k, qr, &m, tau, &E[0, 0], &m, scratch, &info)
        lapack.dorm2r("R", "N", &m, &m, &k, qr, &m, tau, &E[0, 0], &m, scratch, &info)
        for i in range(k, m):
            trace += E[i, i]
        for i in range(k, m):
            E[i, i] += RELATIVE_JITTER * trace + ABSOLUTE_JITTER
        lapack.dpotrf("U", &n_splines, &E[k, k], &m, &info)

        # The selection is multiplied by R⁻¹, and then by Q.
        blas.dtrsm("R", "U", "N", "N", &n_splines, &n_splines, &unit, &E[k, k], &m, &out[0, k], &m)
        lapack.dorm2r("L", "N", &m, &n_splines, &k, qr, &m, tau, &out[0, 0], &m, scratch, &info)
    return basis


def farthest_points(const double[:, ::1] points, Py_ssize_t count):
    """Return the indices of up to `count` points that fill their space, and of at least one.

    The first is the furthest from 0, and each other is the furthest from those before it. Single
    precision makes ties exact, so that the order of the points settles them and not rounding.
    """
    cdef Py_ssize_t n = points.shape[1]
    rows = np.empty(max(count, 1), np.intp)
    cdef Py_ssize_t[::1] chosen = rows
    cdef double[::1] squares = np.empty(n)
    cdef float[::1] gaps = np.empty(n, np.float32)  # squared distances to the nearest chosen point
    cdef Py_ssize_t n_chosen = 0
    cdef Py_ssize_t furthest, c
    cdef double coordinate
    with nogil:
        while n_chosen < chosen.shape[0]:
            fill(n, 0, &squares[0])
            for c in range(points.shape[0]):
                coordinate = points[c, chosen[n_chosen - 1]] if n_chosen > 0 else 0
                add_squared_gaps(n, &points[c, 0], coordinate, &squares[0])
            # 0 is not a chosen point, so the distances from it are forgotten in the second round.
            update_gaps(n, &squares[0], overwrite=n_chosen < 2, gaps=&gaps[0], widest=&furthest)
            if n_chosen > 0 and gaps[furthest] < MIN_SQUARED_GAP:
                break
            chosen[n_chosen] = furthest
            n_chosen += 1
    return rows[:n_chosen]

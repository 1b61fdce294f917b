"""The sweep operator on a symmetric T = [H C; Cᵀ 0], of which only the upper triangle is kept.

Sweeping in the rows S, with R for all others, replaces

    T_SS by −T_SS⁻¹,    T_SR by T_SS⁻¹T_SR,    T_RR by T_RR − T_RS T_SS⁻¹T_SR

So the swept rows of C hold the slopes of their regression, and the last corner holds minus its
gain. H need not be definite, because its parts can come from different steps of the fit.
"""

import numpy as np

from libc.math cimport fabs, sqrt
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, copy, scale
from ..interrupt cimport poll

cdef enum:
    PANEL_ROWS = 48  # So many rows are swept at once.
    LAPACK_BLOCK = 64  # dsysv gets room to work on so many columns at once.

# The block T_SS of one panel. Only its upper triangle is valid.
ctypedef double[PANEL_ROWS][PANEL_ROWS] PivotBlock


def sweep(double[:, ::1] T, Py_ssize_t first, Py_ssize_t last, bint leaving):
    """Sweep the rows from `first` up to `last` in, or with `leaving` back out. T is changed.

    The rows of a panel S are moved from T to a matrix V, in which their own block becomes −I, or
    +I if they leave. Subtracting VᵀT_SS⁻¹V from T then makes all three replacements at once.
    """
    cdef Py_ssize_t size = T.shape[0]
    cdef double[:, ::1] V = np.empty((min(<Py_ssize_t> PANEL_ROWS, last - first), size))
    cdef PivotBlock block
    cdef Py_ssize_t start, width
    cdef double work = 0
    with nogil:
        for start from first <= start < last by PANEL_ROWS:
            width = min(<Py_ssize_t> PANEL_ROWS, last - start)
            take_rows(T, start, width, leaving, V, block)
            eliminate(width, block, V)
            subtract_squares(width, block, V, T)
            poll(&work, <double> width * size * size)


cdef void take_rows(
    double[:, ::1] T, Py_ssize_t start, Py_ssize_t width, bint leaving,
    double[:, ::1] V, PivotBlock block,
) noexcept nogil:
    """Move a panel's rows from T to V and leave zeros. Their own block goes on to `block`."""
    cdef Py_ssize_t a, b, j, row
    for a in range(width):
        row = start + a
        for j in range(start):
            V[a, j] = T[j, row]
            T[j, row] = 0
        for j in range(row, T.shape[0]):
            V[a, j] = T[row, j]
            T[row, j] = 0
        for b in range(width):
            block[a][b] = V[a, start + b]
            V[a, start + b] = 0
        V[a, row] = 1 if leaving else -1


cdef void eliminate(Py_ssize_t width, PivotBlock block, double[:, ::1] V) noexcept nogil:
    """Transform V by Gauss's elimination of the block, so that Vᵀblock⁻¹V becomes Σ_a ±v_a v_aᵀ.

    The signs are those of the pivots, which are left on the block's diagonal.
    """
    cdef Py_ssize_t size = V.shape[1]
    cdef Py_ssize_t a, b
    cdef double factor
    for a in range(width):
        for b in range(a + 1, width):
            factor = -block[a][b] / block[a][a]
            add_multiple(size, factor, &V[a, 0], &V[b, 0])
            add_multiple(width - b, factor, &block[a][b], &block[b][b])
        scale(size, 1 / sqrt(fabs(block[a][a])), &V[a, 0])


cdef void subtract_squares(
    Py_ssize_t width, PivotBlock block, double[:, ::1] V, double[:, ::1] T
) noexcept nogil:
    """Subtract Σ_a ±v_a v_aᵀ from T, with one call to BLAS for each run of equal signs."""
    cdef blas_int size = T.shape[0]
    cdef blas_int run
    cdef double unit = 1
    cdef double factor
    cdef bint is_positive
    cdef Py_ssize_t a = 0
    while a < width:
        is_positive = block[a][a] > 0
        run = 1
        while a + run < width and (block[a + run][a + run] > 0) == is_positive:
            run += 1
        factor = -1 if is_positive else 1
        blas.dsyrk("L", "N", &size, &run, &factor, &V[a, 0], &size, &unit, &T[0, 0], &size)
        a += run


def set_statistics(
    const double[:, ::1] T,
    const Py_ssize_t[::1] ends,
    const Py_ssize_t[::1] blocks,
    double[::1] out,
):
    """Set out[k] to |tr(C_kᵀ H_kk⁻¹ C_k)| for each k in `blocks`, from T as it stands.

    That is the score statistic of a block that is out, and the Wald statistic of one that is swept
    in. Block k is the rows from ``ends[k]`` up to ``ends[k + 1]``, and the last end is that of H.
    """
    cdef Py_ssize_t size = ends[ends.shape[0] - 1]
    cdef blas_int n_responses = T.shape[0] - size  # the columns of C
    cdef Py_ssize_t max_width = 1
    cdef Py_ssize_t i, k, start, a, b
    for i in range(blocks.shape[0]):
        k = blocks[i]
        max_width = max(max_width, ends[k + 1] - ends[k])

    cdef double[::1] H = np.empty(max_width * max_width)
    cdef double[::1] solution = np.empty(n_responses * max_width)  # C_k, and then H_kk⁻¹C_k
    cdef blas_int scratch_size = LAPACK_BLOCK * max_width
    cdef double[::1] scratch = np.empty(scratch_size)
    cdef blas_int[::1] pivots = np.empty(max_width, f"i{sizeof(blas_int)}")
    cdef blas_int width, info
    cdef double trace
    with nogil:
        for i in range(blocks.shape[0]):
            k = blocks[i]
            start = ends[k]
            width = ends[k + 1] - start
            for a in range(width):
                copy(width - a, &T[start + a, start + a], &H[a * width + a])
                for b in range(n_responses):
                    solution[b * width + a] = T[start + a, size + b]
            lapack.dsysv(
                "L", &width, &n_responses, &H[0], &width, &pivots[0], &solution[0], &width,
                &scratch[0], &scratch_size, &info,
            )
            trace = 0
            for a in range(width):
                for b in range(n_responses):
                    trace += solution[b * width + a] * T[start + a, size + b]
            out[k] = fabs(trace)

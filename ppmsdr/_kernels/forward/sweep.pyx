"""The sweep operator on a symmetric T = [H C; Cᵀ 0], of which only the upper triangle is kept.

H need not be definite: its information and its link's can come from different steps.
"""

import numpy as np

from libc.math cimport fabs, sqrt
cimport scipy.linalg.cython_blas as blas
cimport scipy.linalg.cython_lapack as lapack

from ..common cimport add_multiple, blas_int, copy
from ..interrupt cimport poll

cdef enum:
    PANEL = 48  # rows that are swept at once


def sweep(double[:, ::1] T, Py_ssize_t first, Py_ssize_t last, bint leaving):
    """Sweep the rows from `first` up to `last` in, or back out."""
    cdef blas_int size = T.shape[0], width, run
    cdef Py_ssize_t start, a, b, j
    cdef double[:, ::1] rows = np.empty((min(<Py_ssize_t> PANEL, last - first), size))
    cdef double block[PANEL][PANEL]
    cdef double one = 1, factor, work = 0
    with nogil:
        for start from first <= start < last by PANEL:
            width = min(<Py_ssize_t> PANEL, last - start)
            # Move the rows out of T. With ∓I for their own block, one update then does it all.
            for a in range(width):
                for j in range(start):
                    rows[a, j], T[j, start + a] = T[j, start + a], 0
                for j in range(start + a, size):
                    rows[a, j], T[start + a, j] = T[start + a, j], 0
                for b in range(width):
                    block[a][b] = rows[a, start + b]
                    rows[a, start + b] = (1 if leaving else -1) * (a == b)
            # Gauss's elimination leaves rows whose squares are to be added or taken away.
            for a in range(width):
                for b in range(a + 1, width):
                    factor = -block[a][b] / block[a][a]
                    add_multiple(size, factor, &rows[a, 0], &rows[b, 0])
                    add_multiple(width - b, factor, &block[a][b], &block[b][b])
                factor = 1 / sqrt(fabs(block[a][a]))
                for j in range(size):
                    rows[a, j] *= factor
            run = 0
            for a in range(width):
                run += 1
                if a == width - 1 or (block[a][a] > 0) != (block[a + 1][a + 1] > 0):
                    factor = -1 if block[a][a] > 0 else 1
                    blas.dsyrk("L", "N", &size, &run, &factor, &rows[a + 1 - run, 0], &size, &one,
                               &T[0, 0], &size)
                    run = 0
            poll(&work, <double> width * size * size)


def set_statistics(
    const double[:, ::1] T, const Py_ssize_t[::1] ends, const Py_ssize_t[::1] blocks,
    double[::1] out,
):
    """tr(CᵀH⁻¹C) within some blocks: the score statistic, or the Wald statistic once swept.

    Block k runs from ``ends[k]``, and C from the last end.
    """
    cdef Py_ssize_t size = ends[ends.shape[0] - 1], widest = 1, k, start, a, b
    for k in range(blocks.shape[0]):
        widest = max(widest, ends[blocks[k] + 1] - ends[blocks[k]])
    cdef blas_int width, info, count = T.shape[0] - size, room = 64 * widest
    cdef double[::1] H = np.empty(widest * widest), C = np.empty(count * widest)
    cdef double[::1] scratch = np.empty(room)
    cdef blas_int[::1] pivots = np.empty(widest, f"i{sizeof(blas_int)}")
    cdef double total
    with nogil:
        for k in range(blocks.shape[0]):
            start, width, total = ends[blocks[k]], ends[blocks[k] + 1] - ends[blocks[k]], 0
            for a in range(width):
                copy(width - a, &T[start + a, start + a], &H[a * width + a])
                for b in range(count):
                    C[b * width + a] = T[start + a, size + b]
            lapack.dsysv("L", &width, &count, &H[0], &width, &pivots[0], &C[0], &width,
                         &scratch[0], &room, &info)
            for a in range(width):
                for b in range(count):
                    total += C[b * width + a] * T[start + a, size + b]
            out[blocks[k]] = fabs(total)

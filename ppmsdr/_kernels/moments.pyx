"""One pass over a batch of rows, for the sums that the least-squares machines need.

Each row becomes z = (1, x − origin, y − origin), and goes to a fold and to a bin of y.
"""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from scipy.linalg cimport cython_blas as blas

from .common cimport vectorised
from .interrupt cimport poll

cdef enum:
    PANEL = 128  # rows per rank update of a Gram matrix

# 2³² over the golden ratio. Its multiples deal rows evenly to folds, and have no period.
cdef uint32_t GOLDEN = 2654435769u


def add_batch(
    const double[:, :] x, const double[::1] y, const double[::1] origin, const double[::1] edges,
    uint64_t seen, double[:, :, :, ::1] grams, double[:, :, ::1] sums,
):
    """Add zzᵀ to `grams` and z to `sums`, for rows that follow `seen` others.

    `sums` is folds × bins × z, where bin b holds edges[b] ≤ y < edges[b + 1]. `grams` is folds ×
    strata × z × z, with one stratum or one for each bin; only a triangle is written.
    """
    cdef Py_ssize_t folds = grams.shape[0], strata = grams.shape[1], i, cell, fold, place
    cdef int width = grams.shape[2]
    cdef double[:, :, ::1] panels = np.empty((folds * strata, PANEL, width))
    cdef int[::1] held = np.zeros(folds * strata, dtype=np.intc)
    cdef Py_ssize_t step = x.strides[1] // <Py_ssize_t> sizeof(double)
    cdef double work = 0
    with nogil:
        for i in range(x.shape[0]):
            fold = (<uint64_t> <uint32_t> ((seen + i) * GOLDEN) * folds) >> 32
            place = bin_of(y[i], &edges[0], edges.shape[0])
            cell = fold * strata + (place if strata > 1 else 0)
            add_row(width, &x[i, 0], step, y[i], &origin[0], &panels[cell, held[cell], 0],
                    &sums[fold, place, 0])
            held[cell] += 1
            if held[cell] == PANEL:
                flush(width, &held[cell], &panels[cell, 0, 0], &grams[fold, cell % strata, 0, 0])
                poll(&work, <double> PANEL * width * (width + 20))
        for cell in range(folds * strata):
            flush(width, &held[cell], &panels[cell, 0, 0],
                  &grams[cell // strata, cell % strata, 0, 0])


cdef inline Py_ssize_t bin_of(double y, const double* edges, Py_ssize_t count) noexcept nogil:
    """A bisection without branches, which random values would mispredict."""
    cdef Py_ssize_t first = 0, half
    while count > 1:
        half = count >> 1
        first += half * (edges[first + half] <= y)
        count -= half
    return first


cdef vectorised add_row(
    Py_ssize_t width, const double* x, Py_ssize_t step, double y, const double* origin,
    double* z, double* total,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    z[0], z[width - 1] = 1, y - origin[width - 1]
    total[0] += 1
    for j in range(1, width - 1):
        value = x[(j - 1) * step] - origin[j]
        z[j] = value
        total[j] += value


cdef inline void flush(int width, int* held, double* panel, double* gram) noexcept nogil:
    cdef double one = 1
    blas.dsyrk("L", "N", &width, held, &one, panel, &width, &one, gram, &width)
    held[0] = 0

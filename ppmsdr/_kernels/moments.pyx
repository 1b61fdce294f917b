"""One pass over a batch of rows, for the sums that the least-squares machines need.

Each row becomes z = (1, x − origin, y − origin), and goes to a fold and to a bin of y.
"""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from .common cimport mirror
from .interrupt cimport poll
from .model.square cimport add_square

cdef enum:
    PANEL = 128  # rows per rank update of a Gram matrix
    PITCH = PANEL + 8
    HASHED = 64

# 2³² over the golden ratio. Its multiples deal rows evenly to folds, and have no period.
cdef uint32_t GOLDEN = 2654435769u
cdef uint64_t MIXER = 0x9E3779B97F4A7C15ULL


def add_batch(
    const double[:, :] x, const double[::1] y, const double[::1] origin, const double[::1] edges,
    uint64_t seen, bint by_content, double[:, :, :, ::1] grams, double[:, :, ::1] sums,
):
    """Add zzᵀ to `grams` and z to `sums`, for rows that follow `seen` others.

    `sums` is folds × bins × z, where bin b holds edges[b] ≤ y < edges[b + 1]. `grams` is folds ×
    strata × z × z, with one stratum or one for each bin. A row's
    fold follows from its position, or `by_content`, so that copies of it share one.
    """
    cdef Py_ssize_t folds = grams.shape[0], strata = grams.shape[1], i, cell, fold, place, count
    cdef int width = grams.shape[2]
    cdef double[:, :, ::1] panels = np.empty((folds * strata, width, PITCH))
    cdef int[::1] held = np.zeros(folds * strata, dtype=np.intc)
    cdef Py_ssize_t step = x.strides[1] // <Py_ssize_t> sizeof(double)
    cdef Py_ssize_t places[PANEL]
    cdef double work = 0
    with nogil:
        for i in range(x.shape[0]):
            if by_content:
                fold = (hashed(min(width - 2, <int> HASHED), &x[i, 0], step) * folds) >> 32
            else:
                fold = (<uint64_t> <uint32_t> ((seen + i) * GOLDEN) * folds) >> 32
            if i % PANEL == 0:
                count = min(<Py_ssize_t> PANEL, x.shape[0] - i)
                find_bins(count, &y[i], edges.shape[0], &edges[0], places)
            place = places[i % PANEL]
            cell = fold * strata + (place if strata > 1 else 0)
            add_row(width, &x[i, 0], step, y[i], &origin[0], &panels[cell, 0, held[cell]],
                    &sums[fold, place, 0])
            held[cell] += 1
            if held[cell] == PANEL:
                flush(width, &held[cell], &panels[cell, 0, 0], &grams[fold, cell % strata, 0, 0])
                poll(&work, <double> PANEL * width * (width + 20))
        for cell in range(folds * strata):
            flush(width, &held[cell], &panels[cell, 0, 0],
                  &grams[cell // strata, cell % strata, 0, 0])
            mirror(width, &grams[cell // strata, cell % strata, 0, 0])


cdef inline uint64_t hashed(
    Py_ssize_t count, const double* x, Py_ssize_t step
) noexcept nogil:
    """32 bits that depend on the first values of x, and on nothing else."""
    cdef uint64_t bits, mixed = 0
    cdef Py_ssize_t j
    cdef double value
    for j in range(count):
        value = x[j * step] + 0.0  # which turns −0 into 0
        memcpy(&bits, &value, sizeof(bits))
        mixed += (bits ^ (bits >> 32)) * (2 * j + 1) * MIXER
    return ((mixed ^ (mixed >> 29)) * MIXER) >> 32


cdef void find_bins(
    Py_ssize_t n, const double* y, Py_ssize_t count, const double* edges, Py_ssize_t* places
) noexcept nogil:
    """Bisections side by side and without branches, so that none waits for another."""
    cdef Py_ssize_t i, half
    for i in range(n):
        places[i] = 0
    while count > 1:
        half = count >> 1
        for i in range(n):
            places[i] += half * (edges[places[i] + half] <= y[i])
        count -= half


cdef inline void add_row(
    Py_ssize_t width, const double* x, Py_ssize_t step, double y, const double* origin,
    double* z, double* total,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value
    z[0], z[(width - 1) * PITCH] = 1, y - origin[width - 1]
    total[0] += 1
    for j in range(1, width - 1):
        value = x[(j - 1) * step] - origin[j]
        z[j * PITCH] = value
        total[j] += value


cdef inline void flush(int width, int* held, double* panel, double* gram) noexcept nogil:
    add_square(width, held[0], 1, panel, PITCH, gram)
    held[0] = 0

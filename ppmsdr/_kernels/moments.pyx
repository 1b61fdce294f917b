"""One pass over a batch of rows, for the sums that the least-squares machines need.

Each row becomes z = (1, x, y) − origin, and goes to a fold and to a bin of y. Rows wait in a
panel, with a column for each entry of z, until there are enough to update a Gram matrix.
"""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from .common cimport mirror
from .interrupt cimport poll
from .model.square cimport add_square

cdef enum:
    PANEL_ROWS = 128
    PANEL_STRIDE = PANEL_ROWS + 8  # `add_square` needs this room after each column.
    HASHED_COLUMNS = 64  # So many leading columns decide a row's fold, if its content does.

# These are 2³² and 2⁶⁴ over the golden ratio. Their multiples spread evenly, and have no period.
cdef uint32_t GOLDEN_32 = 2654435769u
cdef uint64_t GOLDEN_64 = 0x9E3779B97F4A7C15ULL


def add_batch(
    const double[:, :] x,
    const double[::1] y,
    const double[::1] origin,
    const double[::1] edges,
    uint64_t seen,
    bint by_content,
    double[:, :, :, ::1] grams,
    double[:, :, ::1] sums,
):
    """Add each row's zzᵀ to `grams`, and its z to `sums`.

    x is n × p, so z has p + 2 entries. `grams` is folds × strata × (p + 2) × (p + 2), with one
    stratum for all rows or one for each bin. `sums` is folds × bins × (p + 2), and its entries for
    y are left as they are. Bin b holds the rows with edges[b] ≤ y < edges[b + 1].

    A row's fold follows from its position in the stream, where `seen` rows came before this
    batch. With `by_content` it follows from the row's x instead, so that copies share a fold.
    """
    cdef Py_ssize_t n = x.shape[0]
    cdef Py_ssize_t n_folds = grams.shape[0]
    cdef Py_ssize_t n_strata = grams.shape[1]
    cdef int width = grams.shape[2]
    cdef Py_ssize_t n_hashed = min(width - 2, <int> HASHED_COLUMNS)
    cdef Py_ssize_t x_stride = x.strides[1] // <Py_ssize_t> sizeof(double)
    cdef double[:, :, :, ::1] panels = np.empty((n_folds, n_strata, width, PANEL_STRIDE))
    cdef int[:, ::1] n_waiting = np.zeros((n_folds, n_strata), dtype=np.intc)
    cdef Py_ssize_t bins[PANEL_ROWS]
    cdef Py_ssize_t start, count, i, fold, y_bin, stratum
    cdef uint64_t key  # evenly spread over 32 bits
    cdef double* panel
    cdef double work = 0
    with nogil:
        for start from 0 <= start < n by PANEL_ROWS:
            count = min(<Py_ssize_t> PANEL_ROWS, n - start)
            find_bins(count, &y[start], edges.shape[0], &edges[0], bins)
            for i in range(start, start + count):
                if by_content:
                    key = hash_row(n_hashed, &x[i, 0], x_stride)
                else:
                    key = <uint32_t> ((seen + i) * GOLDEN_32)
                fold = (key * n_folds) >> 32  # This is ⌊n_folds·key/2³²⌋.
                y_bin = bins[i - start]
                stratum = y_bin if n_strata > 1 else 0

                panel = &panels[fold, stratum, 0, 0]
                add_row(
                    width, &x[i, 0], x_stride, y[i], &origin[0],
                    panel + n_waiting[fold, stratum], &sums[fold, y_bin, 0],
                )
                n_waiting[fold, stratum] += 1
                if n_waiting[fold, stratum] == PANEL_ROWS:
                    flush(width, &n_waiting[fold, stratum], panel, &grams[fold, stratum, 0, 0])
                    poll(&work, <double> PANEL_ROWS * width * (width + 20))

        for fold in range(n_folds):
            for stratum in range(n_strata):
                panel = &panels[fold, stratum, 0, 0]
                flush(width, &n_waiting[fold, stratum], panel, &grams[fold, stratum, 0, 0])
                mirror(width, &grams[fold, stratum, 0, 0])


cdef inline uint64_t hash_row(
    Py_ssize_t count, const double* x, Py_ssize_t stride
) noexcept nogil:
    """Return 32 bits that depend on the first `count` values of x, and on nothing else."""
    cdef uint64_t mixed = 0
    cdef uint64_t bits
    cdef double value
    cdef Py_ssize_t j
    for j in range(count):
        value = x[j * stride] + 0.0  # The addition turns −0 into 0.
        memcpy(&bits, &value, sizeof(bits))
        mixed += (bits ^ (bits >> 32)) * (2 * j + 1) * GOLDEN_64
    return ((mixed ^ (mixed >> 29)) * GOLDEN_64) >> 32


cdef void find_bins(
    Py_ssize_t n, const double* y, Py_ssize_t n_edges, const double* edges, Py_ssize_t* bins
) noexcept nogil:
    """Set bins[i] to the index of the last edge that is at most y[i], or to 0 if there is none.

    The n bisections run side by side and without branches, so that none waits for another.
    """
    cdef Py_ssize_t n_candidates = n_edges
    cdef Py_ssize_t i, half, middle
    for i in range(n):
        bins[i] = 0
    while n_candidates > 1:
        half = n_candidates // 2
        for i in range(n):
            middle = bins[i] + half
            bins[i] = middle if edges[middle] <= y[i] else bins[i]
        n_candidates -= half


cdef inline void add_row(
    Py_ssize_t width, const double* x, Py_ssize_t x_stride, double y, const double* origin,
    double* panel_row, double* sums,
) noexcept nogil:
    """Write z to a row of a panel, and add all its entries but the last to `sums`."""
    cdef Py_ssize_t last = width - 1
    cdef Py_ssize_t j
    cdef double value
    panel_row[0] = 1
    sums[0] += 1
    for j in range(1, last):
        value = x[(j - 1) * x_stride] - origin[j]
        panel_row[j * PANEL_STRIDE] = value
        sums[j] += value
    panel_row[last * PANEL_STRIDE] = y - origin[last]


cdef inline void flush(int width, int* n_waiting, double* panel, double* gram) noexcept nogil:
    """Add the rows that wait in a panel to the upper triangle of `gram`, and empty the panel."""
    add_square(width, n_waiting[0], 1, panel, PANEL_STRIDE, gram)
    n_waiting[0] = 0

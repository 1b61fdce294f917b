# The rank update of a Gram matrix, where most of the time goes for the reweighted losses.
# BLAS spends much of it on packing when the matrix is small, so with AVX-512 tiles of dot
# products are about three times as fast.

from scipy.linalg cimport cython_blas as blas


cdef extern from "vectorised.h" nogil:
    ctypedef void wide "WIDE void"
    ctypedef double lanes
    const int LANES
    bint has_wide_vectors()


cdef inline void add_square(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil:
    """Add sign·PᵀP to one triangle. Each of P's m columns needs room for 8 more numbers."""
    cdef double keep = 1
    # Tiles need enough rows to pay for their sums, and a panel that fits in the L2 cache.
    if has_wide_vectors() and count >= 64 and m <= 400:
        add_tiles(m, count, sign, columns, stride, out)
    else:
        blas.dsyrk("L", "T", &m, &count, &sign, columns, &stride, &keep, out, &m)


cdef inline wide add_tiles(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil:
    cdef Py_ssize_t steps = (count + LANES - 1) // LANES, i, j, a, b, step
    cdef const lanes* left[4]
    cdef const lanes* right[4]
    cdef lanes sums[4][4]
    cdef lanes finished
    cdef double* parts = <double*> &finished
    cdef double total
    for j in range(m):
        for i in range(count, steps * LANES):
            columns[j * stride + i] = 0
    for j in range(0, m, 4):
        for i in range(j, m, 4):
            for a in range(4):
                left[a] = <lanes*> (columns + min(j + a, m - 1) * stride)
                right[a] = <lanes*> (columns + min(i + a, m - 1) * stride)
            for a in range(4):
                for b in range(4):
                    sums[a][b] = left[a][0] * right[b][0]
            for step in range(1, steps):
                for a in range(4):
                    for b in range(4):
                        sums[a][b] += left[a][step] * right[b][step]
            for a in range(4):
                for b in range(4):
                    finished, total = sums[a][b], 0
                    for step in range(LANES):
                        total += parts[step]
                    if j + a <= i + b < m:
                        out[(j + a) * m + i + b] += sign * total

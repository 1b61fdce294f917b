"""The rank update of a Gram matrix, where most of the time goes for the reweighted losses.

BLAS spends much of it on packing when the matrix is small. Tiles of dot products need none.
"""

from scipy.linalg cimport cython_blas as blas


cdef extern from "vectorised.h" nogil:
    ctypedef void avx2 "AVX2 void"
    ctypedef void avx512 "AVX512 void"
    ctypedef void absorbed "ABSORBED void"
    ctypedef double lanes4
    ctypedef long double lanes8  # any other type, so that Cython tells the two apart
    int cpu_lanes()

ctypedef fused lanes:
    lanes4
    lanes8


cdef void add_square(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil:
    """Add sign·PᵀP to one triangle. Each of P's m columns needs room for 8 more numbers."""
    cdef double keep = 1
    # Tiles need enough rows to pay for their sums, and a panel that fits in the L2 cache.
    if cpu_lanes() == 8 and count >= 64 and m <= 400:
        add_wide_tiles(m, count, sign, columns, stride, out)
    elif cpu_lanes() == 4 and count >= 32 and m <= 160:
        add_narrow_tiles(m, count, sign, columns, stride, out)
    else:
        blas.dsyrk("L", "T", &m, &count, &sign, columns, &stride, &keep, out, &m)


# A tile is as large as the registers allow: AVX-512 has 32 and AVX2 has 16.
cdef avx512 add_wide_tiles(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil:
    add_tiles[lanes8](m, count, sign, <lanes8*> columns, stride, out, 4)


cdef avx2 add_narrow_tiles(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil:
    add_tiles[lanes4](m, count, sign, <lanes4*> columns, stride, out, 3)


cdef inline absorbed add_tiles(
    int m, int count, double sign, lanes* panel, int stride, double* out, int height
) noexcept nogil:
    cdef double* columns = <double*> panel
    cdef Py_ssize_t width = sizeof(lanes) // sizeof(double)
    cdef Py_ssize_t steps = (count + width - 1) // width, i, j, a, b, step
    cdef const lanes* left[4]
    cdef const lanes* right[4]
    cdef lanes sums[4][4]
    cdef lanes finished
    cdef double* parts = <double*> &finished
    cdef double total
    for j in range(m):
        for i in range(count, steps * width):
            columns[j * stride + i] = 0
    for j in range(0, m, 4):
        for i from j <= i < m by height:
            for a in range(4):
                left[a] = <lanes*> (columns + min(j + a, m - 1) * stride)
                right[a] = <lanes*> (columns + min(i + a, m - 1) * stride)
            for a in range(4):
                for b in range(height):
                    sums[a][b] = left[a][0] * right[b][0]
            for step in range(1, steps):
                for a in range(4):
                    for b in range(height):
                        sums[a][b] += left[a][step] * right[b][step]
            for a in range(4):
                for b in range(height):
                    finished = sums[a][b]
                    total = parts[0]
                    for step in range(1, width):
                        total += parts[step]
                    if j + a <= i + b < m:
                        out[(j + a) * m + i + b] += sign * total

"""Products of long columns, where most of the time goes: Gram matrices and gradients.

BLAS spends much of it on packing when one side is narrow. Tiles of dot products need none.
"""

import numpy as np

cimport scipy.linalg.cython_blas as blas

from ..common cimport inlined, blas_int


cdef extern from "vectorised.h" nogil:
    ctypedef void avx2 "AVX2 void"
    ctypedef void avx512 "AVX512 void"
    # Cython sees only these names, but needs a different type behind each to tell them apart.
    ctypedef double doubles4
    ctypedef long double doubles8
    ctypedef float floats8
    ctypedef long long floats16
    int cpu_lanes()

ctypedef fused lanes:
    doubles4
    doubles8
    floats8
    floats16


cdef struct Task:
    # out[a * m + b] += factor * (left[a] · right[b]) for a < h and b < m, or only for a ≤ b.
    const char* left
    const char* right
    Py_ssize_t left_stride, right_stride  # in bytes
    int h, m, count
    bint triangle
    double factor
    double* out


cdef bint has_tiles() noexcept nogil:
    return cpu_lanes() > 1


cdef void add_square(
    blas_int m, blas_int count, double sign, double* columns, blas_int stride, double* out
) noexcept nogil:
    """Add sign·PᵀP to one triangle. Each of P's m columns needs room for 8 more numbers."""
    cdef double keep = 1
    cdef int padded = (count + cpu_lanes() - 1) // cpu_lanes() * cpu_lanes(), i, j
    # Tiles need enough rows to pay for their sums, and a panel that fits in the L2 cache.
    if not has_tiles() or count < 8 * cpu_lanes() or m > (400 if cpu_lanes() == 8 else 160):
        blas.dsyrk("L", "T", &m, &count, &sign, columns, &stride, &keep, out, &m)
        return
    for j in range(m):
        for i in range(count, padded):
            columns[j * stride + i] = 0
    run(Task(<char*> columns, <char*> columns, 8 * stride, 8 * stride, m, m, padded, True, sign, out))


cdef void add_single_square(
    int m, int count, const float* weights, const float* columns, double* out
) noexcept nogil:
    """Add Pᵀ diag(weights) P to one triangle, in single precision. It needs `has_tiles`.

    P's columns are SINGLE_ROWS long, with zeros after the first `count`.
    """
    cdef Task task = Task(<char*> columns, <char*> columns, 4 * SINGLE_ROWS, 4 * SINGLE_ROWS, m, m,
                          (count + 15) // 16 * 16, True, 1, out)
    if cpu_lanes() == 8:
        run_wide_singles(task, weights)
    else:
        run_narrow_singles(task, weights)


cdef void add_products(
    blas_int m, const double* columns, blas_int stride, blas_int h, const double* values,
    blas_int pitch, int count, double* out,
) noexcept nogil:
    """out[k, j] += values[k] · columns[j], for h and m vectors of length `count`."""
    cdef double one = 1
    cdef int tiled = count // 8 * 8 if has_tiles() and count >= 64 and 3 <= h <= 32 else 0
    cdef blas_int rest = count - tiled
    if tiled:
        run(Task(<char*> values, <char*> columns, 8 * <Py_ssize_t> pitch, 8 * <Py_ssize_t> stride,
                 h, m, tiled, False, 1, out))
    if rest:
        blas.dgemm("T", "N", &m, &h, &rest, &one, <double*> columns + tiled, &stride,
                   <double*> values + tiled, &pitch, &one, out, &m)


def products(const double[:, ::1] values, const double[:, ::1] columns):
    """``values @ columns.T``."""
    cdef Py_ssize_t h = values.shape[0], n = values.shape[1], m = columns.shape[0], start
    result = np.zeros((h, m))
    cdef double[:, ::1] out = result
    with nogil:
        for start from 0 <= start < n by 512:
            add_products(m, &columns[0, start], n, h, &values[0, start], n,
                         min(<Py_ssize_t> 512, n - start), &out[0, 0])
    return result


# A tile is as large as the registers allow: AVX-512 has 32 and AVX2 has 16.
cdef void run(Task task) noexcept nogil:
    if cpu_lanes() == 8:
        run_wide(task)
    else:
        run_narrow(task)


cdef avx512 run_wide(Task task) noexcept nogil:
    add_tiles[doubles8](task, NULL, 4)


cdef avx2 run_narrow(Task task) noexcept nogil:
    add_tiles[doubles4](task, NULL, 3)


cdef avx512 run_wide_singles(Task task, const float* weights) noexcept nogil:
    add_tiles[floats16](task, <floats16*> weights, 4)


cdef avx2 run_narrow_singles(Task task, const float* weights) noexcept nogil:
    add_tiles[floats8](task, <floats8*> weights, 3)


cdef inline inlined add_tiles(Task task, const lanes* weights, int height) noexcept nogil:
    """Four right vectors at a time, against `height` left ones at a time."""
    cdef bint single = lanes is floats8 or lanes is floats16
    cdef Py_ssize_t width = sizeof(lanes) // (4 if single else 8), steps = task.count // width
    cdef Py_ssize_t i, j, a, b, step
    cdef const lanes* right[4]
    cdef const lanes* left[4]
    cdef lanes sums[4][4]
    cdef lanes weighted[4][SINGLE_ROWS >> 3]
    cdef lanes finished
    cdef float* single_parts = <float*> &finished
    cdef double* parts = <double*> &finished
    cdef double total
    for j from 0 <= j < task.m by 4:
        for b in range(4):
            right[b] = <lanes*> (task.right + min(j + b, task.m - 1) * task.right_stride)
            if single:
                for step in range(steps):
                    weighted[b][step] = weights[step] * right[b][step]
                right[b] = weighted[b]
        for i from 0 <= i < (min(j + 4, task.h) if task.triangle else task.h) by height:
            for a in range(height):
                left[a] = <lanes*> (task.left + min(i + a, task.h - 1) * task.left_stride)
                for b in range(4):
                    sums[a][b] = left[a][0] * right[b][0]
            for step in range(1, steps):
                for b in range(4):  # in this order the sums and the left vectors fit the registers
                    for a in range(height):
                        sums[a][b] += left[a][step] * right[b][step]
            for a in range(height):
                for b in range(4):
                    finished = sums[a][b]
                    if single:
                        for step in range(4):
                            single_parts[step] += single_parts[step + 4]
                            if width == 16:
                                single_parts[step] += single_parts[step + 8] + single_parts[step + 12]
                        total = (single_parts[0] + single_parts[2]) + (single_parts[1] + single_parts[3])
                    else:
                        total = (parts[0] + parts[2 % width]) + (parts[1 % width] + parts[3 % width])
                        for step in range(4, width):
                            total += parts[step]
                    if i + a < task.h and j + b < task.m and (i + a <= j + b or not task.triangle):
                        task.out[(i + a) * task.m + j + b] += task.factor * total

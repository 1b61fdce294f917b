"""Products of long columns, where most of the time goes: Gram matrices and gradients.

When one side of a product is narrow, BLAS spends much of its time on packing. So on a CPU with
wide vectors these are computed in tiles, which need none. A tile holds the dot products of a few
left vectors with a few right vectors, and its running sums stay in the registers.
"""

import numpy as np

cimport scipy.linalg.cython_blas as blas

from ..common cimport blas_int, inlined


cdef extern from "vectorised.h" nogil:
    ctypedef void avx2 "AVX2 void"
    ctypedef void avx512 "AVX512 void"
    # Cython sees only these names, but needs a different type behind each to tell them apart.
    ctypedef double doubles4
    ctypedef long double doubles8
    ctypedef float floats8
    ctypedef long long floats16
    int cpu_lanes()

ctypedef fused simd:
    doubles4
    doubles8
    floats8
    floats16

cdef enum:
    # A tile is as large as the registers allow: AVX-512 has 32 and AVX2 has 16.
    TILE_WIDTH = 4
    AVX512_TILE_HEIGHT = 4
    AVX2_TILE_HEIGHT = 3
    # A larger Gram matrix goes to BLAS, because its panel would not fit in the L2 cache.
    AVX512_MAX_COLUMNS = 400
    AVX2_MAX_COLUMNS = 160
    PRODUCT_ROWS = 512  # `products` takes so many rows at a time, which stay in the cache.


cdef struct DotProducts:
    # The task of adding factor·(left[i] · right[j]) to out[i, j], which is n_left × n_right.
    const char* left
    Py_ssize_t left_stride  # in bytes
    int n_left
    const char* right
    Py_ssize_t right_stride  # in bytes
    int n_right
    int length  # of each vector, which must fill whole registers
    bint upper_only  # whether to leave out the entries with i > j
    double factor
    double* out


cdef bint has_tiles() noexcept nogil:
    """Return whether this build and this CPU can compute in tiles."""
    return cpu_lanes() > 1


cdef inline int round_up(int count, int multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef void add_square(
    blas_int m, blas_int count, double sign, double* columns, blas_int stride, double* out
) noexcept nogil:
    """Add sign·PᵀP to the upper triangle of `out`, which is m × m.

    P has m columns of length `count`, which lie `stride` apart. Each needs room for 8 more
    numbers after its end, where this may write zeros.
    """
    cdef int lanes = cpu_lanes()
    cdef int max_columns = AVX512_MAX_COLUMNS if lanes == 8 else AVX2_MAX_COLUMNS
    cdef double unit = 1
    # Tiles need enough rows to pay for adding up the lanes of their sums.
    if not has_tiles() or count < 8 * lanes or m > max_columns:
        blas.dsyrk("L", "T", &m, &count, &sign, columns, &stride, &unit, out, &m)
        return

    cdef int padded_count = round_up(count, lanes)
    cdef int i, j
    for j in range(m):
        for i in range(count, padded_count):
            columns[j * stride + i] = 0
    add_double_tiles(DotProducts(
        left=<char*> columns, left_stride=stride * sizeof(double), n_left=m,
        right=<char*> columns, right_stride=stride * sizeof(double), n_right=m,
        length=padded_count, upper_only=True, factor=sign, out=out,
    ))


cdef void add_single_square(
    int m, int count, const float* weights, const float* columns, double* out
) noexcept nogil:
    """Add Pᵀ diag(weights) P to the upper triangle of `out`, in single precision.

    P has m columns of length SINGLE_ROWS, with zeros after the first `count` entries. Call this
    only if `has_tiles`.
    """
    cdef DotProducts task = DotProducts(
        left=<char*> columns, left_stride=SINGLE_ROWS * sizeof(float), n_left=m,
        right=<char*> columns, right_stride=SINGLE_ROWS * sizeof(float), n_right=m,
        length=round_up(count, 16), upper_only=True, factor=1, out=out,
    )
    if cpu_lanes() == 8:
        add_single_tiles_avx512(task, weights)
    elif cpu_lanes() == 4:
        add_single_tiles_avx2(task, weights)


cdef void add_products(
    blas_int m, const double* columns, blas_int column_stride,
    blas_int h, const double* values, blas_int value_stride,
    int count, double* out,
) noexcept nogil:
    """Add values[k] · columns[j] to out[k, j], for h and m vectors of length `count`."""
    cdef double unit = 1
    cdef int n_tiled = 0
    if has_tiles() and count >= 64 and 3 <= h <= 32:  # For other shapes, BLAS is as fast.
        n_tiled = count // 8 * 8
        add_double_tiles(DotProducts(
            left=<char*> values, left_stride=value_stride * sizeof(double), n_left=h,
            right=<char*> columns, right_stride=column_stride * sizeof(double), n_right=m,
            length=n_tiled, upper_only=False, factor=1, out=out,
        ))
    cdef blas_int n_remaining = count - n_tiled
    if n_remaining > 0:
        blas.dgemm(
            "T", "N", &m, &h, &n_remaining, &unit, <double*> columns + n_tiled, &column_stride,
            <double*> values + n_tiled, &value_stride, &unit, out, &m,
        )


def products(const double[:, ::1] values, const double[:, ::1] columns):
    """Return ``values @ columns.T``, for arrays that are h × n and m × n."""
    cdef Py_ssize_t h = values.shape[0]
    cdef Py_ssize_t m = columns.shape[0]
    cdef Py_ssize_t n = values.shape[1]
    cdef Py_ssize_t start, count
    result = np.zeros((h, m))
    cdef double[:, ::1] out = result
    with nogil:
        for start from 0 <= start < n by PRODUCT_ROWS:
            count = min(<Py_ssize_t> PRODUCT_ROWS, n - start)
            add_products(m, &columns[0, start], n, h, &values[0, start], n, count, &out[0, 0])
    return result


cdef void add_double_tiles(DotProducts task) noexcept nogil:
    if cpu_lanes() == 8:
        add_double_tiles_avx512(task)
    else:
        add_double_tiles_avx2(task)


# Each of these four compiles `add_tiles` for one precision and one set of instructions.

cdef avx512 add_double_tiles_avx512(DotProducts task) noexcept nogil:
    add_tiles[doubles8](task, NULL, AVX512_TILE_HEIGHT)


cdef avx2 add_double_tiles_avx2(DotProducts task) noexcept nogil:
    add_tiles[doubles4](task, NULL, AVX2_TILE_HEIGHT)


cdef avx512 add_single_tiles_avx512(DotProducts task, const float* weights) noexcept nogil:
    add_tiles[floats16](task, <floats16*> weights, AVX512_TILE_HEIGHT)


cdef avx2 add_single_tiles_avx2(DotProducts task, const float* weights) noexcept nogil:
    add_tiles[floats8](task, <floats8*> weights, AVX2_TILE_HEIGHT)


cdef inline inlined add_up_lanes(simd* vector, double* total) noexcept nogil:
    """Set `total` to the sum of a register's numbers. The register may be overwritten."""
    cdef float* floats = <float*> vector
    cdef double* doubles = <double*> vector
    cdef Py_ssize_t i
    if simd is floats8 or simd is floats16:
        for i in range(4):
            floats[i] += floats[i + 4]
            if simd is floats16:
                floats[i] += floats[i + 8] + floats[i + 12]
        total[0] = (floats[0] + floats[2]) + (floats[1] + floats[3])
    else:
        total[0] = (doubles[0] + doubles[2]) + (doubles[1] + doubles[3])
        if simd is doubles8:
            for i in range(4, 8):
                total[0] += doubles[i]


cdef inline inlined add_tiles(DotProducts task, const simd* weights, int height) noexcept nogil:
    """Carry out a task in tiles of `height` left vectors by TILE_WIDTH right ones.

    In single precision the products are weighted, and otherwise `weights` is not read. A tile
    that reaches over the edge of `out` repeats the last vector, and drops those results.
    """
    cdef bint is_single = simd is floats8 or simd is floats16
    cdef Py_ssize_t lanes = sizeof(simd) // (sizeof(float) if is_single else sizeof(double))
    cdef Py_ssize_t n_steps = task.length // lanes
    cdef const simd* left[AVX512_TILE_HEIGHT]
    cdef const simd* right[TILE_WIDTH]
    cdef simd weighted_right[TILE_WIDTH][SINGLE_ROWS >> 3]  # A register holds 8 floats or more.
    cdef simd sums[AVX512_TILE_HEIGHT][TILE_WIDTH]
    cdef simd finished
    cdef double total
    cdef Py_ssize_t i, j  # the tile's corner in `out`
    cdef Py_ssize_t a, b  # a place in the tile
    cdef Py_ssize_t n_rows, step
    for j from 0 <= j < task.n_right by TILE_WIDTH:
        for b in range(TILE_WIDTH):
            right[b] = <simd*> (task.right + min(j + b, task.n_right - 1) * task.right_stride)
            if is_single:
                for step in range(n_steps):
                    weighted_right[b][step] = weights[step] * right[b][step]
                right[b] = weighted_right[b]

        n_rows = min(j + TILE_WIDTH, task.n_left) if task.upper_only else task.n_left
        for i from 0 <= i < n_rows by height:
            for a in range(height):
                left[a] = <simd*> (task.left + min(i + a, task.n_left - 1) * task.left_stride)
                for b in range(TILE_WIDTH):
                    sums[a][b] = left[a][0] * right[b][0]
            for step in range(1, n_steps):
                # In this order, the sums and the left vectors fit the registers.
                for b in range(TILE_WIDTH):
                    for a in range(height):
                        sums[a][b] += left[a][step] * right[b][step]

            for a in range(height):
                for b in range(TILE_WIDTH):
                    finished = sums[a][b]  # Taking the address of `sums` would keep it in memory.
                    add_up_lanes(&finished, &total)
                    if i + a < task.n_left and j + b < task.n_right:
                        if i + a <= j + b or not task.upper_only:
                            task.out[(i + a) * task.n_right + j + b] += task.factor * total

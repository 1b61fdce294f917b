"""exp(−distance) between two sets of points, in tiles that stay in the cache."""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport fill, unshared, vectorised
from .interrupt cimport poll
from .model.elementary cimport exp_negative

cdef enum:
    TILE_HEIGHT = 16  # points on the left
    TILE_WIDTH = 128  # points on the right
    TILE_DEPTH = 4  # coordinates that are added in one pass over a tile
    # With more coordinates than this, squared distances come faster from BLAS's products.
    MAX_TILED_COORDINATES = 64

# Products leave a squared distance up to this between equal points. The root would magnify it.
cdef double ROUNDING = 1e-12


cdef vectorised add_gaps(
    bint squared, Py_ssize_t height, const double* left, Py_ssize_t left_stride,
    const double* right, unshared tile,
) noexcept nogil:
    """Add the squared or the absolute gaps in TILE_DEPTH coordinates to a tile of distances.

    `left` is height × TILE_DEPTH, with rows `left_stride` apart. `right` is
    TILE_DEPTH × TILE_WIDTH.
    """
    cdef Py_ssize_t i, j, c
    cdef double gap, total
    for i in range(height):
        for j in range(TILE_WIDTH):
            total = 0
            for c in range(TILE_DEPTH):
                gap = right[c * TILE_WIDTH + j] - left[i * left_stride + c]
                total += gap * gap if squared else fabs(gap)
            tile[i * TILE_WIDTH + j] += total


cdef vectorised add_exponentials(
    bint take_root, Py_ssize_t n, double factor, const double* sums, unshared out
) noexcept nogil:
    """Add factor·exp(−distance) to `out`, where the distances are the `sums` or their roots."""
    cdef Py_ssize_t j
    cdef double distance
    for j in range(n):
        distance = sqrt(sums[j]) if take_root else sums[j]
        out[j] += factor * exp_negative(-distance)


def add_similarities(left, right, str metric, double factor, bint triangle, double[:, ::1] out):
    """Add factor·exp(−cdist(left, right, metric)) to `out`.

    `left` and `right` are points × coordinates, and `metric` is "cityblock", "euclidean" or
    "sqeuclidean". With `triangle`, `out` must be square, and only its upper triangle is valid.
    """
    cdef bint squared = metric != "cityblock"
    cdef bint take_root = metric == "euclidean"
    if squared and left.shape[1] > MAX_TILED_COORDINATES:
        add_by_products(left, right, take_root, factor, out)
    else:
        add_by_tiles(left, right, squared, take_root, factor, triangle, out)


cdef add_by_products(left, right, bint take_root, double factor, double[:, ::1] out):
    """Add the similarities, with squared distances from ‖a‖² + ‖b‖² − 2a·b."""
    squares = left @ right.T
    squares *= -2
    squares += np.einsum("ij,ij->i", left, left)[:, None]
    squares += np.einsum("ij,ij->i", right, right)
    squares[squares < ROUNDING] = 0
    cdef const double[:, ::1] sums = squares
    cdef Py_ssize_t i
    if out.shape[1] == 0:
        return
    with nogil:
        for i in range(out.shape[0]):
            add_exponentials(take_root, out.shape[1], factor, &sums[i, 0], &out[i, 0])


cdef add_by_tiles(
    left, right, bint squared, bint take_root, double factor, bint triangle, double[:, ::1] out
):
    """Add the similarities, with distances that are summed coordinate by coordinate."""
    cdef Py_ssize_t n_left = len(left)
    cdef Py_ssize_t n_right = len(right)
    cdef Py_ssize_t p = left.shape[1]
    # Extra coordinates of 0 complete the last pass over a tile.
    padded_left = np.zeros((n_left, p + TILE_DEPTH))
    padded_left[:, :p] = left
    right_panel = np.zeros((p + TILE_DEPTH, TILE_WIDTH))
    cdef const double[:, ::1] points = padded_left
    cdef const double[:, ::1] panel = right_panel
    cdef double tile[TILE_HEIGHT * TILE_WIDTH]
    cdef Py_ssize_t start, width, n_rows, top, height, c, i
    cdef double work = 0
    for start from 0 <= start < n_right by TILE_WIDTH:
        width = min(<Py_ssize_t> TILE_WIDTH, n_right - start)
        right_panel[:p, :width] = right[start : start + width].T
        n_rows = start + width if triangle else n_left
        with nogil:
            for top from 0 <= top < n_rows by TILE_HEIGHT:
                height = min(<Py_ssize_t> TILE_HEIGHT, n_left - top)
                fill(height * TILE_WIDTH, 0, tile)
                for c from 0 <= c < p by TILE_DEPTH:
                    add_gaps(squared, height, &points[top, c], points.shape[1], &panel[c, 0], tile)
                for i in range(height):
                    add_exponentials(
                        take_root, width, factor, &tile[i * TILE_WIDTH], &out[top + i, start]
                    )
                poll(&work, TILE_HEIGHT * TILE_WIDTH * (p + 20.0))

"""exp(−distance) between two sets of points, in tiles that stay in the cache."""

import numpy as np

from libc.math cimport fabs, sqrt

from .common cimport fill, unshared, vectorised
from .interrupt cimport poll
from .model.elementary cimport exp_negative

cdef enum:
    HEIGHT = 16
    WIDTH = 128
    DEPTH = 4  # the coordinates that are added in one pass over a tile
    MANY = 64  # with more coordinates, squared distances come faster from BLAS's products


cdef vectorised add_gaps(
    bint squared, Py_ssize_t height, const double* points, Py_ssize_t stride, const double* others,
    unshared tile,
) noexcept nogil:
    cdef Py_ssize_t i, j, a
    cdef double gap, total
    for i in range(height):
        for j in range(WIDTH):
            total = 0
            for a in range(DEPTH):
                gap = others[a * WIDTH + j] - points[i * stride + a]
                total += gap * gap if squared else fabs(gap)
            tile[i * WIDTH + j] += total


cdef vectorised add_decays(
    bint rooted, Py_ssize_t n, double factor, const double* sums, unshared out
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        out[j] += factor * exp_negative(-(sqrt(sums[j]) if rooted else sums[j]))


cdef add_by_products(left, right, bint rooted, double factor, double[:, ::1] out):
    products = left @ right.T
    products *= -2
    products += np.einsum("ij,ij->i", left, left)[:, None]
    products += np.einsum("ij,ij->i", right, right)
    # What rounding leaves of the distance between equal points would grow under the root.
    products[products < 1e-12] = 0
    cdef const double[:, ::1] squares = products
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0] if out.shape[1] else 0):
            add_decays(rooted, out.shape[1], factor, &squares[i, 0], &out[i, 0])


def add_similarities(left, right, str metric, double factor, bint triangle, double[:, ::1] out):
    """Add factor·exp(−cdist(left, right, metric)). With `triangle`, only the upper one is right."""
    if metric != "cityblock" and left.shape[1] > MANY:
        return add_by_products(left, right, metric == "euclidean", factor, out)
    cdef Py_ssize_t m = len(left), n = len(right), p = left.shape[1]
    cdef Py_ssize_t start, width, top, height, a, i
    padded, panel = np.zeros((m, p + DEPTH)), np.zeros((p + DEPTH, WIDTH))
    padded[:, :p] = left
    cdef const double[:, ::1] points = padded, others = panel
    cdef bint squared = metric != "cityblock", rooted = metric == "euclidean"
    cdef double tile[HEIGHT * WIDTH]
    cdef double work = 0
    for start from 0 <= start < n by WIDTH:
        width = min(<Py_ssize_t> WIDTH, n - start)
        panel[:p, :width] = right[start : start + width].T
        with nogil:
            for top from 0 <= top < (start + width if triangle else m) by HEIGHT:
                height = min(<Py_ssize_t> HEIGHT, m - top)
                fill(height * WIDTH, 0, tile)
                for a from 0 <= a < p by DEPTH:
                    add_gaps(squared, height, &points[top, a], points.shape[1], &others[a, 0], tile)
                for i in range(height):
                    add_decays(rooted, width, factor, &tile[i * WIDTH], &out[top + i, start])
                poll(&work, HEIGHT * WIDTH * (p + 20.0))

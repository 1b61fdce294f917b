"""The chances of classes, and their products in pairs. Arrays are classes × rows."""

import numpy as np

from ..common cimport unshared, vectorised
from ..model.elementary cimport exp_negative

# A row counts for nothing in telling two classes apart if another counts so many times more.
cdef double NEGLIGIBLE = 1e4


cdef vectorised set_odds(Py_ssize_t n, const double* logits, unshared out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):  # the bound keeps their products from being subnormal, which would be slow
        out[i] = exp_negative(max(logits[i], -300.0))


cdef vectorised set_products(
    Py_ssize_t n, const double* a, const double* b, unshared out
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double least = 0
    cdef double lanes[8]  # a compiler vectorises several maxima, but not a single one
    for i in range(n):
        out[i] = a[i] * b[i]
    for j in range(8):
        lanes[j] = out[max(n - 1 - j, 0)]
    for i in range(n // 8):
        for j in range(8):
            lanes[j] = max(out[8 * i + j], lanes[j])
    for j in range(8):
        least = max(least, lanes[j] / NEGLIGIBLE)
    for i in range(n):
        out[i] = out[i] if out[i] > least else 0


def odds(const double[:, ::1] logits):
    """exp(logits), which must not be positive."""
    result = np.empty_like(logits)
    cdef double[:, ::1] out = result
    with nogil:
        set_odds(out.shape[0] * out.shape[1], &logits[0, 0], &out[0, 0])
    return result


def pair_products(const double[:, ::1] chances):
    """For the pairs in the order of `np.triu_indices`, with negligible ones set to 0."""
    cdef Py_ssize_t k = chances.shape[0], n = chances.shape[1], pair = 0, a, b
    result = np.empty((k * (k - 1) // 2, n))
    cdef double[:, ::1] out = result
    with nogil:
        for a in range(k):
            for b in range(a + 1, k):
                set_products(n, &chances[a, 0], &chances[b, 0], &out[pair, 0])
                pair += 1
    return result

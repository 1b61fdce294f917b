"""The chances of classes, and their products in pairs. Arrays are classes × rows."""

import numpy as np

from ..common cimport unshared, vectorised
from ..model.elementary cimport exp_negative

# A row counts for nothing in telling two classes apart if another counts so many times more.
cdef double NEGLIGIBLE_RATIO = 1e4

cdef enum:
    LANES = 8


cdef vectorised set_odds(Py_ssize_t n, const double* logits, unshared out) noexcept nogil:
    cdef double min_logit = -300  # It keeps products of odds from being subnormal, which is slow.
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = exp_negative(max(logits[i], min_logit))


cdef vectorised set_products(
    Py_ssize_t n, const double* a, const double* b, unshared out
) noexcept nogil:
    """Set `out` to a∘b, with 0 for the entries that are negligible beside the largest."""
    cdef double maxima[LANES]  # A compiler vectorises several maxima, but not a single one.
    cdef double cutoff = 0
    cdef Py_ssize_t i, lane
    for i in range(n):
        out[i] = a[i] * b[i]

    # The maxima start with the last entries, which the loop over whole groups may leave out.
    for lane in range(LANES):
        maxima[lane] = out[max(n - 1 - lane, 0)]
    for i in range(n // LANES):
        for lane in range(LANES):
            maxima[lane] = max(out[LANES * i + lane], maxima[lane])
    for lane in range(LANES):
        cutoff = max(cutoff, maxima[lane] / NEGLIGIBLE_RATIO)

    for i in range(n):
        out[i] = out[i] if out[i] > cutoff else 0


def odds(const double[:, ::1] logits):
    """Return exp(logits), for logits that are not positive."""
    result = np.empty_like(logits)
    cdef double[:, ::1] out = result
    with nogil:
        set_odds(out.shape[0] * out.shape[1], &logits[0, 0], &out[0, 0])
    return result


def pair_products(const double[:, ::1] chances):
    """Return the products of the chances of each pair of classes, as pairs × rows.

    The pairs are in the order of `np.triu_indices`. Negligible products are set to 0, so that
    sums over the rows can skip them.
    """
    cdef Py_ssize_t n_classes = chances.shape[0]
    cdef Py_ssize_t n = chances.shape[1]
    result = np.empty((n_classes * (n_classes - 1) // 2, n))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t pair = 0
    cdef Py_ssize_t a, b
    with nogil:
        for a in range(n_classes):
            for b in range(a + 1, n_classes):
                set_products(n, &chances[a, 0], &chances[b, 0], &out[pair, 0])
                pair += 1
    return result

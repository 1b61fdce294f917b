"""Harrell's concordance in time n log n."""

import numpy as np


cdef inline double below(const double[::1] tree, Py_ssize_t rank) noexcept nogil:
    """The weight of the ranks below this one, in a Fenwick tree."""
    cdef double total = 0
    while rank > 0:
        total += tree[rank - 1]
        rank &= rank - 1
    return total


def ordered_pairs(
    const Py_ssize_t[::1] ranks, const Py_ssize_t[::1] stages, const double[::1] weights,
    const unsigned char[::1] events,
):
    """The weight of the pairs whose order is known, and of those that `ranks` put in that order.

    The rows come by decreasing stage, and an event is compared with all rows of higher stages.
    """
    cdef Py_ssize_t n = ranks.shape[0], i, waiting = 0, place
    cdef double[::1] tree = np.zeros(n)
    cdef double later = 0, known = 0, agreed = 0
    with nogil:
        for i in range(n):
            while stages[waiting] > stages[i]:
                place, later = ranks[waiting], later + weights[waiting]
                while place < n:
                    tree[place] += weights[waiting]
                    place |= place + 1
                waiting += 1
            if events[i]:
                known += weights[i] * later
                agreed += weights[i] * (later - (below(tree, ranks[i]) + below(tree, ranks[i] + 1)) / 2)
    return known, agreed

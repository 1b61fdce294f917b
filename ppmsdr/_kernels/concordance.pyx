"""Harrell's concordance in time n log n, by a Fenwick tree of the weight at each rank."""

import numpy as np


cdef inline void add_weight(double[::1] tree, Py_ssize_t rank, double weight) noexcept nogil:
    """Enter a row's weight in the tree, at its rank."""
    while rank < tree.shape[0]:
        tree[rank] += weight
        rank |= rank + 1


cdef inline double weight_below(const double[::1] tree, Py_ssize_t rank) noexcept nogil:
    """Return the weight that has entered the tree at lower ranks than this one."""
    cdef double total = 0
    while rank > 0:
        total += tree[rank - 1]
        rank &= rank - 1
    return total


def ordered_pairs(
    const Py_ssize_t[::1] ranks,
    const Py_ssize_t[::1] stages,
    const double[::1] weights,
    const unsigned char[::1] events,
):
    """Return the total weight of the comparable pairs of rows, and that of the concordant ones.

    `stages` numbers the observed times in their order, and `ranks` the predicted ones, from 0.
    The pair (i, j) has the weight w_i·w_j. It is comparable if i is an event and j has a higher
    stage. It is concordant if j also has the higher rank, and counts half if the ranks tie.

    The rows must be sorted by decreasing stage.
    """
    cdef Py_ssize_t n = ranks.shape[0]
    cdef double[::1] tree = np.zeros(n)  # holds the rows that outlive row i
    cdef Py_ssize_t n_later = 0
    cdef double later_weight = 0
    cdef double comparable = 0
    cdef double concordant = 0
    cdef double lower, lower_or_tied
    cdef Py_ssize_t i
    with nogil:
        for i in range(n):
            while stages[n_later] > stages[i]:
                add_weight(tree, ranks[n_later], weights[n_later])
                later_weight += weights[n_later]
                n_later += 1
            if events[i]:
                lower = weight_below(tree, ranks[i])
                lower_or_tied = weight_below(tree, ranks[i] + 1)
                comparable += weights[i] * later_weight
                concordant += weights[i] * (later_weight - (lower + lower_or_tied) / 2)
    return comparable, concordant

"""Finds the columns whose lowest or highest value repeats, and stands apart from the others."""

import numpy as np

cdef enum:
    PANEL = 256


cdef inline void offer(double value, double* top) noexcept nogil:
    """`top` holds the highest value, the next, and how often the highest occurs. NaN is skipped."""
    if value > top[1]:
        if value > top[0]:
            top[0], top[1], top[2] = value, top[0], 1
        elif value == top[0]:
            top[2] += 1
        else:
            top[1] = value


def spiked_columns(const double[:, :] x):
    """The gap to that value exceeds the range of all but the two ends, of which there must be one."""
    cdef Py_ssize_t n = x.shape[0], p = x.shape[1], start, i, j
    cdef double[:, :, ::1] tops = np.full((p, 2, 3), -np.inf)  # the lowest values are negated
    cdef double inner
    with nogil:
        for start from 0 <= start < n by PANEL:  # in panels, so that either layout stays in cache
            for j in range(p):
                for i in range(start, min(start + PANEL, n)):
                    offer(x[i, j], &tops[j, 0, 0])
                    offer(-x[i, j], &tops[j, 1, 0])
    found = []
    for j in range(p):
        inner = tops[j, 0, 1] + tops[j, 1, 1]
        for i in range(2):
            if inner == 0:  # with three values, the other gap is the range of the rest
                inner = min(tops[j, 0, 0] - tops[j, 0, 1], tops[j, 1, 0] - tops[j, 1, 1])
            if inner > 0 and tops[j, i, 2] > 1 and tops[j, i, 0] - tops[j, i, 1] > inner:
                found.append(j)
                break
    return found

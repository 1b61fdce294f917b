"""Finds the columns whose lowest or highest value may be a code for a missing value."""

from libc.math cimport fabs, floor

import numpy as np

cdef enum:
    PANEL_ROWS = 256  # So many rows stay in the cache, whichever way x is laid out.


cdef struct Tail:
    # The upper end of some values. That of the negated values describes their lower end.
    double extreme  # the highest value
    double runner_up  # the next distinct value
    double count  # how often the highest occurs


cdef inline void update_tail(Tail* tail, double value) noexcept nogil:
    """Take one more value into account. NaN changes nothing."""
    if value > tail.runner_up:
        if value > tail.extreme:
            tail.runner_up = tail.extreme
            tail.extreme = value
            tail.count = 1
        elif value == tail.extreme:
            tail.count += 1
        else:
            tail.runner_up = value


cdef bint has_spike(const Tail* upper, const Tail* lower) noexcept nogil:
    """Return whether an extreme repeats, and its gap to the next value exceeds the inner range."""
    cdef double upper_gap = upper.extreme - upper.runner_up
    cdef double lower_gap = lower.extreme - lower.runner_up
    cdef double inner_range = upper.runner_up + lower.runner_up  # The lower tail is negated.
    if inner_range == 0:  # With three distinct values, each gap is compared with the other.
        inner_range = min(upper_gap, lower_gap)
    if not inner_range > 0:
        return False
    if upper.count > 1 and upper_gap > inner_range:
        return True
    return lower.count > 1 and lower_gap > inner_range


cdef bint is_like_a_code(double value) noexcept nogil:
    """Return whether a value is −9 to −6, or ±96 to ±99, ±996 to ±999 and so on."""
    cdef double size = fabs(value)
    cdef double power = 10 if value < 0 else 100
    while power <= size and power < 1e12:
        power *= 10
    return size == floor(size) and 1 <= power - size <= 4


def spiked_columns(const double[:, :] x):
    """Return the indices of the columns of x (n × p) that have a spike at either end.

    A spike is a repeated extreme whose gap to the next value exceeds the range of the values
    between the two extremes. A column with fewer than three distinct values has none. One
    code can hide the gap of another, so an extreme that looks like a code counts too.
    """
    cdef Py_ssize_t n = x.shape[0]
    cdef Py_ssize_t p = x.shape[1]
    if p == 0:
        return []
    cdef double[:, :, ::1] tails = np.full((2, p, sizeof(Tail) // sizeof(double)), -np.inf)
    cdef Tail* upper = <Tail*> &tails[0, 0, 0]
    cdef Tail* lower = <Tail*> &tails[1, 0, 0]
    cdef Py_ssize_t start, i, j
    with nogil:
        for start from 0 <= start < n by PANEL_ROWS:
            for j in range(p):
                for i in range(start, min(start + PANEL_ROWS, n)):
                    update_tail(&upper[j], x[i, j])
                    update_tail(&lower[j], -x[i, j])
    return [
        j
        for j in range(p)
        if has_spike(&upper[j], &lower[j])
        or is_like_a_code(upper[j].extreme)
        or is_like_a_code(-lower[j].extreme)
    ]

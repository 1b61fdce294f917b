"""Finds the columns that lie on a line with y. Nearly every other one fails within three rows."""

from libc.math cimport fabs, isnan

# Single precision, or a file written with seven digits, leaves this much of a value.
cdef double ROUNDING = 1e-6


cdef bint follows(const double[:] x, const double[:] y) noexcept nogil:
    """Each row is compared with those of the lowest and the highest y so far. Gaps are skipped."""
    cdef Py_ssize_t i, low = -1, high = -1, middle
    cdef double share
    for i in range(x.shape[0]):
        if isnan(x[i]):
            continue
        if low < 0:
            low = high = i
        middle = i
        if y[i] < y[low]:
            low, middle = i, low
        elif y[i] > y[high]:
            high, middle = i, high
        share = (y[middle] - y[low]) / (y[high] - y[low]) if y[high] > y[low] else 0
        if y[high] > y[low] and x[high] == x[low]:
            return False
        if fabs(x[low] + share * (x[high] - x[low]) - x[middle]) > ROUNDING * (
            fabs(x[low]) + fabs(x[high]) + fabs(x[middle])
        ):
            return False
    return low != high


def collinear_columns(const double[:, :] x, const double[:] y):
    return [j for j in range(x.shape[1]) if follows(x[:, j], y)]

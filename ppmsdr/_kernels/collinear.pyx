"""Finds the columns that lie on a line with y. Nearly every other one fails within three rows."""

from libc.math cimport fabs, isnan

# Single precision, or a file written with seven digits, leaves this relative error in a value.
cdef double ROUNDING = 1e-6


def collinear_columns(const double[:, :] x, const double[:] y):
    """Return the indices of the columns of x (n × p) that equal a + b·y for some b ≠ 0.

    This is only a screen. Its tolerance is relative to |x|, so a column that varies little around
    a large value, such as a timestamp, passes whatever y is.
    """
    return [j for j in range(x.shape[1]) if is_collinear(x[:, j], y)]


cdef bint is_collinear(const double[:] x, const double[:] y) noexcept nogil:
    """Return whether x is a linear function of y that is not constant. Missing x are skipped.

    Each row is taken together with the rows of the lowest and the highest y before it. Of those
    three, the middle one must lie on the line through the other two.
    """
    cdef Py_ssize_t low = -1
    cdef Py_ssize_t high = -1
    cdef Py_ssize_t middle, i
    cdef double position, error, magnitude
    for i in range(x.shape[0]):
        if isnan(x[i]):
            continue
        if low < 0:
            low = high = i
        if y[i] < y[low]:
            middle = low
            low = i
        elif y[i] > y[high]:
            middle = high
            high = i
        else:
            middle = i

        position = 0  # of the middle row's y, from 0 at the lowest to 1 at the highest
        if y[high] > y[low]:
            if x[high] == x[low]:
                return False
            position = (y[middle] - y[low]) / (y[high] - y[low])
        error = x[low] + position * (x[high] - x[low]) - x[middle]
        magnitude = fabs(x[low]) + fabs(x[high]) + fabs(x[middle])
        if fabs(error) > ROUNDING * magnitude:
            return False
    return low != high

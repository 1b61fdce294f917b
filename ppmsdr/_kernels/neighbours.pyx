"""Finds each column's neighbours: the few others that are most correlated with it."""

from libc.math cimport fabsf


cdef inline void insert(
    float size, Py_ssize_t column, Py_ssize_t length, float* sizes, Py_ssize_t* columns
) noexcept nogil:
    """Insert a column into a list that is sorted by decreasing size, and drop the last entry."""
    cdef Py_ssize_t k = length - 1
    while k > 0 and sizes[k - 1] < size:
        sizes[k] = sizes[k - 1]
        columns[k] = columns[k - 1]
        k -= 1
    sizes[k] = size
    columns[k] = column


def keep_largest(
    const float[:, ::1] block,
    Py_ssize_t start,
    float[:, ::1] sizes,
    Py_ssize_t[:, ::1] others,
    float[::1] least,
):
    """Update the lists of neighbours, in place, with one block of the correlation matrix.

    ``block[a, b]`` is the correlation of the columns start + a and start + b. Each pair above the
    diagonal is offered to the lists of both its columns.

    ``others[j]`` lists the neighbours of column j, and ``sizes[j]`` their absolute correlations,
    in decreasing order. ``least[j]`` is the last of those, or infinity if column j has no list.
    """
    cdef Py_ssize_t length = sizes.shape[1]
    cdef Py_ssize_t i, j
    cdef float size
    with nogil:
        for i in range(start, start + block.shape[0]):
            for j in range(i + 1, start + block.shape[1]):
                size = fabsf(block[i - start, j - start])
                if size > least[i]:
                    insert(size, j, length, &sizes[i, 0], &others[i, 0])
                    least[i] = sizes[i, length - 1]
                if size > least[j]:
                    insert(size, i, length, &sizes[j, 0], &others[j, 0])
                    least[j] = sizes[j, length - 1]

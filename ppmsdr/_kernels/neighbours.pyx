"""For each column, the few others that are most correlated with it."""

from libc.math cimport fabsf


cdef inline void offer(
    float size, Py_ssize_t other, Py_ssize_t count, float* sizes, Py_ssize_t* others
) noexcept nogil:
    """Insert a column that beats the last of a decreasing list."""
    cdef Py_ssize_t k = count - 1
    while k > 0 and sizes[k - 1] < size:
        sizes[k], others[k] = sizes[k - 1], others[k - 1]
        k -= 1
    sizes[k], others[k] = size, other


def keep_largest(
    const float[:, ::1] block, Py_ssize_t start, float[:, ::1] sizes, Py_ssize_t[:, ::1] others,
    float[::1] least,
):
    """Offer each pair in a block to the lists of both its columns.

    The block has the correlations of the columns from `start` on with all from `start` on. `least`
    holds the last size in each list, or infinity for a column that has none.
    """
    cdef Py_ssize_t i, j, count = sizes.shape[1]
    cdef float size
    with nogil:
        for i in range(start, start + block.shape[0]):
            for j in range(i + 1, start + block.shape[1]):
                size = fabsf(block[i - start, j - start])
                if size > least[i]:
                    offer(size, j, count, &sizes[i, 0], &others[i, 0])
                    least[i] = sizes[i, count - 1]
                if size > least[j]:
                    offer(size, i, count, &sizes[j, 0], &others[j, 0])
                    least[j] = sizes[j, count - 1]

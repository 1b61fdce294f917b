"""R's `sample`, whose loops cannot be written with arrays. Results count from 0."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from .interrupt cimport poll

ctypedef uint32_t (*NextUint32)(void* state) noexcept nogil


cdef class Sampler:
    """R's three ways to sample, on the stream of a NumPy bit generator.

    The arguments are the addresses of the generator's `next_uint32` function and of its state.
    """

    cdef NextUint32 next_uint32
    cdef void* state

    def __init__(self, uintptr_t draw_address, uintptr_t state_address):
        self.next_uint32 = <NextUint32> draw_address
        self.state = <void*> state_address

    cdef inline double uniform(self) noexcept nogil:
        """Draw a number in [0, 1)."""
        return self.next_uint32(self.state) / 4294967296.0  # 2³²

    cdef int64_t index_below(self, int64_t n) noexcept nogil:
        """Draw one of 0, …, n − 1 with equal chances, as R does.

        R joins the high 16 bits of some draws, keeps as many bits as n needs, and tries again if
        the result is too large.
        """
        cdef int n_bits = 0
        cdef int _
        cdef uint64_t index
        while (<int64_t> 1 << n_bits) < n:
            n_bits += 1
        while True:
            index = 0
            for _ in range(n_bits // 16 + 1):
                index = (index << 16) | (self.next_uint32(self.state) >> 16)
            index &= (<uint64_t> 1 << n_bits) - 1
            if index < <uint64_t> n:
                return index

    def evenly(self, int64_t n, Py_ssize_t size, bint replace):
        """Draw `size` of n items with equal chances."""
        drawn = np.empty(size, dtype=np.int64)
        cdef int64_t[::1] out = drawn
        cdef int64_t[::1] pool
        cdef int64_t index
        cdef Py_ssize_t i
        if replace:
            with nogil:
                for i in range(size):
                    out[i] = self.index_below(n)
            return drawn

        pool = np.arange(n, dtype=np.int64)
        with nogil:
            for i in range(size):
                index = self.index_below(n - i)
                out[i] = pool[index]
                pool[index] = pool[n - i - 1]  # The pool's last item fills the gap.
        return drawn

    def by_walking(self, double[::1] shares, Py_ssize_t size, bint replace):
        """Draw `size` items with the probabilities `shares`, which are overwritten.

        Each draw adds up the shares, largest first, until they reach a uniform number.
        """
        cdef Py_ssize_t n_left = shares.shape[0]
        drawn = np.empty(size, dtype=np.int64)
        cdef int64_t[::1] out = drawn
        cdef int64_t[::1] items = np.arange(n_left, dtype=np.int64)
        cdef double share_left = 1
        cdef double goal, cumulative
        cdef double work = 0
        cdef Py_ssize_t i, j, k
        with nogil:
            sort_decreasing(n_left, &shares[0], &items[0])
            for i in range(size):
                goal = share_left * self.uniform()
                j = 0
                cumulative = shares[0]
                while j < n_left - 1 and goal > cumulative:
                    j += 1
                    cumulative += shares[j]
                out[i] = items[j]
                if not replace:
                    share_left -= shares[j]
                    n_left -= 1
                    for k in range(j, n_left):
                        shares[k] = shares[k + 1]
                        items[k] = items[k + 1]
                poll(&work, n_left)
        return drawn

    def by_aliases(self, shares, Py_ssize_t size):
        """Draw `size` items with the probabilities `shares`, with replacement, by Walker's method.

        Each of n equally likely cells holds its own item up to a cutoff, and its alias above.
        """
        cdef Py_ssize_t n = len(shares)
        cdef double[::1] cutoffs
        cdef int64_t[::1] aliases
        cutoffs, aliases = alias_table(shares)
        drawn = np.empty(size, dtype=np.int64)
        cdef int64_t[::1] out = drawn
        cdef Py_ssize_t i, cell
        with nogil:
            for i in range(size):
                cell = self.index_below(n)
                out[i] = cell if self.uniform() < cutoffs[cell] else aliases[cell]
        return drawn


cdef tuple alias_table(shares):
    """Return each cell's cutoff and alias, for Walker's method.

    A cell starts with n times its item's share. In R's order, each cell with less than 1 is topped
    up by a donor that has more. A donor that falls below 1 is topped up in its turn.
    """
    cdef Py_ssize_t n = len(shares)
    cutoff_array = shares * n
    alias_array = np.arange(n, dtype=np.int64)
    underfull = np.flatnonzero(cutoff_array < 1)
    if len(underfull) == 0:
        return cutoff_array, alias_array

    cdef double[::1] cutoffs = cutoff_array
    cdef int64_t[::1] aliases = alias_array
    cdef Py_ssize_t[::1] queue = np.r_[underfull, np.flatnonzero(cutoff_array >= 1)[::-1]]
    cdef Py_ssize_t next_donor = len(underfull)  # a position in the queue
    cdef Py_ssize_t i, cell, donor
    with nogil:
        for i in range(n - 1):
            if next_donor == n:
                break
            cell = queue[i]
            donor = queue[next_donor]
            aliases[cell] = donor
            cutoffs[donor] += cutoffs[cell] - 1
            if cutoffs[donor] < 1:
                next_donor += 1
    return cutoff_array, alias_array


cdef void sort_decreasing(Py_ssize_t n, double* keys, int64_t* items) noexcept nogil:
    """Sort the keys, and the items with them.

    This is a heapsort, as in R, because the order in which it leaves ties decides what is drawn.
    """
    cdef Py_ssize_t i
    for i in reversed(range(n // 2)):
        sift_down(i, n, keys, items)
    for i in reversed(range(1, n)):
        swap(0, i, keys, items)
        sift_down(0, i, keys, items)


cdef void sift_down(Py_ssize_t parent, Py_ssize_t n, double* keys, int64_t* items) noexcept nogil:
    """Move an entry down a heap of n keys, until neither of its children is smaller."""
    cdef Py_ssize_t child = 2 * parent + 1
    while child < n:
        if child + 1 < n and keys[child] > keys[child + 1]:
            child += 1
        if keys[parent] <= keys[child]:
            break
        swap(parent, child, keys, items)
        parent = child
        child = 2 * parent + 1


cdef inline void swap(Py_ssize_t i, Py_ssize_t j, double* keys, int64_t* items) noexcept nogil:
    keys[i], keys[j] = keys[j], keys[i]
    items[i], items[j] = items[j], items[i]

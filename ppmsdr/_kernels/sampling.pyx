"""R's `sample`, whose loops cannot be written with arrays. Results count from 0."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from .interrupt cimport poll

ctypedef uint32_t (*Draw)(void* state) noexcept nogil


cdef class Sampler:
    """Draws from the `next_uint32` of a NumPy bit generator."""

    cdef Draw draw
    cdef void* state

    def __init__(self, uintptr_t draw_address, uintptr_t state_address):
        self.draw, self.state = <Draw> draw_address, <void*> state_address

    cdef inline double uniform(self) noexcept nogil:
        return self.draw(self.state) / 4294967296.0

    cdef int64_t below(self, int64_t n) noexcept nogil:
        """Join 16 bits of each draw, keep as many as n needs, and reject what is too large."""
        cdef int bits = 0, chunk
        cdef uint64_t index = n
        while (<int64_t> 1 << bits) < n:
            bits += 1
        while index >= <uint64_t> n:
            index = 0
            for chunk in range(bits // 16 + 1):
                index = index << 16 | self.draw(self.state) >> 16
            index &= (<uint64_t> 1 << bits) - 1
        return index

    def evenly(self, int64_t n, Py_ssize_t size, bint replace):
        cdef Py_ssize_t i
        cdef int64_t index
        drawn = np.empty(size, dtype=np.int64)
        cdef int64_t[::1] out = drawn, pool = np.arange(0 if replace else n, dtype=np.int64)
        with nogil:
            for i in range(size):
                if replace:
                    out[i] = self.below(n)
                else:
                    index = self.below(n - i)
                    out[i], pool[index] = pool[index], pool[n - i - 1]
        return drawn

    def by_walking(self, double[::1] shares, Py_ssize_t size, bint replace):
        """Add up the shares, largest first, until they reach a uniform. They are overwritten."""
        cdef Py_ssize_t left = shares.shape[0], i, j, l
        cdef double total = 1, aim, reached, work = 0
        drawn = np.empty(size, dtype=np.int64)
        cdef int64_t[::1] out = drawn, items = np.arange(left, dtype=np.int64)
        with nogil:
            sort_decreasing(left, &shares[0], &items[0])
            for i in range(size):
                aim, j, reached = total * self.uniform(), 0, shares[0]
                while j < left - 1 and aim > reached:
                    j += 1
                    reached += shares[j]
                out[i] = items[j]
                if not replace:
                    total -= shares[j]
                    left -= 1
                    for l in range(j, left):
                        shares[l], items[l] = shares[l + 1], items[l + 1]
                poll(&work, left)
        return drawn

    def by_aliases(self, shares, Py_ssize_t size):
        """Walker's method: each of n equal cells holds its own item, topped up by another."""
        cdef Py_ssize_t n = len(shares), i, cell, donor
        filled = shares * n
        short = np.flatnonzero(filled < 1)
        drawn = np.empty(size, dtype=np.int64)
        cdef double[::1] fill = filled
        cdef Py_ssize_t[::1] queue = np.r_[short, np.flatnonzero(filled >= 1)[::-1]]
        cdef int64_t[::1] out = drawn, alias = np.arange(n, dtype=np.int64)
        donor = len(short) or n
        with nogil:
            for i in range(n - 1):
                if donor == n:
                    break
                alias[queue[i]] = queue[donor]
                fill[queue[donor]] += fill[queue[i]] - 1
                donor += fill[queue[donor]] < 1
            for i in range(size):
                cell = self.below(n)
                out[i] = cell if self.uniform() < fill[cell] else alias[cell]
        return drawn


cdef void sort_decreasing(Py_ssize_t n, double* keys, int64_t* items) noexcept nogil:
    """A heapsort, as in R, because the order in which it leaves ties decides what is drawn."""
    cdef Py_ssize_t i
    for i in reversed(range(n // 2)):
        sift(i, n, keys, items)
    for i in reversed(range(1, n)):
        keys[0], keys[i], items[0], items[i] = keys[i], keys[0], items[i], items[0]
        sift(0, i, keys, items)


cdef void sift(Py_ssize_t parent, Py_ssize_t n, double* keys, int64_t* items) noexcept nogil:
    cdef Py_ssize_t child = 2 * parent + 1
    while child < n:
        child += child + 1 < n and keys[child] > keys[child + 1]
        if keys[parent] <= keys[child]:
            break
        keys[parent], keys[child] = keys[child], keys[parent]
        items[parent], items[child] = items[child], items[parent]
        parent, child = child, 2 * child + 1

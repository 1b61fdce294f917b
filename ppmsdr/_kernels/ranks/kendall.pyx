"""K[j, l] = Σ over pairs of rows of sign(difference in j) · sign(difference in l), two ways.

Both take midranks with one row per feature, and fill the lower triangle of K.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ..common cimport vectorised
from ..interrupt cimport poll

cdef enum:
    WORDS = 256  # of row pairs at a time, which bounds the memory


cdef vectorised compare(
    const double* ranks, Py_ssize_t n, Py_ssize_t first, Py_ssize_t count,
    uint64_t* untied, uint64_t* larger,
) noexcept nogil:
    """Set the bits of `count` pairs. Pair t is row t mod n and the row 1 + t // n after it."""
    cdef Py_ssize_t t = 0, row, other, run, i
    cdef uint64_t differs, exceeds
    memset(untied, 0, WORDS * sizeof(uint64_t))
    memset(larger, 0, WORDS * sizeof(uint64_t))
    while t < count:
        row = (first + t) % n
        other = (row + 1 + (first + t) // n) % n
        run = min(n - max(row, other), 64 - t % 64, count - t)
        differs = exceeds = 0
        for i in range(run):
            differs |= <uint64_t> (ranks[row + i] != ranks[other + i]) << i
            exceeds |= <uint64_t> (ranks[row + i] > ranks[other + i]) << i
        untied[t // 64] |= differs << t % 64
        larger[t // 64] |= exceeds << t % 64
        t += run


cdef vectorised add_agreements(
    Py_ssize_t j, Py_ssize_t words, const uint64_t* untied, const uint64_t* larger, double* out
) noexcept nogil:
    cdef Py_ssize_t l, i
    cdef uint64_t both
    cdef int64_t total
    for l in range(j + 1):
        total = 0
        for i in range(words):
            both = untied[j * WORDS + i] & untied[l * WORDS + i]
            total += ones(both) - 2 * ones(both & (larger[j * WORDS + i] ^ larger[l * WORDS + i]))
        out[l] += total


def by_bit_sets(const double[:, ::1] ranks):
    """Compare 64 pairs of rows per instruction. The time grows as n²."""
    cdef Py_ssize_t d = ranks.shape[0], n = ranks.shape[1], j, done, count
    cdef Py_ssize_t pairs = n * (n - 1) // 2
    cdef double work = 0
    cdef uint64_t[:, ::1] untied, larger
    untied, larger = np.empty((2, d, WORDS), dtype=np.uint64)
    sums = np.zeros((d, d))
    cdef double[:, ::1] out = sums
    with nogil:
        for done from 0 <= done < pairs by 64 * WORDS:
            count = min(pairs - done, <Py_ssize_t> 64 * WORDS)
            for j in range(d):
                compare(&ranks[j, 0], n, done, count, &untied[j, 0], &larger[j, 0])
                add_agreements(j, (count + 63) // 64, &untied[0, 0], &larger[0, 0], &out[j, 0])
                poll(&work, 20.0 * WORDS * (j + 64))
    return sums


cdef inline int64_t ones(uint64_t bits) noexcept nogil:
    """The bits that are set. Compilers know this idiom, and emit one instruction where they can."""
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


def by_counting(const double[:, ::1] ranks):
    """Walk the rows in the order of j, and count the earlier ones below and above in l: n log n."""
    cdef Py_ssize_t d = ranks.shape[0], n = ranks.shape[1], j, l, i
    cdef double work = 0
    cdef const Py_ssize_t[:, ::1] order = np.argsort(ranks, axis=1)
    cdef int32_t[::1] own, keys, tree, equal
    own, keys, tree, equal = np.empty((4, n + 1), dtype=np.int32)
    sums = np.zeros((d, d))
    cdef double[:, ::1] out = sums
    with nogil:
        for j in range(d):
            # Rounded down, a midrank is still shared by tied rows and no others.
            for i in range(n):
                own[i] = <int32_t> ranks[j, order[j, i]]
            for l in range(j + 1):
                for i in range(n):
                    keys[i] = <int32_t> ranks[l, order[j, i]]
                out[j, l] = agreements(n, &own[0], &keys[0], &tree[0], &equal[0])
                poll(&work, 200.0 * n)
    return sums


cdef int64_t agreements(
    Py_ssize_t n, const int32_t* own, const int32_t* keys, int32_t* tree, int32_t* equal
) noexcept nogil:
    """`tree` is a Fenwick tree of the keys so far. Rows tied in `own` enter it together."""
    cdef Py_ssize_t entered = 0, i, node
    cdef int64_t total = 0, below
    memset(tree, 0, (n + 1) * sizeof(int32_t))
    memset(equal, 0, (n + 1) * sizeof(int32_t))
    for i in range(n):
        while own[entered] != own[i]:
            node = keys[entered]
            equal[node] += 1
            while node <= n:
                tree[node] += 1
                node += node & -node
            entered += 1
        below, node = 0, keys[i] - 1
        while node:
            below += tree[node]
            node &= node - 1
        total += 2 * below + equal[keys[i]] - entered
    return total

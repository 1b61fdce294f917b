"""The numerators of Kendall's tau, by two methods:

    K[j, l] = Σ over pairs of rows of sign(difference in j) · sign(difference in l)

Both take midranks as d features × n rows, and return the lower triangle of K.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ..common cimport vectorised
from ..interrupt cimport poll

cdef enum:
    WORD_BITS = 64
    BATCH_WORDS = 256  # The pairs of rows are taken in batches, which bounds the memory.
    BATCH_PAIRS = WORD_BITS * BATCH_WORDS


cdef inline int64_t popcount(uint64_t bits) noexcept nogil:
    """Count the bits that are set. Compilers know this idiom, and can emit one instruction."""
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL
    return (bits * 0x0101010101010101ULL) >> 56


cdef vectorised compare_pairs(
    const double* ranks, Py_ssize_t n, Py_ssize_t first_pair, Py_ssize_t n_pairs,
    uint64_t* untied, uint64_t* larger,
) noexcept nogil:
    """Compare one feature's ranks in a batch of pairs of rows, and store a bit for each pair.

    `untied` marks the pairs whose ranks differ, and `larger` those whose first rank is larger.
    Pair t consists of row t mod n and the row that comes 1 + t // n after it, cyclically. So
    consecutive pairs read consecutive ranks, which lets the comparisons vectorise.
    """
    cdef Py_ssize_t done = 0
    cdef Py_ssize_t pair, row, partner, word, offset, run, i
    cdef uint64_t untied_bits, larger_bits
    memset(untied, 0, BATCH_WORDS * sizeof(uint64_t))
    memset(larger, 0, BATCH_WORDS * sizeof(uint64_t))
    while done < n_pairs:
        pair = first_pair + done
        row = pair % n
        partner = (row + 1 + pair // n) % n
        word = done // WORD_BITS
        offset = done % WORD_BITS
        # A run of pairs ends with the rows, with the word, or with the batch.
        run = min(n - max(row, partner), WORD_BITS - offset, n_pairs - done)
        untied_bits = 0
        larger_bits = 0
        for i in range(run):
            untied_bits |= <uint64_t> (ranks[row + i] != ranks[partner + i]) << i
            larger_bits |= <uint64_t> (ranks[row + i] > ranks[partner + i]) << i
        untied[word] |= untied_bits << offset
        larger[word] |= larger_bits << offset
        done += run


cdef vectorised add_sign_products(
    Py_ssize_t j, Py_ssize_t n_words, const uint64_t* untied, const uint64_t* larger, double* out
) noexcept nogil:
    """Add a batch's concordant less its discordant pairs to out[l], for the features j and l ≤ j.

    `untied` and `larger` are features × BATCH_WORDS.
    """
    cdef Py_ssize_t l, i
    cdef uint64_t comparable, discordant
    cdef int64_t total
    for l in range(j + 1):
        total = 0
        for i in range(n_words):
            comparable = untied[j * BATCH_WORDS + i] & untied[l * BATCH_WORDS + i]
            discordant = comparable & (larger[j * BATCH_WORDS + i] ^ larger[l * BATCH_WORDS + i])
            total += popcount(comparable) - 2 * popcount(discordant)
        out[l] += total


def by_bit_sets(const double[:, ::1] ranks):
    """Return K by comparing 64 pairs of rows per instruction. The time grows as n²."""
    cdef Py_ssize_t d = ranks.shape[0]
    cdef Py_ssize_t n = ranks.shape[1]
    cdef Py_ssize_t n_pairs = n * (n - 1) // 2
    cdef uint64_t[:, ::1] untied, larger
    untied, larger = np.empty((2, d, BATCH_WORDS), dtype=np.uint64)
    K = np.zeros((d, d))
    cdef double[:, ::1] out = K
    cdef Py_ssize_t first_pair, count, n_words, j
    cdef double work = 0
    with nogil:
        for first_pair from 0 <= first_pair < n_pairs by BATCH_PAIRS:
            count = min(n_pairs - first_pair, <Py_ssize_t> BATCH_PAIRS)
            n_words = (count + WORD_BITS - 1) // WORD_BITS
            for j in range(d):
                compare_pairs(&ranks[j, 0], n, first_pair, count, &untied[j, 0], &larger[j, 0])
                add_sign_products(j, n_words, &untied[0, 0], &larger[0, 0], &out[j, 0])
                poll(&work, 20.0 * BATCH_WORDS * (j + WORD_BITS))
    return K


def by_counting(const double[:, ::1] ranks):
    """Return K by walking the rows in the order of each feature. The time grows as n log n."""
    cdef Py_ssize_t d = ranks.shape[0]
    cdef Py_ssize_t n = ranks.shape[1]
    cdef const Py_ssize_t[:, ::1] order = np.argsort(ranks, axis=1)
    cdef int32_t[::1] ranks_j, ranks_l, tree, counts
    ranks_j, ranks_l, tree, counts = np.empty((4, n + 1), dtype=np.int32)
    K = np.zeros((d, d))
    cdef double[:, ::1] out = K
    cdef Py_ssize_t j, l, i
    cdef double work = 0
    with nogil:
        for j in range(d):
            # Rounded down, a midrank is still shared by tied rows and no others.
            for i in range(n):
                ranks_j[i] = <int32_t> ranks[j, order[j, i]]
            for l in range(j + 1):
                for i in range(n):
                    ranks_l[i] = <int32_t> ranks[l, order[j, i]]
                out[j, l] = sum_sign_products(n, &ranks_j[0], &ranks_l[0], &tree[0], &counts[0])
                poll(&work, 200.0 * n)
    return K


cdef int64_t sum_sign_products(
    Py_ssize_t n, const int32_t* x, const int32_t* y, int32_t* tree, int32_t* counts
) noexcept nogil:
    """Return the concordant less the discordant pairs, for ranks x and y in 1, …, n. x is sorted.

    Row i is compared with the rows of smaller x. `counts` says how many of those have each y, and
    `tree` is the Fenwick tree of these counts. Both are scratch space of length n + 1.
    """
    cdef Py_ssize_t n_earlier = 0
    cdef int64_t total = 0
    cdef int64_t n_below, n_above
    cdef Py_ssize_t i, node
    memset(tree, 0, (n + 1) * sizeof(int32_t))
    memset(counts, 0, (n + 1) * sizeof(int32_t))
    for i in range(n):
        while x[n_earlier] != x[i]:
            node = y[n_earlier]
            counts[node] += 1
            while node <= n:
                tree[node] += 1
                node += node & -node
            n_earlier += 1

        n_below = 0
        node = y[i] - 1
        while node:
            n_below += tree[node]
            node &= node - 1
        n_above = n_earlier - n_below - counts[y[i]]
        total += n_below - n_above
    return total

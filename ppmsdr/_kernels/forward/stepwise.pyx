"""Stepwise moves among blocks of columns, each of which must pay its threshold."""

import numpy as np

from libc.math cimport INFINITY

from .sweep import set_statistics, sweep

cpdef enum:
    OTHER, ASSOCIATED, FREE  # the families of blocks
    WIDE = 12  # a block with more columns is costly to move, so it is moved only for a gain

cdef enum:
    # Moves past the best subset at which a walk ends. Looking past a fall finds contrasts.
    LOOK_AHEAD = 3


cdef struct Tally:
    Py_ssize_t counts[3]  # of the blocks inside, in each family
    Py_ssize_t freedom
    double inflation


cdef class Costs:
    """What blocks must add to twice the log-likelihood of d directions.

    ``sums[family, size, k]`` is that for the first k of a family, and `pooled` that for each slope
    of a kept block. `n` is the number of `rows` over their design effect.
    """

    cdef const double[:, :, ::1] sums
    cdef const Py_ssize_t[::1] family, size, freedom
    cdef const double[::1] effects
    cdef double pooled, n, rows
    cdef readonly Py_ssize_t d
    cdef tuple arguments

    def __init__(self, sums, family, size, freedom, effects, pooled, n, rows, d):
        self.sums, self.family, self.size, self.freedom = sums, family, size, freedom
        self.effects, self.pooled, self.n, self.rows, self.d = effects, pooled, n, rows, d
        self.arguments = sums, family, size, freedom, effects, pooled, n, rows, d

    def __reduce__(self):
        return Costs, self.arguments

    cdef Tally tally(self, const Py_ssize_t[::1] inside) noexcept:
        cdef Tally found = Tally([0, 0, 0], 0, 1)
        cdef Py_ssize_t kept = 0, i, d = self.d
        for i in range(inside.shape[0]):
            found.counts[self.family[inside[i]]] += 1
            found.freedom += self.freedom[inside[i]]
            kept += self.freedom[inside[i]] * (self.family[inside[i]] == FREE)
        # Each slope uses up a row, after which chance gains more in the likelihood. The kept ones
        # need only enough real rows, whatever the design effect.
        found.inflation /= max(
            1 - max(found.freedom - kept - d, 0) * d / self.n - kept * d / self.rows, 1e-3
        )
        return found

    cdef double last(self, Tally* tally, Py_ssize_t block, bint entering) noexcept:
        """About how much a block adds to the total, as the last to enter."""
        cdef Py_ssize_t family = self.family[block], size = self.size[block]
        cdef Py_ssize_t k = min(tally.counts[family] + entering, self.sums.shape[2] - 1)
        cdef double own = self.sums[family, size, k] - self.sums[family, size, k - 1]
        return own * self.effects[block] * tally.inflation

    cpdef double total(self, const Py_ssize_t[::1] inside):
        cdef Tally tally = self.tally(inside)
        cdef Py_ssize_t i, j, k
        cdef double found = 0
        for i in range(inside.shape[0]):
            j = inside[i]
            k = min(tally.counts[self.family[j]], self.sums.shape[2] - 1)
            found += self.effects[j] * (
                self.pooled * self.freedom[j] if self.family[j] == FREE
                else self.sums[self.family[j], self.size[j], k] / k
            )
        return found * tally.inflation

    def of_entry(self, const Py_ssize_t[::1] inside):
        """For each of all blocks, beside those `inside`."""
        cdef Tally tally = self.tally(inside)
        result = np.empty(self.family.shape[0])
        cdef double[::1] out = result
        cdef Py_ssize_t j
        for j in range(out.shape[0]):
            out[j] = self.last(&tally, j, True)
        return result


cdef class Stepwise:
    """Subsets of a pool of blocks for the objective tr(2CᵀB − BᵀHB), by the sweep operator.

    The first `count` blocks start inside. A column's d slopes are either d rows of H, or one row
    of H and d columns of C. A subset is its gain, its blocks, and their slopes as columns × d.
    """

    cdef Costs costs
    cdef object T, pool, ends, inside
    cdef const Py_ssize_t[::1] blocks, widths
    cdef unsigned char[::1] is_inside
    cdef Py_ssize_t size

    def __init__(self, H, C, pool, widths, count, Costs costs):
        self.costs, self.pool, self.blocks, self.widths = costs, pool, pool, widths
        self.ends = np.zeros(len(pool) + 1, np.intp)
        self.ends[1:] = len(H) // widths.sum() * widths.cumsum()
        self.size, self.T = len(H), np.zeros((len(H) + C.shape[1],) * 2)
        self.T[: len(H), : len(H)], self.T[: len(H), len(H) :] = H, C
        self.is_inside = self.inside = np.arange(len(pool)) < count
        sweep(self.T, 0, self.ends[count], False)

    cpdef move(self, Py_ssize_t j):
        sweep(self.T, self.ends[j], self.ends[j + 1], self.is_inside[j])
        self.is_inside[j] ^= 1

    cdef double gain(self):
        return -self.T[self.size :, self.size :].trace() - self.costs.total(self.pool[self.inside])

    cpdef tuple subset(self):
        rows = self.inside.repeat(self.ends[1:] - self.ends[: len(self.pool)])
        slopes = self.T[: self.size, self.size :][rows]
        return self.gain(), self.pool[self.inside], slopes.reshape(-1, self.costs.d)

    cdef walk(self, list found, bint leaving):
        cdef Py_ssize_t misses = 0, best, j, block
        cdef double[::1] statistics = np.zeros(len(self.pool))
        cdef double threshold, gain, highest
        cdef Tally tally
        # A wide block's statistic is costly, and other moves change it little, so it is found once.
        is_due, is_narrow = self.inside == leaving, np.less_equal(self.widths, WIDE)
        while misses < LOOK_AHEAD * (1 + leaving):
            set_statistics(self.T, self.ends, is_due.nonzero()[0], statistics)
            tally, best, highest = self.costs.tally(self.pool[self.inside]), -1, -INFINITY
            for j in range(self.blocks.shape[0]):
                if self.is_inside[j] != leaving:
                    continue
                block = self.blocks[j]
                threshold = self.costs.last(&tally, block, not leaving)
                gain = threshold - statistics[j] if leaving else statistics[j] - threshold
                # No few further moves would make up for losing a strong block or a wide idle one.
                if gain > highest and (
                    self.costs.family[block] != FREE
                    and tally.freedom - self.costs.freedom[block] >= self.costs.d
                    and statistics[j] <= (1 + LOOK_AHEAD) * threshold
                    if leaving else self.widths[j] <= WIDE or gain >= 0
                ):
                    best, highest = j, gain
            if best < 0:
                return
            self.move(best)
            is_due &= is_narrow
            is_due[best] = False
            misses += highest < 0 or not leaving
            if self.gain() > found[len(found) - 1][0] + 1e-3:
                found.append(self.subset())
                misses = 0

    def improvements(self):
        """Ever better subsets, from a walk up and down, and one more from the best of that."""
        cdef Py_ssize_t j
        found = [self.subset()]
        for _ in range(2):
            best, before = set(found[len(found) - 1][1].tolist()), len(found)
            for j, block in enumerate(self.pool.tolist()):
                if self.is_inside[j] != (block in best):
                    self.move(j)
            self.walk(found, False)
            self.walk(found, True)
            if len(found) == before:
                break
        return found[1:]

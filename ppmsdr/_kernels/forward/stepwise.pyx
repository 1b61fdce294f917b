"""Stepwise selection among blocks of columns, each of which must pay its threshold."""

from collections import namedtuple

import numpy as np

from libc.math cimport INFINITY

from .sweep import set_statistics, sweep

cpdef enum:
    # The tiers of blocks. Each has its own thresholds.
    OTHER
    ASSOCIATED  # with y, by themselves
    FREE  # They are kept in any case, and never leave.

cpdef enum:
    WIDE = 12  # A block with more columns is costly to move, so it enters only for a gain.

cdef enum:
    # A walk ends after so many moves past its best subset. Looking past a fall finds contrasts.
    LOOK_AHEAD = 3
    MAX_ROUNDS = 2  # of one walk up and one down
    NO_MOVE = -1

# A subset must gain this much more than the best so far, or rounding could choose it.
cdef double MIN_IMPROVEMENT = 1e-3
# This floor keeps the thresholds finite and positive when the slopes use up all rows.
cdef double MIN_SHARE_OF_ROWS = 1e-3

BlockSubset = namedtuple("BlockSubset", ["gain", "blocks", "slopes"])
BlockSubset.__doc__ = "Some blocks, their gain net of costs, and their slopes as columns × d."


cdef struct Tally:
    # What the costs depend on, for the blocks that are inside.
    Py_ssize_t counts[3]  # of the blocks in each tier
    Py_ssize_t df  # their free slopes in one direction
    double inflation  # the factor on all thresholds


cdef class Costs:
    """The thresholds that blocks must add to twice the log-likelihood of d directions.

    Block j belongs to ``tier[j]``, has ``df[j]`` free slopes in each direction, and has the
    design effect ``effects[j]``. ``sums[tier[j], size[j], k]`` is the sum of the first k
    thresholds in its tier, for blocks of its size. A FREE block pays `pooled` for each of its
    degrees of freedom instead.

    `n` is the number of `rows` over their design effect.
    """

    cdef const double[:, :, ::1] sums
    cdef const Py_ssize_t[::1] tier, size, df
    cdef const double[::1] effects
    cdef double pooled, n, rows
    cdef readonly Py_ssize_t d
    cdef tuple arguments  # for pickling

    def __init__(self, sums, tier, size, df, effects, pooled, n, rows, d):
        self.sums = sums
        self.tier = tier
        self.size = size
        self.df = df
        self.effects = effects
        self.pooled = pooled
        self.n = n
        self.rows = rows
        self.d = d
        self.arguments = (sums, tier, size, df, effects, pooled, n, rows, d)

    def __reduce__(self):
        return Costs, self.arguments

    cdef Tally tally(self, const Py_ssize_t[::1] inside) noexcept:
        """Count the blocks `inside` and their slopes, and derive the inflation."""
        cdef Tally tally = Tally(counts=[0, 0, 0], df=0, inflation=1)
        cdef Py_ssize_t d = self.d
        cdef Py_ssize_t kept_df = 0
        cdef Py_ssize_t i, block
        for i in range(inside.shape[0]):
            block = inside[i]
            tally.counts[self.tier[block]] += 1
            tally.df += self.df[block]
            if self.tier[block] == FREE:
                kept_df += self.df[block]
        # Each slope uses up a row, after which chance gains more in the likelihood. The kept ones
        # need only enough real rows, whatever the design effect.
        cdef Py_ssize_t n_selected_slopes = max(tally.df - kept_df - d, 0) * d
        cdef double share_of_rows = 1 - n_selected_slopes / self.n - kept_df * d / self.rows
        tally.inflation = 1 / max(share_of_rows, MIN_SHARE_OF_ROWS)
        return tally

    cdef double threshold(self, Tally* tally, Py_ssize_t block, bint is_inside) noexcept:
        """Return about how much a block adds to the total, if it is the last to enter."""
        cdef Py_ssize_t tier = self.tier[block]
        cdef Py_ssize_t size = self.size[block]
        cdef Py_ssize_t k = tally.counts[tier]
        if not is_inside:
            k += 1
        k = min(k, self.sums.shape[2] - 1)
        cdef double kth_threshold = self.sums[tier, size, k] - self.sums[tier, size, k - 1]
        return kth_threshold * self.effects[block] * tally.inflation

    cpdef double total(self, const Py_ssize_t[::1] inside):
        """Return the cost of the blocks `inside`. Each pays the mean threshold of its tier."""
        cdef Tally tally = self.tally(inside)
        cdef double total = 0
        cdef double cost
        cdef Py_ssize_t i, block, tier, k
        for i in range(inside.shape[0]):
            block = inside[i]
            tier = self.tier[block]
            if tier == FREE:
                cost = self.pooled * self.df[block]
            else:
                k = min(tally.counts[tier], self.sums.shape[2] - 1)
                cost = self.sums[tier, self.size[block], k] / k
            total += self.effects[block] * cost
        return total * tally.inflation

    def entry_thresholds(self, const Py_ssize_t[::1] inside):
        """Return the threshold that each of all blocks must pass to join those `inside`."""
        cdef Tally tally = self.tally(inside)
        thresholds = np.empty(self.tier.shape[0])
        cdef double[::1] out = thresholds
        cdef Py_ssize_t block
        for block in range(out.shape[0]):
            out[block] = self.threshold(&tally, block, is_inside=False)
        return thresholds


cdef class Stepwise:
    """A search among the subsets of a pool of blocks, by the sweep operator.

    A subset's gain is the maximum of tr(2CᵀB − BᵀHB) over its slopes B, less its costs. A column's
    d slopes are either d rows of H, or one row of H and d columns of C.

    `pool` lists the blocks in the order of H, and `widths` their numbers of columns. The first
    `count` start inside. Below, j is a position in the pool.
    """

    cdef Costs costs
    cdef object T  # [H C; Cᵀ 0], with the blocks inside swept in
    cdef Py_ssize_t size  # of H
    cdef object ends  # Block j has the rows of H from ends[j] up to ends[j + 1].
    cdef const Py_ssize_t[::1] widths
    # These two arrays are held both for NumPy's indexing and as views for loops.
    cdef object pool, is_inside
    cdef const Py_ssize_t[::1] pool_view
    cdef unsigned char[::1] is_inside_view

    def __init__(self, H, C, pool, widths, count, Costs costs):
        self.costs = costs
        self.widths = widths
        self.pool = pool
        self.pool_view = pool
        self.is_inside = np.arange(len(pool)) < count
        self.is_inside_view = self.is_inside

        self.size = len(H)
        rows_per_column = self.size // widths.sum()
        self.ends = np.zeros(len(pool) + 1, np.intp)
        self.ends[1:] = rows_per_column * widths.cumsum()

        order = self.size + C.shape[1]
        self.T = np.zeros((order, order))
        self.T[: self.size, : self.size] = H
        self.T[: self.size, self.size :] = C
        sweep(self.T, 0, self.ends[count], leaving=False)

    cpdef move(self, Py_ssize_t j):
        """Move block j in if it is out, and out if it is in."""
        cdef bint leaving = self.is_inside_view[j]
        sweep(self.T, self.ends[j], self.ends[j + 1], leaving)
        self.is_inside_view[j] = not leaving

    cdef double gain(self):
        """Return the gain of the present subset."""
        explained = -self.T[self.size :, self.size :].trace()
        return explained - self.costs.total(self.pool[self.is_inside])

    cpdef subset(self):
        """Return the present subset."""
        n_rows = self.ends[1:] - self.ends[: len(self.pool)]
        slopes = self.T[: self.size, self.size :][self.is_inside.repeat(n_rows)]
        return BlockSubset(self.gain(), self.pool[self.is_inside], slopes.reshape(-1, self.costs.d))

    def improvements(self):
        """Return a list of ever better subsets, all of which beat the present one.

        A round starts at the best subset so far, and walks up by adding blocks and then down by
        dropping them. If that finds a better subset, a second round follows.
        """
        cdef list path = [self.subset()]
        cdef Py_ssize_t n_before
        for _ in range(MAX_ROUNDS):
            n_before = len(path)
            self.move_to(last(path))
            self.walk(path, leaving=False)
            self.walk(path, leaving=True)
            if len(path) == n_before:
                break
        return path[1:]

    cdef move_to(self, subset):
        """Make the moves that lead to a subset."""
        cdef set wanted = set(subset.blocks.tolist())
        cdef Py_ssize_t j
        for j, block in enumerate(self.pool.tolist()):
            if self.is_inside_view[j] != (block in wanted):
                self.move(j)

    cdef walk(self, list path, bint leaving):
        """Add or drop blocks greedily, and append each subset that beats the end of `path`."""
        cdef Py_ssize_t max_misses = 2 * LOOK_AHEAD if leaving else LOOK_AHEAD
        cdef Py_ssize_t n_misses = 0
        cdef double[::1] statistics = np.zeros(len(self.pool))
        cdef Py_ssize_t j
        cdef double move_gain
        # A wide block's statistic is costly, and other moves change it little, so it is found once.
        is_due = self.is_inside == leaving
        is_narrow = np.less_equal(self.widths, WIDE)
        while n_misses < max_misses:
            set_statistics(self.T, self.ends, is_due.nonzero()[0], statistics)
            j = self.best_move(statistics, leaving, &move_gain)
            if j == NO_MOVE:
                return
            self.move(j)
            is_due &= is_narrow
            is_due[j] = False
            if self.gain() > last(path).gain + MIN_IMPROVEMENT:
                path.append(self.subset())
                n_misses = 0
            elif not leaving or move_gain < 0:  # Dropping an idle block is never a miss.
                n_misses += 1

    cdef Py_ssize_t best_move(
        self, const double[::1] statistics, bint leaving, double* best_gain
    ) except? -1:
        """Return the allowed move that gains most, or NO_MOVE, and set `best_gain` to its gain."""
        cdef Tally tally = self.costs.tally(self.pool[self.is_inside])
        cdef Py_ssize_t best = NO_MOVE
        cdef Py_ssize_t j, block
        cdef double threshold, gain
        cdef bint is_allowed
        best_gain[0] = -INFINITY
        for j in range(self.pool_view.shape[0]):
            if self.is_inside_view[j] != leaving:
                continue
            block = self.pool_view[j]
            threshold = self.costs.threshold(&tally, block, is_inside=leaving)
            # A few more moves cannot make up for losing a strong block or adding a wide idle one.
            if leaving:
                gain = threshold - statistics[j]
                is_allowed = (
                    self.costs.tier[block] != FREE
                    and tally.df - self.costs.df[block] >= self.costs.d
                    and statistics[j] <= (1 + LOOK_AHEAD) * threshold
                )
            else:
                gain = statistics[j] - threshold
                is_allowed = self.widths[j] <= WIDE or gain >= 0
            if is_allowed and gain > best_gain[0]:
                best = j
                best_gain[0] = gain
        return best


cdef inline last(list items):
    return items[len(items) - 1]  # The kernels are compiled without negative indices.

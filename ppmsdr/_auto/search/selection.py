"""Which predictors are in: the threshold that each must beat, and stepwise moves towards the best.

A block is a column, a factor or a group of them. It enters or leaves whole.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from ..._kernels.forward.stepwise import ASSOCIATED, FREE, OTHER, Costs, Stepwise
from ..._types import Floats, Indices, Mask

# The associated blocks were picked by y, so a handful of them count as a tier of this size.
LEAST_TIER = 10
# However many blocks are in, the next is tested at no higher level than this.
HIGHEST_LEVEL = 0.5


@dataclass(frozen=True)
class Blocks:
    """A division of the columns into blocks."""

    owners: Indices  # each column's block
    df: Indices  # each block's free slopes in one direction, which is 0 for a constant block
    is_kept: Mask  # whether each block must stay

    @property
    def count(self) -> int:
        return len(self.df)

    @cached_property
    def _columns_by_block(self) -> Indices:
        return np.argsort(self.owners, kind="stable")

    @cached_property
    def _starts(self) -> Indices:
        """The start of each block in `_columns_by_block`, and the end of the last."""
        return np.r_[0, np.bincount(self.owners).cumsum()]

    def widths(self, blocks: Indices) -> Indices:
        """Count the columns of each of some blocks."""
        return self._starts[blocks + 1] - self._starts[blocks]

    def columns(self, blocks: Indices) -> Indices:
        """List the columns of some blocks, block after block."""
        widths = self.widths(blocks)
        # Each block's run of positions is moved from where it lies here to where it lies among all.
        shifts = self._starts[blocks + 1] - widths.cumsum()
        positions = np.arange(widths.sum()) + np.repeat(shifts, widths)
        return self._columns_by_block[positions]

    def of(self, columns: Indices) -> Indices:
        """List the blocks of some columns. This undoes `columns`."""
        owners = self.owners[columns]
        return owners[np.diff(owners, prepend=-1) != 0]


@dataclass(frozen=True)
class Thresholds:
    """The χ² that blocks must add to twice the log-likelihood.

    The k-th of p blocks is tested at the level αk/(p + 1 − (1 − α)k) of Benjamini and Gavrilov's
    (2009) multiple-stage procedure. Two tiers each get half of `level` as their α. Blocks that
    are associated with y by themselves have already been picked out of the many, so their p counts
    only such blocks. For the others it counts all.
    """

    blocks: Blocks
    is_associated: Mask
    design_effects: Floats  # of each block, relative to the one in the likelihood's weights
    level: float
    effective_rows: float  # the rows, over their design effect
    n_rows: int
    _costs_by_d: dict[int, Costs] = field(default_factory=dict)

    def costs(self, d: int) -> Costs:
        """Return the thresholds for d directions, in the form that the kernels read."""
        if d not in self._costs_by_d:
            self._costs_by_d[d] = self._tabulate(d)
        return self._costs_by_d[d]

    def _tabulate(self, d: int) -> Costs:
        """Sum the thresholds of the first k blocks, for each tier and each size of block."""
        df = self.blocks.df
        alpha = self.level / 2
        tiers = np.full(self.blocks.count, OTHER, np.intp)
        tiers[self.is_associated] = ASSOCIATED
        is_free = self.blocks.is_kept | (df == 0)
        tiers[is_free] = FREE

        n_tested = int(np.count_nonzero(~is_free))
        n_associated = int(np.count_nonzero(tiers == ASSOCIATED))
        n_associated = min(max(n_associated, LEAST_TIER), n_tested)
        distinct_df, df_codes = np.unique(df.clip(min=1), return_inverse=True)
        # No more blocks than rows can be in. The table runs two further, for one that would enter.
        k = np.arange(1, min(n_tested, self.effective_rows) + 3)
        sums = np.zeros((3, len(distinct_df), len(k) + 1))
        for code, p in ((OTHER, n_tested), (ASSOCIATED, n_associated)):
            # Past the p-th block the denominator can reach 0, and the level is then the highest.
            levels = alpha * k / (p + 1 - (1 - alpha) * k).clip(min=1e-9)
            thresholds = chdtri(d * distinct_df[:, None], levels.clip(max=HIGHEST_LEVEL))
            sums[code, :, 1:] = thresholds.cumsum(axis=1)

        # The kept blocks are in anyway, but a direction must earn its slopes on them in one test.
        # Together they cost d times the χ² quantile on their df, which is shared out by df.
        kept_df = max(df[is_free].sum(), 1)
        per_kept_df = d * chdtri(kept_df, alpha) / kept_df
        return Costs(
            sums,
            tiers,
            df_codes,
            df,
            self.design_effects,
            per_kept_df,
            self.effective_rows,
            self.n_rows,
            d,
        )

    def total(self, inside: Indices, d: int) -> float:
        """Sum the thresholds of the blocks that are `inside` a fit with d directions."""
        return self.costs(d).total(inside)

    def stepwise(self, H: Floats, C: Floats, pool: Indices, n_inside: int) -> Stepwise:
        """Start a stepwise search of a pool for the highest tr(2CᵀB − BᵀHB), less thresholds.

        The first `n_inside` blocks start inside. C has an entry for each column and direction.
        """
        widths = self.blocks.widths(pool)
        d = C.size // widths.sum()
        return Stepwise(H, C, pool, widths, n_inside, self.costs(d))

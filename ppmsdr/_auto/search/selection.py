"""Which predictors are in: the threshold that each must beat, and stepwise moves towards the best.

A block is a column, a factor or a group of them. It enters or leaves whole.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from ..._kernels.forward.stepwise import ASSOCIATED, FREE, OTHER, Costs, Stepwise
from ..._types import Floats, Indices, Mask

# The associated blocks were picked by y, so a handful of them are not taken as all that were tried.
LEAST_FAMILY = 10


@dataclass(frozen=True)
class Blocks:
    owners: Indices  # each column's block
    freedom: Indices  # each block's free slopes in one direction
    kept: Mask  # those that must stay

    @cached_property
    def _members(self) -> tuple[Indices, Indices]:
        return np.argsort(self.owners, kind="stable"), np.r_[0, np.bincount(self.owners).cumsum()]

    def widths(self, blocks: Indices) -> Indices:
        starts = self._members[1]
        return starts[blocks + 1] - starts[blocks]

    def columns(self, blocks: Indices) -> Indices:
        (order, starts), widths = self._members, self.widths(blocks)
        return order[
            np.repeat(starts[blocks + 1] - widths.cumsum(), widths) + np.arange(widths.sum())
        ]

    def of(self, columns: Indices) -> Indices:
        """The inverse of `columns`."""
        owners = self.owners[columns]
        return np.concatenate([owners[:1], owners[1:][owners[1:] != owners[:-1]]])


@dataclass(frozen=True)
class Thresholds:
    """The χ² that blocks must add to twice the log-likelihood.

    The k-th of p blocks is tested at the level αk/(p + 1 − (1 − α)k) of Benjamini and Gavrilov's
    multiple-stage procedure. Two families share the level. Blocks that are associated with y by
    themselves have already been picked out of the many, so their p counts only such blocks.
    """

    blocks: Blocks
    associated: Mask
    effects: Floats  # each block's design effect, relative to that in the likelihood's weights
    level: float
    n: float  # the rows, over their design effect
    rows: int
    _costs: dict[int, Costs] = field(default_factory=dict)

    def costs(self, d: int) -> Costs:
        if d in self._costs:
            return self._costs[d]
        freedom, level = self.blocks.freedom, self.level / 2
        is_free = self.blocks.kept | (freedom == 0)
        family = np.where(is_free, FREE, np.where(self.associated, ASSOCIATED, OTHER)).astype(
            np.intp
        )
        sizes, size_of = np.unique(freedom.clip(min=1), return_inverse=True)
        everyone, associated = np.sum(family != FREE), np.sum(family == ASSOCIATED)
        p = np.array([everyone, min(max(associated, LEAST_FAMILY), everyone)])[:, None, None]
        k = np.arange(1, min(p.max(), self.n) + 3)
        levels = level * k / (p + 1 - (1 - level) * k).clip(min=1e-9)
        sums = np.zeros((3, len(sizes), len(k) + 1))
        sums[:FREE, :, 1:] = chdtri(d * sizes[:, None], levels.clip(max=0.5)).cumsum(axis=2)
        # The kept blocks are in anyway, but a direction must earn its slopes on them too.
        kept = max(freedom[is_free].sum(), 1)
        pooled = d * chdtri(kept, level) / kept
        found = Costs(sums, family, size_of, freedom, self.effects, pooled, self.n, self.rows, d)
        return self._costs.setdefault(d, found)

    def total(self, inside: Indices, d: int) -> float:
        return self.costs(d).total(inside)

    def stepwise(self, H: Floats, C: Floats, pool: Indices, count: int) -> Stepwise:
        widths = self.blocks.widths(pool)
        return Stepwise(H, C, pool, widths, count, self.costs(C.size // widths.sum()))

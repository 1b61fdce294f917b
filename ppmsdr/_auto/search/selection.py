"""Which predictors are in: the threshold that each must beat, and stepwise moves towards the best.

A block is a column, a factor or a group of them. It enters or leaves whole.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._kernels.forward.sweep import set_statistics, sweep
from ..._types import Floats, Indices, Mask

OTHER, ASSOCIATED, FREE = range(3)
# The associated blocks were picked by y, so a handful of them are not taken as all that were tried.
LEAST_FAMILY = 10
# Moves past the best subset at which a walk ends. Looking past a fall finds contrasts of columns.
LOOK_AHEAD = 3
# A block with more columns than this is costly to move, so it is moved only for a gain.
WIDE = 12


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
        return owners[np.diff(owners, prepend=-1) != 0]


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
    _tables: dict[int, Floats] = field(default_factory=dict)

    @cached_property
    def _kinds(self) -> tuple[Indices, Indices, Indices]:
        """Each block's family, the distinct freedoms, and each block's place among those."""
        free = self.blocks.kept | (self.blocks.freedom == 0)
        sizes = np.unique(self.blocks.freedom.clip(min=1), return_inverse=True)
        return np.where(free, FREE, np.where(self.associated, ASSOCIATED, OTHER)), *sizes

    def _sums(self, d: int) -> Floats:
        """Family × freedom × k: the sum of the thresholds of the first k blocks."""
        if d not in self._tables:
            family, sizes, _ = self._kinds
            everyone, associated = np.sum(family != FREE), np.sum(family == ASSOCIATED)
            p = np.array([everyone, min(max(associated, LEAST_FAMILY), everyone)])[:, None, None]
            k = np.arange(1, min(p.max(), self.n) + 3)
            level = self.level / 2
            levels = level * k / (p + 1 - (1 - level) * k).clip(min=1e-9)
            table = self._tables[d] = np.zeros((3, len(sizes), len(k) + 1))
            table[:FREE, :, 1:] = chdtri(d * sizes[:, None], levels.clip(max=0.5)).cumsum(axis=2)
        return self._tables[d]

    def _inflation(self, inside: Indices, d: int) -> float:
        """Each slope uses up a row, after which chance gains more in the likelihood."""
        # The kept ones need only enough real rows, whatever the design effect.
        is_kept, freedom = self.blocks.kept[inside], self.blocks.freedom[inside]
        slopes, kept = max(freedom[~is_kept].sum() - d, 0) * d, freedom[is_kept].sum() * d
        return 1 / max(1 - slopes / self.n - kept / self.rows, 1e-3)

    def total(self, inside: Indices, d: int) -> float:
        (families, _, size_of), sums = self._kinds, self._sums(d)
        family = families[inside]
        k = np.minimum(np.bincount(family)[family], sums.shape[2] - 1)
        each = sums[family, size_of[inside], k] / k
        # The kept blocks are in anyway, but a direction must earn its slopes on them too.
        slopes = self.blocks.freedom * self.blocks.kept
        if slopes.any():
            pooled = d * chdtri(slopes.sum(), self.level / 2) / slopes.sum()
            each = np.where(family == FREE, pooled * slopes[inside], each)
        return float(each @ self.effects[inside] * self._inflation(inside, d))

    def marginal(self, inside: Indices, blocks: Indices, entering: Mask | bool, d: int) -> Floats:
        """About how much each of these blocks adds to the total, as the last to enter."""
        (families, _, size_of), sums = self._kinds, self._sums(d)
        family, size = families[blocks], size_of[blocks]
        k = np.bincount(families[inside], minlength=3)[family] + entering
        k = np.minimum(k, sums.shape[2] - 1)
        own = sums[family, size, k] - sums[family, size, k - 1]
        return own * self.effects[blocks] * self._inflation(inside, d)


class Subset(NamedTuple):
    gain: float
    blocks: Indices
    slopes: Floats  # their columns × d


class Stepwise:
    """Subsets of a pool of blocks for the objective tr(2CᵀB − BᵀHB), by the sweep operator.

    The first `count` blocks start inside. A column's d slopes are either d rows of H, or one row
    of H and d columns of C.
    """

    def __init__(
        self, H: Floats, C: Floats, pool: Indices, count: int, thresholds: Thresholds
    ) -> None:
        widths = thresholds.blocks.widths(pool)
        depth, self.size = len(H) // widths.sum(), len(H)
        self.pool, self.thresholds, self.d = pool, thresholds, depth * C.shape[1]
        self.is_wide = widths > WIDE
        self.ends = np.r_[0, depth * widths.cumsum()]
        self.T = np.zeros((len(H) + C.shape[1],) * 2)
        self.T[: len(H), : len(H)], self.T[: len(H), len(H) :] = H, C
        self.inside = np.arange(len(pool)) < count
        sweep(self.T, 0, self.ends[count], leaving=False)

    def move(self, j: int) -> None:
        sweep(self.T, self.ends[j], self.ends[j + 1], self.inside[j])
        self.inside[j] ^= True

    def _gain(self) -> float:
        explained = -self.T.diagonal()[self.size :].sum()
        return explained - self.thresholds.total(self.pool[self.inside], self.d)

    def subset(self) -> Subset:
        slopes = self.T[: self.size, self.size :][np.repeat(self.inside, np.diff(self.ends))]
        return Subset(self._gain(), self.pool[self.inside], slopes.reshape(-1, self.d))

    def _walk(self, found: list[Subset], leaving: bool) -> None:
        blocks, misses, statistics = self.thresholds.blocks, 0, np.zeros(len(self.pool))
        # A wide block's statistic is costly, and other moves change it little, so it is found once.
        is_due = self.inside == leaving
        while misses < LOOK_AHEAD * (1 + leaving):
            inside, allowed = self.pool[self.inside], self.inside == leaving
            if leaving:
                left = blocks.freedom[inside].sum() - blocks.freedom[self.pool]
                allowed &= ~blocks.kept[self.pool] & (left >= self.d)
            if not allowed.any():
                return
            set_statistics(self.T, self.ends, np.flatnonzero(allowed & is_due), statistics)
            is_due &= ~self.is_wide
            thresholds = self.thresholds.marginal(inside, self.pool, ~self.inside, self.d)
            gains = (thresholds - statistics) * (1 if leaving else -1)
            # No few further moves would make up for the loss of a strong block or a wide idle one.
            is_strong = statistics > (1 + LOOK_AHEAD) * thresholds
            is_hopeless = is_strong if leaving else self.is_wide & (gains < 0)
            if not (allowed := allowed & ~is_hopeless).any():
                return
            self.move(j := int(np.where(allowed, gains, -np.inf).argmax()))
            misses += gains[j] < 0 or not leaving
            if self._gain() > found[-1].gain + 1e-3:
                found.append(self.subset())
                misses = 0

    def improvements(self) -> list[Subset]:
        """Ever better subsets, from a walk up and down, and one more from the best of that."""
        found = [self.subset()]
        for _ in range(2):
            for j in np.flatnonzero(self.inside != np.isin(self.pool, found[-1].blocks)).tolist():
                self.move(j)
            before = len(found)
            self._walk(found, leaving=False)
            self._walk(found, leaving=True)
            if len(found) == before:
                break
        return found[1:]

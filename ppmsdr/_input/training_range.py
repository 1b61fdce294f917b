"""Judges the cells of new rows that lie beyond the range of the training rows."""

from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats, Indices
from ..exceptions import warn
from ..storage import Stored
from .arrays import describe_position, listing
from .matrix import CodedMatrix
from .outliers import TAIL, tail_caps

# A new cell is mistyped if it lies so many lengths of its column's tail beyond the training values.
MISTYPED_TAILS = 10
# No row counts as further out than so many ranges.
MAX_DISTANCE = 10


@dataclass(frozen=True)
class TrainingRange(Stored, home="ppmsdr"):
    """The range of some numeric columns, and how far beyond it a new value is still plausible.

    After a long tail, as of incomes, a far larger value is likely. After a short one it is
    mistyped.
    """

    columns: Indices
    ends: Floats  # the lowest and the highest training value of each, with outliers capped
    reach: Floats  # the lowest and the highest plausible value

    @classmethod
    def of(cls, x: CodedMatrix, columns: Indices) -> "TrainingRange":
        """Learn the range of some columns of the training rows."""
        values = x.dense[:, x.slots(columns)]
        is_missing = np.isnan(values)
        if is_missing.any():
            values = np.where(is_missing, np.nanmedian(values, axis=0), values)
        lower_cap, upper_cap = tail_caps(values, weights=None)
        ends = np.array([values.min(axis=0), values.max(axis=0)]).clip(lower_cap, upper_cap)

        # An outlier among the training rows must not pass for a long tail.
        is_outlier = (values < lower_cap) | (values > upper_cap)
        typical = np.where(is_outlier, np.median(values, axis=0), values)
        low, bulk_low, bulk_high, high = np.quantile(typical, [0, TAIL, 1 - TAIL, 1], axis=0)
        # However short the tail, a value within one more range is plausible.
        room_below = np.maximum(MISTYPED_TAILS * (bulk_low - low), high - low)
        room_above = np.maximum(MISTYPED_TAILS * (high - bulk_high), high - low)
        reach = [np.minimum(low - room_below, ends[0]), np.maximum(high + room_above, ends[1])]
        return cls(columns, ends, np.array(reach))

    def _cells(self, x: CodedMatrix) -> Floats:
        return x.dense[:, x.slots(self.columns)]

    def _ranges_beyond(self, cells: Floats) -> Floats:
        """Measure how far each cell lies outside its column's range, in lengths of that range."""
        spans = np.ptp(self.ends, axis=0)
        excess = np.nan_to_num(np.abs(cells - cells.clip(*self.ends)))
        return excess / np.where(spans > 0, spans, np.inf)

    def distances(self, x: CodedMatrix) -> Floats:
        """Return how many ranges each row's furthest cell lies outside. Most rows have 0."""
        furthest = self._ranges_beyond(self._cells(x)).max(axis=1, initial=0)
        return furthest.clip(max=MAX_DISTANCE)

    def doubts(self, x: CodedMatrix) -> Floats:
        """Rate from 0 to 1 how open it is whether each row's furthest cell is true or mistyped.

        Doubt begins half a range outside, and is whole where a cell may be taken for mistyped.
        """
        cells = self._cells(x)
        lowest, highest = self.reach
        is_mistyped = ((cells < lowest) | (cells > highest)).any(axis=1)
        return np.where(is_mistyped, 1, (2 * self.distances(x) - 1).clip(0, 1))

    def readings(self) -> tuple["TrainingRange", "TrainingRange"]:
        """Return a range that believes every cell, and one that believes none outside it."""
        everything = np.broadcast_to([[-np.inf], [np.inf]], self.ends.shape)
        return replace(self, reach=everything), replace(self, reach=self.ends)

    def without_mistyped_cells(self, x: CodedMatrix) -> CodedMatrix:
        """Set each implausible cell to the nearer end of its column's range."""
        cells = self._cells(x)
        lowest, highest = self.reach
        is_mistyped = (cells < lowest) | (cells > highest)
        if not is_mistyped.any():
            return x
        dense = x.dense.copy()
        dense[:, x.slots(self.columns)] = np.where(is_mistyped, cells.clip(*self.ends), cells)
        return x.with_dense(dense)

    def warn_of_far_cells(self, x: CodedMatrix, names: list[str]) -> None:
        """Warn of cells that lie more than one range outside. `names` are of all coded columns."""
        cells = self._cells(x)
        rows, slots = np.nonzero(self._ranges_beyond(cells) > 1)
        if not len(rows):
            return
        value = cells[rows[0], slots[0]]
        position = describe_position((rows[0], self.columns[slots[0]]), names)
        low, high = self.ends[:, slots[0]]
        message = (
            f"The value {value:g} in {position} is far beyond the training range, which is "
            f"{low:g} to {high:g} with outliers capped."
        )
        if len(rows) > 1:
            columns = listing([names[j] for j in self.columns[np.unique(slots)]])
            message += f" There are {len(rows)} such cells, in {columns}."
        warn(f"{message} Check it, since its prediction is a guess.")

"""New cells beyond the training range: which are believed, and how far out they lie."""

from dataclasses import dataclass

import numpy as np

from .._input.arrays import describe_position, listing
from .._input.scaling import TAIL, tail_caps
from .._types import Floats, Indices
from ..exceptions import warn
from ..storage import Stored

# A value is a gross error if it lies so many times the length of its column's tail beyond the rest.
GROSS_GAP = 10


@dataclass(frozen=True)
class Edges(Stored, home="ppmsdr"):
    """A long tail makes a far larger unit likely. After a short one, such a cell is mistyped."""

    columns: Indices
    ends: Floats  # of their training values, with outliers capped
    reach: Floats  # the lowest and the highest value that is believed

    @classmethod
    def of(cls, values: Floats, columns: Indices) -> "Edges":
        x = values[:, columns]
        x = np.where(np.isnan(x), np.nanmedian(x, axis=0), x) if np.isnan(x).any() else x
        caps = tail_caps(x, None)
        plain = np.where((x < caps[0]) | (x > caps[1]), np.median(x, axis=0), x)
        low, inner_low, inner_high, high = np.quantile(plain, [0, TAIL, 1 - TAIL, 1], axis=0)
        room = np.maximum(GROSS_GAP * np.array([inner_low - low, high - inner_high]), high - low)
        ends = np.array([x.min(axis=0), x.max(axis=0)]).clip(*caps)
        reach = [np.minimum(low - room[0], ends[0]), np.maximum(high + room[1], ends[1])]
        return cls(columns, ends, np.array(reach))

    def _beyond(self, values: Floats) -> Floats:
        """For each cell, in ranges of its column."""
        x, span = values[:, self.columns], np.ptp(self.ends, axis=0)
        return np.nan_to_num(np.abs(x - x.clip(*self.ends))) / np.where(span > 0, span, np.inf)

    def believed(self, values: Floats) -> tuple[Floats, Floats]:
        """The rows with mistyped cells set to the end of their range, and each row's distance."""
        x, distances = values[:, self.columns], self._beyond(values).max(axis=1, initial=0)
        if (is_wrong := (x < self.reach[0]) | (x > self.reach[1])).any():
            values = values.copy()
            values[:, self.columns] = np.where(is_wrong, x.clip(*self.ends), x)
        return values, distances.clip(max=GROSS_GAP)

    def warn_of_far_cells(self, values: Floats, names: list[str]) -> None:
        rows, slots = np.nonzero(self._beyond(values) > 1)
        if len(rows):
            cell, (low, high) = (rows[0], self.columns[slots[0]]), self.ends[:, slots[0]]
            listed = listing([names[j] for j in self.columns[np.unique(slots)]])
            others = f" There are {len(rows)} such cells, in {listed}." * (len(rows) > 1)
            warn(
                f"The value {values[cell]:g} in {describe_position(cell, names)} is far beyond the training "
                f"range, which is {low:g} to {high:g} with outliers capped.{others} Check it, "
                "since its prediction is a guess."
            )

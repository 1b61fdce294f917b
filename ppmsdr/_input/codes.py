"""Warns of numbers such as 999 or −99 that may stand for a missing value."""

import re

import numpy as np

from .._kernels.spikes import spiked_columns
from .._types import Floats, Indices
from ..exceptions import warn
from .arrays import listing

# Surveys use −1, −6 to −8, and runs of one digit, perhaps with another at the end.
USUAL_CODE = re.compile(r"-?(9+[678]?|8{2,}|7{2,}|9+\.9+)|-[1678]")
# With so many different values, a column is a measurement.
MEASURED_VALUES = 20
# So many codes may lie side by side, as 97, 98 and 99 do.
MOST_CODES = 4


def warn_of_codes(values: Floats, names: list[str]) -> None:
    """Warn of any lowest or highest value of a column that repeats far from all its others."""
    suspects = [
        f"{value:.10g} in {names[j]}"
        for j in spiked_columns(values)
        for value in _codes_in(values[:, j])
    ]
    if suspects:
        warn(
            "These values repeat far apart from all others in their column: "
            f"{listing(suspects, most=20)}. "
            "If they are codes for a missing value, replace them by NaN."
        )


def _codes_in(column: Floats) -> list[float]:
    """List the values at the two ends of a column that look like codes."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(distinct) < 3:
        return []
    lowest = _codes_at_start(distinct, counts)
    highest = _codes_at_start(distinct[::-1], counts[::-1])
    return [*lowest, *highest[::-1]]


def _codes_at_start(distinct: Floats, counts: Indices) -> list[float]:
    """List the first few of some ordered values, if they stand apart from the rest as codes do.

    A spike at 0 is honest, and so is one among a few designed values, such as doses. So they must
    be spelt like usual codes, or be one whole number far from a measurement.
    """
    gaps = np.abs(np.diff(distinct))
    is_measured = len(distinct) >= MEASURED_VALUES
    for size in range(min(MOST_CODES, len(distinct) - 2), 0, -1):
        values = distinct[:size]
        n_rows = counts[:size].sum()
        if n_rows == 1 or 0 in values:
            continue
        # The other end may be a code too. With two values left, the smaller gap stands in.
        inner_range = np.ptp(distinct[size:-1]) or gaps[size - 1 :].min()
        is_far = gaps[size - 1] > 2 * inner_range
        is_apart = gaps[size - 1] > inner_range if is_measured else is_far
        # Among incomes, only its sign sets −99 apart. A scale may well start at −1.
        is_apart |= values.max() < -1 and distinct[size] >= 0
        are_usual = all(USUAL_CODE.fullmatch(f"{value:.10g}") for value in values)
        # A cap, or a copied outlier, is seldom a whole number.
        is_stray = size == 1 and is_far and len(distinct) > MEASURED_VALUES and values[0] % 1 == 0
        if (is_apart and are_usual) or (is_stray and n_rows < counts.sum() / 2):
            return values.tolist()
    return []

"""Warns of numbers such as 999 or −99 that may stand for a missing value."""

import re

import numpy as np

from .._kernels.spikes import spiked_columns
from .._types import Floats
from ..exceptions import warn
from .arrays import listing

# The codes that surveys use are −1, and runs of one digit, perhaps with another at the end.
USUAL_CODE = re.compile(r"-?(9+[678]?|8{2,}|7{2,}|9+\.9+)|-1")
# With so many different values, a column is a measurement.
MEASURED_VALUES = 20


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
    """List which of the two ends of a column look like codes.

    A spike at 0 is honest, and so is one among a few designed values, such as doses. So an end must
    be spelt like a usual code, or be a whole number far from a measurement.
    """
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    gaps = np.diff(distinct)
    # With three values there is no inner range, so the smaller gap stands in.
    inner_range = np.ptp(distinct[1:-1]) or gaps.min()
    codes = []
    for end in (0, -1):
        value = distinct[end]
        if counts[end] == 1 or value == 0:
            continue
        is_far = gaps[end] > 2 * inner_range
        is_apart = gaps[end] > inner_range if len(distinct) >= MEASURED_VALUES else is_far
        is_usual_code = is_apart and USUAL_CODE.fullmatch(f"{value:.10g}")
        is_stray = is_far and len(distinct) > MEASURED_VALUES and counts[end] < counts.sum() / 2
        # A cap, or a copied outlier, is seldom a whole number.
        if is_usual_code or (is_stray and value % 1 == 0):
            codes.append(value)
    return codes

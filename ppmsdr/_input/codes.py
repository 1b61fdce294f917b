"""Warns of numbers such as 999 or −99 that may stand for a missing value."""

import re

import numpy as np

from .._kernels.spikes import spiked_columns
from .._types import Floats
from ..exceptions import warn
from .arrays import listing
from .coded import narrow

# The codes that surveys use are runs of one digit, perhaps with another at the end.
CODE = re.compile(r"-?(9+[678]?|8{2,}|7{2,}|9+\.9+)|-1")
# With so many other values, a column is a measurement, and any repeat far from them is suspect.
MEASURED = 20


def warn_of_codes(values: Floats, names: list[str]) -> None:
    values, places = narrow(values)
    found = [
        f"{value:.10g} in {names[places[j]]}"
        for j in spiked_columns(values)
        for value in _codes(values[:, j])
    ]
    if found:
        warn(
            f"These values repeat far apart from all others in their column: {listing(found, 20)}. "
            "If they are codes for a missing value, replace them by NaN."
        )


def _codes(column: Floats) -> list[float]:
    """A spike at 0 is honest, and so is one of a few designed values, such as doses."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    inner, found = np.ptp(distinct[1:-1]) or np.diff(distinct).min(), []
    for end, gap in ((0, distinct[1] - distinct[0]), (-1, distinct[-1] - distinct[-2])):
        is_usual = CODE.fullmatch(f"{distinct[end]:.10g}") and gap > inner * (
            1 + (len(distinct) < MEASURED)
        )
        is_far = len(distinct) > MEASURED and gap > 2 * inner and counts[end] < counts.sum() / 2
        is_whole = distinct[end] % 1 == 0  # a cap or a copied outlier seldom is
        if counts[end] > 1 and distinct[end] != 0 and (is_usual or (is_far and is_whole)):
            found.append(distinct[end])
    return found

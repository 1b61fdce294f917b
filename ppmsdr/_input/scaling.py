"""Centres and scales columns."""

import numpy as np

from .._types import Floats


def centred(x: Floats) -> tuple[Floats, Floats]:
    """x less the mean of each column, and that mean."""
    # Measuring from the first row keeps digits, and makes a constant column exactly 0.
    deviations = x - x[0]
    offset = deviations.mean(axis=0)
    deviations -= offset
    return deviations, x[0] + offset


def standardised(x: Floats) -> tuple[Floats, Floats, Floats]:
    """x in standard deviations from its mean, the mean, and the unit. Constant columns become 0."""
    scaled, mean = centred(x)
    unit = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / (len(x) - 1))
    unit[unit == 0] = 1
    scaled /= unit
    return scaled, mean, unit

"""How alike two sets of points are."""

from typing import Any

import numpy as np

from .._input.rows import require_same_rows
from .._input.scaling import centred
from .._input.table import predictors
from .._kernels.dcor import DistanceCorrelation
from .._types import Floats


def dcor(x: Any, y: Any) -> float:
    """Give the distance correlation of two vectors or matrices, as R's ``energy::dcor``.

    Memory is linear in the rows, and time quadratic.

    Parameters
    ----------
    x : vector, array or DataFrame
        Numbers, with a row for each observation.
    y : vector, array or DataFrame
        Other numbers for the same rows.

    Returns
    -------
    float
        A number from 0 to 1. It is 0 if either side is constant.

    References
    ----------
    Székely, Rizzo and Bakirov (2007). Distance correlation. doi:10.1214/009053607000000505.

    Examples
    --------
    >>> from ppmsdr import dcor
    >>> round(dcor([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4]), 4)
    0.5159
    """
    x_points = _unit_points(x, "x")
    y_points = _unit_points(y, "y")
    require_same_rows("y", y, y_points.shape[1], x, x_points.shape[1])
    no_cap = np.inf  # on the distances in y
    return DistanceCorrelation(y_points, no_cap)(x_points)


def _unit_points(given: Any, name: str) -> Floats:
    """Return the rows as the columns of a C array, centred and scaled to lie within ±1.

    Neither step changes the correlation, but they keep squared distances within a float's range.
    """
    deviations, _ = centred(predictors(given, name).values)
    largest = np.abs(deviations).max()
    return np.array(deviations.T / (largest or 1), order="C")

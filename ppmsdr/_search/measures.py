"""How alike two sets of points are."""

from typing import Any

import numpy as np

from .._input.rows import require_same_rows
from .._input.scaling import centred
from .._input.table import predictors
from .._kernels.dcor import DistanceCorrelation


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
    first, second = (centred(predictors(*side).values)[0].T for side in ((x, "x"), (y, "y")))
    require_same_rows("y", y, second.shape[1], x, first.shape[1])
    first, second = (
        np.array(side / (np.abs(side).max() or 1), order="C") for side in (first, second)
    )
    return DistanceCorrelation(second, np.inf)(first)

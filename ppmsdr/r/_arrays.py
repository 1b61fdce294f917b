"""R's ``matrix``, ``scale`` and ``quantile``."""

from typing import Any

import numpy as np

from .._input.arguments import integer
from .._input.table import labelled_like, predictors, require_measurable, require_varying
from .._types import Floats


def matrix(
    data: Any, nrow: int | None = None, ncol: int | None = None, byrow: bool = False
) -> np.ndarray:
    """A matrix filled by column, as R's ``matrix``. Data that divide it evenly are recycled.

    Examples
    --------
    >>> matrix([1, 2, 3, 4, 5, 6], 2).tolist()
    [[1, 3, 5], [2, 4, 6]]
    """
    values = np.ravel(data, order="F")
    columns = 1 if ncol is None else integer("ncol", ncol, 1)
    rows = -(-values.size // columns) if nrow is None else integer("nrow", nrow, 1)
    if nrow is not None and ncol is None:
        columns = -(-values.size // rows)
    if values.size == 0 or (rows * columns) % values.size:
        raise ValueError(f"data has {values.size} values, which do not fill {rows} × {columns}.")
    filled = np.tile(values, rows * columns // values.size)
    return filled.reshape((rows, columns), order="C" if byrow else "F")


def scale(x: Any) -> Any:
    """Centre each column and divide it by its standard deviation (divisor n − 1), as R's ``scale``.

    A DataFrame or Series keeps its labels, and a vector stays a vector.

    Examples
    --------
    >>> scale([1, 2, 3]).tolist()
    [-1.0, 0.0, 1.0]
    """
    checked = require_measurable(predictors(x))
    values = checked.values
    require_varying(checked, "cannot be scaled")
    return labelled_like(x, (values - values.mean(axis=0)) / values.std(axis=0, ddof=1))


def quantile(ordered: Floats, levels: list[float]) -> list[float]:
    """R's default quantiles of sorted values, to the last bit; NumPy's round differently."""
    result = []
    for level in levels:
        whole, part = divmod(1 + (len(ordered) - 1) * level, 1)
        below, above = ordered.item(int(whole) - 1), ordered.item(int(whole) - (part == 0))
        result.append(below if below == above else (1 - part) * below + part * above)
    return result

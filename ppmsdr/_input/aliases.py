"""Finds the predictors that repeat another, up to location, scale, sign or labels."""

import numpy as np

from .._types import Floats, Mask
from .arrays import chunks
from .scaling import mean_filled, standardised_matrix
from .table import Predictors

# Two predictors are the same if their sketches agree to this share.
SAME_SKETCH = 1e-9


def aliases(x: Predictors, preferred: list[int]) -> dict[int, int]:
    """Map each repeat to the predictor that it repeats: a `preferred` one, or else the first.

    Sorting by a sketch puts equal predictors side by side, without comparing all pairs.
    """
    sketches, varies = _sketches(x)
    order = np.argsort(sketches[0], kind="stable")
    order = order[varies[order]]
    steps = np.abs(np.diff(sketches[:, order]))
    differs_from_last = (steps > SAME_SKETCH * sketches[:, order[1:]]).any(axis=0)
    runs = np.r_[0, differs_from_last.cumsum()]

    originals = {}
    for run in np.unique(runs[1:][~differs_from_last]):
        members = order[runs == run].tolist()
        original, *repeats = sorted(members, key=lambda j: (j not in preferred, j))
        for repeat in repeats:
            originals[repeat] = original
    return originals


def _sketches(x: Predictors) -> tuple[Floats, Mask]:
    """Return two numbers for each predictor, as 2 × predictors, and whether it varies at all.

    Each is the mean square of the products of its standardised columns with a random vector.
    """
    matrix = x.matrix
    probes = np.random.default_rng(0).standard_normal((2, matrix.n_rows))
    squares = np.empty((2, matrix.n_columns))
    varies = np.empty(matrix.n_columns, bool)
    # Each selection from sparse levels is a pass over all of them, so those are taken at once.
    parts = [slice(None)] if x.columns.wide else chunks(matrix.n_columns, matrix.n_rows)
    all_columns = np.arange(matrix.n_columns)
    for part in parts:
        block = matrix.select(all_columns[part])
        # Two columns are filled alike only if their gaps lie in the same rows.
        block = block.with_dense(mean_filled(block.dense))
        scaled, _, spread = standardised_matrix(block, in_place=True)
        squares[:, part] = np.square(scaled.cross(probes).T)
        varies[part] = spread > 0

    n_varying = x.columns.total(varies)
    sketches = np.array([x.columns.total(row) for row in squares]) / n_varying.clip(min=1)
    return sketches, n_varying > 0

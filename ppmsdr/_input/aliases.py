"""Predictors that repeat another, up to location, scale, sign or labels."""

import numpy as np

from .arrays import chunks
from .scaling import mean_filled, standardised
from .table import Predictors

# Two predictors are the same if their sketches agree to this share.
SAME = 1e-9


def aliases(x: Predictors, preferred: list[int]) -> dict[int, int]:
    """Each repeat, with the predictor that it repeats: a `preferred` one, or else the first.

    A predictor's sketch is the mean square of its standardised columns along two random vectors.
    """
    n, width = x.values.shape
    probes = np.random.default_rng(0).standard_normal((2, n))
    squares = np.empty((2, width))
    varies = np.empty(width)
    for part in [slice(None)] if x.columns.wide else chunks(width, n):
        # Gaps are filled alike in both, and so must lie in the same rows.
        scaled, _, spread = standardised(mean_filled(x.values[:, part]))
        squares[:, part], varies[part] = np.square(probes @ scaled), spread > 0
    counts = x.columns.total(varies)
    sketches = np.array([x.columns.total(row) for row in squares]) / counts.clip(min=1)
    order = np.argsort(sketches[0], kind="stable")
    order = order[counts[order] > 0]
    is_new = (np.abs(np.diff(sketches[:, order])) > SAME * sketches[:, order[1:]]).any(axis=0)
    found: dict[int, int] = {}
    runs = np.r_[0, is_new.cumsum()]
    for run in np.unique(runs[1:][~is_new]):
        first, *others = sorted(order[runs == run].tolist(), key=lambda j: (j not in preferred, j))
        found |= dict.fromkeys(others, first)
    return found

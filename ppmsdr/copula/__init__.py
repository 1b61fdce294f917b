"""Copula discriminant analysis, and the rank transforms behind it.

docs/coda.md gives the estimator in five steps. They are `_margins`, `_moments`, `_direction`, the
rules in `_model`, and `_calibration`.

Inside this package a matrix of data has one row per feature, the transpose of the caller's x. The
sorted labels are class 0 and class 1, and the mask `positive` marks the rows of class 1.
"""

from ._correlation import rank_correlation
from ._fit import coda
from ._results import CODAResult, CODASummary, CODATuneResult
from ._scores import npn
from ._tune import coda_tune

__all__ = [
    "CODAResult",
    "CODASummary",
    "CODATuneResult",
    "coda",
    "coda_tune",
    "npn",
    "rank_correlation",
]

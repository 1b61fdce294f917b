"""Copula discriminant analysis, and the rank transforms behind it.

Inside this package a matrix of data has one row per feature, the transpose of the caller's x.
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

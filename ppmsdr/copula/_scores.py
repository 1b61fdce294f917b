"""Normal scores, of training rows and of new ones."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._input.arguments import choice
from .._input.frames import labelled_like
from .._input.knots import ranks_among
from .._input.table import predictors, steadied
from .._kernels.ranks.ranks import midranks
from .._types import Floats
from ._correlation import rank_correlation


def npn(x: Any, method: str = "shrinkage", *, reference: Any = None) -> Any:
    """Give the normal scores of R's ``huge.npn``.

    Each value becomes Φ⁻¹ of its rank in its column. As in huge 1.4 and later, each column of
    scores is then divided by its standard deviation.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The numbers to transform.
    method : {"shrinkage", "truncation", "skeptic"}, default="shrinkage"
        Shrinkage takes rank/(n + 1). Truncation takes rank/n, kept 1/(4 n^¼ √(π ln n)) away from 0
        and 1. As in R, "skeptic" gives no scores but ``rank_correlation(x, sine=True)``.
    reference : array or DataFrame, optional
        The training rows, if x holds new ones. A value beyond their range gets the end score.

    Returns
    -------
    array or DataFrame
        The scores, in the form of x.

    References
    ----------
    Liu, Lafferty and Wasserman (2009). The nonparanormal. JMLR 10, 2295–2328.

    Examples
    --------
    >>> from ppmsdr import npn
    >>> train = [1, 10, 100, 1000, 10000]
    >>> npn(train).round(2).tolist()
    [-1.29, -0.58, 0.0, 0.58, 1.29]
    >>> npn([50, 1e9], reference=train).round(2).tolist()
    [-0.28, 1.29]
    """
    method = choice("method", method, ("shrinkage", "truncation", "skeptic"))
    if method == "skeptic":
        if reference is not None:
            raise ValueError('method="skeptic" gives correlations, not scores of new rows.')
        return rank_correlation(x, sine=True)
    given = predictors(x, "x") if reference is None else predictors(reference, "reference")
    training = steadied(given, least_span=0)
    features = np.ascontiguousarray(training.values.T)
    n = features.shape[1]
    scores = _scores_of_ranks(midranks(features), n, method)
    unit = np.where(np.ptp(scores, axis=1) > 0, scores.std(axis=1, ddof=1), 1)
    if reference is None:
        return labelled_like(x, scores.T / unit)

    ranks = _ranks_of_new_values(features, training.columns.code(x, "x").T)
    scores = _scores_of_ranks(ranks, n, method)
    return labelled_like(x, scores.T / unit, getattr(reference, "columns", None))


def _scores_of_ranks(ranks: Floats, n: int, method: str) -> Floats:
    """Return Φ⁻¹ of ranks among n values, which `method` keeps away from the levels 0 and 1."""
    if method == "shrinkage":
        return ndtri(ranks / (n + 1))
    # This is the truncation level of Liu, Lafferty and Wasserman (2009).
    margin = 1 / (4 * n**0.25 * math.sqrt(math.pi * math.log(n)))
    return ndtri(np.clip(ranks / n, margin, 1 - margin))


def _ranks_of_new_values(training: Floats, new: Floats) -> Floats:
    """Rank new values among each feature's training values. Beyond those, take the end's rank."""
    ordered = np.sort(training)
    inside = np.clip(new, ordered[:, :1], ordered[:, -1:])
    return ranks_among(ordered, inside)

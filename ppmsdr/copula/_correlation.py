"""Spearman's and Kendall's correlation matrices."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import choice, flag
from .._input.arrays import listing
from .._input.frames import as_pandas
from .._input.table import predictors, require_square_fits, steadied
from .._kernels.ranks import kendall
from .._kernels.ranks.ranks import midranks
from .._types import Floats

METHODS = ("spearman", "kendall")


def rank_correlation(x: Any, method: str = "spearman", *, sine: bool = False) -> Any:
    """Give the rank correlations between the columns of x. Ties are allowed.

    Parameters
    ----------
    x : array or DataFrame, n × p
        Numbers, in up to 10,000 columns.
    method : {"spearman", "kendall"}, default="spearman"
        The coefficient. Kendall's is tau-b.
    sine : bool, default=False
        Whether to return 2 sin(πρ/6) or sin(πτ/2), which estimate the correlation of the latent
        normal variables. Such a matrix can have negative eigenvalues.

    Returns
    -------
    array or DataFrame, p × p
        The correlations. A table gives a table.

    References
    ----------
    Han, Zhao and Liu (2013). Copula discriminant analysis. JMLR 14, 629–671.

    Examples
    --------
    >>> from ppmsdr import rank_correlation
    >>> rank_correlation([[1, 10], [2, 30], [3, 20], [4, 90]], "kendall").round(3).tolist()
    [[1.0, 0.667], [0.667, 1.0]]
    """
    method, sine = choice("method", method, METHODS), flag("sine", sine)
    x = as_pandas(x)
    checked = steadied(predictors(x), 0)
    require_square_fits(checked.values.shape[1], "the result is", "Pass fewer columns.")
    if (constant := np.ptp(checked.values, axis=0) == 0).any():
        names = np.array(checked.columns.names)[constant].tolist()
        raise ValueError(f"A constant column has no correlations. Drop {listing(names)} from x.")
    matrix = correlations(np.ascontiguousarray(checked.values.T), method, sine)
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(matrix, index=x.columns, columns=x.columns)
    return matrix


def correlations(features: Floats, method: str, sine: bool) -> Floats:
    """A constant feature is uncorrelated with the others."""
    ranks = midranks(features)
    if method == "spearman":
        ranks -= (ranks.shape[1] + 1) / 2
        matrix = ranks @ ranks.T
    else:
        matrix = _sign_products(ranks)
    lengths = np.sqrt(np.diag(matrix))
    lengths[lengths == 0] = 1
    matrix /= np.outer(lengths, lengths)
    np.clip(matrix, -1, 1, out=matrix)
    if sine:
        factor, angle = (2, math.pi / 6) if method == "spearman" else (1, math.pi / 2)
        matrix *= angle
        np.sin(matrix, out=matrix)
        matrix *= factor
    np.fill_diagonal(matrix, 1)
    return matrix


def unit_ranks(features: Floats) -> Floats:
    """Rows whose products are Spearman's correlations. That of a constant feature is 0."""
    ranks = midranks(features) - (features.shape[1] + 1) / 2
    lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
    return ranks / np.where(lengths > 0, lengths, 1)


def _sign_products(ranks: Floats) -> Floats:
    d, n = ranks.shape
    # Measured nanoseconds per row and pair of features. Setting the bits is paid once a feature.
    bit_sets, counting = n * (0.007 + 0.4 / (d + 1)), 1.6 * math.log2(n)
    lower = kendall.by_bit_sets(ranks) if bit_sets < counting else kendall.by_counting(ranks)
    lower += np.tril(lower, -1).T
    return lower

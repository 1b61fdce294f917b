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
    method = choice("method", method, METHODS)
    sine = flag("sine", sine)
    x = as_pandas(x)
    checked = steadied(predictors(x), least_span=0)
    require_square_fits(checked.values.shape[1], "the result is", "Pass fewer columns.")
    is_constant = np.ptp(checked.values, axis=0) == 0
    if is_constant.any():
        names = np.array(checked.columns.names)[is_constant].tolist()
        raise ValueError(f"A constant column has no correlations. Drop {listing(names)} from x.")
    matrix = correlations(np.ascontiguousarray(checked.values.T), method, sine)
    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(matrix, index=x.columns, columns=x.columns)
    return matrix


def correlations(features: Floats, method: str, sine: bool) -> Floats:
    """Return the rank correlations of the rows of `features`, or with `sine` the latent ones.

    Both coefficients are cosines: Spearman's ρ between centred midranks, and Kendall's tau-b
    between the signs of all pairwise differences. A constant feature is uncorrelated with the rest.
    """
    ranks = midranks(features)
    if method == "spearman":
        ranks -= (ranks.shape[1] + 1) / 2
        matrix = ranks @ ranks.T
    else:
        matrix = _sign_products(ranks)
    lengths = np.sqrt(np.diag(matrix))
    lengths[lengths == 0] = 1
    # The matrix can be large, so all that follows is done in place.
    matrix /= np.outer(lengths, lengths)
    np.clip(matrix, -1, 1, out=matrix)
    if sine and method == "spearman":  # 2 sin(πρ/6)
        matrix *= math.pi / 6
        np.sin(matrix, out=matrix)
        matrix *= 2
    elif sine:  # sin(πτ/2)
        matrix *= math.pi / 2
        np.sin(matrix, out=matrix)
    np.fill_diagonal(matrix, 1)
    return matrix


def unit_ranks(features: Floats) -> Floats:
    """Return centred midranks of length 1, whose inner products are Spearman's correlations.

    The row of a constant feature is 0.
    """
    ranks = midranks(features) - (features.shape[1] + 1) / 2
    lengths = np.linalg.norm(ranks, axis=1, keepdims=True)
    return ranks / np.where(lengths > 0, lengths, 1)


def _sign_products(ranks: Floats) -> Floats:
    """Return Kendall's sums Σ sign(x_ji − x_ji′)·sign(x_li − x_li′) for all features j and l.

    The sum is over the pairs of observations i < i′. It is computed by the faster of two kernels.
    """
    d, n = ranks.shape
    # The costs are measured nanoseconds for each observation and pair of features. The second term
    # for bit sets is that of setting the bits, which is done once for each feature.
    cost_of_bit_sets = n * (0.007 + 0.4 / (d + 1))
    cost_of_counting = 1.6 * math.log2(n)
    if cost_of_bit_sets < cost_of_counting:
        sums = kendall.by_bit_sets(ranks)
    else:
        sums = kendall.by_counting(ranks)
    sums += np.tril(sums, k=-1).T  # The kernels fill only the lower triangle.
    return sums

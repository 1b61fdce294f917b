"""Inverse regression: the columns' canonical correlations with functions F of y.

It counts directions rightly only if the columns are normal given y. It also serves where classes
have more directions than the forward model can try one by one. The rows of F are white.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..._input.clusters import totals
from ..._input.data import Data
from ..._input.scaling import whitener
from ..._kernels.forward.radial import spread_rows
from ..._types import Floats, Indices
from .. import budgets
from ..model.forward import IndexFit
from .dimension import IndexSearch
from .directions import Directions, nothing
from .starts import Proposer

# The chance that a direction is counted, or normal columns are doubted, in error.
LEVEL = 1e-3


def of_normal_columns(search: IndexSearch, best: IndexFit) -> Directions | None:
    """Where columns are normal given y, their means show directions that add little to a fit."""
    if (
        len(best.columns) > budgets.POOL
        or (F := search.family.functions(search.data.target)) is None
    ):
        return None
    proposer = search.proposer
    found, variates = _canonical(proposer, F, best.columns, None)
    if len(variates) <= best.d or not _is_normal_given(proposer, F, best.columns):
        return None
    found = _selected(proposer, F, variates, search.blocks.of(best.columns), None)
    return found if _is_normal_given(proposer, F, found.columns) else None


def of_classes(search: IndexSearch, d: int | None) -> Directions:
    F, blocks = np.asarray(search.family.functions(search.data.target)), search.blocks
    return _selected(search.proposer, F, F, np.flatnonzero(blocks.kept & (blocks.freedom > 0)), d)


def of_fewer_classes(search: IndexSearch, found: Directions) -> Data:
    """The rows of as many classes as the forward model can take. They have no other directions.

    Those are the classes whose mean scores lie furthest apart, and then the largest.
    """
    data, codes = search.data, pd.factorize(search.data.y)[0]
    chosen: Any = np.argsort(-(sizes := np.bincount(codes)), kind="stable")
    if len(sizes) <= budgets.SEARCH_CLASSES:
        return data
    if search.thresholds.associated.any() and found.B.size:
        means = totals(found.scores(data).T, codes) / sizes
        chosen = pd.unique(
            np.r_[spread_rows(np.ascontiguousarray(means), budgets.SEARCH_CLASSES // 2), chosen]
        )
    return data.take(np.flatnonzero(np.isin(codes, chosen[: budgets.SEARCH_CLASSES])))


def _canonical(
    proposer: Proposer, F: Floats, columns: Indices, d: int | None
) -> tuple[Directions, Floats]:
    """So many directions, or those that pass Bartlett's test, and the variates that they follow."""
    white, thresholds = whitener(proposer.covariances(columns, columns)), proposer.thresholds
    left, rho, right = np.linalg.svd(
        white.T @ proposer.design.products(columns, proposer.shares, F), full_matrices=False
    )
    s, r, k, squares = len(left), len(F), np.arange(len(rho)), (rho**2).clip(1e-12, 1 - 1e-12)
    rows = max(thresholds.n - (s + r + 3) / 2, 1)
    gains = -rows * np.log1p(-squares)
    passes = gains[::-1].cumsum()[::-1] > chdtri((s - k) * (r - k), LEVEL)
    d = min(d or max(int(np.cumprod(passes).sum()), 1), len(rho))
    # Each direction errs towards those that were left out, as a regression on its variate does.
    others = np.square(white).sum(axis=1) - np.square(B := white @ left[:, :d]).sum(axis=1)
    se = np.sqrt(np.outer(others.clip(min=0), (1 / squares[:d] - 1) / rows))
    costs = [thresholds.total(proposer.blocks.of(columns), count + 1) for count in range(d)]
    criterion = np.r_[0, gains[:d].cumsum() - costs]
    return Directions(columns, B, se, gains[:d], criterion, "inverse regression"), right[:d] @ F


def _selected(
    proposer: Proposer, F: Floats, variates: Floats, inside: Indices, d: int | None
) -> Directions:
    """Alternate between the predictors that explain some variates, and their best variates."""
    found = nothing()
    for _ in range(3):
        if (start := proposer.regression(variates, F[:0], inside)) is None:
            break
        before, inside = len(variates), proposer.blocks.of(start.columns)
        found, variates = _canonical(proposer, F, start.columns, d)
        if len(variates) == before:
            break
    return found


def _is_normal_given(proposer: Proposer, F: Floats, columns: Indices) -> bool:
    """Whether what F leaves of some columns is symmetric, as variable for any y, and short-tailed.

    The first two are tests of third moments, as in Mardia's.
    """
    if not 0 < len(columns) <= budgets.POOL:  # more have too many third moments to test
        return False
    rest = proposer.residualise(proposer.design.rows(columns), F)
    shares = proposer.shares
    n = proposer.thresholds.n
    U = proposer.white(rest).T @ rest
    s, pairs = len(U), (U[:, None] * U * shares).reshape(-1, len(shares))
    kurtosis = rest**4 @ shares / (np.square(rest**2 @ shares) + 1e-300) - 3
    return bool(
        n / 6 * np.square(pairs @ U.T).sum() < chdtri(s * (s + 1) * (s + 2) / 6, LEVEL)
        and n / 2 * np.square(pairs @ F.T).sum() < chdtri(s * (s + 1) / 2 * len(F), LEVEL)
        and n / 24 * np.square(kurtosis).max() < 2 * chdtri(1, LEVEL / len(rest))
    )

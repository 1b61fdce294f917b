"""Inverse regression: the columns' canonical correlations with functions F of y.

It counts directions rightly only if the columns are normal given y, or if there are too many for
the forward model to try one by one. The rows of F are white.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .._types import Floats, Indices
from .starts import Proposer

# The chance that a direction is counted, or normal columns are doubted, in error.
LEVEL = 1e-3
# More columns than this have too many third moments to test, and are not taken for normal.
MOST_NORMAL = 20


class Canonical(NamedTuple):
    columns: Indices
    B: Floats  # columns × the directions that pass Bartlett's test
    variates: Floats  # the functions of y that they follow
    gains: Floats  # what each adds to twice the log-likelihood


def canonical(
    proposer: Proposer, F: Floats, columns: Indices, wanted: int | None = None
) -> Canonical:
    X = proposer.X[columns]
    white = proposer.white(X)
    left, rho, right = np.linalg.svd(white.T @ (X * proposer.shares @ F.T), full_matrices=False)
    s, r, k = len(left), len(F), np.arange(len(rho))
    gains = -max(proposer.thresholds.n - (s + r + 3) / 2, 0) * np.log1p(
        -(rho**2).clip(max=1 - 1e-12)
    )
    passes = gains[::-1].cumsum()[::-1] > chdtri((s - k) * (r - k), LEVEL)
    d = wanted or max(int(np.cumprod(passes).sum()), 1)
    return Canonical(columns, white @ left[:, :d], right[:d] @ F, gains[:d])


def selected(
    proposer: Proposer, F: Floats, variates: Floats, inside: Indices, wanted: int | None
) -> Canonical | None:
    """Alternate between the predictors that explain some variates, and their best variates."""
    found = None
    for _ in range(3):
        if (start := proposer.regression(variates, F[:0], inside)) is None:
            break
        found, before = canonical(proposer, F, start.columns, wanted), len(variates)
        variates, inside = found.variates, proposer.blocks.of(start.columns)
        if len(variates) == before:
            break
    return found


def is_normal_given(proposer: Proposer, F: Floats, columns: Indices) -> bool:
    """Whether what F leaves of some columns is symmetric, short-tailed, and as variable for any y.

    The first and the last are Mardia's third moments, of the residuals and then with F.
    """
    rest, shares, n = (
        proposer.beside(proposer.X[columns], F),
        proposer.shares,
        proposer.thresholds.n,
    )
    if len(columns) > MOST_NORMAL:
        return False
    U = proposer.white(rest).T @ rest
    s, pairs = len(U), (U[:, None] * U * shares).reshape(-1, len(shares))
    kurtosis = rest**4 @ shares / (np.square(rest**2 @ shares) + 1e-300) - 3
    return bool(
        n / 6 * np.square(pairs @ U.T).sum() < chdtri(s * (s + 1) * (s + 2) / 6, LEVEL)
        and n / 2 * np.square(pairs @ F.T).sum() < chdtri(s * (s + 1) / 2 * len(F), LEVEL)
        and n / 24 * np.square(kurtosis).max() < 2 * chdtri(1, LEVEL / s)
    )

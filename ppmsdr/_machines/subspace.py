"""From Θ to directions."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr

from .._kernels.model.directions import orient, principal_directions
from .._types import Floats, Mask

# R's rank counts the eigenvalues of M above 1e-14 of the largest, which is this squared.
R_NULL = 1e-7


class Eigensystem(NamedTuple):
    vectors: Floats  # orthonormal rows
    values: Floats  # their eigenvalues in M
    rank: int  # how many of them are more than noise


def by_slopes(theta: Floats, null_direction: float) -> Eigensystem:
    """As in R: in order of the slopes' lengths, with LAPACK's signs. `theta` is the kernels'."""
    vectors, singular, rank = principal_directions(theta, null_direction)
    orient(vectors[:rank], singular[:rank])
    return Eigensystem(vectors, singular**2, rank)


def span_of(columns: Floats) -> Floats:
    """The Q of a tall matrix. At these sizes NumPy's ``qr`` takes five times as long."""
    return dorgqr(*dgeqrf(columns)[:2], overwrite_a=True)[0]


def by_scores(theta: Floats, axes: Floats, trend: Floats) -> Floats:
    """Orthonormal rows whose first k span the slopes of the scores' first k principal `axes`.

    Each makes its scores rise with y, whose covariances with the columns are `trend`.
    """
    slopes, vectors = theta[:, 1:], np.zeros((axes.shape[1], len(trend)))
    # Householder's method keeps the digits of small rows, in other units, if they come last.
    sizes = np.abs(slopes).max(axis=0)
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if len(vectors):
        vectors[:, used] = span_of(slopes[:, used].T @ axes).T
    return np.where((vectors @ trend < 0)[:, None], 0 - vectors, vectors)


def completed(vectors: Floats, used: Mask, count: int) -> Floats:
    """The first `count` columns of an orthonormal basis that starts with the rows of `vectors`.

    It spans the `used` predictors first. Then come the others, last first, as in R. An
    eigendecomposition of M would leak rounding into them, and they would look selected.
    """
    basis, known = np.zeros((len(used), count)), min(len(vectors), count)
    active = np.flatnonzero(used)
    basis[:, :known] = vectors[:known].T
    if known < (spanned := min(len(active), count)):
        square = np.zeros((len(active), spanned), order="F")
        square[:, :known], tau = dgeqrf(vectors[:, active].T)[:2]
        basis[active, known:spanned] = dorgqr(square, tau, overwrite_a=True)[0][:, known:]
    basis[np.flatnonzero(~used)[::-1][: count - spanned], np.arange(spanned, count)] = 1
    return basis

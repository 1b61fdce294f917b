"""Turns the machines' slopes into directions.

Here, as in all solvers, `theta` is machines × (1 + columns), with the intercepts first. Its slopes
are Bᵀ in the notation of docs/method.md.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr

from .._kernels.model.directions import orient, principal_directions
from .._types import Floats, Mask

# Under R's solver, a singular value of B counts towards the rank if it exceeds this share of the
# largest. For the eigenvalues of M = BBᵀ that is 1e-14, which is about their rounding.
R_NULL_DIRECTION = 1e-7


class Eigensystem(NamedTuple):
    """The leading eigenvectors of the working matrix M."""

    vectors: Floats  # as orthonormal rows
    values: Floats  # decreasing
    rank: int  # how many of them are more than noise


def eigensystem_of_slopes(theta: Floats, null_direction: float) -> Eigensystem:
    """Return the eigensystem of M = BBᵀ, as R does, with signs that imitate LAPACK's.

    The rank counts the singular values of B above `null_direction` times the largest.
    """
    vectors, singular, rank = principal_directions(theta, null_direction)
    orient(vectors[:rank], singular[:rank])
    return Eigensystem(vectors, singular**2, rank)


def span_of(columns: Floats) -> Floats:
    """Return Q in the thin QR decomposition of a tall matrix.

    It calls LAPACK directly, since on small matrices NumPy's ``qr`` takes five times as long.
    """
    reflectors, tau, _, _ = dgeqrf(columns)
    q, _, _ = dorgqr(reflectors, tau, overwrite_a=True)
    return q


def by_scores(theta: Floats, axes: Floats, trend: Floats) -> Floats:
    """Return orthonormal rows, of which the first k span the first k columns of B·axes.

    `axes` is machines × rank, and holds the principal axes of the machines' scores. `trend` is each
    column's covariance with y. It gives each direction the sign whose scores rise with y.
    """
    slopes = theta[:, 1:]
    rank = axes.shape[1]
    vectors = np.zeros((rank, len(trend)))
    if rank == 0:
        return vectors
    # The columns may differ in units. Householder's method keeps the digits of small rows of B if
    # they come last.
    sizes = np.abs(slopes).max(axis=0)
    used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    vectors[:, used] = span_of(slopes[:, used].T @ axes).T
    falls_with_y = vectors @ trend < 0
    return np.where(falls_with_y[:, None], 0 - vectors, vectors)  # Negation would give −0.


def completed_basis(vectors: Floats, is_used: Mask, count: int) -> Floats:
    """Return the first `count` columns of an orthonormal basis that starts with some `vectors`.

    The `vectors` are rows, and are 0 outside the predictors in use. The basis spans those
    predictors first. Then come the unit vectors of the others, last first, as in R. An
    eigendecomposition of M would leak rounding into the others, and they would look selected.
    """
    used = np.flatnonzero(is_used)
    n_given = min(len(vectors), count)
    n_within_used = min(len(used), count)
    basis = np.zeros((len(is_used), count))
    basis[:, :n_given] = vectors[:n_given].T

    if n_given < n_within_used:
        # The further columns of Q, in the QR decomposition of the vectors, are orthogonal to them.
        reflectors = np.zeros((len(used), n_within_used), order="F")
        reflectors[:, :n_given], tau, _, _ = dgeqrf(vectors[:, used].T)
        q, _, _ = dorgqr(reflectors, tau, overwrite_a=True)
        basis[used, n_given:n_within_used] = q[:, n_given:]

    unused = np.flatnonzero(~is_used)[::-1]
    basis[unused[: count - n_within_used], np.arange(n_within_used, count)] = 1
    return basis

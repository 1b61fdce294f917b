"""Makes a matrix of rank correlations positive semidefinite."""

import numpy as np

from .._types import Floats

# The max-norm search stops when its distance is within this share of the least possible.
DUALITY_GAP = 0.05
MAX_ROUNDS = 300
# If clipping changes no entry by this much, any negative eigenvalues are only rounding.
NEGLIGIBLE_CHANGE = 1e-12


def clip(matrix: Floats) -> Floats:
    """Return the symmetric matrix with its negative eigenvalues set to 0."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    is_negative = eigenvalues < 0
    root = eigenvectors[:, is_negative] * np.sqrt(-eigenvalues[is_negative])
    return matrix + root @ root.T


def max_norm(R: Floats) -> tuple[Floats, bool]:
    """Return the semidefinite P that minimises max|P − R|, and whether the search converged.

    The search is ADMM on the constraint P − R = E, with the scaled dual variable U. A round is::

        V = P − R + U
        U = the projection of V on an ℓ₁ ball, which leaves E = V − U
        M = R + E − U
        P = clip(M)

    Clipping adds a semidefinite W = P − M, so no P can be nearer to R than −⟨W, R⟩/‖W‖₁. The
    search stops once its best distance is within `DUALITY_GAP` of the best such bound.
    """
    M = R
    P = best = clip(M)
    best_distance = np.abs(P - R).max()
    if best_distance < NEGLIGIBLE_CHANGE:
        return best, True
    radius = np.abs(P - R).sum()  # It sets ADMM's step size, and does not affect the minimum.
    U = np.zeros_like(R)
    lower_bound = 0.0
    for _ in range(MAX_ROUNDS):
        W = P - M
        if W.any():
            lower_bound = max(lower_bound, -np.vdot(W, R) / np.abs(W).sum())
        distance = np.abs(P - R).max()
        if distance < best_distance:
            best = P
            best_distance = distance
        if best_distance <= (1 + DUALITY_GAP) * lower_bound:
            return best, True

        V = P - R + U
        U = _onto_l1_ball(V, radius)
        M = R + V - 2 * U
        P = clip(M)
    return best, False


def _onto_l1_ball(values: Floats, radius: float) -> Floats:
    """Return the nearest array whose absolute values add up to at most `radius`.

    That is a soft threshold. With s_k the sum of the k largest sizes, it is the largest
    (s_k − radius)/k, or 0 if the array is inside the ball already.
    """
    sizes = np.sort(np.abs(values), axis=None)[::-1]
    largest = ((np.cumsum(sizes) - radius) / np.arange(1, sizes.size + 1)).max()
    threshold = max(largest, 0)
    return values - np.clip(values, -threshold, threshold)

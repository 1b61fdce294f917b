"""Makes a matrix of rank correlations positive semidefinite."""

import numpy as np

from .._types import Floats

# The max-norm search stops when its distance is within this share of the least possible.
GAP = 0.05
MAX_ROUNDS = 300


def clip(matrix: Floats) -> Floats:
    """Set the negative eigenvalues to 0."""
    values, vectors = np.linalg.eigh(matrix)
    negative = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return matrix + negative @ negative.T


def max_norm(matrix: Floats) -> tuple[Floats, bool]:
    """The semidefinite matrix whose largest change is least, by ADMM, and whether it converged."""
    best = candidate = clip(matrix)
    least, bound = np.abs(best - matrix).max(), 0.0
    if least < 1e-12:  # the negative eigenvalues, if any, are rounding
        return best, True
    radius = np.abs(best - matrix).sum()
    target, dual = matrix, np.zeros_like(matrix)
    for _ in range(MAX_ROUNDS):
        # What clipping adds is semidefinite, so it certifies a distance that none can beat.
        added = candidate - target
        if added.any():
            bound = max(bound, -np.vdot(added, matrix) / np.abs(added).sum())
        if (distance := np.abs(candidate - matrix).max()) < least:
            best, least = candidate, distance
        if least <= (1 + GAP) * bound:
            return best, True
        change = candidate - matrix + dual
        dual = _onto_l1_ball(change, radius)
        target = matrix + change - 2 * dual
        candidate = clip(target)
    return best, False


def _onto_l1_ball(values: Floats, radius: float) -> Floats:
    sizes = np.sort(np.abs(values), axis=None)[::-1]
    threshold = max(((np.cumsum(sizes) - radius) / np.arange(1, sizes.size + 1)).max(), 0)
    return values - np.clip(values, -threshold, threshold)

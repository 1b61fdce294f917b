"""Functions of y that a direction of x can follow."""

import numpy as np
from scipy.special import ndtr

from .._input.scaling import centred, normal_scores, whitener
from .._types import Floats

COSINES = 4


def orthonormal(rows: Floats) -> Floats:
    return whitener(rows @ rows.T).T @ rows


def functions_of_y(y: Floats, is_classes: bool, weights: Floats | None) -> Floats:
    """Orthonormal rows that span the class indicators, or smooth functions of the ranks.

    Each entry is multiplied by the root of its row's weight.
    """
    codes = np.unique(y, return_inverse=True)[1]
    sizes = np.bincount(codes, weights)
    table = (
        np.eye(len(sizes)) if is_classes else _smooth(sizes, min(COSINES, round(sizes.sum()) // 10))
    )
    return orthonormal(
        centred(table[codes], weights)[0].T * (1 if weights is None else np.sqrt(weights))
    )


def _smooth(sizes: np.ndarray, cosines: int) -> Floats:
    scores = normal_scores(sizes)
    return np.c_[scores, np.cos(np.pi * np.outer(ndtr(scores), np.arange(1, cosines + 1)))]

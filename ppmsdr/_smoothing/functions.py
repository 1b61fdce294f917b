"""Functions of y that a direction of x can follow."""

import numpy as np
from scipy.special import ndtr

from .._input.scaling import centred, normal_scores, whitener
from .._types import Floats

# A numeric y gets a cosine for each so many rows, up to the second number.
ROWS_PER_COSINE = 10
MAX_COSINES = 4


def functions_of_y(y: Floats, is_classes: bool, weights: Floats | None) -> Floats:
    """Return an orthonormal basis of centred functions of y, as functions × rows.

    It spans the indicators of the classes, or else smooth functions of the ranks. Each entry is
    multiplied by the root of its row's weight.
    """
    _, codes = np.unique(y, return_inverse=True)
    sizes = np.bincount(codes, weights)
    by_value = np.eye(len(sizes)) if is_classes else _functions_of_ranks(sizes)
    deviations, _ = centred(by_value[codes], weights)
    functions = deviations.T if weights is None else deviations.T * np.sqrt(weights)
    return whitener(functions @ functions.T).T @ functions


def _functions_of_ranks(sizes: np.ndarray) -> Floats:
    """Return for each value of y its normal score, and cos(πku) of its rank u for k = 1, 2, …"""
    n_cosines = min(MAX_COSINES, round(sizes.sum()) // ROWS_PER_COSINE)
    scores = normal_scores(sizes)
    frequencies = np.arange(1, n_cosines + 1)
    return np.c_[scores, np.cos(np.pi * np.outer(ndtr(scores), frequencies))]

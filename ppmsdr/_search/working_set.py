"""The working set of a sparse solver: the coefficients that it moves, while the rest stay 0."""

import numpy as np

from .._types import Floats, Mask


def admit(working: Mask, near: Mask, excess: Floats, newcomers: int) -> None:
    """Add those `near` to entering, by decreasing `excess`: `newcomers`, or half the set's size."""
    outside = np.flatnonzero(near & ~working)
    room = max(newcomers, np.count_nonzero(working) // 2)
    working[outside[np.argsort(-excess[outside], kind="stable")[:room]]] = True

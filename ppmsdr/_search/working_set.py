"""The working set of a sparse solver: the coefficients that it moves, while the rest stay 0."""

import numpy as np

from .._types import Floats, Mask


def admit(working: Mask, near: Mask, excess: Floats, newcomers: int) -> None:
    """Add to the `working` set, in place, the coefficients that are `near` to entering.

    Those with the largest `excess` go first. At most `newcomers` are added, or half the size of
    the set if that is more, so that a large set grows geometrically.
    """
    candidates = np.flatnonzero(near & ~working)
    order = np.argsort(-excess[candidates], kind="stable")
    room = max(newcomers, np.count_nonzero(working) // 2)
    working[candidates[order[:room]]] = True

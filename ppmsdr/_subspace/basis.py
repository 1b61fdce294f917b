"""Directions as the columns of a basis: which predictors they use, and their labels."""

from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.columns import Columns
from .._input.frames import frame_like
from .._types import Floats, Mask

# A predictor is selected when its row of the basis has a larger norm than this, as in R.
SELECTED = 1e-6


def per_unit(basis: Floats, unit: Floats | None) -> Floats:
    """Express the directions, which are the columns of `basis`, for standardised predictors.

    `unit` is the standard deviation of each column of x. Each direction gets length 1, or stays 0.
    If `unit` is None, the basis is returned as it is.
    """
    if unit is None:
        return basis
    scaled = basis * unit[:, None]
    lengths = np.hypot.reduce(np.abs(scaled), axis=0)  # Squares could overflow or underflow.
    return scaled / np.where(lengths > 0, lengths, 1)


def selection(basis: Floats, unit: Floats | None, columns: Columns, tol: float = SELECTED) -> Mask:
    """Mark the predictors whose rows of the standardised basis have a norm above `tol`.

    A factor has a row for each level, and those rows count together.
    """
    squares = np.square(per_unit(basis, unit)).sum(axis=1)
    return np.sqrt(columns.total(squares)) > tol


def direction_names(d: int) -> list[str]:
    """Return R's names for d directions: Dir1, Dir2, and so on."""
    return [f"Dir{i + 1}" for i in range(d)]


def basis_frame(basis: Floats, names: list[str]) -> pd.DataFrame:
    """Return a copy of the basis as a table, whose rows have the given names."""
    return pd.DataFrame(basis, index=names, columns=direction_names(basis.shape[1]), copy=True)


def wanted_directions(d: Any, rank: int, cure: str = "refit with a smaller lambda_") -> int:
    """Check the caller's number of directions against the rank of the fit.

    A `d` of None stands for as many as there are, up to two. `cure` is the advice for an empty fit.
    """
    if rank == 0:
        raise ValueError(
            f"The fit selects no predictor, so it has rank 0 and no direction. Please {cure}."
        )
    if d is None:
        return min(2, rank)
    count = integer("d", d, 1)
    if count > rank:
        raise ValueError(
            f"d = {d} is above the rank of the fit, which is {rank}. Lower d, or leave it out."
        )
    return count


def scores_like(x: Any, scores: Floats) -> Any:
    """Return the scores of the rows of x, as a table of the same library if x is one."""
    return frame_like(x, scores, direction_names(scores.shape[1]))

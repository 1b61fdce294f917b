"""Directions as the columns of a basis: which predictors they use, and their labels."""

from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import integer
from .._input.frames import frame_like
from .._input.table import Columns
from .._types import Floats, Mask

# A predictor is selected when its row of the basis has a larger norm than this, as in R.
SELECTED = 1e-6


def standard_lengths(basis: Floats, unit: Floats) -> Floats:
    """The length of each direction, a column of `basis`, for standardised predictors."""
    return np.hypot.reduce(np.abs(basis * unit[:, None]), axis=0)


def per_unit(basis: Floats, unit: Floats | None) -> Floats:
    """Directions, as columns, for standardised predictors. Each has length 1, or stays 0."""
    if unit is None:
        return basis
    lengths = standard_lengths(basis, unit)
    return basis * unit[:, None] / np.where(lengths > 0, lengths, 1)


def selection(basis: Floats, unit: Floats | None, columns: Columns, tol: float = SELECTED) -> Mask:
    """The predictors that some directions use."""
    return np.sqrt(columns.total(np.square(per_unit(basis, unit)).sum(axis=1))) > tol


def direction_names(d: int) -> list[str]:
    return [f"Dir{i + 1}" for i in range(d)]


def basis_frame(basis: Floats, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(basis, index=names, columns=direction_names(basis.shape[1]), copy=True)


def wanted_directions(d: Any, rank: int, cure: str = "refit with a smaller lambda_") -> int:
    """By default as many as there are, up to two."""
    if rank == 0:
        raise ValueError(
            f"The fit selects no predictor, so it has rank 0 and no direction. Please {cure}."
        )
    if d is not None and integer("d", d, 1) > rank:
        raise ValueError(
            f"d = {d} is above the rank of the fit, which is {rank}. Lower d, or leave it out."
        )
    return min(2, rank) if d is None else int(d)


def scores_like(x: Any, scores: Floats) -> Any:
    return frame_like(x, scores, direction_names(scores.shape[1]))

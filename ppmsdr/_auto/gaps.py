"""How ppm_auto fills the gaps of its training rows."""

import numpy as np
import pandas as pd

from .._input.arrays import chunks
from .._input.data import Data
from .._input.filling import Filler, fitted_filler
from .._input.scaling import centred, mean_filled
from .._smoothing.functions import functions_of_y
from .._types import Floats, Indices
from . import budgets


def training_filler(data: Data) -> Filler | None:
    """Where columns with gaps are too many, those that y follows most closely get a regression."""
    values = data.x.values
    if not (gaps := np.flatnonzero(np.isnan(values.sum(axis=0)))).size:
        return None
    if len(gaps) > (most := max(budgets.FILLING_PAIRS // values.shape[1], budgets.FEW_COLUMNS)):
        F = functions_of_y(data.target.ordering, data.target.is_classes, None)
        shown = np.concatenate(
            [_followed(values[:, gaps[part]], F) for part in chunks(len(gaps), data.n)]
        )
        gaps = np.sort(gaps[np.argsort(-shown, kind="stable")[:most]])
    return fitted_filler(values, data.weights, gaps)


def _followed(x: Floats, F: Floats) -> Floats:
    """The share of each column's variance that some orthonormal functions of y explain."""
    x = centred(mean_filled(x))[0]
    return np.square(F @ x).sum(axis=0) / (np.square(x).sum(axis=0) + 1e-300)


def filled_within_levels(
    data: Data, filler: Filler | None, terms: Indices, factors: list[int]
) -> Floats:
    """The values without gaps. Those of the `terms` keep the means of these factors' levels.

    A filler sees too few levels for that. Its error would pass for variation within a level, and
    shrink the slope.
    """
    if filler is None:
        return data.x.values
    values = filler(data.x.values)[0]
    if not factors:
        return values
    terms = terms[~np.isin(data.x.columns.owners[terms], factors)]
    given = pd.DataFrame(data.x.values[:, terms])
    if len(gaps := np.flatnonzero(given.isna().any() & given.notna().any())):
        means = given.notna() * 0.0 + given.mean()
        for codes in [*map(data.x.level_numbers, factors)] * len(factors):
            means += (given - means).groupby(codes).transform("mean").fillna(0)
        rest = (given - means).to_numpy()
        rest = fitted_filler(rest, data.weights, gaps)(rest)[0]
        values[:, terms[gaps]] = (means.to_numpy() + rest)[:, gaps]
    return values

"""Gives each of the caller's rows the prediction of the fold that did not see it."""

import numpy as np
import pandas as pd

from ..._input.arrays import chunks
from ..._input.data import Data
from ..._types import Floats
from ..families.base import Family
from .folds import Fold
from .judgement import Validation

# Beside its dense columns, a row takes about so many cells while it is forecast by both fits.
BLEND_CELLS = 300


def held_out_predictions(
    data: Data, family: Family, folds: list[Fold], validation: Validation
) -> Floats:
    """Return the predictions in the caller's order, with NaN for a row that was left out.

    `data` has no flags. Where validation used only a sample, the other rows are forecast here.
    """
    known = family.held_out(validation.forecasts)
    predictions = np.empty((data.n, *known.shape[1:]))
    predictions[validation.rows] = known

    x = data.x.matrix
    for fold in folds:
        others = np.setdiff1d(fold.rows, validation.rows, assume_unique=True)
        if not len(others):
            continue
        link = validation.tempered(fold.predictor.link)
        predictor = fold.predictor._replace(link=link, borrowed=validation.borrowed)
        for part in chunks(len(others), x.dense.shape[1] + BLEND_CELLS):
            rows = others[part]
            forecasts = predictor(predictor.columns.with_flags(x.take(rows)))
            predictions[rows] = family.held_out(forecasts)
    return _for_callers_rows(data, predictions)


def _for_callers_rows(data: Data, predictions: Floats) -> Floats:
    units = data.units
    if units.has_repeats:
        # Counted rows with the same x lie in several folds. Their predictions differ only by which
        # y was left out, and so run against their own y. Their average is free of that, although it
        # is no longer strictly held out.
        table = pd.DataFrame(data.x.matrix.with_level_codes())
        cells = pd.util.hash_pandas_object(table, index=False)
        means = pd.DataFrame(predictions).groupby(cells).transform("mean")
        predictions = means.to_numpy().reshape(predictions.shape)
    of_all_rows = np.full((units.n_given_rows, *predictions.shape[1:]), np.nan)
    of_all_rows[units.sources] = predictions
    return of_all_rows

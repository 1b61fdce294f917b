"""Data, checked as scikit-learn's conventions ask.

Some input gets our checks first. They name the column or row at fault, and notice what
scikit-learn passes over: a mask, a NaN in a list of text, an index in another order.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from .._input.table import labelled, per_row, predictors
from .._types import Floats


def training_data(estimator: Any, X: Any, y: Any) -> tuple[Floats, np.ndarray]:
    _check_first(X)
    if isinstance(y, pd.Series | pd.DataFrame | np.ma.MaskedArray | list) and len(y):
        labelled("y", per_row("y", y, X, len(X) if isinstance(X, pd.DataFrame) else len(y)))
        if isinstance(y, pd.Series):
            y = np.asarray(y)  # scikit-learn would turn nullable or categorical labels into floats
    return validate_data(estimator, X, y, dtype=np.float64, ensure_min_samples=2)


def new_rows(estimator: Any, X: Any) -> Floats:
    check_is_fitted(estimator)
    _check_first(X)
    return validate_data(estimator, X, dtype=np.float64, reset=False)


def _check_first(X: Any) -> None:
    if isinstance(X, pd.DataFrame | np.ma.MaskedArray):
        predictors(X, "X", min_rows=1)

"""Training data, checked as scikit-learn's conventions ask."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from .._types import Floats
from .._validation import labelled, per_row, predictors


def training_data(estimator: Any, X: Any, y: Any) -> tuple[Floats, np.ndarray]:
    # Our checks of pandas objects come first: they name the column or row at fault, and notice
    # an index in another order.
    if isinstance(X, pd.DataFrame):
        predictors(X, "X")
    if isinstance(y, pd.Series | pd.DataFrame):
        labelled("y", per_row("y", y, X, len(X) if isinstance(X, pd.DataFrame) else len(y)))
    return validate_data(estimator, X, y, dtype=np.float64, ensure_min_samples=2)


def new_rows(estimator: Any, X: Any) -> Floats:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)

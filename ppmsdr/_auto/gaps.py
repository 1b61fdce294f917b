"""How ppm_auto fills the gaps of its training rows, and which gaps it flags as predictors."""

import numpy as np

from .._input.arrays import chunks
from .._input.data import Data
from .._input.filling import Filler, fit_filler
from .._input.matrix import CodedMatrix
from .._input.scaling import centred, mean_filled
from .._input.target import Target
from .._smoothing.functions import functions_of_y
from .._types import Floats, Indices
from . import budgets
from .families.base import Family
from .search.screening import score_test_p_values
from .search.selection import Blocks

# However wide the table, so many columns with gaps get a regression.
LEAST_REGRESSIONS = 300


def training_filler(data: Data) -> Filler | None:
    """Learn to fill the columns that have gaps, or return None if there are none.

    Where they are too many, those that are most associated with y get a regression.
    """
    x = data.x.matrix
    with_gaps = np.flatnonzero(x.has_gaps())
    if not len(with_gaps):
        return None
    most = max(budgets.FILLING_PAIRS // x.n_columns, LEAST_REGRESSIONS)
    if len(with_gaps) > most:
        ranking = np.argsort(-_shares_explained_by_y(data, with_gaps), kind="stable")
        with_gaps = np.sort(with_gaps[ranking[:most]])
    return fit_filler(x, data.units, with_gaps)


def _shares_explained_by_y(data: Data, columns: Indices) -> Floats:
    """Return the R² of each of some columns on smooth functions of y."""
    F = functions_of_y(data.target.ordering, data.target.is_classes, weights=None)
    shares = []
    for part in chunks(len(columns), data.n):
        x, _ = centred(mean_filled(data.x.matrix.select(columns[part]).dense))
        total = np.square(x).sum(axis=0) + 1e-300  # A column may be constant.
        shares.append(np.square(F @ x).sum(axis=0) / total)
    return np.concatenate(shares)


def informative_gaps(
    data: Data, order: Indices, target: Target, scores: Floats, family: Family, level: float
) -> list[int]:
    """List the predictors whose gaps say something of y's centre that the scores do not.

    `data` is not yet filled. `target` and the `scores` have its rows in the given `order`. That a
    filled row is noisier is known already, so y's spread is not tested.
    """
    x = data.x.matrix
    n_gaps = x.gap_counts()
    columns = np.flatnonzero((n_gaps > 0) & (n_gaps < data.n) & data.x.columns.is_first)
    if not len(columns):
        return []
    flags = np.isnan(x.select(columns).dense[order]).T.astype(float)
    likelihood = family.likelihood(target)
    residuals = likelihood.null_residuals()[likelihood.parts[0]]

    # Both are adjusted for the scores by weighted least squares, with a few bends for the link.
    weights = target.units.weights
    terms = np.c_[np.ones(data.n), scores, np.tanh(scores), scores**2]
    solver = np.linalg.pinv(terms.T * weights @ terms) @ (terms.T * weights)
    flags = flags - flags @ solver.T @ terms.T
    residuals = residuals - residuals @ solver.T @ terms.T

    count = len(columns)
    blocks = Blocks(np.arange(count), df=np.ones(count, np.intp), is_kept=np.zeros(count, bool))
    shares = np.full(len(residuals), 1 / len(residuals))
    p_values = score_test_p_values(CodedMatrix(flags.T), blocks, residuals, target.units, shares)
    # A flag must pass the level that the first of all predictors and flags would face.
    is_informative = p_values < level / 2 / (data.p + count)
    return data.x.columns.owners[columns[is_informative]].tolist()

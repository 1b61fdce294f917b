"""Standard errors of the directions that allow for the choice of predictors, from the folds."""

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._input.matrix import CodedMatrix
from ..._types import Floats
from .. import budgets
from ..pipeline import MultiIndexModel
from ..validation.folds import Fold

# The scores of a fold are matched with the final ones on at most so many rows.
MATCHING_ROWS = 4000


def jackknife_errors(model: MultiIndexModel, folds: list[Fold]) -> Floats:
    """Return the errors of the directions, as coded columns × d in the columns' own units.

    Each fold has chosen its own predictors, so their directions differ by that choice too. For each
    final direction, a fold gives the one in its span whose score is nearest. With K folds, the
    jackknife's variance is K − 1 times the variance of those. A fold with too few directions has no
    say, and the errors are 0 unless two have one.
    """
    training = model.training
    preparation = training.preparation
    unit = preparation.unit[:, None]
    x = training.prepared.x.matrix
    x = x.take(evenly_spaced(np.arange(x.n_rows), MATCHING_ROWS))
    scores = x.times(model.reduction.components.T * unit)

    matched = []
    for fold in folds:
        components = CodedMatrix(fold.predictor.reduction.components)
        if components.n_rows < model.directions.d:
            continue
        basis = preparation.columns.recoded(components, fold.predictor.columns).dense.T
        fold_scores = x.times(basis * unit)
        mixing = np.linalg.lstsq(fold_scores, scores, rcond=None)[0]
        spreads = (fold_scores @ mixing).std(axis=0)
        matched.append(basis @ mixing * scores.std(axis=0) / np.where(spreads > 0, spreads, 1))
    if len(matched) < 2:
        return np.zeros((len(unit), model.directions.d))

    variances = (len(folds) - 1) * np.var(matched, axis=0, ddof=1) * (1 - 1 / len(folds))
    # The folds of a large table share a sample of its rows, and the final fit has seen more.
    n = training.given.n
    share_of_rows = min(n, budgets.DEEPENING_ROWS) / min(n, budgets.FINISHING_ROWS)
    return np.sqrt(variances * share_of_rows)

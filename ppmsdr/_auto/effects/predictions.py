"""The folds' held-out predictions, as one more regressor for what splines and products miss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._input.arrays import chunks
from ..._input.data import Data
from ..._input.matrix import CodedMatrix
from ..._types import Floats, Indices
from ..families.base import Family
from ..prediction.predictor import Predictor
from .design import Regressors
from .leverage import NEGLIGIBLE
from .robust import Extension, Regression
from .variables import Variable

# Beside its dense columns, a row takes about so many cells while a link forecasts it.
LINK_CELLS = 100
# The predictions for many classes enter through so many of their principal components.
PREDICTION_AXES = 5


class _Block(NamedTuple):
    """Some rows of one fold, in the coded columns of the fit that has not seen them."""

    rows: Indices
    predictor: Predictor
    x: CodedMatrix  # our own copy

    def forecasts(self) -> object:
        predictor = self.predictor
        return predictor.family.forecasts(predictor.link(predictor.reduction(self.x, capped=True)))


class HeldOutMeans:
    """The expected outcomes of each row, from the directions of the fold that did not see it."""

    def __init__(
        self,
        data: Data,
        design: Regressors,
        family: Family,
        folds: Indices,
        predictors: Sequence[Predictor],
    ) -> None:
        self._family = family
        self._columns = data.x.columns
        self._blocks = []
        for k, predictor in enumerate(predictors):
            in_fold = np.flatnonzero(folds == k)
            for part in chunks(len(in_fold), data.x.matrix.dense.shape[1] + LINK_CELLS):
                rows = in_fold[part]
                x = _filled_rows(data.x.matrix, design, rows)
                recoded = predictor.columns.recoded(x, self._columns)
                self._blocks.append(_Block(rows, predictor, recoded))

        outcomes_of = family.outcomes(data.target)
        self.means = np.empty((data.n, len(family.outcome_labels())))
        self.outcomes = np.empty_like(self.means)  # Those of censored times need the forecasts.
        for block in self._blocks:
            forecasts = block.forecasts()
            self.means[block.rows] = family.means(forecasts)
            self.outcomes[block.rows] = outcomes_of(forecasts, block.rows)

    def uses(self, variable: Variable) -> bool:
        """Check whether any fold has selected a variable."""
        return any(_uses(block, variable) for block in self._blocks)

    def shifted(self, variable: Variable, shifts: Floats) -> Floats:
        """Return the means after some `shifts`, rows × slopes, in a variable's columns."""
        coded = variable.columns
        if variable.reference is not None:  # The levels of a row must still sum to 1.
            coded = np.r_[coded, variable.reference]
            shifts = np.c_[shifts, -shifts[:, : len(variable.value_slots)].sum(axis=1)]
        labels = self._columns.coded_labels[coded]

        means = self.means.copy()
        for block in self._blocks:
            if not _uses(block, variable):
                continue
            positions = block.predictor.columns.coded_labels.get_indexer(labels)
            is_present = positions >= 0  # The fold may lack a flag.
            slots = block.x.slots(positions[is_present])
            original = block.x.dense[:, slots]
            block.x.dense[:, slots] = original + shifts[block.rows][:, is_present]
            means[block.rows] = self._family.means(block.forecasts())
            block.x.dense[:, slots] = original
        return means


def _uses(block: _Block, variable: Variable) -> bool:
    return bool(block.predictor.reduction.preparation.support[variable.predictors].any())


def _filled_rows(x: CodedMatrix, design: Regressors, rows: Indices) -> CodedMatrix:
    """Copy some rows, with the design's own fills for its gaps and gross errors."""
    copy = x.take(rows)
    is_missing = np.isnan(design.given[rows])
    for variable in design.variables if is_missing.any() else []:
        with_gaps = np.flatnonzero(is_missing[:, variable.slots[0]])
        fills = design.lines[np.ix_(rows[with_gaps], variable.slots)]
        copy.dense[np.ix_(with_gaps, x.slots(variable.columns))] = fills
        if variable.reference is not None:
            of_others = fills[:, : len(variable.value_slots)].sum(axis=1)
            copy.dense[with_gaps, x.slots(np.array(variable.reference))] = 1 - of_others
    return copy


def with_prediction(fit: Regression, means: Floats, least_z: float = 0) -> Extension | None:
    """Add held-out means to a regression, or return None if the residuals do not rise with them.

    They must do so by `least_z` standard errors. A fold that has not seen high errors predicts too
    little where they are. So where the splines miss nothing, the slope tends to be negative, and
    fitting it would only hide some of the noise.
    """
    columns = fit.ols.absorbed.roots * (means - means.mean(axis=0))
    unexplained = fit.unexplained(columns)
    terms = fit.units.total(np.einsum("ik,ik->i", unexplained, fit.residuals))
    if terms.sum() <= least_z * np.linalg.norm(terms):
        return None
    sizes, axes = np.linalg.eigh(unexplained.T @ unexplained)
    axes = axes[:, sizes > NEGLIGIBLE * np.square(columns).sum()][:, -PREDICTION_AXES:]
    return fit.extended(columns @ axes, unexplained @ axes) if axes.size else None

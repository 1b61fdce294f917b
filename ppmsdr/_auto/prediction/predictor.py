"""All that is needed to forecast new rows, and how it is put together from a model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._input.columns import Columns
from ..._input.filling import Filler, fit_filler
from ..._input.matrix import CodedMatrix
from ..._input.preparation import Reduction
from ..._input.training_range import TrainingRange
from ..._types import Mask
from ..families.base import Family
from ..model.links import LinkFunction
from ..pipeline import MultiIndexModel, TrainingSet
from .smoother import Smoother

# With a ridge on up to so many columns, a gap in any of them is filled from the others. With more,
# a column that is not selected and had no gap in training takes its mean.
FULLY_FILLED_COLUMNS = 300
# Where the training rows were complete, so many of them teach how to fill new ones.
FILLER_ROWS = 4000


class Predictor(NamedTuple):
    """A link on the directions, and perhaps a ridge from which a share is borrowed.

    Its methods take coded rows, and return the forecasts of its family.
    """

    family: Family
    reduction: Reduction
    link: LinkFunction
    training_range: TrainingRange | None
    smoother: Smoother | None = None
    borrowed: float = 0

    @property
    def columns(self) -> Columns:
        return self.reduction.preparation.columns

    def __call__(self, x: CodedMatrix) -> Any:
        of_link = self.of_link(x)
        if not self.borrowed:
            return of_link
        return self.family.blend(of_link, self.of_ridge(x), self.borrowed)

    def of_link(self, x: CodedMatrix) -> Any:
        return self.family.link_forecasts(self.link, self.reduction, self.training_range, x)

    def of_ridge(self, x: CodedMatrix) -> Any:
        assert self.smoother is not None
        return self.family.forecasts(self.smoother(x))


def build_predictor(
    model: MultiIndexModel,
    smoother: Smoother | None = None,
    borrowed: float = 0,
    may_have_gaps: Mask | None = None,
) -> Predictor:
    """Add to a model what new rows need: a way to fill their gaps, and the training range.

    `may_have_gaps` spares the work for the coded columns in which new rows are known to have none.
    """
    preparation = model.training.preparation
    is_used = model.reduction.preparation.used
    to_fill = ~preparation.columns.is_wide
    if may_have_gaps is not None:
        to_fill = to_fill & may_have_gaps
    if smoother is None:
        to_fill = to_fill & is_used

    filler = preparation.filler
    if to_fill.any():
        to_regress = to_fill if len(to_fill) <= FULLY_FILLED_COLUMNS else to_fill & is_used
        filler = _filler_for(model.training, to_regress)
    if smoother is not None:
        smoother = replace(smoother, preparation=replace(preparation, filler=filler))
    selected = replace(model.reduction.preparation, filler=filler)
    reduction = replace(model.reduction, preparation=selected)

    # Normal scores are bounded, so under ranks no cell can lie far out.
    is_unbounded = ~preparation.columns.is_level & (preparation.knots is None)
    x = model.training.given.x.matrix
    training_range = TrainingRange.of(x, np.flatnonzero(is_used & is_unbounded))
    return Predictor(model.family, reduction, model.link, training_range, smoother, borrowed)


def _filler_for(training: TrainingSet, to_regress: Mask) -> Filler:
    """Return a filler that has a regression for these columns, beside any that training needed."""
    columns = np.flatnonzero(to_regress)
    filler = training.preparation.filler
    data = training.given
    if filler is None:
        data = data.take(evenly_spaced(training.order, FILLER_ROWS))
    elif np.isin(columns, filler.targets).all():
        return filler
    else:
        columns = np.union1d(columns, filler.targets)
    return fit_filler(data.x.matrix, data.units, columns)


def null_forecasts(model: MultiIndexModel, n_rows: int) -> Any:
    """Forecast so many rows without any predictor."""
    family = model.family
    link = family.link(np.zeros((0, 0)), model.target, model.target.units.weights, by_ranks=True)
    return family.forecasts(link(np.zeros((n_rows, 0))))

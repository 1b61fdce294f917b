"""The one recipe from data to a fitted model. The final fit, folds and resamples all follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._input.data import Data
from .._input.filling import Filler, fitted_filler
from .._input.matrix import CodedMatrix
from .._input.preparation import Preparation, Reduction, prepare
from .._input.table import Columns, Predictors
from .._input.target import Target
from .._search.jobs import report
from .._search.rows import own_order, search_rows, thinned, weighted_sample
from .._types import Floats, Indices, Mask
from . import budgets
from .edges import Edges
from .families.base import Family, Map
from .gaps import training_filler
from .plan import Plan
from .search.directions import Directions
from .search.procedure import SearchResult, search
from .search.screening import score_test_p_values
from .search.selection import Blocks
from .search.vote import Ballot, vote
from .smoother import Smoothed, smoothed


class Predictor(NamedTuple):
    """What predictions need: a link on the directions, and the share that is borrowed."""

    family: Family
    reduction: Reduction
    link: Map
    edges: Edges | None
    smoother: Map | None = None
    borrowed: float = 0

    def __call__(self, values: Floats) -> Floats:
        """The forecasts for coded rows."""
        own, other = self.parts(values)
        return self.family.blend(own, other, self.borrowed) if self.borrowed else own

    def of_directions(self, values: Floats, columns: Columns) -> Floats:
        """Those of the link alone. The rows are in `columns`, which may flag other gaps."""
        values = self.reduction.preparation.columns.recoded(values, columns)
        return self.family.link_forecasts(self.link, self.reduction, self.edges, values)

    def parts(self, values: Floats) -> tuple[Floats, Floats]:
        """Those of the link, and of the smoother if there is one."""
        own = self.family.link_forecasts(self.link, self.reduction, self.edges, values)
        return own, own if self.smoother is None else self.family.forecasts(self.smoother(values))


@dataclass(frozen=True)
class MultiIndexModel:
    """Its parts are fitted when they are first needed, since resamples need only the directions."""

    family: Family
    plan: Plan
    data: Data  # as it was given
    preparation: Preparation  # of all columns
    prepared: Data  # in an order of its own
    order: Indices
    result: SearchResult
    others: Sequence[Ballot] = ()

    def advised(self, others: Sequence[Ballot]) -> "MultiIndexModel":
        """With its folds' answers. Only y's gross errors tie the ridge to those."""
        model = replace(self, others=others)
        if "smoothed" in vars(self) and np.array_equal(model.target.values, self.target.values):
            vars(model)["smoothed"] = self.smoothed
        return model

    @cached_property
    def directions(self) -> Directions:
        return vote(self.result, self.prepared, self.others, self.plan.with_se)

    def telling_gaps(self) -> list[int]:
        """The predictors whose gaps say something of y's centre that the scores do not.

        That a filled row is noisier is known already, so y's spread is not asked.
        """
        target, gaps = self.prepared.target, np.isnan(self.data.x.values)
        if not len(columns := np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))):
            return []
        weights, likelihood = target.weights_or_ones, self.family.likelihood(target)
        known = np.c_[np.ones(len(weights)), self.scores, np.tanh(self.scores), self.scores**2]
        slopes = np.linalg.pinv(known.T * weights @ known) @ (known.T * weights)
        centres = likelihood.null_residuals()[: 1 if len(likelihood.parts) > 1 else None]
        flags, residuals = (
            rows - rows @ slopes.T @ known.T
            for rows in (1.0 * gaps[self.order][:, columns].T, centres)
        )
        each = np.arange(len(columns))
        blocks = Blocks(each, np.ones_like(each), each < 0)
        p_values = score_test_p_values(
            CodedMatrix(flags.T),
            blocks,
            residuals,
            target.units,
            np.full(len(centres), 1 / len(centres)),
        )
        is_clear = p_values < self.plan.level / 2 / (self.data.p + len(columns))
        return self.data.x.columns.owners[columns[is_clear]].tolist()

    @cached_property
    def reduction(self) -> Reduction:
        found, whole = self.directions, self.preparation
        support = np.isin(
            np.arange(self.data.p), [*whole.columns.owners[found.columns], *self.plan.keep]
        )
        return Reduction(whole.only(support), found.in_units(found.B, whole.unit).T)

    @cached_property
    def scores(self) -> Floats:
        return self.directions.scores(self.prepared)

    @cached_property
    def target(self) -> Target:
        """The prepared one, without gross errors."""
        given = self.prepared.target
        return self.family.without_gross_errors(given, lambda: self._link(given)(self.scores))

    def _link(self, target: Target) -> Map:
        found = self.directions
        weights = target.effective_weights() if found.row_weights is None else found.row_weights
        return self.family.link(self.scores, target, weights, found.by_ranks)

    @cached_property
    def link(self) -> Map:
        return self._link(self.target)

    def null(self, values: Floats) -> Floats:
        """Forecasts that use no predictor."""
        link = self.family.link(np.zeros((0, 0)), self.target, self.target.weights_or_ones, True)
        none = Reduction(
            self.preparation.only(np.zeros(self.data.p, bool)), self.reduction.components[:0]
        )
        return Predictor(self.family, none, link, None)(values)

    @cached_property
    def smoothed(self) -> Smoothed:
        report("kernel ridge")
        data = replace(self.prepared, target=self.target)
        if data.n > budgets.DEEPENING_ROWS:
            data = weighted_sample(data, *search_rows(data.target, budgets.DEEPENING_ROWS))
        return smoothed(data, self.preparation, self.family)

    def predictor(self, borrowed: float, gaps: Mask | bool = True) -> Predictor:
        """It learns to fill only the columns in which new rows can have `gaps`."""
        whole = self.preparation
        wanted = self.reduction.preparation.used | bool(
            borrowed and len(whole.unit) <= budgets.FEW_COLUMNS
        )
        gaps, filler, smoother = gaps & ~whole.columns.is_level, whole.filler, None
        if (gaps & (wanted | bool(borrowed))).any():
            filler = self._filler(gaps & wanted)
        if borrowed:
            smoother = replace(self.smoothed.smoother, preparation=replace(whole, filler=filler))
        edges = Edges.of(
            self.data.x.values,
            np.flatnonzero(
                self.reduction.preparation.used & ~whole.columns.is_level & (whole.knots is None)
            ),
        )
        reduction = replace(
            self.reduction, preparation=replace(self.reduction.preparation, filler=filler)
        )
        return Predictor(self.family, reduction, self.link, edges, smoother, borrowed)

    def _filler(self, wanted: Mask) -> Filler:
        """It has a regression for the `wanted` columns."""
        filler, data = self.preparation.filler, self.data
        if filler is None:  # complete rows need only be sampled to learn how new ones are filled
            data = data.take(thinned(self.order, budgets.SEARCH_ROWS))
        elif np.isin(np.flatnonzero(wanted), filler.targets).all():
            return filler
        targets = np.union1d(np.flatnonzero(wanted), () if filler is None else filler.targets)
        return fitted_filler(data.x.values, data.weights, targets.astype(np.intp))


def fitted_model(data: Data, family: Family, plan: Plan) -> MultiIndexModel:
    """The weights of `data` have mean 1."""
    model = _searched(data, family, plan)
    if model.preparation.filler is not None and (flagged := model.telling_gaps()):
        columns = replace(data.x.columns, flagged=flagged)
        model = _searched(
            replace(data, x=Predictors(columns.with_flags(data.x.values), columns)), family, plan
        )
    return model


def _searched(data: Data, family: Family, plan: Plan) -> MultiIndexModel:
    preparation, prepared = prepare(data, plan.margins, True, training_filler(data))
    prepared = prepared.reordered(order := own_order(prepared))
    result = search(prepared, preparation.unit, family, plan)
    return MultiIndexModel(family, plan, data, preparation, prepared, order, result)

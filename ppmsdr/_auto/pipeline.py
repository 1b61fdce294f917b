"""The one recipe from data to a fitted model. The final fit, folds and resamples all follow it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._input.data import Data
from .._input.filling import Filler, fitted_filler
from .._input.preparation import Preparation, Reduction, prepare
from .._input.target import Target
from .._search.rows import own_order
from .._types import Floats, Indices, Mask
from . import budgets
from .families.base import Family, Map
from .plan import Plan
from .search.directions import Directions
from .search.procedure import find_directions


class Predictor(NamedTuple):
    """What predictions need: a link on the directions, and the share that is borrowed."""

    family: Family
    reduction: Reduction
    link: Map
    ridge: Any = None
    borrowed: float = 0

    def __call__(self, values: Floats) -> Floats:
        """The forecasts for coded rows."""
        own = self.family.link_forecasts(self.link, self.reduction, values)
        if not self.borrowed:
            return own
        return blended(own, self.family.forecasts(self.ridge(values)), self.borrowed)


def blended(own: Floats, other: Floats, share: float) -> Floats:
    return (1 - share) * own + share * other


@dataclass(frozen=True)
class MultiIndexModel:
    """Its parts are fitted when they are first needed, since resamples need only the directions."""

    family: Family
    plan: Plan
    data: Data  # as it was given
    preparation: Preparation  # of all columns
    prepared: Data  # in an order of its own
    order: Indices
    directions: Directions

    @cached_property
    def reduction(self) -> Reduction:
        found, whole = self.directions, self.preparation
        support = np.isin(
            np.arange(self.data.p), [*whole.columns.owners[found.columns], *self.plan.keep]
        )
        return Reduction(whole.only(support), found.scattered(found.B, whole.unit).T)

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
        weights = target.effective_weights() if found.weights is None else found.weights
        return self.family.link(self.scores, target, weights, found.by_ranks)

    @cached_property
    def link(self) -> Map:
        return self._link(self.target)

    def null(self, count: int) -> Floats:
        """So many forecasts that use no predictor."""
        link = self.family.link(np.zeros((0, 0)), self.target, self.target.weights_or_ones, True)
        return self.family.forecasts(link(np.zeros((count, 0))))

    def predictor(self, borrowed: float, gaps: Mask | None = None) -> Predictor:
        """It can fill the columns that have `gaps` in new rows, or by default all that it uses."""
        whole = self.preparation
        if gaps is None:
            gaps = self.reduction.preparation.used | bool(
                borrowed and len(whole.unit) <= budgets.FEW_COLUMNS
            )
        filler, ridge = self._filler(gaps & ~whole.columns.is_level), None
        if borrowed:
            ridge = self.family.ridge(
                replace(whole, filler=filler), replace(self.prepared, target=self.target)
            )
        reduction = replace(
            self.reduction, preparation=replace(self.reduction.preparation, filler=filler)
        )
        return Predictor(self.family, reduction, self.link, ridge, borrowed)

    def _filler(self, wanted: Mask) -> Filler | None:
        filler, data = self.preparation.filler, self.data
        if filler is None:  # complete rows need only be sampled to learn how new ones are filled
            data = data.take(self.order[:: data.n // budgets.SEARCH_ROWS + 1])
        elif np.isin(np.flatnonzero(wanted), filler.targets).all():
            return filler
        wanted = wanted | np.isnan(data.x.values).any(axis=0)
        return fitted_filler(data.x.values, data.weights, np.flatnonzero(wanted))


def fitted_model(data: Data, family: Family, plan: Plan) -> MultiIndexModel:
    """The weights of `data` have mean 1."""
    preparation, prepared = prepare(data, plan.margins, keeps_tails=True)
    prepared = prepared.reordered(order := own_order(prepared))
    directions = find_directions(prepared, preparation, family, plan)
    return MultiIndexModel(family, plan, data, preparation, prepared, order, directions)

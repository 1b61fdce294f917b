"""The one recipe from data to a model: prepare, search, vote and link.

The final fit and each fold follow all of it. A resample stops before the link.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._input.data import Data
from .._input.preparation import Preparation, Reduction, prepare
from .._input.table import Predictors
from .._input.target import Target
from .._search.rows import canonical_order
from .._types import Floats, Indices
from .families import family_of
from .families.base import Family
from .gaps import informative_gaps, training_filler
from .model.links import LinkFunction
from .plan import Plan
from .search.directions import Directions
from .search.procedure import SearchResult, search
from .search.vote import Ballot, vote


class TrainingSet(NamedTuple):
    """The rows of one fit, before and after their preparation."""

    given: Data  # as they were read, but with any flags for gaps
    preparation: Preparation  # of all columns
    prepared: Data  # filled, capped and standardised, and in an order that is not the caller's
    order: Indices  # Row i of `prepared` is row order[i] of `given`.


class Projection(NamedTuple):
    """The final directions, in the two forms that later steps use."""

    directions: Directions  # in the prepared columns
    reduction: Reduction  # in the coded columns' own units, with only the selected ones in use
    scores: Floats  # of the prepared rows


@dataclass(frozen=True)
class MultiIndexModel:
    """Sparse directions, and the link from their scores to y."""

    family: Family
    plan: Plan
    training: TrainingSet
    directions: Directions
    reduction: Reduction
    target: Target  # that of the prepared rows, with gross errors in y capped
    link: LinkFunction

    @property
    def data(self) -> Data:
        """The rows as they were given, but with the gross errors in y capped."""
        return self.training.given.with_y(self.target.values[np.argsort(self.training.order)])


def prepare_and_search(data: Data, family: Family, plan: Plan) -> tuple[TrainingSet, SearchResult]:
    """Prepare the rows and search them. If some gaps then tell of y, flag those and start again.

    The weights of `data` must have the mean 1.
    """
    training = _prepare(data, plan)
    result = search(training.prepared, training.preparation.unit, family, plan)
    if training.preparation.filler is None:
        return training, result

    prepared = training.prepared
    scores = vote(result, prepared).scores(prepared)
    flagged = informative_gaps(data, training.order, prepared.target, scores, family, plan.level)
    if not flagged:
        return training, result
    columns = replace(data.x.columns, flagged=flagged)
    data = replace(data, x=Predictors(columns.with_flags(data.x.matrix), columns))
    training = _prepare(data, plan)
    return training, search(training.prepared, training.preparation.unit, family, plan)


def _prepare(data: Data, plan: Plan) -> TrainingSet:
    preparation, prepared = prepare(
        data, plan.margins, keeps_tails=True, filler=training_filler(data)
    )
    order = canonical_order(prepared)
    return TrainingSet(data, preparation, prepared.reordered(order), order)


def settle_directions(
    training: TrainingSet,
    result: SearchResult,
    ballots: Sequence[Ballot] = (),
    with_se: bool = False,
) -> Projection:
    """Take the vote, and express its directions in the columns' own units."""
    preparation = training.preparation
    directions = vote(result, training.prepared, ballots, with_se)
    support = np.zeros(training.given.p, bool)
    support[preparation.columns.owners[directions.columns]] = True
    support[list(result.plan.keep)] = True
    components = directions.in_units(directions.B, preparation.unit).T
    reduction = Reduction(preparation.only(support), components)
    return Projection(directions, reduction, directions.scores(training.prepared))


def fit_link(
    training: TrainingSet, projection: Projection, family: Family, plan: Plan
) -> MultiIndexModel:
    """Fit the link from the final scores to y, without the gross errors of y."""
    directions, reduction, scores = projection

    def link_to(target: Target) -> LinkFunction:
        weights = directions.row_weights
        if weights is None:
            weights = target.units.effective_weights
        return family.link(scores, target, weights, directions.by_ranks)

    given = training.prepared.target
    target = family.without_gross_errors(given, fit_outputs=lambda: link_to(given)(scores))
    return MultiIndexModel(family, plan, training, directions, reduction, target, link_to(target))


def find_directions(data: Data, plan: Plan) -> tuple[TrainingSet, Projection]:
    """Follow the recipe without folds and without the link, for those who need only directions."""
    training, result = prepare_and_search(data, family_of(data.target), plan)
    return training, settle_directions(training, result)

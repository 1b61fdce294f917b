"""Searches one set of prepared rows for the predictors and the number of directions."""

from typing import NamedTuple

import numpy as np

from ..._input.data import Data
from ..._search.rows import subsample
from ..._types import Floats
from .. import budgets
from ..families.base import Family
from ..model.forward import IndexFit
from ..plan import Plan
from . import inverse
from .criterion import Criterion, criterion_for
from .dense import with_gradient_starts, with_others_pooled
from .directions import Directions, no_directions
from .growth import best_on_path, evidence_along, extend_path, refit_path, start_path
from .refinement import refine
from .terms import Terms, terms_of

# Where classes can have more directions than this, inverse regression is asked first.
FEW_DIRECTIONS = 3
# If those first few hold this share of what it finds, the others may be due to skewed columns.
LEADING_SHARE = 0.8
# The first sample has so many rows for each slope of the largest factor, which would overfit fewer.
ROWS_PER_LEVEL = 25


class ForwardSearch(NamedTuple):
    """The best forward fits for d = 0, 1, …, and the criterion on the rows that they saw last."""

    criterion: Criterion
    path: list[IndexFit]  # with the predictors that have entered one by one
    pooled_path: list[IndexFit]  # the same, with any others that then enter together


class InverseSearch(NamedTuple):
    """The inverse regression of many classes, and the criterion on all rows that it used."""

    criterion: Criterion
    directions: Directions


class SearchResult(NamedTuple):
    """What one set of rows shows by itself. A search that was not needed is None."""

    terms: Terms
    family: Family
    plan: Plan
    best: IndexFit | Directions  # a fit on the forward path, or directions that came otherwise
    forward: ForwardSearch | None = None
    inverse: InverseSearch | None = None


def search(data: Data, unit: Floats, family: Family, plan: Plan) -> SearchResult:
    """Search prepared data, whose columns were divided by `unit`."""
    terms = terms_of(data, unit, plan)
    if plan.d == 0 or not _can_show_anything(terms):
        return SearchResult(terms, family, plan, no_directions())

    of_classes = None
    if family.unordered_classes - 1 > FEW_DIRECTIONS:
        criterion = criterion_for(terms.data, terms.blocks, family, plan)
        directions = inverse.of_classes(criterion, family, plan.d)
        of_classes = InverseSearch(criterion, directions)
        if has_many_directions(directions, plan):
            return SearchResult(terms, family, plan, directions, inverse=of_classes)

    forward = search_forward(terms, family, plan, of_classes)
    return SearchResult(terms, family, plan, _best_of(forward, family, plan), forward, of_classes)


def _can_show_anything(terms: Terms) -> bool:
    """Check that some column varies, that y varies, and that there are enough rows."""
    data = terms.data
    has_rows = data.units.effective_rows >= budgets.FEWEST_ROWS_TO_FIT
    return bool(terms.blocks.df.any() and np.ptp(data.target.ordering) > 0 and has_rows)


def has_many_directions(of_classes: Directions, plan: Plan) -> bool:
    """Decide whether the inverse regression of classes stands, in place of the forward model."""
    if of_classes.d <= FEW_DIRECTIONS:
        return False
    gains = of_classes.gains
    return plan.d is not None or gains[:FEW_DIRECTIONS].sum() < LEADING_SHARE * gains.sum()


def search_forward(
    terms: Terms, family: Family, plan: Plan, of_classes: InverseSearch | None
) -> ForwardSearch:
    """Build the path of forward fits, on ever larger samples of the rows.

    The first sample finds the directions. The second refines the best fit and may add more. The
    third only refines. A small table is all in the first.
    """
    data = terms.data
    if of_classes is not None and family.unordered_classes > budgets.SEARCH_CLASSES:
        data = inverse.with_fewer_classes(of_classes.criterion, of_classes.directions)

    for_levels = min(ROWS_PER_LEVEL * terms.blocks.df.max(), budgets.DEEPENING_ROWS)
    first_rows = max(budgets.SEARCH_ROWS, for_levels)
    criterion = criterion_for(_sample(data, first_rows), terms.blocks, family, plan)
    criterion, path = start_path(criterion, family)
    path = extend_path(criterion, path, plan.d)

    has_more_rows = first_rows < min(data.n, budgets.DEEPENING_ROWS)
    if not has_more_rows and _needs_reweighting(data) and len(path) > 1:
        criterion, path = _revisit(criterion, path, family, new_rows=None)
    path, dense_starts = with_gradient_starts(criterion, path, family)
    path = extend_path(criterion, path, plan.d)

    if has_more_rows:
        dense_starts = {}  # With so many rows, a score test shows what the fits lack.
        best_so_far = path[: _best_dimension(criterion, path) + 1]
        rows = _sample(data, budgets.DEEPENING_ROWS)
        criterion, path = _revisit(criterion, best_so_far, family, rows)
        path = extend_path(criterion, path, plan.d)
    if min(data.n, budgets.FINISHING_ROWS) > budgets.DEEPENING_ROWS:
        with_next = path[: _best_dimension(criterion, path) + 2]
        rows = _sample(data, budgets.FINISHING_ROWS)
        criterion, path = _revisit(criterion, with_next, family, rows)
    if plan.d:  # A refit may have lost a direction.
        path = extend_path(criterion, path, plan.d)

    pooled_path = [with_others_pooled(criterion, fit, dense_starts.get(fit.d)) for fit in path]
    return ForwardSearch(criterion, path, pooled_path)


def _best_dimension(criterion: Criterion, path: list[IndexFit]) -> int:
    return path[-1].d if criterion.plan.d else best_on_path(criterion, path).d


def _needs_reweighting(data: Data) -> bool:
    """Check for clusters or filled gaps, which can be weighed well only once there is a fit."""
    return data.units.is_clustered or data.imputation_variance is not None


def _revisit(
    criterion: Criterion, path: list[IndexFit], family: Family, new_rows: Data | None
) -> tuple[Criterion, list[IndexFit]]:
    """Refit a path, on any new rows and with any better weights, and refine its best fit."""
    plan = criterion.plan
    d = _best_dimension(criterion, path)
    if new_rows is not None:
        criterion = criterion_for(new_rows, criterion.blocks, family, plan, criterion.by_ranks)
        path = refit_path(criterion.model, path)
    if _needs_reweighting(criterion.data):
        criterion = criterion.reweighted(path[-1])
        path = refit_path(criterion.model, path)
    if 0 < d < len(path):
        # A fit's basis is large. Popping the fit lets it be freed as soon as there is a better one.
        path.insert(d, refine(criterion, path.pop(d)))
    return criterion, path


def _sample(data: Data, n_rows: int) -> Data:
    """Take at most so many rows for a search.

    Choosing rows by y changes no direction, so they need no sampling weights. Choosing censored
    rows by their events would, so those do.
    """
    if data.n <= n_rows:
        return data
    sample = subsample(data.target, n_rows)
    return data.take(sample.rows) if data.target.events is None else sample.of(data)


def _best_of(forward: ForwardSearch, family: Family, plan: Plan) -> IndexFit | Directions:
    """Choose d on the path, test the fit against chance, and let inverse regression add to it."""
    criterion, _, path = forward
    fit = path[min(plan.d, len(path) - 1)] if plan.d else best_on_path(criterion, path)
    if fit.d == 0 or not (plan.d or criterion.shows_signal(fit)):
        return no_directions(evidence_along(criterion, path))
    if plan.d:
        return fit
    of_normal_columns = inverse.of_normal_columns(criterion, family, fit)
    if of_normal_columns is None:
        return fit
    return of_normal_columns._replace(criterion=evidence_along(criterion, path))

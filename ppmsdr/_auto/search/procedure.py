"""The steps of ppm_auto, from checked data to directions. docs/auto.md describes them."""

import numpy as np

from ..._input.clusters import effective_rows
from ..._input.data import Data
from ..._input.preparation import Preparation
from ..._input.scaling import freedom
from ..._search.rows import sample
from ..._types import Floats
from .. import budgets
from ..families.base import Family
from ..model.forward import IndexFit
from ..plan import Plan
from . import inverse
from .dimension import IndexSearch
from .directions import Directions, nothing, of_fit
from .selection import Blocks


def find_directions(data: Data, preparation: Preparation, family: Family, plan: Plan) -> Directions:
    """`data` is what the `preparation` has prepared."""
    return _directions(data, _blocks(data, preparation, plan), family, plan).signed(data)


def _directions(data: Data, blocks: Blocks, family: Family, plan: Plan) -> Directions:
    is_empty = not blocks.freedom.any() or np.ptp(data.target.ordering) == 0
    if plan.d == 0 or is_empty or effective_rows(data.n, data.weights, None) < budgets.FEWEST_ROWS:
        return nothing()
    some = data
    if family.unordered_classes > budgets.FEW_DIRECTIONS + 1:
        if isinstance(simpler := _of_many_classes(data, blocks, family, plan), Directions):
            return simpler
        some = simpler
    search, fits = _forward(some, blocks, family, plan)
    best = fits[-1] if plan.d else search.best(fits)
    criterion = np.array([search.criterion(fit) for fit in fits])
    # A set can be clear although none of its members is by itself.
    is_signal = bool(plan.d) or search.is_clear(best) or search.thresholds.associated.any()
    best = best if is_signal else fits[0]
    found = _reported(search, best, criterion, plan)
    return found if search.data.n == data.n else found.on_all_rows(data)


def _reported(search: IndexSearch, best: IndexFit, criterion: Floats, plan: Plan) -> Directions:
    """The best forward fit, unless inverse regression sees what it cannot."""
    if best.d == 0:
        return nothing(criterion)
    if plan.d is None and (normal := inverse.of_normal_columns(search, best)):
        return normal._replace(criterion=criterion)
    return of_fit(search, best, criterion, plan.with_se)


def _forward(
    data: Data, blocks: Blocks, family: Family, plan: Plan
) -> tuple[IndexSearch, list[IndexFit]]:
    """The best fit for each d."""
    first = max(
        budgets.SEARCH_ROWS,
        min(budgets.ROWS_PER_LEVEL * blocks.freedom.max(), budgets.DEEPENING_ROWS),
    )
    search = IndexSearch(sample(data, first), blocks, family, plan.level)
    fits = search.run(search.first_fits(), plan.d)
    is_plain = data.target.clusters is None and data.imputation_variance is None
    for rows in (budgets.DEEPENING_ROWS, budgets.FINISHING_ROWS):
        is_all = search.data.n == data.n
        if is_all and (is_plain or len(fits) == 1 or rows > budgets.DEEPENING_ROWS):
            break
        fits = fits[: None if plan.d else search.best(fits).d + 1]
        if not is_all:
            fits = (
                search := IndexSearch(
                    sample(data, rows), blocks, family, plan.level, search.by_ranks
                )
            ).moved(fits)
        fits = fits if is_plain else search.reweighted(fits)
        if len(fits) > 1:  # popping frees its spline, which is large, as soon as there is a better
            fits.append(search.refine(fits.pop()))
        fits = search.run(fits, plan.d) if rows == budgets.DEEPENING_ROWS else fits
    return search, fits


def _of_many_classes(data: Data, blocks: Blocks, family: Family, plan: Plan) -> Directions | Data:
    """Inverse regression, unless its first few directions will do.

    In that case the forward model takes over, on the rows of some classes.
    """
    search = IndexSearch(data, blocks, family, plan.level)
    found = inverse.of_classes(search, plan.d)
    simpler = inverse.of_fewer_classes(search, found)
    if len(found.gains) <= budgets.FEW_DIRECTIONS:
        return simpler
    model = IndexSearch(sample(simpler, budgets.SEARCH_ROWS), blocks, family, plan.level).model
    few, many = (
        model.at(found.columns, found.B[:, :d], model.empty.link)
        for d in (budgets.FEW_DIRECTIONS, budgets.SEARCH_CLASSES - 1)
    )
    is_few = few and many and not plan.d and model.climb(few, 2).link.gain > many.link.gain
    return simpler if is_few else found


def _blocks(data: Data, preparation: Preparation, plan: Plan) -> Blocks:
    columns = data.x.columns
    groups = np.arange(data.p) if data.grouping is None else data.grouping.groups
    slopes = freedom(preparation.spread, columns) * (columns.total(preparation.spread) > 0)
    kept = np.isin(np.arange(groups.max() + 1), groups[list(plan.keep)])
    return Blocks(groups[columns.owners], np.bincount(groups, slopes).astype(np.intp), kept)

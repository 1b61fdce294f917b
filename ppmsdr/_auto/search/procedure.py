"""The steps from prepared data to directions. docs/auto.md describes them."""

from collections.abc import Sequence
from functools import cached_property
from statistics import median_high, median_low
from typing import Any

import numpy as np
import pandas as pd

from ..._input.clusters import effective_rows
from ..._input.data import Data
from ..._search.rows import sample
from ..._types import Floats
from .. import budgets
from ..families.base import Family
from ..model.forward import IndexFit
from ..plan import Plan
from . import inverse
from .dimension import IndexSearch
from .directions import Answer, Directions, nothing, of_fit
from .terms import Terms

# Beyond this share, what further directions add to inverse regression may be due to skewed columns.
MOST = 0.8


class Procedure:
    """`data` is prepared, and `unit` is what its columns were divided by."""

    def __init__(self, data: Data, unit: Floats, family: Family, plan: Plan) -> None:
        self.data, self.terms, self.family, self.plan = data, Terms(data, unit, plan), family, plan

    def directions(self, others: Sequence[Answer] = ()) -> Directions:
        """`others` are the answers of the folds. They vote on d, and may know a better optimum."""
        found = self._own
        if d := len(found.gains):
            # The fit to all rows has two votes, and settles a tie.
            votes = [d, d, *(max(other.d, 1) for other in others)]
            voted = self.plan.d or min(max(d, median_low(votes)), median_high(votes))
            found = found if voted == d and found.fit is None else self._found(voted, others)
        if found.fit is not None:
            with_se = self.plan.with_se and not self.plan.within_clusters
            found = of_fit(self._forward[0], found.fit, found.criterion, with_se)
        columns, B, se = self.terms.of_predictors(found.columns, found.B, found.se)
        found = found._replace(columns=columns, B=B, se=se)
        if found.weights is not None and len(found.weights) < self.data.n:
            found = found._replace(weights=None)
        return found.whitened(self.data).signed(self.data)

    def answer(self) -> Answer:
        """The slopes are in the columns' own units."""
        terms, own = self.terms, self._own
        fits: list[Any] = self._forward[1][1:] if "_forward" in vars(self) else []
        bases = {
            each.B.shape[1]: pd.DataFrame(
                each.B / terms.unit[each.columns, None],
                terms.data.x.columns.coded_labels[each.columns],
            )
            for each in [*fits, own]
        }
        return Answer(len(own.gains), bases)

    @cached_property
    def _own(self) -> Directions:
        data, plan = self.data, self.plan
        is_empty = not self.terms.blocks.freedom.any() or np.ptp(data.target.ordering) == 0
        if (
            plan.d == 0
            or is_empty
            or effective_rows(data.n, data.weights, None) < budgets.FEWEST_ROWS
        ):
            return nothing()
        return self._found(plan.d)

    def _found(self, d: int | None, others: Sequence[Answer] = ()) -> Directions:
        """With so many directions, or as many as the rows show."""
        has_many = self.family.unordered_classes > budgets.FEW_DIRECTIONS + 1
        if has_many and (many := self._of_many_classes(d)):
            return many
        search, fits = self._forward
        fits[:] = search.run(fits, d) if d else fits
        best = fits[min(d, len(fits) - 1)] if d else search.best(fits)
        # A set can be clear although none of its members is by itself.
        is_signal = d or search.is_clear(best) or search.thresholds.associated.any()
        if best.d and is_signal:
            fits[best.d] = best = self._best_among(best, others)
        criterion = np.array([search.criterion(fit) for fit in fits])
        if not (best.d and is_signal):
            return nothing(criterion)
        if d is None and (normal := inverse.of_normal_columns(search, best)):
            return normal._replace(criterion=criterion)
        return Directions(best.columns, best.B, best.B, np.zeros(best.d), criterion, "", fit=best)

    def _best_among(self, own: IndexFit, others: Sequence[Answer]) -> IndexFit:
        search, terms, best = self._forward[0], self.terms, own
        for basis in (other.bases[own.d] for other in others if own.d in other.bases):
            B = (
                basis.reindex(terms.data.x.columns.coded_labels, fill_value=0).to_numpy()
                * terms.unit[:, None]
            )
            if B.any() and (fit := search.at(np.flatnonzero(B.any(axis=1)), B, own)):
                best = max(best, fit, key=search.criterion)
        return own if best is own else max(best, search.refine(best), key=search.criterion)

    def _search(self, data: Data, by_ranks: bool = True) -> IndexSearch:
        return IndexSearch(data, self.terms.blocks, self.family, self.plan, by_ranks)

    @cached_property
    def _forward(self) -> tuple[IndexSearch, list[IndexFit]]:
        """The best fit for each d."""
        data, wanted = self.terms.data, self.plan.d
        if self.family.unordered_classes > budgets.SEARCH_CLASSES:
            data = inverse.of_fewer_classes(self._on_all_rows, self._inverse)
        levels = budgets.ROWS_PER_LEVEL * self.terms.blocks.freedom.max()
        seen = max(budgets.SEARCH_ROWS, min(levels, budgets.DEEPENING_ROWS))
        search = self._search(sample(data, seen))
        fits = search.run(search.first_fits(), wanted)
        is_plain = data.target.clusters is None and data.imputation_variance is None
        for rows in (budgets.DEEPENING_ROWS, budgets.FINISHING_ROWS):
            is_same, seen = seen >= min(rows, data.n), rows
            if is_same and (is_plain or len(fits) == 1 or rows > budgets.DEEPENING_ROWS):
                continue
            d = len(fits) - 1 if wanted else search.best(fits).d
            if not is_same:
                fits = fits[: d + 1]
                search = self._search(sample(data, rows), search.by_ranks)
                fits = search.moved(fits)
            fits = fits if is_plain else search.reweighted(fits)
            if 0 < d < len(fits):  # popping frees a spline, which is large, once there is a better
                fits.insert(d, search.refine(fits.pop(d)))
            fits = search.run(fits, wanted) if rows == budgets.DEEPENING_ROWS else fits
        return search, fits

    @cached_property
    def _on_all_rows(self) -> IndexSearch:
        return self._search(self.terms.data)

    @cached_property
    def _inverse(self) -> Directions:
        return inverse.of_classes(self._on_all_rows, self.plan.d)

    def _of_many_classes(self, d: int | None) -> Directions | None:
        """Inverse regression, unless its first few directions hold most of what it finds."""
        found = self._inverse if d == self.plan.d else inverse.of_classes(self._on_all_rows, d)
        first, rest = np.split(found.gains, [budgets.FEW_DIRECTIONS])
        is_many = len(rest) and (self.plan.d or first.sum() < MOST * found.gains.sum())
        return found if is_many else None

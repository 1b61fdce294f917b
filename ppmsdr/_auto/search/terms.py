"""The columns that the search works on, and how their slopes become those of the predictors."""

from dataclasses import replace

import numpy as np

from ..._input.clusters import totals
from ..._input.coded import joined, squares
from ..._input.data import Data
from ..._input.table import Columns, Predictors
from ..._types import Floats, Indices
from ..plan import Plan
from .selection import Blocks

# A standardised column with less variance than this is constant.
NO_VARIANCE = 1e-12


class Terms:
    """The prepared columns, and then a linear trend over the levels of each ordered factor.

    A trend has one slope, so it enters on far less evidence than the whole factor does. Where
    clusters are too few to compare, only what varies within them is left, which their own effects
    on y cannot mimic.
    """

    def __init__(self, data: Data, unit: Floats, plan: Plan) -> None:
        columns, values, p = data.x.columns, data.x.values, data.p
        groups = np.arange(p) if data.grouping is None else data.grouping.groups
        kept = np.isin(np.arange(groups.max() + 1), groups[list(plan.keep)])
        is_free = (np.bincount(groups) == 1) & ~kept
        ordered = [j for j in columns.ordered if is_free[groups[j]] and len(columns.levels[j]) > 2]
        self.trends = (
            np.array([_trend(data, j) for j in ordered]).reshape(len(ordered), len(unit)).T
        )
        if ordered:
            values = joined(values, values @ self.trends)
            columns = Columns(
                [*columns.names, *("trend" for _ in ordered)],
                True,
                columns.levels,
                flagged=columns.flagged,
            )
            if data.imputation_variance is not None:
                none = np.zeros((data.n, len(ordered)), np.float32)
                data = replace(data, imputation_variance=joined(data.imputation_variance, none))
        if plan.within_clusters:
            values, data = (
                within_clusters(np.asarray(values), data),
                data.with_units(data.units.with_clusters(None)),
            )
        self.data = replace(data, x=Predictors(values, columns))
        self.unit = np.r_[unit, np.ones(len(ordered))]
        varying = columns.total(squares(values, 0) > NO_VARIANCE * data.n)
        varying[list(columns.levels)] = (varying[list(columns.levels)] - 1).clip(min=0)
        groups = np.r_[groups, len(kept) + np.arange(len(ordered))]
        freedom = np.bincount(groups, varying).astype(np.intp)
        self.blocks = Blocks(groups[columns.owners], freedom, np.pad(kept, (0, len(ordered))))

    def of_predictors(
        self, columns: Indices, B: Floats, se: Floats
    ) -> tuple[Indices, Floats, Floats]:
        """The coded columns behind some terms, with their slopes and standard errors."""
        if not (is_trend := columns >= len(self.trends)).any():
            return columns, B, se
        owners = self.data.x.columns.owners
        trends = self.trends[:, columns[is_trend] - len(self.trends)]
        used = np.union1d(
            columns[~is_trend], np.flatnonzero(np.isin(owners, owners[trends.nonzero()[0]]))
        )
        parts = np.equal.outer(used, columns).astype(float)
        parts[:, is_trend] = trends[used]
        return used, parts @ B, np.sqrt(parts**2 @ se**2)


def _trend(data: Data, factor: int) -> Floats:
    """Slopes that rise evenly over the levels, sum to 0, and give a score of variance 1."""
    columns, slopes = data.x.columns, np.zeros(data.x.values.shape[1])
    count = sum(level is not None for level in columns.levels[factor])
    slopes[np.flatnonzero(columns.owners == factor)[:count]] = np.arange(count) - (count - 1) / 2
    return slopes / (np.std(data.x.values @ slopes) or 1)


def within_clusters(values: Floats, data: Data) -> Floats:
    """Standardised columns less their cluster's mean. One that has no more than that becomes 0."""
    clusters, weights = np.asarray(data.target.clusters), data.target.weights_or_ones
    rest = (
        values - (totals(values.T, clusters, weights) / np.bincount(clusters, weights)).T[clusters]
    )
    return np.asfortranarray(rest * (rest.var(axis=0) > NO_VARIANCE))

"""The columns that the search works on, and how their slopes become those of the predictors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._input.arrays import group_sums
from ..._input.data import Data
from ..._input.table import Predictors
from ..._types import Floats, Indices
from ..plan import Plan
from .directions import Directions
from .selection import Blocks

# A standardised column with less variance than this is constant.
NO_VARIANCE = 1e-12


class Terms(NamedTuple):
    """The prepared columns, and then a linear trend over the levels of each ordered factor.

    A trend has one slope, so it enters on far less evidence than the whole factor does.
    """

    data: Data
    unit: Floats  # what each column was divided by
    blocks: Blocks
    trends: Floats  # prepared columns × trends

    def without_trends(self, directions: Directions) -> Directions:
        """Write the slopes of any trends as slopes of their factors' levels."""
        n_prepared = len(self.trends)
        columns = directions.columns
        is_trend = columns >= n_prepared
        if not is_trend.any():
            return directions
        owners = self.data.x.columns.owners
        trends = self.trends[:, columns[is_trend] - n_prepared]
        factors = owners[np.flatnonzero(trends.any(axis=1))]
        prepared = np.union1d(columns[~is_trend], np.flatnonzero(np.isin(owners, factors)))

        conversion = np.equal.outer(prepared, columns).astype(float)
        conversion[:, is_trend] = trends[prepared]
        B = conversion @ directions.B
        se = np.sqrt(conversion**2 @ directions.se**2)
        # A factor is unclear only if its trend is too.
        is_clear = conversion[:, ~np.isin(columns, directions.unclear)].any(axis=1)
        unclear = prepared[~np.isin(owners[prepared], owners[prepared[is_clear]])]
        only_trends = np.setdiff1d(factors, owners[columns[~is_trend]])
        return directions._replace(
            columns=prepared, B=B, se=se, unclear=unclear, trends=only_trends
        )


def terms_of(data: Data, unit: Floats, plan: Plan) -> Terms:
    """Add the trends to prepared data, and divide the columns into blocks."""
    data = data.with_constants(plan.untried)
    columns = data.x.columns
    groups = np.arange(data.p) if data.grouping is None else data.grouping.groups
    n_groups = groups.max() + 1
    is_kept = np.isin(np.arange(n_groups), groups[list(plan.keep)])

    # A factor that is kept, or is in a group with others, enters only as a whole.
    may_have_trend = ((np.bincount(groups) == 1) & ~is_kept)[groups]
    ordered = [j for j in columns.ordered if may_have_trend[j] and len(columns.levels[j]) > 2]
    n_trends = len(ordered)
    trends = np.zeros((len(unit), n_trends), order="F")
    for k, factor in enumerate(ordered):
        trends[:, k] = _trend(data, factor)
    if ordered:
        data = _with_trends(data, trends)
    if plan.within_clusters:
        data = _within_clusters(data)

    # Each trend is a block by itself.
    groups = np.r_[groups, n_groups + np.arange(n_trends)]
    blocks = Blocks(
        owners=groups[data.x.columns.owners],
        df=np.bincount(groups, _free_slopes(data)).astype(np.intp),
        is_kept=np.pad(is_kept, (0, n_trends)),
    )
    return Terms(data, np.r_[unit, np.ones(n_trends)], blocks, trends)


def _trend(data: Data, factor: int) -> Floats:
    """Return slopes that rise evenly over the levels, sum to 0, and give a score of variance 1."""
    columns = data.x.columns
    # The level for a missing value comes last, and has no place in the order.
    n_levels = len([level for level in columns.levels[factor] if level is not None])
    of_levels = np.flatnonzero(columns.owners == factor)[:n_levels]
    slopes = np.zeros(len(columns.owners))
    slopes[of_levels] = np.arange(n_levels) - (n_levels - 1) / 2
    return slopes / (np.std(data.x.matrix.times(slopes)) or 1)


def _with_trends(data: Data, trends: Floats) -> Data:
    n_trends = trends.shape[1]
    matrix = data.x.matrix
    columns = replace(data.x.columns, names=[*data.x.columns.names, *["trend"] * n_trends])
    variance = data.imputation_variance
    if variance is not None:
        variance = variance.append(np.zeros((data.n, n_trends), np.float32))
    x = Predictors(matrix.append(matrix.times(trends)), columns)
    return replace(data, x=x, imputation_variance=variance)


def _within_clusters(data: Data) -> Data:
    """Subtract each cluster's means from the columns, and then forget the clusters.

    This is for clusters that are too few to compare. Their own effects on y cannot mimic what
    varies within them. The result is dense, since a level's column then has many values.

    A cluster in which nothing varies is left out, as a single row is. Its scores would all be 0,
    by which a link could tell it from the others and fit its own effect.
    """
    values = data.x.matrix.to_dense()
    by_cluster = pd.DataFrame(values).groupby(data.units.clusters)
    has_variation = (by_cluster.max() > by_cluster.min()).any(axis=1).to_numpy()
    if has_variation.any() and not has_variation.all():
        rows = np.flatnonzero(has_variation[data.units.clusters])
        data = data.take(rows)
        values = values[rows]

    units = data.units
    sums = group_sums(values.T, units.clusters, units.weights)
    means = sums / np.bincount(units.clusters, units.weights)
    deviations = values - means.T[units.clusters]
    deviations[:, deviations.var(axis=0) <= NO_VARIANCE] = 0
    data = data.with_values(np.asfortranarray(deviations))
    return data.with_units(units.with_clusters(None))


def _free_slopes(data: Data) -> Indices:
    """Count each predictor's columns that vary, less one for a factor."""
    columns = data.x.columns
    varies = data.x.matrix.column_squares() > NO_VARIANCE * data.n
    counts = columns.total(varies).astype(np.intp)
    factors = list(columns.levels)
    counts[factors] = (counts[factors] - 1).clip(min=0)
    return counts

"""The kernel ridge that the directions are checked against, and the columns that it sees."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._input.arrays import evenly_spaced
from ..._input.data import Data
from ..._input.factors import indicators
from ..._input.matrix import CodedMatrix
from ..._input.preparation import Preparation
from ..._input.scaling import centred
from ..._input.table import Predictors
from ..._input.target import Target
from ..._input.units import SamplingUnits
from ..._search.jobs import report_progress
from ..._search.rows import subsample
from ..._smoothing.kernel_ridge import KernelRidge, fit_kernel_ridge
from ..._types import Floats, Indices, Mask
from ...storage import Stored
from .. import budgets
from ..families.base import Family
from ..model.links import LinkFunction
from ..pipeline import TrainingSet

# A wide factor stands in the ridge as at most so many columns.
COLUMNS_PER_WIDE_FACTOR = 3


@dataclass(frozen=True)
class Smoother(Stored, home="ppmsdr"):
    """A kernel ridge that takes coded rows, and gives the outputs of a family."""

    preparation: Preparation
    columns: Mask  # the coded columns that the ridge sees as they are
    slopes: Floats  # from all coded columns to the further ones, which stand for the wide factors
    ridge: KernelRidge
    calibration: LinkFunction

    def __call__(self, x: CodedMatrix) -> Floats:
        x = self.preparation(x)
        # A column that was constant in training must not set a new row apart.
        x = x.mapped(lambda cells, varies: np.where(varies, cells, 0), self.preparation.spread > 0)
        if self.columns.all():
            values = x.dense
        else:
            values = np.c_[x.select(np.flatnonzero(self.columns)).dense, x.times(self.slopes)]
        return self.calibration(self.ridge(values))


class SmootherFit(NamedTuple):
    smoother: Smoother
    relevance: Floats  # each predictor's share of the ridge's squared gradient


class _FactorColumns(NamedTuple):
    """The columns that stand for one wide factor."""

    slopes: Floats  # that give them for new rows, from all prepared columns
    values: Floats  # for the training rows, each without its own y


def fit_smoother(training: TrainingSet, target: Target, family: Family) -> SmootherFit:
    """Fit the ridge to the prepared rows, with this `target` for their y.

    The rows that tune a ridge are too few to learn the levels of a wide factor. So it sees instead
    the mean of y in each row's level.
    """
    report_progress("kernel ridge")
    preparation = training.preparation
    data = replace(training.prepared, target=target)
    data = subsample(target, budgets.DEEPENING_ROWS).of(data)
    x = data.x.matrix
    columns = data.x.columns
    targets = family.ridge_targets(data.target)

    seen = _seen_predictors(data)
    is_seen = np.isin(columns.owners, seen)
    values = x.dense if is_seen.all() else x.select(np.flatnonzero(is_seen)).dense
    slopes = np.zeros((x.n_columns, 0))
    owners = seen.tolist()  # the predictor behind each one that the ridge sees
    for factor in columns.wide:
        stand_in = _factor_columns(data, preparation, factor, targets)
        values = np.c_[values, stand_in.values]
        slopes = np.c_[slopes, stand_in.slopes]
        owners += [factor] * stand_in.values.shape[1]

    ridge_columns = replace(columns.of(seen), names=[columns.names[j] for j in owners])
    fit = fit_kernel_ridge(replace(data, x=Predictors(CodedMatrix(values), ridge_columns)), targets)
    calibration = family.calibration(fit.left_out, data.target)
    relevance = np.bincount(owners, ridge_columns.total(fit.relevance), data.p).astype(float)
    return SmootherFit(Smoother(preparation, is_seen, slopes, fit.ridge, calibration), relevance)


def _seen_predictors(data: Data) -> Indices:
    """List the predictors that are not wide, or a sample of them if they are very many.

    The sample goes by their fourth moments, so that it depends neither on y nor on their order.
    """
    columns = data.x.columns
    narrow = np.delete(np.arange(data.p), columns.wide)
    if len(narrow) <= budgets.RIDGE_COLUMNS:
        return narrow
    fourth_moments = columns.total(data.x.matrix.mapped(np.square).column_squares())
    # In single precision the order of the rows has no say either.
    ranking = np.argsort(fourth_moments[narrow].astype(np.float32), kind="stable")
    return np.sort(evenly_spaced(narrow[ranking], budgets.RIDGE_COLUMNS))


def _factor_columns(
    data: Data, preparation: Preparation, factor: int, targets: Floats
) -> _FactorColumns:
    """Code a wide factor by the effects of its levels on the targets, in standard units."""
    x = data.x.matrix
    levels = np.flatnonzero(data.x.columns.owners == factor)
    codes = x.select(levels).with_level_codes().ravel().astype(np.intp)
    effects, left_out = _level_effects(codes, len(levels), targets, data.units)

    spread = left_out.std(axis=0)
    scale = 1 / np.where(spread > 0, spread, np.inf)
    if not preparation.spread[levels].any():  # A factor that repeats another was made constant.
        scale[:] = 0
    slopes = np.zeros((x.n_columns, len(scale)))
    slopes[levels] = effects * scale * preparation.unit[levels, None]
    # The product is centred as it will be for new rows. Each row then swaps in its left-out effect.
    return _FactorColumns(slopes, x.times(slopes) + (left_out - effects[codes]) * scale)


def _level_effects(
    codes: Indices, n_levels: int, targets: Floats, units: SamplingUnits
) -> tuple[Floats, Floats]:
    """Estimate each level's random effect, and each row's from the other units of its level.

    An effect is the level's sum of the centred targets, over its weight plus that of the prior.
    Many targets are reduced to the few mixtures in which the levels differ most.
    """
    weights = units.weights
    deviations, _ = centred(targets, weights)
    y = deviations / (targets.std() or 1)
    terms = np.c_[weights, y * weights[:, None]]  # Each row has its weight, and its weighted y.
    of_levels = indicators(codes, n_levels).T @ terms
    level_weights, level_sums = np.hsplit(of_levels, [1])
    prior_weight = _prior_weight(
        level_weights[:, 0], level_sums, (weights @ np.square(y)).sum(), len(y)
    )
    effects = level_sums / (level_weights + prior_weight)

    if units.is_clustered:
        terms = pd.DataFrame(terms).groupby([codes, units.clusters]).transform("sum").to_numpy()
    other_weights, other_sums = np.hsplit(of_levels[codes] - terms, [1])
    # Where a unit is alone in its level, only rounding is left of the others.
    other_sums = np.where(other_weights > 1e-9, other_sums, 0)
    left_out = other_sums / (other_weights.clip(min=0) + prior_weight)

    _, sizes, axes = np.linalg.svd(effects, full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-6 * sizes[0])
    mixtures = axes[: np.clip(rank, 1, COLUMNS_PER_WIDE_FACTOR)].T
    return effects @ mixtures, left_out @ mixtures


def _prior_weight(weights: Floats, sums: Floats, total_squares: float, n: int) -> float:
    """Estimate the variance within the levels over that between them, from their F statistic.

    With m rows in each level, F is about 1 + m·between/within.
    """
    n_levels = len(weights)
    between = np.square(sums).sum(axis=1) @ (1 / weights.clip(min=1e-100))  # A level may be empty.
    within = (total_squares - between) / max(n - n_levels, 1)
    excess = between / n_levels / max(within, 1e-9) - 1  # The levels may explain all of y.
    # F has the standard error √(2/levels). Levels that differ by under two of those get no effect,
    # since the ridge would scale even a small one up again.
    if excess <= 2 * (2 / n_levels) ** 0.5:
        return np.inf
    return n / n_levels / excess

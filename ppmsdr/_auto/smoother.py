"""The kernel ridge that the directions are checked against, and the columns that it sees."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._input.coded import squares, with_codes
from .._input.data import Data
from .._input.factors import indicators
from .._input.preparation import Preparation
from .._input.scaling import centred
from .._input.table import Predictors
from .._input.target import Target
from .._search.rows import thinned
from .._smoothing.kernel_ridge import KernelRidge, fit_kernel_ridge
from .._types import Floats, Indices, Mask
from ..storage import Stored
from . import budgets
from .families.base import Family, Map


@dataclass(frozen=True)
class Smoother(Stored, home="ppmsdr"):
    """From coded rows to the outputs of a family."""

    preparation: Preparation
    columns: Mask  # the coded ones that the ridge sees as they are
    slopes: Floats  # coded columns × the further ones that stand for the wide factors
    ridge: KernelRidge
    calibration: Map

    def __call__(self, values: Floats) -> Floats:
        x = self.preparation(values) * (self.preparation.spread > 0)
        x = x if self.columns.all() else np.c_[x[:, self.columns], x @ self.slopes]
        return self.calibration(self.ridge(x))


class Smoothed(NamedTuple):
    smoother: Smoother
    relevance: Floats  # each predictor's share of the squared slopes


def smoothed(data: Data, preparation: Preparation, family: Family) -> Smoothed:
    """`data` is prepared.

    The rows that tune a ridge are too few to learn the levels of a wide factor. So it sees instead
    the mean response in each row's level.
    """
    x, columns, responses = data.x.values, data.x.columns, family.responses(data.target)
    is_seen = np.isin(columns.owners, seen := _seen(data))
    own = [x if is_seen.all() else x[:, is_seen]]
    slopes, owners = np.zeros((x.shape[1], 0)), seen.tolist()
    for j in columns.wide:
        is_level = columns.owners == j
        codes = with_codes(x[:, is_level]).ravel().astype(np.intp)
        effects, left_out = _level_means(codes, is_level.sum(), responses, data.target)
        spread = left_out.std(axis=0)
        # A factor that only repeats another has been made constant.
        scale = preparation.spread[is_level].any() / np.where(spread > 0, spread, np.inf)
        each = np.zeros((x.shape[1], len(scale)))
        each[is_level] = effects * scale * preparation.unit[is_level, None]
        own.append(x @ each + (left_out - effects[codes]) * scale)
        slopes, owners = np.c_[slopes, each], owners + [j] * len(scale)
    shown = replace(columns.of(seen), names=[columns.names[j] for j in owners])
    data = replace(data, x=Predictors(np.hstack(own) if columns.wide else own[0], shown))
    fit = fit_kernel_ridge(data, responses)
    calibration = family.calibration(fit.left_out, data.target)
    relevance = np.bincount(owners, shown.total(fit.relevance), len(columns.names)).astype(float)
    return Smoothed(Smoother(preparation, is_seen, slopes, fit.ridge, calibration), relevance)


def _level_means(codes: Indices, count: int, y: Floats, target: Target) -> tuple[Floats, Floats]:
    """For each level, and for each row from the rest of its level outside its own cluster.

    They are shrunk as random effects, by their F statistic. Many responses give a few mixtures.
    """
    weights = target.weights_or_ones
    y = centred(y, weights)[0] / (y.std() or 1)
    terms = np.c_[weights, y * weights[:, None]]
    sums = indicators(codes, count).T @ terms
    between = np.square(sums[:, 1:]).sum(axis=1) @ (1 / sums[:, 0].clip(min=1e-100))
    within = ((weights @ np.square(y)).sum() - between) / max(len(y) - count, 1)
    excess = between / count / max(within, 1e-9) - 1
    # Levels that differ by chance alone get no effect, since the ridge would scale it up again.
    prior = len(y) / count / excess if excess > 2 * (2 / count) ** 0.5 else np.inf
    if target.clusters is not None:
        terms = pd.DataFrame(terms).groupby([codes, target.clusters]).transform("sum").to_numpy()
    rest, effects = sums[codes] - terms, sums[:, 1:] / (sums[:, :1] + prior)
    _, sizes, axes = np.linalg.svd(effects, full_matrices=False)
    axes = axes[: np.clip(np.sum(sizes > 1e-6 * sizes[0]), 1, budgets.FEW_DIRECTIONS)].T
    has_rest = rest[:, :1] > 1e-9
    return effects @ axes, has_rest * rest[:, 1:] / (rest[:, :1].clip(min=0) + prior) @ axes


def _seen(data: Data) -> Indices:
    """The predictors that are not wide, or a sample of them that depends on neither y nor order."""
    columns = data.x.columns
    seen = np.delete(np.arange(data.p), columns.wide)
    if len(seen) <= budgets.RIDGE_COLUMNS:
        return seen
    keys = columns.total(squares(np.square(data.x.values), 0)).astype(np.float32)
    return np.sort(thinned(seen[np.argsort(keys[seen], kind="stable")], budgets.RIDGE_COLUMNS))

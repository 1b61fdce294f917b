"""The kernel ridge that the directions are checked against, and the columns that it sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._input.coded import squares
from .._input.data import Data
from .._input.preparation import Preparation
from .._input.scaling import whitener
from .._input.table import Predictors
from .._search.rows import thinned
from .._smoothing.kernel_ridge import KernelRidge, kernel_ridge
from .._types import Floats, Indices, Mask
from ..storage import Stored
from . import budgets
from .families.base import Family, Map
from .search.directions import Directions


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
        return self.calibration(self.ridge(_condensed(x, self.columns, self.slopes)))


class Smoothed(NamedTuple):
    smoother: Smoother
    relevance: Floats  # each predictor's share of the squared slopes


def smoothed(
    data: Data, preparation: Preparation, family: Family, directions: Callable[[], Directions]
) -> Smoothed:
    """`data` is prepared.

    The rows that tune a ridge are too few to learn the levels of a wide factor. So it sees instead
    what such factors add to the scores of the `directions`.
    """
    x, columns, seen = data.x.values, data.x.columns, _seen(data)
    slopes, is_seen = np.zeros((x.shape[1], 0)), np.isin(columns.owners, seen)
    if columns.wide:
        slopes = (found := directions()).scattered(found.B, np.ones(x.shape[1]))
        parts = x @ (slopes := slopes * columns.is_wide[:, None])
        # A constant leaves the ridge a column even if there is no other.
        slopes = np.c_[slopes @ whitener(parts.T @ parts / data.n), np.zeros(len(slopes))]
    own = columns.of(seen)
    own = replace(own, names=[*own.names, *[""] * slopes.shape[1]])
    data = replace(data, x=Predictors(_condensed(x, is_seen, slopes), own))
    fit = kernel_ridge(data, family.responses(data.target), budgets.TUNING_ROWS, budgets.EXACT_ROWS)
    calibration, relevance = (
        family.calibration(fit.left_out, data.target),
        np.zeros(len(columns.names)),
    )
    relevance[seen] = own.total(fit.relevance)[: len(seen)]
    return Smoothed(Smoother(preparation, is_seen, slopes, fit.ridge, calibration), relevance)


def _seen(data: Data) -> Indices:
    """The predictors that are not wide, or a sample of them that depends on neither y nor order."""
    columns = data.x.columns
    seen = np.delete(np.arange(data.p), columns.wide)
    if len(seen) <= budgets.RIDGE_COLUMNS:
        return seen
    keys = columns.total(squares(np.square(data.x.values), 0)).astype(np.float32)
    return np.sort(thinned(seen[np.argsort(keys[seen], kind="stable")], budgets.RIDGE_COLUMNS))


def _condensed(x: Floats, columns: Mask, slopes: Floats) -> Floats:
    return x if columns.all() else np.c_[x[:, columns], x @ slopes]

"""From a table to the numbers that a fit works on: coding, filling, ranks, caps and scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Floats, Indices, Mask
from ..storage import Stored, derived
from .coded import among_gaps
from .data import Data
from .filling import Filler
from .knots import Knots, fit_knots
from .scaling import caps, standardised, tail_caps, units
from .table import MIN_SPAN, ROUNDING_SPAN, Columns, steadied

MARGINS = ("none", "rank")
# Slopes for a column with less spread than this could overflow, so it counts as constant.
NO_SPREAD = 1e-240


@dataclass(frozen=True)
class Preparation(Stored, home="ppmsdr"):
    """What was learnt from the training rows, and is applied to new rows in the same way.

    The arrays have an entry for each coded column. `Preparation(columns)` only codes.
    """

    columns: Columns
    mean: Any = None
    spread: Any = None  # the standard deviation, which is 0 for a constant column
    unit: Any = None  # what a column is divided by: its spread, or that of its whole factor
    bounds: Floats | None = None  # the lowest and highest values that are not outliers
    knots: Knots | None = None  # for the normal scores of the numeric columns in use
    filler: Filler | None = None  # without one, missing values are refused
    support: Any = True  # whether each predictor is in use

    @classmethod
    def from_moments(cls, columns: Columns, mean: Floats, spread: Floats) -> "Preparation":
        """For a fit that has summed over the rows itself, and neither ranks nor caps them."""
        spread = spread * (spread > np.maximum(ROUNDING_SPAN / 2 * np.abs(mean), NO_SPREAD))
        return cls(columns, mean, spread, units(spread, columns))

    @cached_property
    def used(self) -> Mask:
        """The coded columns of the predictors in use."""
        return np.broadcast_to(self.support, len(self.columns.names))[self.columns.owners]

    def only(self, support: Mask) -> "Preparation":
        """The preparation of fewer predictors."""
        kept = support[self.columns.owners][self.used & ~self.columns.is_level]
        return replace(self, support=support, knots=self.knots and self.knots.of(kept))

    def read(self, x: Any, name: str = "x_new", compact: bool = False) -> Floats:
        """New rows as coded columns. A table needs only the predictors in use; the rest are NaN.

        Those that it does have are read as well, if they can help to fill a gap.
        """
        columns, fills = self.columns, self.filler is not None
        if np.all(self.support):
            return columns.code(x, name, missing=fills, in_use=True, compact=compact)
        needed = np.flatnonzero(self.support)
        found = columns.code(x, name, needed, fills, self.support, compact)
        if self.filler is not None and (has_gap := np.isnan(found).any(axis=0)).any():
            gaps = np.flatnonzero(self.used)[has_gap]
            helpers = columns.owners[self.filler.neighbours[np.isin(self.filler.targets, gaps)]]
            needed = np.union1d(needed, np.intersect1d(helpers, columns.present_in(x)))
            found = columns.code(x, name, needed, fills, self.support, compact)
        return among_gaps(found, np.isin(columns.owners, needed), columns.is_wide & compact)

    def loading_scale(self) -> tuple[Indices, Floats]:
        """The coded columns whose loadings are shown, and the factors that standardise those.

        A factor with two levels is shown as the 0/1 column of its second level. Its two slopes sum
        to 0, so that column has twice the slope.
        """
        owners, scale = self.columns.owners, np.array(self.spread)
        pairs = np.flatnonzero((np.bincount(owners)[owners] == 2) & self.columns.is_level)
        scale[pairs[::2]], scale[pairs[1::2]] = 0, 2 * scale[pairs[1::2]]
        rows = np.flatnonzero(self.used & (scale > 0))
        return rows, scale[rows, None]

    def ranked(self, values: Floats) -> Floats:
        """A filled copy of the coded columns in use, as normal scores if it was fitted on those."""
        whole, values = values, values[:, self.used]
        if self.filler is not None and (rows := np.flatnonzero(np.isnan(values).any(axis=1))).size:
            values[rows] = self.filler(whole[rows])[0][:, self.used]
        if self.knots is not None:
            numeric = ~self.columns.is_level[self.used]
            values[:, numeric] = self.knots(values[:, numeric])
        return values

    def centred(self, values: Floats, capped: bool = True) -> Floats:
        values = self.ranked(values)
        if capped and self.bounds is not None:
            values.clip(*self.bounds[:, self.used], out=values)
        values -= self.mean[self.used]
        return values

    def __call__(self, values: Floats) -> Floats:
        """From coded rows to their standardised columns in use."""
        values = self.centred(values)
        values /= self.unit[self.used]
        return values


def prepare(
    data: Data, margins: str = "none", keeps_tails: bool = False, filler: Filler | None = None
) -> tuple[Preparation, Data]:
    """Fit a preparation, and return it with the data that it has prepared.

    Least squares needs long tails capped. That only biases a smooth link, which `keeps_tails`.
    Data with gaps need a `filler`.
    """
    by_ranks, columns = margins == "rank", data.x.columns
    if filler is not None:
        values, imputation_variance = filler(data.x.values)
        data = replace(data.with_values(values), imputation_variance=imputation_variance)
    values = steadied(data.x, 0 if by_ranks else MIN_SPAN).values
    preparation = Preparation(columns, filler=filler)
    if by_ranks:
        knots = fit_knots(values[:, ~columns.is_level], data.weights)
        values = (preparation := replace(preparation, knots=knots)).ranked(values)
    bounds = (tail_caps if keeps_tails else caps)(values, data.weights)
    values = values.clip(*bounds, order="F")
    scaled, mean, spread = standardised(values, data.weights, columns, in_place=True)
    fitted = replace(preparation, mean=mean, spread=spread, unit=units(spread, columns))
    return replace(fitted, bounds=bounds), data.with_values(scaled)


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Stored):
    """A result that keeps its preparation, and shows some of it as fields."""

    preparation: Preparation
    feature_names: list[str] = derived(lambda fit: fit.preparation.columns.names)
    named: bool = derived(lambda fit: fit.preparation.columns.named)
    levels: dict[int, list[Any]] = derived(lambda fit: fit.preparation.columns.levels)
    unit: Floats | None = derived(lambda fit: fit.preparation.unit)


@dataclass(frozen=True)
class Reduction(Stored, home="ppmsdr"):
    """Scores that are linear in the coded columns, or in the normal scores of the numeric ones."""

    preparation: Preparation
    components: Floats  # directions × coded columns, in the columns' own units

    def __call__(self, values: Floats, capped: bool = False) -> Floats:
        return (
            self.preparation.centred(values, capped) @ self.components[:, self.preparation.used].T
        )

"""From a table to the numbers that a fit works on: coding, filling, ranks, caps and scale."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._types import Floats, Indices, Mask
from ..storage import Stored, derived
from .columns import Columns
from .data import Data
from .filling import Filler
from .knots import Knots, fit_knots
from .matching import predictors_present
from .matrix import CodedMatrix, placed, with_indicators
from .outliers import caps, tail_caps
from .scaling import standardised_matrix, units
from .table import MIN_SPAN, ROUNDING_SPAN, Predictors, steadied

COLUMN_MARGINS = ("none", "rank")
# Slopes for a column with less spread than this could overflow, so it counts as constant.
NO_SPREAD = 1e-240


@dataclass(frozen=True)
class Preparation(Stored, home="ppmsdr"):
    """What was learnt from the training rows, and is applied to new rows in the same way.

    The arrays have an entry for each coded column. A fit from an early release may lack the mean,
    the spread and the unit, and then only codes.
    """

    columns: Columns
    mean: Any = None
    spread: Any = None  # the standard deviation, which is 0 for a constant column
    unit: Any = None  # what a column is divided by: its spread, or that of its whole factor
    bounds: Floats | None = None  # the lowest and the highest values that are not outliers
    knots: Knots | None = None  # for the normal scores of the numeric columns in use
    filler: Filler | None = None  # Without one, missing values are refused.
    support: Any = True  # whether each predictor is in use, or True for all

    @classmethod
    def from_moments(cls, columns: Columns, mean: Floats, spread: Floats) -> "Preparation":
        """Make that of a fit which has summed over the rows itself, and neither ranks nor caps."""
        varies = spread > np.maximum(ROUNDING_SPAN / 2 * np.abs(mean), NO_SPREAD)
        spread = np.where(varies, spread, 0)
        return cls(columns, mean, spread, units(spread, columns))

    @cached_property
    def used(self) -> Mask:
        """Whether each coded column belongs to a predictor in use."""
        return np.broadcast_to(self.support, len(self.columns.names))[self.columns.owners]

    def only(self, support: Mask) -> "Preparation":
        """Narrow the predictors in use down to some of them."""
        if self.knots is None:
            return replace(self, support=support)
        has_knots = self.used & ~self.columns.is_level
        knots = self.knots.of(support[self.columns.owners][has_knots])
        return replace(self, support=support, knots=knots)

    def loading_scale(self) -> tuple[Indices, Floats]:
        """Return the coded columns whose loadings are shown, and what standardises those.

        A factor with two levels is shown as the 0/1 column of its second level. Its two slopes sum
        to 0, so that column has twice the slope.
        """
        owners = self.columns.owners
        has_two_levels = self.columns.total(self.columns.is_level)[owners] == 2
        first, second = np.flatnonzero(has_two_levels & self.columns.is_level).reshape(-1, 2).T
        scale = np.array(self.spread)
        scale[first] = 0
        scale[second] *= 2
        shown = np.flatnonzero(self.used & (scale > 0))
        return shown, scale[shown, None]

    def read(self, x: Any, name: str = "x_new") -> CodedMatrix:
        """Code new rows in all the columns, with wide factors sparse.

        A table needs only the predictors in use. Those that can help to fill a gap are read as
        well, if it has them. The columns of all others are left missing.
        """
        columns = self.columns
        # A fit from release 0.3.0 may fill gaps from the levels of a wide factor, which must then
        # be dense.
        is_sparse = self.filler is None or not columns.is_wide[self.filler.neighbours].any()
        code = partial(
            columns.code_matrix,
            x,
            name,
            in_use=self.support,
            missing=self.filler is not None or self._uses_only_level_codes(),
            sparse=is_sparse,
        )
        if np.all(self.support):
            return code()
        needed = np.flatnonzero(self.support)
        coded = code(needed=needed)

        with_gaps = np.flatnonzero(self.used)[coded.has_gaps()]
        if self.filler is not None and len(with_gaps):
            neighbours = self.filler.neighbours[np.isin(self.filler.targets, with_gaps)]
            helpers = np.intersect1d(columns.owners[neighbours], predictors_present(x, columns))
            needed = np.union1d(needed, helpers)
            coded = code(needed=needed)
        is_given = np.isin(columns.owners, needed)
        return _among_missing_columns(coded, is_given, columns.is_wide & is_sparse)

    def _uses_only_level_codes(self) -> bool:
        """Check whether nothing in use needs a filler, since each factor's gaps can be a level."""
        columns = self.columns
        has_gap_level = any(None in levels[-1:] for levels in columns.levels.values())
        return has_gap_level and bool(columns.is_level[self.used].all())

    def ranked(self, x: CodedMatrix) -> CodedMatrix:
        """Copy the columns in use, fill their gaps, and take normal scores if the fit did so."""
        used = np.flatnonzero(self.used)
        copy = x.select(used)
        if self.filler is not None:
            rows = np.flatnonzero(np.isnan(copy.dense).any(axis=1))
            if len(rows):
                copy.dense[rows] = self.filler(x.take(rows), self.columns).values.select(used).dense
        if self.knots is not None:
            is_numeric = copy.of_dense(~self.columns.is_level[used])
            copy.dense[:, is_numeric] = self.knots(copy.dense[:, is_numeric])
        return copy

    def centred(self, x: CodedMatrix, capped: bool = True) -> CodedMatrix:
        """Do as `ranked` does, and then cap the outliers and subtract the training means."""
        copy = self.ranked(x)
        if capped and self.bounds is not None:
            copy.dense.clip(*copy.of_dense(self.bounds[:, self.used]), out=copy.dense)
        return copy.mapped(np.subtract, self.mean[self.used], in_place=True)

    def __call__(self, x: CodedMatrix) -> CodedMatrix:
        """Turn coded rows into their standardised columns in use."""
        return self.centred(x).mapped(np.divide, self.unit[self.used], in_place=True)


def _among_missing_columns(x: CodedMatrix, is_given: Mask, is_sparse: Mask) -> CodedMatrix:
    """Widen a matrix to all columns. A further number is NaN, and a sparse factor has no level."""
    dense = np.full((x.n_rows, np.count_nonzero(~is_sparse)), np.nan, order="F")
    dense[:, is_given[~is_sparse]] = x.dense
    if not is_sparse.any():
        return CodedMatrix(dense)
    if x.levels is None:
        pattern = csr_array((x.n_rows, len(is_sparse)))
    else:
        pattern = placed(x.levels.pattern, np.flatnonzero(is_given), len(is_sparse))
    return with_indicators(dense, is_sparse, pattern)


def prepare(
    data: Data, margins: str = "none", keeps_tails: bool = False, filler: Filler | None = None
) -> tuple[Preparation, Data]:
    """Fit a preparation, and return it with the data that it has prepared.

    Least squares needs long tails capped. That would only bias a smooth link, which therefore
    `keeps_tails`. Data with gaps need a `filler`.
    """
    columns = data.x.columns
    weights = data.units.weights_or_none
    x = data.x.matrix
    imputation_variance = None
    if filler is not None:
        x, imputation_variance = filler(x, columns)
    # Ranks square nothing, so for them no column is too small.
    least_span = 0 if margins == "rank" else MIN_SPAN
    x = steadied(Predictors(x, columns), least_span).matrix

    knots = None
    if margins == "rank":
        knots = fit_knots(x.dense[:, x.of_dense(~columns.is_level)], weights)
        x = Preparation(columns, knots=knots).ranked(x)

    low, high = tail_caps(x.dense, weights) if keeps_tails else caps(x.dense, weights)
    if filler is not None:
        # A rare level is no outlier, although the small shares of its fills may make it seem one.
        is_as_filled = x.of_dense(columns.is_level) | (knots is None)
        lowest, highest = x.of_dense(filler.ends)
        low = np.where(is_as_filled, np.minimum(low, lowest), low)
        high = np.where(is_as_filled, np.maximum(high, highest), high)
    bounds = np.array([x.for_all(low, fill=-np.inf), x.for_all(high, fill=np.inf)])
    x = x.with_dense(x.dense.clip(low, high, order="F"))
    x, mean, spread = standardised_matrix(x, weights, columns, in_place=True)

    preparation = Preparation(columns, mean, spread, units(spread, columns), bounds, knots, filler)
    prepared = replace(data, x=Predictors(x, columns), imputation_variance=imputation_variance)
    return preparation, prepared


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

    def __call__(self, x: CodedMatrix, capped: bool = False) -> Floats:
        """Return the scores of coded rows, as rows × directions."""
        slopes = self.components[:, self.preparation.used].T
        return self.preparation.centred(x, capped).times(slopes)

"""The checked data of a fit, and how they are read from the caller's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from .arguments import one_of
from .call import EXACT_ONLY, option
from .codes import warn_of_codes
from .copies import find_copies
from .frames import as_pandas
from .grouping import Grouping, check_grouping
from .leakage import warn_of_leak
from .matrix import CodedMatrix
from .rows import cluster_codes, per_row, row_counts, row_weights
from .survival import as_surv
from .table import Predictors, predictors
from .target import RESPONSES, Target, read_target
from .units import SamplingUnits


@dataclass
class Inputs:
    """x, y and what describes their rows and columns, as the caller gave them."""

    x: Any = None
    y: Any = None
    response: str = option("auto", one_of(*RESPONSES))
    group: Any = option(None, only=EXACT_ONLY)
    penalty_factor: Any = option(None, only=EXACT_ONLY)
    weights: Any = option(None, only=EXACT_ONLY)
    clusters: Any = None
    counts: Any = None


@dataclass(frozen=True)
class Data:
    """The predictors and the response of the rows that count."""

    x: Predictors
    target: Target
    grouping: Grouping | None = None
    imputation_variance: CodedMatrix | None = None  # of each cell, once gaps have been filled

    @property
    def y(self) -> Floats:
        return self.target.values

    @property
    def units(self) -> SamplingUnits:
        return self.target.units

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def p(self) -> int:
        """The number of predictors, in which a factor counts once."""
        return len(self.x.columns.names)

    def with_values(self, values: Floats) -> "Data":
        return replace(self, x=self.x.with_values(values))

    def with_matrix(self, matrix: CodedMatrix) -> "Data":
        return replace(self, x=Predictors(matrix, self.x.columns))

    def with_constants(self, predictors: Sequence[int]) -> "Data":
        """Set some predictors to 0. They keep their positions, and no stage counts a constant."""
        if not predictors:
            return self
        is_dropped = np.isin(self.x.columns.owners, predictors)
        matrix = self.x.matrix.mapped(lambda cells, drops: np.where(drops, 0.0, cells), is_dropped)
        return self.with_matrix(matrix)

    def with_y(self, y: Floats) -> "Data":
        return replace(self, target=replace(self.target, values=y))

    def with_units(self, units: SamplingUnits) -> "Data":
        return replace(self, target=self.target.with_units(units))

    def with_relative_weights(self) -> "Data":
        """Scale the weights to the mean 1, for a method in which only their ratios count."""
        if not self.units.is_weighted:
            return self
        weights = self.units.weights
        return self.with_units(self.units.with_weights(weights / weights.mean()))

    def with_copies_clustered(self) -> "Data":
        """Make one unit of all copies of a record, unless clusters or counts explain them."""
        if self.units.is_clustered or self.units.are_counted:
            return self
        copies = find_copies(self.x.matrix.with_level_codes(), self.y)
        return self.with_units(self.units.with_clusters(copies))

    def take(self, rows: Indices) -> "Data":
        """Copy some rows, whose weights then have the mean 1."""
        return self._with_rows(rows, self.x.matrix.take(rows))

    def reordered(self, order: Indices) -> "Data":
        """Do as `take` does for all rows, but overwrite x, which must be our own copy."""
        return self._with_rows(order, self.x.matrix.reordered(order))

    def _with_rows(self, rows: Indices, matrix: CodedMatrix) -> "Data":
        variance = None if self.imputation_variance is None else self.imputation_variance.take(rows)
        x = Predictors(matrix, self.x.columns)
        return Data(x, self.target.take(rows), self.grouping, variance)


class Rows(NamedTuple):
    """The rows that count, before y has been read."""

    x: Predictors
    y: Any
    units: SamplingUnits


def read_rows(inputs: Inputs, any_table: bool = True, missing: bool = False) -> Rows:
    """Check x and all that has a value for each row. Drop rows without weight, and repeat counts.

    `any_table` admits factors. `missing` admits gaps in x and censored times, and also drops the
    rows that have no y.
    """
    read_x = partial(
        predictors,
        factors="used" if any_table else "refused",
        cure='R\'s solver takes only numbers: use solver="exact", which takes factors.',
        missing=missing,
    )
    table = as_pandas(inputs.x)
    x = read_x(table)
    n = x.matrix.n_rows
    y = per_row("y", inputs.y, inputs.x, n, missing)
    weights = row_weights(inputs.weights, inputs.x, n)
    counts = row_counts(inputs.counts, inputs.x, (n, x.matrix.n_columns))
    labels = None if inputs.clusters is None else per_row("clusters", inputs.clusters, inputs.x, n)
    times = as_surv(y) if missing else None
    if times is not None:
        y = times

    is_kept = _rows_that_count(weights, counts, y if missing else None)
    sources = None
    if is_kept is not None:
        sources = np.flatnonzero(is_kept)
        if counts is not None:
            sources = sources.repeat(counts[is_kept])
        # Factors are read again, since their levels must be those of the rows that count.
        x = read_x(table.take(sources)) if x.columns.levels else x.with_values(x.values[sources])
        y = y.take(sources)
        weights = None if weights is None else weights[sources]
        labels = None if labels is None else labels.take(sources)

    units = SamplingUnits(
        n_rows=len(y),
        weights_or_none=weights,
        clusters_or_none=cluster_codes(labels),
        are_declared=labels is not None,
        are_counted=counts is not None,
        is_kept=is_kept,
        sources_or_none=sources,
    )
    return Rows(x, y, units)


def _rows_that_count(weights: Floats | None, counts: Indices | None, y: Any) -> Mask | None:
    """Find the rows with a weight, a count and a y. None means that each row is used once."""
    conditions = [amounts > 0 for amounts in (weights, counts) if amounts is not None]
    if y is not None:
        is_survival = getattr(y.dtype, "names", None) is not None
        conditions.append(~np.asarray(pd.isna(y["time"] if is_survival else y)))
    if not conditions:
        return None
    is_kept = np.logical_and.reduce(conditions)
    n_kept = np.count_nonzero(is_kept)
    if y is not None and n_kept < 2:
        raise ValueError(f"y is missing in all but {n_kept} of the rows that count.")
    return None if is_kept.all() and counts is None else is_kept


def checked(inputs: Inputs, x: Predictors, target: Target) -> Data:
    """Join x and y, after the checks that need both. Warn of leaks and of codes for gaps."""
    low, high = target.range
    if low == high:
        raise ValueError("y is constant: it has one class, and says nothing about x.")
    has_many_labels = target.labels is not None and len(target.labels) > 2
    warn_of_leak(x, target.values, has_many_labels)
    names = x.columns.coded_names
    if x.matrix.levels is not None:
        names = [names[column] for column in x.matrix.dense_columns]
    warn_of_codes(x.matrix.dense, names)
    if target.kind in ("numbers", "survival"):
        name = f"y ({target.name})" if target.name in x.columns.names else target.name
        warn_of_codes(target.values[:, None], [name])
    if target.events is not None:
        warn_of_leak(x, target.events.astype(float))

    if inputs.group is None and inputs.penalty_factor is None:
        return Data(x, target)
    return Data(x, target, check_grouping(inputs.group, inputs.penalty_factor, x.columns.names))


def read_any(inputs: Inputs) -> Data:
    """Read any table, with factors and gaps, and any kind of y."""
    x, y, units = read_rows(inputs, missing=True)
    return checked(inputs, x, read_target(y, inputs.response, x, units))

"""The checked data of a fit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from .arguments import one_of
from .arrays import chunks
from .call import EXACT_ONLY, option
from .clusters import copies
from .coded import CodedTable
from .codes import warn_of_codes
from .frames import as_pandas
from .grouping import Grouping, check_grouping
from .leakage import warn_of_leak
from .rows import cluster_codes, per_row, row_counts, row_weights
from .survival import as_surv
from .table import Predictors, predictors
from .target import KINDS, Target, read_target


@dataclass
class Inputs:
    """x, y and what describes their rows and columns, as the caller gave them."""

    x: Any = None
    y: Any = None
    response: str = option("auto", one_of(*KINDS))
    group: Any = option(None, only=EXACT_ONLY)
    penalty_factor: Any = option(None, only=EXACT_ONLY)
    weights: Any = option(None, only=EXACT_ONLY)
    clusters: Any = None
    counts: Any = None


@dataclass(frozen=True)
class Data:
    x: Predictors
    target: Target
    grouping: Grouping | None = None
    kept: Mask | None = None  # which of the caller's rows these are, if some were left out
    imputation_variance: Floats | None = None  # of each cell, once gaps have been filled
    sources: Indices | None = None  # each row's place among the caller's, if not its own

    @property
    def y(self) -> Floats:
        return self.target.values

    @property
    def weights(self) -> Floats | None:
        return self.target.weights

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def p(self) -> int:
        return len(self.x.columns.names)

    def with_values(self, values: Floats) -> "Data":
        return replace(self, x=replace(self.x, values=values))

    def with_target(self, **changes: Any) -> "Data":
        return replace(self, target=replace(self.target, **changes))

    def as_evidence(self, has_counts: bool = False) -> "Data":
        """With weights of mean 1, since only their ratios count, and copies as clusters."""
        weights = None if self.weights is None else self.weights / self.weights.mean()
        clusters = self.target.clusters
        return self.with_target(
            weights=weights,
            clusters=copies(self.x.values, self.y)
            if clusters is None and not has_counts
            else clusters,
        )

    def take(self, rows: Indices) -> "Data":
        values = self.x.values
        by_column = isinstance(values, np.ndarray) and values.flags.fnc
        return self._on(rows, values.T.take(rows, 1).T if by_column else values[rows])

    def reordered(self, order: Indices) -> "Data":
        """`take` for all rows, which overwrites x. That must be a copy, such as a prepared one."""
        if isinstance(self.x.values, CodedTable):
            return self.take(order)
        for part in chunks(len(columns := self.x.values.T), self.n):
            columns[part] = columns[part].take(order, 1)
        return self._on(order, columns.T)

    def _on(self, rows: Indices, values: Floats) -> "Data":
        imputation_variance = (
            None if self.imputation_variance is None else self.imputation_variance[rows]
        )
        return Data(
            replace(self.x, values=values),
            self.target.take(rows),
            self.grouping,
            None,
            imputation_variance,
        )


class Rows(NamedTuple):
    """The rows that count."""

    x: Predictors
    y: Any  # as it was given
    weights: Floats | None
    clusters: Indices | None
    kept: Mask | None  # which of all the rows they are
    sources: Indices | None = None  # and each one's place among those, since counts repeat them


def read_rows(inputs: Inputs, any_table: bool = True, missing: bool = False) -> Rows:
    """`missing` admits gaps in x and censored times, and leaves out the rows that have no y."""
    cure = 'R\'s solver takes only numbers: use solver="exact", which takes factors.'
    read = partial(
        predictors, factors="used" if any_table else "refused", cure=cure, missing=missing
    )
    table = read(x := as_pandas(inputs.x))
    n = len(table.values)
    y = per_row("y", inputs.y, inputs.x, n, missing)
    weights = row_weights(inputs.weights, inputs.x, n)
    clusters, kept = inputs.clusters, None if weights is None else weights > 0
    if (counts := row_counts(inputs.counts, inputs.x, table.values.shape)) is not None:
        kept = (counts > 0) & (True if kept is None else kept)
    if clusters is not None:
        clusters = per_row("clusters", clusters, inputs.x, n)
    if missing:
        y = y if (times := as_surv(y)) is None else times
        kept = ~np.asarray(pd.isna(y if times is None else y["time"])) & (
            True if kept is None else kept
        )
        if np.count_nonzero(kept) < 2:
            raise ValueError(
                f"y is missing in all but {np.count_nonzero(kept)} of the rows that count."
            )
    if kept is None or (kept.all() and counts is None):
        return Rows(table, y, weights, cluster_codes(clusters), None)
    rows = np.flatnonzero(kept) if counts is None else np.repeat(np.arange(n), counts * kept)
    weights, clusters = (None if each is None else each.take(rows) for each in (weights, clusters))
    if table.columns.levels:  # the levels are those of the rows that count
        table = read(x.take(rows))
    else:
        table = replace(table, values=table.values[rows])
    return Rows(table, y.take(rows), weights, cluster_codes(clusters), kept, rows)


def checked(inputs: Inputs, rows: Rows, target: Target) -> Data:
    low, high = target.range
    if low == high:
        raise ValueError("y is constant: it has one class, and says nothing about x.")
    warn_of_leak(rows.x, target.values, target.labels is not None and len(target.labels) > 2)
    warn_of_codes(rows.x.values, rows.x.columns.coded_names)
    if target.kind in ("numbers", "survival"):
        name = f"y ({target.name})" if target.name in rows.x.columns.names else target.name
        warn_of_codes(target.values[:, None], [name])
    if target.events is not None:
        warn_of_leak(rows.x, target.events.astype(float))
    grouping = None
    if inputs.group is not None or inputs.penalty_factor is not None:
        grouping = check_grouping(inputs.group, inputs.penalty_factor, rows.x.columns.names)
    return Data(rows.x, target, grouping, rows.kept, sources=rows.sources)


def read_any(inputs: Inputs) -> Data:
    """Any table, with gaps, and any y."""
    rows = read_rows(inputs, missing=True)
    target = read_target(rows.y, inputs.response, rows.x.values, rows.weights, rows.clusters)
    return checked(inputs, rows, target)

"""The checked data of a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from .arguments import one_of
from .call import EXACT_ONLY, option
from .grouping import Grouping, check_grouping
from .rows import per_row, row_weights
from .table import Predictors, predictors
from .target import KINDS, Target


@dataclass
class Inputs:
    """x, y and what describes their rows and columns, as the caller gave them."""

    x: Any = None
    y: Any = None
    response: str = option("auto", one_of(*KINDS))
    group: Any = option(None, only=EXACT_ONLY)
    penalty_factor: Any = option(None, only=EXACT_ONLY)
    weights: Any = option(None, only=EXACT_ONLY)


@dataclass(frozen=True)
class Data:
    x: Predictors
    target: Target
    grouping: Grouping | None = None
    kept: Mask | None = None  # which of the caller's rows these are, if some had weight 0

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

    def take(self, rows: Indices) -> "Data":
        return Data(
            replace(self.x, values=self.x.values[rows]), self.target.take(rows), self.grouping
        )


def read_rows(
    inputs: Inputs, any_table: bool = True
) -> tuple[Predictors, Any, Floats | None, Mask | None]:
    """The rows that count: x, y as it was given, their weights, and which of all rows they are."""
    cure = 'R\'s solver takes only numbers: use solver="exact", which takes factors.'
    table = predictors(inputs.x, factors="used" if any_table else "refused", cure=cure)
    y = per_row("y", inputs.y, inputs.x, len(table.values))
    weights = row_weights(inputs.weights, inputs.x, len(y))
    if weights is None or weights.all():
        return table, y, weights, None
    kept = weights > 0
    return replace(table, values=table.values[kept]), y[kept], weights[kept], kept


def grouping_of(inputs: Inputs, table: Predictors) -> Grouping | None:
    if inputs.group is None and inputs.penalty_factor is None:
        return None
    return check_grouping(inputs.group, inputs.penalty_factor, table.columns.names)


def without_copies(data: Data) -> Data:
    """A copy of a record is no new evidence, so it only adds to that row's weight.

    Equal rows are copies, and not chance, if two columns never repeat a value otherwise.
    """
    x = data.x.values
    keys = np.einsum("ij,j->i", x[:, :64], np.sqrt(np.arange(2, 66))[: x.shape[1]]) + data.y
    if len(pd.unique(keys)) == data.n:
        return data
    codes = (
        pd.DataFrame(np.c_[x, data.y]).pipe(pd.util.hash_pandas_object, index=False).factorize()[0]
    )
    first = np.unique(codes, return_index=True)[1]
    if (
        len(first) == data.n
        or np.count_nonzero(np.diff(np.sort(x[first], axis=0), axis=0).all(axis=0)) < 2
        or len(first) < 5
    ):
        return data
    weights = np.bincount(codes, data.weights)
    return data.take(first).with_target(weights=weights / weights.mean())

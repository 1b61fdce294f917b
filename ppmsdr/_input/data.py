"""The checked data of a fit."""

from dataclasses import dataclass, replace
from typing import Any

from .._types import Floats, Indices, Mask
from .arguments import one_of
from .call import EXACT_ONLY, option
from .clusters import copies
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

    def as_evidence(self) -> "Data":
        """With weights of mean 1, since only their ratios count, and copies as clusters."""
        weights = None if self.weights is None else self.weights / self.weights.mean()
        return self.with_target(weights=weights, clusters=copies(self.x.values, self.y))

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

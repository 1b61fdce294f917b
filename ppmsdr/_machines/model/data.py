"""The checked data of a fit."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._input.arguments import choice
from ..._input.arrays import listing
from ..._input.grouping import Grouping, check_grouping
from ..._input.response import KINDS, Response, read_response
from ..._input.rows import labelled, per_row, row_weights
from ..._input.scaling import caps, standardised
from ..._input.table import MIN_SPAN, Predictors, predictors, steadied
from ..._types import Floats, Indices, Mask
from .losses import WEIGHTED, LossEntry

logger = logging.getLogger("ppmsdr")


@dataclass(frozen=True)
class Data:
    """With `classes`, y is ±1 for a weighted loss and the class number otherwise."""

    x: Predictors
    y: Floats
    classes: np.ndarray | None = None
    is_classes: bool = False  # two numbers can be classes too, and keep their values
    weights: Floats | None = None
    grouping: Grouping | None = None
    kept: Mask | None = None  # which of the caller's rows these are, if some had weight 0
    y_name: str = "y"
    labels: np.ndarray | None = None  # of y's increasing values, if it is classes or ordered

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def p(self) -> int:
        return len(self.x.columns.names)

    @property
    def binary(self) -> bool:
        return bool(((self.y == self.y.min()) | (self.y == self.y.max())).all())

    @property
    def one_against_rest(self) -> bool:
        return self.classes is not None and len(self.classes) > 2

    @cached_property
    def tame_y(self) -> Floats:
        return self.y if self.is_classes else self.y.clip(*caps(self.y, self.weights))

    def weights_of(self, rows: Indices) -> Floats | None:
        if self.weights is None:
            return None
        return self.weights[rows] / min(self.weights[rows].mean(), 1)

    def with_values(self, values: Floats) -> "Data":
        return replace(self, x=replace(self.x, values=values))

    def take(self, rows: Indices) -> "Data":
        """Some rows, whose weights then have mean 1."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        return replace(
            self.with_values(self.x.values[rows]), y=self.y[rows], weights=weights, kept=None
        )

    def tamed(self) -> "Data":
        """With wild cells capped, and columns that vary only by rounding made constant."""
        x = steadied(self.x).values
        return replace(self.with_values(x.clip(*caps(x, self.weights))), y=self.tame_y)

    def with_standard_y(self, loss: LossEntry) -> "Data":
        """For the losses that see its units."""
        return (
            replace(self, y=standardised(self.y[:, None], self.weights)[0][:, 0])
            if loss.fits_y
            else self
        )

    def as_signs(self) -> "Data":
        """Two classes as −1 and +1."""
        classes = np.unique(self.y) if self.classes is None else self.classes
        logger.info("y is coded as %r = -1 and %r = +1.", *classes.tolist())
        return replace(
            self, y=np.where(self.y == self.y.max(), 1.0, -1.0), classes=classes, is_classes=True
        )


def check_relative_data(arguments: Mapping[str, Any], loss: LossEntry) -> Data:
    """For methods that weigh the evidence: only the ratios of the weights count, with mean 1."""
    return _without_copies(check_data(arguments, loss, any_table=True, relative_weights=True))


def check_data(
    arguments: Mapping[str, Any], loss: LossEntry, any_table: bool, relative_weights: bool = False
) -> Data:
    """x, y and what describes their rows and columns. `any_table` admits factors and classes."""
    x = arguments["x"]
    cure = 'R\'s solver takes only numbers: use solver="exact", which takes factors.'
    table = predictors(x, factors="used" if any_table else "refused", cure=cure)
    y = per_row("y", arguments["y"], x, len(table.values))
    name = "y" if getattr(y, "name", None) is None else str(y.name)
    weights, kept = row_weights(arguments.get("weights"), x, len(y)), None
    if weights is not None and not weights.all():
        kept = weights > 0
        table, y, weights = replace(table, values=table.values[kept]), y[kept], weights[kept]
    weights = weights / weights.mean() if relative_weights and weights is not None else weights
    penalties, grouping = (arguments.get("group"), arguments.get("penalty_factor")), None
    if any(given is not None for given in penalties):
        grouping = check_grouping(*penalties, table.columns.names)
    kind = choice("response", arguments.get("response", "auto"), KINDS)
    if loss.needs_two_classes:
        codes, classes = labelled("y", y)
        if len(classes) != 2:
            raise ValueError(
                f'loss="{loss.name}" needs exactly two classes, but y has {len(classes)}: '
                f'{listing(classes.tolist())}. Use an unweighted loss, with solver="exact" for '
                "three classes or more."
            )
        return Data(
            table, codes.astype(float), classes, True, weights, grouping, kept, name
        ).as_signs()
    judge = table.values if any_table and not loss.fits_y else None
    response = read_response(y, kind, judge, weights)
    return Data(
        table, *_suited(response, loss, any_table), weights, grouping, kept, name, response.labels
    )


def _suited(response: Response, loss: LossEntry, any_table: bool) -> Response:
    y, labels, is_classes = response
    span = y.max() - y.min()
    if span == 0:
        raise ValueError("y is constant: it has one class, and says nothing about x.")
    if labels is None or not is_classes:
        if loss.fits_y and span < MIN_SPAN:
            raise ValueError(f"y is too small: it spans {span:g}, below {MIN_SPAN:g}. Rescale it.")
        return Response(y, None, False)
    if len(labels) == 2 and labels.dtype.kind in "fiub" and labels[0] < labels[1]:
        return Response(labels[y.astype(np.intp)].astype(float), None, True)
    if not any_table:
        raise TypeError(
            f"y holds {len(labels)} classes, but R's solver needs numbers for "
            f'loss="{loss.name}". Use solver="exact", or for two classes a weighted loss: '
            f"{', '.join(WEIGHTED)}."
        )
    if loss.fits_y and len(labels) > 2:
        raise ValueError(
            f'loss="{loss.name}" needs a numeric y, but y has {len(labels)} classes. '
            "Use lssvm, logit, l2svm or svm."
        )
    return response


def _without_copies(data: Data) -> Data:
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
    return replace(
        data.with_values(x[first]), y=data.y[first], weights=weights / weights.mean(), kept=None
    )

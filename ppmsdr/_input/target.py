"""Decides what y is: classes, or values in an order."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from ..exceptions import warn
from .arrays import as_floats, require_finite
from .censoring import kaplan_meier
from .factors import require_no_measurements, require_not_partly_labelled, require_one_spelling
from .numbered_classes import are_class_labels
from .outliers import caps
from .rows import labelled
from .table import Predictors
from .units import SamplingUnits

logger = logging.getLogger("ppmsdr")

# These are the choices for the argument `response`.
RESPONSES = ("auto", "classes", "continuous")
MAX_CLASSES = 1000

Kind = Literal["numbers", "two numbers", "ordered", "classes", "survival"]


@dataclass(frozen=True)
class Target:
    """The response y, with what it was read as and the sampling units of its rows.

    For "numbers" and "survival", `values` are y itself. So they are for "two numbers", which are
    two classes. For "ordered" and "classes" they increase with the row's position in `labels`.
    """

    values: Floats
    units: SamplingUnits
    kind: Kind = "numbers"
    labels: np.ndarray | None = None
    name: str = "y"
    events: Mask | None = None  # for "survival", whether each time is that of an event

    @property
    def is_classes(self) -> bool:
        return self.kind in ("two numbers", "classes")

    @property
    def classes(self) -> np.ndarray | None:
        """The labels, if `values` only stand for classes."""
        return self.labels if self.kind == "classes" else None

    @property
    def one_against_rest(self) -> bool:
        """Whether there are more than two classes, so that no cutoff in y can part them."""
        return self.classes is not None and len(self.classes) > 2

    @property
    def range(self) -> tuple[float, float]:
        # On a short vector argmin is several times faster than min.
        return self.values[self.values.argmin()], self.values[self.values.argmax()]

    @property
    def binary(self) -> bool:
        """Whether y has no more than two values."""
        ends = self.range
        # The first row settles most cases without a pass over the others.
        return self.values[0] in ends and bool(np.isin(self.values, ends).all())

    @cached_property
    def winsorised(self) -> Floats:
        """The values, with outliers capped."""
        if self.is_classes:
            return self.values
        return self.values.clip(*caps(self.values, self.units.weights_or_none))

    @cached_property
    def ordering(self) -> Floats:
        """Numbers that rise with y. For censored times they are the expected ranks in (0, 1).

        With S the Kaplan–Meier curve, an event at t has the rank 1 − (S(t−) + S(t))/2. A row that
        is censored at t lies anywhere among the later ones, and has 1 − S(t)/2.
        """
        if self.events is None:
            return self.values
        times, survival = kaplan_meier(self.values, self.events, self.units.effective_weights)
        before = survival[times.searchsorted(self.values, "left")]
        after = survival[times.searchsorted(self.values, "right")]
        return 1 - np.where(self.events, after + before, after) / 2

    def take(self, rows: Indices) -> "Target":
        """Keep some rows, whose weights then have the mean 1."""
        events = None if self.events is None else self.events[rows]
        return replace(self, values=self.values[rows], units=self.units.take(rows), events=events)

    def with_units(self, units: SamplingUnits) -> "Target":
        return replace(self, units=units)

    def as_signs(self) -> "Target":
        """Code two classes as −1 and +1."""
        classes = np.unique(self.values) if self.classes is None else self.classes
        logger.info("y is coded as %r = -1 and %r = +1.", *classes.tolist())
        _, highest = self.range
        signs = np.where(self.values == highest, 1.0, -1.0)
        return replace(self, values=signs, kind="classes", labels=classes)


class ValuesOfY(NamedTuple):
    """The fields of a `Target` that come from y alone."""

    values: Floats
    kind: Kind
    labels: np.ndarray | None = None


def name_of(y: Any) -> str:
    return "y" if getattr(y, "name", None) is None else str(y.name)


def read_target(y: Any, response: str, x: Predictors | None, units: SamplingUnits) -> Target:
    """Read a y that `per_row` has checked, as the argument `response` asks.

    With "auto", x helps to tell whether whole numbers are classes. If x is None they are numbers.
    """
    if getattr(y.dtype, "names", None):
        return _censored_times(y, response, units)

    values, kind, labels = read_values(y, response)
    is_plain_numbers = kind == "numbers" and not isinstance(y.dtype, pd.CategoricalDtype)
    may_be_classes = is_plain_numbers and response == "auto"
    if may_be_classes and x is not None and are_class_labels(values, x.matrix, units):
        values, kind, labels = _as_classes(y)
        _warn_of_numbered_classes(values)

    if kind == "classes":
        assert labels is not None
        codes = values.astype(np.intp)
        _require_plausible_classes(y, response, labels, codes, units)
        if len(labels) == 2 and labels.dtype.kind in "fiub" and labels[0] < labels[1]:
            values = labels[codes].astype(float)
            kind = "two numbers"
    return Target(values, units, kind, labels, name_of(y))


def _censored_times(y: np.ndarray, response: str, units: SamplingUnits) -> Target:
    if not y["event"].any():
        raise ValueError("y has no events: every time is censored.")
    if response == "classes":
        raise ValueError('y holds censored times, so response="classes" does not apply.')
    return Target(y["time"].copy(), units, "survival", name="time", events=y["event"].copy())


def read_values(y: Any, response: str) -> ValuesOfY:
    """Read y by its type alone, so that any batch of it, even one row, is read alike."""
    if response == "classes":
        return _as_classes(y)
    is_categorical = isinstance(y.dtype, pd.CategoricalDtype)
    if is_categorical:
        require_not_partly_labelled("y", y.dtype.categories)
        if y.dtype.ordered:
            return _as_ordered(y, response)

    array = np.asarray(y)
    is_text = array.dtype.kind in "OUS" and any(isinstance(value, str | bytes) for value in array)
    if response == "auto" and (is_categorical or is_text):
        return _as_classes(y)
    cure = 'Convert it to numbers or to an ordered categorical, or set response="classes".'
    values = np.array(as_floats("y", array, cure))
    require_finite("y", values)
    return ValuesOfY(values, "numbers")


def _as_classes(y: Any) -> ValuesOfY:
    codes, classes = labelled("y", y)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    return ValuesOfY(codes.astype(float), "classes", classes)


def _as_ordered(y: Any, response: str) -> ValuesOfY:
    """Read an ordered categorical. Levels that are increasing numbers stand for themselves."""
    codes, levels = labelled("y", y)
    if levels.dtype.kind in "fiu" and (np.diff(levels) > 0).all():
        return ValuesOfY(levels[codes].astype(float), "numbers")
    if len(levels) == 2 and response == "auto":
        return ValuesOfY(codes.astype(float), "classes", levels)
    return ValuesOfY(codes.astype(float), "ordered", levels)


def _warn_of_numbered_classes(codes: Floats) -> None:
    n_classes = int(codes.max()) + 1
    if n_classes > 2:
        warn(
            f"y has {n_classes} different whole numbers, which are read as classes. Set response="
            '"classes" if they are, or response="continuous" for counts or ratings.'
        )


def _require_plausible_classes(
    y: Any, response: str, labels: np.ndarray, codes: Indices, units: SamplingUnits
) -> None:
    """Refuse labels that are misspelt, or that are more likely to be measurements."""
    is_text = labels.dtype.kind in "OU" and not isinstance(y.dtype, pd.CategoricalDtype)
    if is_text and response == "auto":
        require_one_spelling("y", labels.tolist())
        require_no_measurements(labels, np.bincount(codes))
    if len(labels) > max(3, units.weights.sum() / 2):
        raise ValueError(
            f"y is read as class labels, but has {len(labels):,} of them in {len(y):,} rows. "
            "If it holds measurements, convert it to numbers."
        )

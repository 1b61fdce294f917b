"""Decides what y is: classes, or values in an order."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtri

from .._types import Floats, Indices, Mask
from ..exceptions import warn
from .arrays import as_floats, chunks, require_finite
from .censoring import kaplan_meier
from .clusters import copies, effective_rows, totals
from .coded import narrow
from .factors import require_no_measurements, require_not_partly_labelled, require_one_spelling
from .rows import labelled
from .scaling import caps, mean_filled, standardised

logger = logging.getLogger("ppmsdr")

KINDS = ("auto", "classes", "continuous")
MAX_CLASSES = 1000
# Numbers can be labels if there are at most so many, and most occur at least so often.
MAX_NUMBERED_CLASSES, MIN_CLASS_ROWS = 30, 3
# They are labels if their order fails to explain this share of how x differs among them, and the
# failure has less than this chance.
UNORDERED_SHARE, UNORDERED_LEVEL = 0.1, 1e-4


@dataclass(frozen=True)
class Target:
    """What y is, with its labels, and the weights and clusters of its rows.

    `values` are the numbers themselves for "numbers" and "two numbers", which are two classes. For
    "ordered" levels and "classes" they increase with the row's place in `labels`.
    """

    values: Floats
    kind: Literal["numbers", "two numbers", "ordered", "classes", "survival"] = "numbers"
    labels: np.ndarray | None = None
    weights: Floats | None = None
    name: str = "y"
    clusters: Indices | None = None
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
        return self.classes is not None and len(self.classes) > 2

    @property
    def range(self) -> tuple[float, float]:
        return self.values[self.values.argmin()], self.values[self.values.argmax()]

    @property
    def binary(self) -> bool:
        ends = self.range
        return self.values[0] in ends and bool(np.isin(self.values, ends).all())

    @cached_property
    def winsorised(self) -> Floats:
        return (
            self.values if self.is_classes else self.values.clip(*caps(self.values, self.weights))
        )

    def weights_of(self, rows: Indices) -> Floats | None:
        """Those of some rows, raised to a mean of at least 1."""
        if self.weights is None:
            return None
        return self.weights[rows] / min(self.weights[rows].mean(), 1)

    def take(self, rows: Indices) -> "Target":
        """Some rows, whose weights then have mean 1."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        clusters = None if self.clusters is None else pd.factorize(self.clusters[rows])[0]
        events = None if self.events is None else self.events[rows]
        return replace(
            self, values=self.values[rows], weights=weights, clusters=clusters, events=events
        )

    @cached_property
    def ordering(self) -> Floats:
        """Numbers that rise with y. For a censored time it is its expected rank."""
        if self.events is None:
            return self.values
        times, survival = kaplan_meier(self.values, self.events, self.effective_weights())
        before, after = (
            survival[times.searchsorted(self.values, side)] for side in ("left", "right")
        )
        return 1 - (after + before * self.events) / 2

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def effective_weights(self) -> Floats:
        """The weights, scaled so that they sum to the number of independent rows."""
        weights = self.weights_or_ones
        return weights * (effective_rows(len(weights), weights, self.clusters) / weights.sum())

    def as_signs(self) -> "Target":
        """Two classes as −1 and +1."""
        classes = np.unique(self.values) if self.classes is None else self.classes
        logger.info("y is coded as %r = -1 and %r = +1.", *classes.tolist())
        signs = np.where(self.values == self.range[1], 1.0, -1.0)
        return replace(self, values=signs, kind="classes", labels=classes)


def name_of(y: Any) -> str:
    return "y" if getattr(y, "name", None) is None else str(y.name)


def read_target(
    y: Any,
    kind: str,
    x: Floats | None,
    weights: Floats | None = None,
    clusters: Indices | None = None,
) -> Target:
    """y is from `per_row`. Without x to judge by, "auto" takes numbers as they are."""
    if getattr(y.dtype, "names", None):
        if not y["event"].any():
            raise ValueError("y has no events: every time is censored.")
        if kind == "classes":
            raise ValueError('y holds censored times, so response="classes" does not apply.')
        return Target(
            y["time"].copy(), "survival", None, weights, "time", clusters, y["event"].copy()
        )
    values, found, labels = read_values(y, kind, x, weights, clusters)
    if found == "classes":
        if (
            kind == "auto"
            and labels.dtype.kind in "OU"
            and not isinstance(y.dtype, pd.CategoricalDtype)
        ):
            require_one_spelling("y", labels.tolist())
            require_no_measurements(labels, np.bincount(values.astype(np.intp)))
        rows = len(y) if weights is None else weights.sum()
        if len(labels) > max(3, rows / 2):
            raise ValueError(
                f"y is read as class labels, but has {len(labels):,} of them in {len(y):,} rows. "
                "If it holds measurements, convert it to numbers."
            )
        if len(labels) == 2 and labels.dtype.kind in "fiub" and labels[0] < labels[1]:
            values, found = labels[values.astype(np.intp)].astype(float), "two numbers"
    return Target(values, found, labels, weights, name_of(y), clusters)


def read_values(
    y: Any,
    kind: str,
    x: Floats | None = None,
    weights: Floats | None = None,
    clusters: Indices | None = None,
) -> tuple[Floats, Any, Any]:
    """The values, kind and labels of y or of a batch of it, which may be a single row."""
    categorical = isinstance(y.dtype, pd.CategoricalDtype)
    if categorical and kind != "classes":
        require_not_partly_labelled("y", y.dtype.categories)
    if categorical and pd.Categorical(y).ordered and kind != "classes":
        codes, levels = labelled("y", y)
        if levels.dtype.kind in "fiu" and (np.diff(levels) > 0).all():
            return levels[codes].astype(float), "numbers", None
        two = len(levels) == 2 and kind == "auto"
        return codes.astype(float), "classes" if two else "ordered", levels
    plain = np.asarray(y)
    text = plain.dtype.kind in "OUS" and any(isinstance(value, str | bytes) for value in plain)
    if kind == "continuous" or not (kind == "classes" or categorical or text):
        cure = 'Convert it to numbers or to an ordered categorical, or set response="classes".'
        values = np.array(as_floats("y", plain, cure))
        require_finite("y", values)
        if kind == "continuous" or x is None or not _are_labels(values, x, weights, clusters):
            return values, "numbers", None
        if (count := len(np.unique(values))) > 2:
            warn(
                f"y has {count} different whole numbers, which are read as classes. Set response="
                '"classes" if they are, or response="continuous" for counts or ratings.'
            )
    codes, classes = labelled("y", y)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    return codes.astype(float), "classes", classes


def _are_labels(y: Floats, x: Floats, weights: Floats | None, clusters: Indices | None) -> bool:
    """Two numbers are classes, and three whole ones that repeat. More need x to say so clearly."""
    if len(set(y[:100].tolist())) > MAX_NUMBERED_CLASSES:
        return False
    values, codes = np.unique(y, return_inverse=True)
    if len(values) <= 2 or len(values) > MAX_NUMBERED_CLASSES:
        return len(values) <= 2
    if (values % 1).any():
        return False
    copied = copies(x, y)
    target = Target(y, weights=weights, clusters=copied if clusters is None else clusters)
    distinct = codes if copied is None else codes[np.unique(copied, return_index=True)[1]]
    rare = np.count_nonzero(np.bincount(distinct) < MIN_CLASS_ROWS)
    if 2 * rare > len(values):
        return False
    x = narrow(x)[0]  # a level among very many has too few rows to say
    return len(values) == 3 or (x.size > 0 and _defies_order(x, codes, target.effective_weights()))


def _clipped_sums(x: Floats, codes: Indices, weights: Floats) -> Floats:
    """Those of the standardised columns for each value of y. A gap counts as the mean."""
    scaled = standardised(mean_filled(x), weights / weights.mean())[0]
    return totals(scaled.clip(-3, 3).T, codes, weights)


def _defies_order(x: Floats, codes: Indices, weights: Floats) -> bool:
    """Whether the means of x neither rise, fall nor bend smoothly from value to value."""
    sizes = np.bincount(codes, weights)
    sums = np.vstack([_clipped_sums(x[:, part], codes, weights) for part in chunks(*x.T.shape)])
    sums -= np.outer(sums.sum(axis=1), sizes / sizes.sum())
    between, freedom = np.square(sums) @ (1 / sizes), len(sizes) - 1
    clear = np.argsort(-between)[:200]
    clear = clear[between[clear] > chdtri(freedom, 0.01 / len(between))]
    sums, between = sums[clear], between[clear]
    ordered = [np.square(_isotonic(sign * sums, sizes)) @ sizes for sign in (1, -1)]
    if len(sizes) >= 5:  # with fewer values a parabola would explain anything
        powers = np.sqrt(sizes)[:, None] * np.vander(sizes.cumsum() - sizes / 2, 3)
        ordered.append(np.square(sums / np.sqrt(sizes) @ np.linalg.qr(powers)[0]).sum(axis=1))
    rest = between - np.max(ordered, axis=0)
    is_clear = (rest > chdtri(freedom - 1, UNORDERED_LEVEL / x.shape[1])).any()
    return bool(
        is_clear and (rest - freedom + 1).sum() > UNORDERED_SHARE * (between - freedom).sum()
    )


def _isotonic(sums: Floats, sizes: Any) -> Floats:
    """The increasing means nearest to each row of sums over sizes, by the min–max formula."""
    upto, counts = np.c_[np.zeros(len(sums)), sums.cumsum(axis=1)], np.r_[0, sizes.cumsum()]
    fitted = np.full(sums.shape, -np.inf)
    for first in range(len(sizes)):
        means = (upto[:, first + 1 :] - upto[:, [first]]) / (
            counts[first + 1 :] - counts[first] + 1e-300
        )
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        np.maximum(fitted[:, first:], least, out=fitted[:, first:])
    return fitted

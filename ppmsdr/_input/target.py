"""Decides what y is: classes, or values in an order."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtri

from .._types import Floats, Indices
from .arrays import as_floats, require_finite
from .rows import labelled
from .scaling import caps, standardised

logger = logging.getLogger("ppmsdr")

KINDS = ("auto", "classes", "continuous")
MAX_CLASSES = 1000
# Numbers can be labels if there are at most so many, and most have at least so many rows.
MAX_NUMBERED_CLASSES, MIN_CLASS_ROWS = 30, 3
# They are counts or ratings if their order explains this share of how x differs among them.
ORDERED_SHARE = 0.75


@dataclass(frozen=True)
class Target:
    """What y is, with its labels and the weights of its rows.

    `values` are the numbers themselves for "numbers" and "two numbers", which are two classes. For
    "ordered" levels and "classes" they increase with the row's place in `labels`.
    """

    values: Floats
    kind: Literal["numbers", "two numbers", "ordered", "classes"] = "numbers"
    labels: np.ndarray | None = None
    weights: Floats | None = None
    name: str = "y"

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
        return replace(self, values=self.values[rows], weights=weights)

    def as_signs(self) -> "Target":
        """Two classes as −1 and +1."""
        classes = np.unique(self.values) if self.classes is None else self.classes
        logger.info("y is coded as %r = -1 and %r = +1.", *classes.tolist())
        signs = np.where(self.values == self.range[1], 1.0, -1.0)
        return replace(self, values=signs, kind="classes", labels=classes)


def name_of(y: Any) -> str:
    return "y" if getattr(y, "name", None) is None else str(y.name)


def read_target(y: Any, kind: str, x: Floats | None, weights: Floats | None = None) -> Target:
    """y is from `per_row`. Without x to judge by, "auto" takes numbers as they are."""
    values, found, labels = read_values(y, kind, x, weights)
    if found == "classes":
        rows = len(y) if weights is None else weights.sum()
        if len(labels) > max(3, rows / 2):
            raise ValueError(
                f"y is read as class labels, but has {len(labels):,} of them in {len(y):,} rows. "
                "If it holds measurements, convert it to numbers."
            )
        if len(labels) == 2 and labels.dtype.kind in "fiub" and labels[0] < labels[1]:
            values, found = labels[values.astype(np.intp)].astype(float), "two numbers"
    return Target(values, found, labels, weights, name_of(y))


def read_values(
    y: Any, kind: str, x: Floats | None = None, weights: Floats | None = None
) -> tuple[Floats, Any, Any]:
    """The values, kind and labels of y or of a batch of it, which may be a single row."""
    categorical = isinstance(y.dtype, pd.CategoricalDtype)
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
        if kind == "continuous" or x is None or not _are_labels(values, x, weights):
            return values, "numbers", None
    codes, classes = labelled("y", y)
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    return codes.astype(float), "classes", classes


def _are_labels(y: Floats, x: Floats, weights: Floats | None) -> bool:
    """Cutoffs can miss labels, and a machine for each value wastes the order of counts.

    So a few repeated numbers are read in the way that x supports.
    """
    if len(set(y[:100].tolist())) > MAX_NUMBERED_CLASSES:
        return False
    values, codes = np.unique(y, return_inverse=True)
    sizes = np.bincount(codes, weights).astype(float)
    rare = np.count_nonzero(sizes < MIN_CLASS_ROWS)
    if len(values) <= 2:
        return True
    if len(values) > MAX_NUMBERED_CLASSES or (
        rare and ((values % 1).any() or 2 * rare > len(values))
    ):
        return False
    if len(values) == 3:
        return bool(rare <= 1)
    share = _share_of_order(x, codes, sizes, weights)
    if share is not None:
        return bool(share < ORDERED_SHARE)
    # Where x says nothing, a tail that thins out marks counts.
    tail = sizes[sizes.argmax() :]
    tapers = (np.diff(tail) <= 1).all() and 5 * tail[-1] <= tail[0]
    return bool(rare <= 1 and not tapers)


def _share_of_order(
    x: Floats, codes: Indices, sizes: Floats, weights: Floats | None
) -> float | None:
    """How much of the differences among the values' means of x is smooth in their ranks.

    It is None if no column shows any.
    """
    scaled = standardised(x, weights)[0]
    members = csr_array(
        (np.ones(len(x)) if weights is None else weights, (codes, np.arange(len(x))))
    )
    common = sizes >= min(MIN_CLASS_ROWS, np.sort(sizes)[-3])
    roots = np.sqrt(sizes[common])[:, None]
    ranks = (sizes.cumsum() - sizes / 2)[common] / sizes.sum()
    means = (members @ scaled.clip(-3, 3, out=scaled))[common] / roots
    degree, count = 1 if len(roots) < 6 else 2, len(roots) - 1
    terms = np.square(np.linalg.qr(roots * np.vander(ranks, degree + 1, True))[0].T @ means)
    between, level = np.square(means).sum(axis=0) - terms[0], 0.01 / x.shape[1]
    differs = (between > chdtri(count, level)) | (terms[1] > chdtri(1, level))
    if not differs.any():
        return None
    return (terms[1:].sum(axis=0) - degree)[differs].sum() / max(
        (between - count)[differs].sum(), 1
    )

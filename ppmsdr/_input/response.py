"""Decides what y is: classes, or values in an order."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtri

from .._types import Floats, Indices
from .arrays import as_floats, require_finite
from .rows import labelled
from .scaling import standardised

KINDS = ("auto", "classes", "continuous")
MAX_CLASSES = 1000
# Numbers can be labels if there are at most so many, and most have at least so many rows.
MAX_NUMBERED_CLASSES, MIN_CLASS_ROWS = 30, 3
# They are counts or ratings if their order explains this share of how x differs among them.
ORDERED_SHARE = 0.75


class Response(NamedTuple):
    values: Floats  # numbers, or each row's place in `labels`
    labels: np.ndarray | None  # the classes, or the levels of an ordered categorical
    is_classes: bool


def read_response(
    y: Any, kind: str, x: Floats | None, weights: Floats | None = None, few_rows: bool = False
) -> Response:
    """y is from `per_row`. Without x to judge by, "auto" takes numbers as they are.

    With `few_rows` y is only a batch, in which every row may be of its own class.
    """
    categorical = isinstance(y.dtype, pd.CategoricalDtype)
    if categorical and pd.Categorical(y).ordered and kind != "classes":
        codes, levels = labelled("y", y)
        if levels.dtype.kind in "fiu" and (np.diff(levels) > 0).all():
            return Response(levels[codes].astype(float), None, False)
        return Response(codes.astype(float), levels, len(levels) == 2 and kind == "auto")
    plain = np.asarray(y)
    text = plain.dtype.kind in "OUS" and any(isinstance(value, str | bytes) for value in plain)
    if kind == "continuous" or not (kind == "classes" or categorical or text):
        cure = 'Convert it to numbers or to an ordered categorical, or set response="classes".'
        values = np.array(as_floats("y", plain, cure))
        require_finite("y", values)
        if kind == "continuous" or x is None or not _are_labels(values, x, weights):
            return Response(values, None, False)
    codes, classes = labelled("y", y)
    rows = len(y) if weights is None else weights.sum()
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if len(classes) > max(3, rows / 2) and not few_rows:
        raise ValueError(
            f"y is read as class labels, but has {len(classes):,} of them in {len(y):,} rows. "
            "If it holds measurements, convert it to numbers."
        )
    return Response(codes.astype(float), classes, True)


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

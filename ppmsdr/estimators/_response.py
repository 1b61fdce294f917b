"""Decides whether y holds classes or numbers, and which loss suits it."""

from typing import Any

import numpy as np
import pandas as pd

from .._arguments import choice
from .._model.losses import LOSSES
from .._model.settings import MAX_H
from .._validation import labelled

# Numbers count as class labels if there are at most so many, and each has at least so many rows.
MAX_NUMBERED_CLASSES, MIN_CLASS_ROWS = 30, 3


def choose_loss(loss: Any, response: Any, y: np.ndarray, declared: Any) -> tuple[str, bool]:
    """The loss, and whether y holds classes. `declared` is y as the caller passed it."""
    loss = choice("loss", loss, ["auto", *LOSSES])
    response = choice("response", response, ("auto", "classes", "continuous"))
    varies = None if loss == "auto" else LOSSES[loss].varies
    sizes = np.bincount(labelled("y", y)[0])
    numeric = pd.api.types.infer_dtype(y) in ("floating", "integer", "mixed-integer-float")
    if response != "auto":
        classes = response == "classes"
    elif varies == "level":
        classes = not numeric and len(sizes) > 2
    else:
        column = declared.iloc[:, 0] if isinstance(declared, pd.DataFrame) else declared
        repeated = len(sizes) <= MAX_NUMBERED_CLASSES and sizes.min() >= MIN_CLASS_ROWS
        categorical = isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)
        classes = categorical or not numeric or len(sizes) <= 2 or bool(repeated)

    if classes and len(sizes) > MAX_H:
        raise ValueError(f"y has {len(sizes):,} classes; the limit is {MAX_H:,}.")
    if classes and len(sizes) > max(2, len(y) / 2):
        raise ValueError(
            f"y is read as class labels, but has {len(sizes):,} of them in {len(y):,} rows. "
            "If it holds measurements, convert it to numbers."
        )
    if (classes and varies == "level") or (varies == "weights" and len(sizes) > 2):
        suitable = ", ".join(name for name in LOSSES if LOSSES[name].varies == "cutoff")
        needs = "a numeric y" if varies == "level" else "exactly two classes"
        raise ValueError(
            f'loss="{loss}" needs {needs}, but y has {len(sizes)} '
            f'{"classes" if classes else "values"}. Use "auto", or one of {suitable}.'
        )
    if loss == "auto":
        # Weights give two classes more than the one direction that a cutoff can find.
        loss = "wlogit" if classes and len(sizes) == 2 else "lssvm"
    return loss, classes

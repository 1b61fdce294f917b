"""Categorical and text columns. A factor gets a 0/1 column for every level, with no reference."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._types import Floats
from .arrays import listing

MAX_LEVELS = 1000
_NUMBER = r"[<>~(]?\s*[-+−]?[$€£¥]?\s*[-+−]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?\s*[%$€£¥)]?"
# Text that spells something else: the pattern, and the fewest levels at which it is suspect.
DISGUISES = [
    (
        "dates",
        re.compile(
            r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\w{1,3}\3\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?"
        ),
        1,
    ),
    ("numbers", re.compile(_NUMBER, re.IGNORECASE), 1),
    ("numbers with a unit", re.compile(_NUMBER + r"\s*[^\d\s]{1,6}", re.IGNORECASE), 20),
]


def is_factor(column: pd.Series) -> bool:
    if column.dtype.kind not in "OU":
        return False
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return categorical or any(isinstance(value, str) for value in column.to_numpy())


def levels_of(where: str, column: pd.Series, declared: bool) -> list[Any]:
    """The levels that occur, or with `declared` all those of a categorical."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if declared:
            return column.cat.categories.tolist()
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        counts = column.value_counts()
        _require_labels(where, counts)
        levels = sorted(counts.index.tolist(), key=str)
    if len(levels) > min(MAX_LEVELS, max(len(column) / 2, 5)):
        raise ValueError(
            f"{where} has {len(levels):,} different labels in {len(column):,} rows, so it looks "
            f"like identifiers. A factor can have {MAX_LEVELS:,} levels, and one for every two "
            "rows. Drop the column, or merge its rare levels."
        )
    return levels


def _require_labels(where: str, counts: pd.Series) -> None:
    common = counts.iloc[:MAX_LEVELS]
    for what, pattern, fewest in DISGUISES:
        matches = np.array([bool(pattern.fullmatch(str(text).strip())) for text in common.index])
        if len(counts) >= fewest and (
            matches.mean() > 0.5 or common[matches].sum() > common.sum() / 2
        ):
            raise TypeError(
                f"{where} holds {what} written as text, such as {common.index[matches][0]!r}. "
                'Convert it to numbers, or use .astype("category") if they really are labels.'
            )


def dummies(where: str, column: pd.Series, levels: list[Any]) -> Floats:
    """The level None stands for a missing value. Without it, one is the average of all levels."""
    named, gaps = [level for level in levels if level is not None], column.isna().to_numpy()
    codes = pd.Index(named, dtype=object).get_indexer(pd.Index(column.astype(object)))
    codes[gaps] = len(named)
    if (codes < 0).any():
        unseen = listing(column[codes < 0].drop_duplicates().tolist())
        raise ValueError(
            f"{where} has levels that the fit has not seen: {unseen}. It knows {listing(levels)}."
        )
    return np.where(
        codes[:, None] < len(levels), codes[:, None] == np.arange(len(levels)), 1 / len(levels)
    )

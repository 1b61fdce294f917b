"""Categorical and text columns. A factor gets a 0/1 column for every level, with no reference."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._types import Indices
from ..exceptions import warn
from .arrays import listing
from .coded import MANY_LEVELS

MAX_LEVELS = 1000
MOST_NUMBERED_LABELS = 10
# What becomes of a level that the training rows lacked.
Unseen = Literal["refused", "reported", "ignored"]
_NUMBER = r"[<>~(]?\s*[-+−]?[$€£¥]?\s*[-+−]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?\s*[%$€£¥)]?"
_UNIT = r"(\s*[^\d\s]{1,6})"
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
    ("numbers with a unit", re.compile(_NUMBER + _UNIT, re.IGNORECASE), 20),
]


def is_factor(column: pd.Series) -> bool:
    if column.dtype.kind not in "OU":
        return False
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return categorical or any(isinstance(value, str) for value in column.to_numpy())


def without_blanks(column: Any, known: Iterable[Any] = ()) -> Any:
    """Empty or blank text is a missing value, unless it is a level that a stored fit knows."""
    if column.dtype.kind not in "OU":
        return column
    series = pd.Series(column)
    labels = series.cat.categories if series.dtype == "category" else series.unique()
    if not (
        blanks := [
            text
            for text in labels
            if isinstance(text, str) and not text.strip() and text not in known
        ]
    ):
        return column
    return (
        series.cat.remove_categories(blanks)
        if series.dtype == "category"
        else series.mask(series.isin(blanks))
    )


def require_not_partly_labelled(where: str, levels: Any) -> None:
    """Stata's value labels turn a whole column of numbers into categories."""
    texts = [level for level in levels if isinstance(level, str)]
    if texts and sum(isinstance(level, Real) for level in levels) > MOST_NUMBERED_LABELS:
        raise TypeError(
            f"{where} holds numbers, of which some have been replaced by labels: {listing(texts)}. "
            "Read the file without its labels, as with pd.read_stata(convert_categoricals=False), "
            "or replace those by numbers or NaN."
        )


def levels_of(where: str, column: pd.Series, declared: bool) -> list[Any]:
    """The levels that occur, or with `declared` all those of a categorical."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        require_not_partly_labelled(where, column.cat.categories)
        if declared:
            return column.cat.categories.tolist()
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        counts = column.value_counts()
        _require_labels(where, counts)
        require_one_spelling(where, counts.index)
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
            others = f"It also holds {listing(common.index[~matches].tolist())}. "
            raise TypeError(
                f"{where} holds {what} written as text, such as {common.index[matches][0]!r}. "
                f"{'' if matches.all() else others}"
                'Convert it to numbers, or use .astype("category") if they really are labels.'
            )


def require_one_spelling(where: str, labels: Iterable[Any]) -> None:
    seen: dict[str, Any] = {}
    for label in labels:
        if (other := seen.setdefault(" ".join(str(label).split()).casefold(), label)) is not label:
            raise ValueError(
                f"{where} has the labels {other!r} and {label!r}, which differ only in case, "
                'blanks or type. Spell them alike, or use .astype("category") if they differ.'
            )


def require_no_measurements(labels: Any, counts: Any) -> None:
    """Refuse many text labels in y that spell numbers, unless they are codes from 0 or 1."""
    if len(labels) <= MOST_NUMBERED_LABELS:
        return
    texts = [str(label).strip() for label in labels]
    codes = {frozenset(map(str, range(first, first + len(texts)))) for first in (0, 1)}
    are_codes = frozenset(texts) in codes and np.sum(counts < 3) <= 1
    if (
        not are_codes
        and np.mean([bool(re.fullmatch(_NUMBER + _UNIT + "?", text)) for text in texts]) > 0.5
    ):
        raise TypeError(
            f"y holds {len(texts):,} different numbers written as text, such as {texts[0]!r}. If "
            'they are measurements, convert it to numbers. If not, set response="classes".'
        )


def level_codes(
    where: str, column: pd.Series, levels: list[Any], declared: Any, unseen: Unseen
) -> Indices:
    """Each value's place among the levels, or −1 if it is none of them.

    The level None stands for a missing value. `declared` are levels that the training rows lacked.
    """
    named, gaps = [level for level in levels if level is not None], column.isna().to_numpy()
    codes = pd.Index(named, dtype=object).get_indexer(pd.Index(column.astype(object)))
    codes[gaps] = len(named) if len(named) < len(levels) else -1
    strange = (codes < 0) & ~gaps
    if (
        unseen != "ignored"
        and strange.any()
        and (strange := strange & ~column.isin(declared).to_numpy()).any()
    ):
        found = listing(column[strange].drop_duplicates().tolist())
        message = (
            f"{where} has levels that the fit has not seen: {found}. It knows {listing(named)}."
        )
        if unseen == "refused":
            raise ValueError(
                f"{message} Declare all levels in a categorical type; in Dask, by categorize()."
            )
        if (strange | gaps).all() and len(levels) <= MANY_LEVELS:  # new subjects are no mistake
            raise ValueError(message)
        warn(f"{message} They get the factor's average effect.")
    return codes


def indicators(codes: Indices, count: int) -> csr_array:
    """Rows × levels."""
    starts = np.r_[0, np.cumsum(codes >= 0)].astype(np.intc)
    entries = np.ones(starts[-1]), codes[codes >= 0].astype(np.intc), starts
    return csr_array(entries, (len(codes), count))

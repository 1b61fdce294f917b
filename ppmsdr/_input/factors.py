"""Categorical and text columns. A factor gets a 0/1 column for every level, with no reference."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._types import Indices
from ..exceptions import warn
from .arrays import listing

MAX_LEVELS = 1000
# A factor with more levels than this is wide, and ppm_auto stores it sparsely.
MANY_LEVELS = 100
# However few the rows, so many levels are not taken for identifiers.
ALWAYS_ALLOWED_LEVELS = 5
# With more different numbers than this, labels that are numbers are probably measurements.
MOST_NUMBERED_LABELS = 10
# Numbers are believed to be the labels of classes only if they occur so often.
NUMBERED_CLASS_ROWS = 3

# What becomes of a level that the training rows lacked.
Unseen = Literal["refused", "reported", "ignored"]


class Disguise(NamedTuple):
    """Something that is written as text, and that would be wrongly read as labels."""

    content: str
    pattern: re.Pattern[str]
    fewest_levels: int  # at which it is suspect


# This matches a number as people write it, such as "<0.5", "$1,200" or "(12%)".
_NUMBER = r"[<>~(]?\s*[-+−]?[$€£¥]?\s*[-+−]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?\s*[%$€£¥)]?"
_UNIT = r"(\s*[^\d\s]{1,6})"
# This matches "2020-01-31", "31.Jan.2020" and "1/31/20", each perhaps with a time.
_DATE = r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\w{1,3}\3\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?"
DISGUISES = [
    Disguise("dates", re.compile(_DATE), fewest_levels=1),
    Disguise("numbers", re.compile(_NUMBER, re.IGNORECASE), fewest_levels=1),
    # A few doses such as "10 mg" are good labels.
    Disguise("numbers with a unit", re.compile(_NUMBER + _UNIT, re.IGNORECASE), fewest_levels=20),
]


def is_factor(column: pd.Series) -> bool:
    """Check whether a column is categorical or holds any text."""
    if column.dtype.kind not in "OU":
        return False
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return any(isinstance(value, str) for value in column.to_numpy())


def without_blanks(column: Any, known: Iterable[Any] = ()) -> Any:
    """Turn empty or blank text into a missing value, unless a stored fit has it as a level."""
    if column.dtype.kind not in "OU":
        return column
    series = pd.Series(column)
    is_categorical = series.dtype == "category"
    labels = series.cat.categories if is_categorical else series.unique()
    blanks = [
        label
        for label in labels
        if isinstance(label, str) and not label.strip()
        if label not in known
    ]
    if not blanks:
        return column
    if is_categorical:
        return series.cat.remove_categories(blanks)
    return series.mask(series.isin(blanks))


def require_not_partly_labelled(where: str, levels: Any) -> None:
    """Refuse many numbers beside some text, which is what Stata's value labels make of a column."""
    texts = [level for level in levels if isinstance(level, str)]
    if not texts:
        return
    numeric = [level for level in levels if isinstance(level, Real)]
    if len(numeric) > MOST_NUMBERED_LABELS:
        raise TypeError(
            f"{where} holds numbers, of which some have been replaced by labels: {listing(texts)}. "
            "Read the file without its labels, as with pd.read_stata(convert_categoricals=False), "
            "or replace those by numbers or NaN."
        )


def levels_of(where: str, column: pd.Series, declared: bool) -> list[Any]:
    """List the levels that occur in a factor, or with `declared` all those of a categorical."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        require_not_partly_labelled(where, column.cat.categories)
        if declared:
            return column.cat.categories.tolist()
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        counts = column.value_counts()
        _require_no_disguise(where, counts)
        require_one_spelling(where, counts.index)
        levels = sorted(counts.index.tolist(), key=str)
    if len(levels) > min(MAX_LEVELS, max(len(column) / 2, ALWAYS_ALLOWED_LEVELS)):
        raise ValueError(
            f"{where} has {len(levels):,} different labels in {len(column):,} rows, so it looks "
            f"like identifiers. A factor can have {MAX_LEVELS:,} levels, and one for every two "
            "rows. Drop the column, or merge its rare levels."
        )
    return levels


def _require_no_disguise(where: str, counts: pd.Series) -> None:
    """Refuse a text column if most of its labels, or most of its rows, spell dates or numbers.

    `counts` has the rows of each label, with the commonest first.
    """
    common = counts.iloc[:MAX_LEVELS]
    texts = [str(label).strip() for label in common.index]
    for disguise in DISGUISES:
        if len(counts) < disguise.fewest_levels:
            continue
        matches = np.array([bool(disguise.pattern.fullmatch(text)) for text in texts])
        if matches.mean() > 0.5 or common[matches].sum() > common.sum() / 2:
            example = common.index[matches][0]
            message = f"{where} holds {disguise.content} written as text, such as {example!r}. "
            if not matches.all():
                message += f"It also holds {listing(common.index[~matches].tolist())}. "
            message += (
                'Convert it to numbers, or use .astype("category") if they really are labels.'
            )
            raise TypeError(message)


def require_one_spelling(where: str, labels: Iterable[Any]) -> None:
    """Refuse labels that differ only in letter case, blanks or type."""
    by_plain_form: dict[str, Any] = {}
    for label in labels:
        plain = " ".join(str(label).split()).casefold()
        if plain in by_plain_form:
            raise ValueError(
                f"{where} has the labels {by_plain_form[plain]!r} and {label!r}, which differ only "
                'in case, blanks or type. Spell them alike, or use .astype("category") if they '
                "differ."
            )
        by_plain_form[plain] = label


def require_no_measurements(labels: np.ndarray, counts: np.ndarray) -> None:
    """Refuse many text labels in y that spell numbers, unless they are codes from 0 or 1.

    `counts` has the rows of each label.
    """
    if len(labels) <= MOST_NUMBERED_LABELS:
        return
    texts = [str(label).strip() for label in labels]
    numberings = [set(map(str, range(first, first + len(texts)))) for first in (0, 1)]
    if set(texts) in numberings and np.count_nonzero(counts < NUMBERED_CLASS_ROWS) <= 1:
        return
    numeric = [text for text in texts if re.fullmatch(f"{_NUMBER}{_UNIT}?", text)]
    if len(numeric) > len(texts) / 2:
        raise TypeError(
            f"y holds {len(texts):,} different numbers written as text, such as {texts[0]!r}. If "
            'they are measurements, convert it to numbers. If not, set response="classes".'
        )


def level_codes(
    where: str, column: pd.Series, levels: list[Any], declared: list[Any], unseen: Unseen
) -> Indices:
    """Return each value's position among the levels, or −1 if it is none of them.

    A last level None stands for a missing value. `declared` are the levels of a categorical that no
    training row had. They are expected, so only other values count as `unseen`.
    """
    labels = [level for level in levels if level is not None]
    is_missing = column.isna().to_numpy()
    codes = pd.Index(labels, dtype=object).get_indexer(pd.Index(column, dtype=object))
    has_missing_level = len(labels) < len(levels)
    codes[is_missing] = len(labels) if has_missing_level else -1

    is_unseen = (codes < 0) & ~is_missing
    if unseen == "ignored" or not is_unseen.any():
        return codes
    is_unseen &= ~column.isin(declared).to_numpy()
    if not is_unseen.any():
        return codes

    new_labels = listing(column[is_unseen].drop_duplicates().tolist())
    message = (
        f"{where} has levels that the fit has not seen: {new_labels}. It knows {listing(labels)}."
    )
    if unseen == "refused":
        raise ValueError(
            f"{message} Declare all levels in a categorical type; in Dask, by categorize()."
        )
    # A column without any known level is taken for a mistake. In a wide factor, such as the
    # subjects of a panel, new levels are to be expected.
    if (is_unseen | is_missing).all() and len(levels) <= MANY_LEVELS:
        raise ValueError(message)
    warn(f"{message} They get the factor's average effect.")
    return codes


def indicators(codes: Indices, n_levels: int) -> csr_array:
    """Return the sparse 0/1 matrix of rows × levels. A row with the code −1 is all zeros."""
    has_level = codes >= 0
    # The kernels read the indices of a sparse matrix as C's int.
    row_starts = np.r_[0, np.cumsum(has_level)].astype(np.intc)
    columns = codes[has_level].astype(np.intc)
    return csr_array((np.ones(len(columns)), columns, row_starts), (len(codes), n_levels))

"""Which predictors share a penalty, and how strong it is."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, Indices
from .arrays import listing, numbers
from .frames import label_text


class Grouping(NamedTuple):
    groups: Indices  # of each predictor, numbered in the order in which they first appear
    factors: Floats  # each group's penalty factor


def check_grouping(group: Any, penalty_factor: Any, names: list[str]) -> Grouping:
    """Check the arguments group and penalty_factor, for predictors of these names."""
    groups = _groups(group, names)
    column_factors = _penalty_factors(penalty_factor, names)

    group_factors = np.empty(groups.max() + 1)
    group_factors[groups] = column_factors
    is_uneven = group_factors[groups] != column_factors
    if is_uneven.any():
        raise ValueError(
            "Columns in one group share a penalty, but penalty_factor differs within that of "
            f"{names[is_uneven.argmax()]!r}."
        )
    return Grouping(groups, group_factors)


def _groups(group: Any, names: list[str]) -> Indices:
    """Number the groups. A predictor without a label is a group by itself."""
    if group is None:
        return np.arange(len(names))
    # No label of the caller's equals the pair (None, j).
    labels = _per_column("group", group, names, default=lambda j: (None, j))
    groups = pd.factorize(pd.Series(labels, dtype=object))[0]
    if groups.min() < 0:
        raise ValueError(f"group has a missing label, for {names[groups.argmin()]!r}.")
    return groups


def _penalty_factors(penalty_factor: Any, names: list[str]) -> Floats:
    """Return each predictor's penalty factor, scaled to a mean of 1 as in glmnet."""
    if penalty_factor is None:
        return np.ones(len(names))
    listed = _per_column("penalty_factor", penalty_factor, names, default=lambda j: 1)
    factors = numbers("penalty_factor", listed)
    if len(factors) != len(names) or (factors < 0).any() or not factors.any():
        raise ValueError(
            "penalty_factor must be a number for each column: none negative, and not all zero."
        )
    return factors / factors.mean()


def positions(name: str, keys: list[Any], names: list[str]) -> list[list[int]]:
    """Find for each key the columns of that name.

    An integer key is a position, unless some column is named by an integer.
    """
    columns_by_name = defaultdict(list)
    for j, label in enumerate(names):
        columns_by_name[label].append(j)
    has_integer_names = any(label.lstrip("-").isdigit() for label in columns_by_name)

    matches = []
    for key in keys:
        if not has_integer_names and _is_position(key, len(names)):
            matches.append([int(key)])
        else:
            matches.append(columns_by_name.get(label_text(key), []))
    unknown = [key for key, columns in zip(keys, matches, strict=True) if not columns]
    if unknown:
        raise ValueError(f"{name} names columns that x does not have: {listing(unknown)}.")
    return matches


def _is_position(key: Any, count: int) -> bool:
    return isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= int(key) < count


def _per_column(
    name: str, given: Any, names: list[str], default: Callable[[int], Any]
) -> list[Any]:
    """List a value for each column, from a sequence or from a mapping that may leave some out."""
    is_aligned = isinstance(given, pd.Series) and list(map(label_text, given.index)) == names
    if isinstance(given, Mapping | pd.Series) and not is_aligned:
        values = [default(j) for j in range(len(names))]
        matches = positions(name, list(given.keys()), names)
        for columns, (_, value) in zip(matches, given.items(), strict=True):
            for j in columns:
                values[j] = value
        return values

    is_single = isinstance(given, str) or not np.iterable(given)
    values = [given] if is_single else list(given)
    if len(values) != len(names):
        message = (
            f"x has {len(names)} columns but {name} has {len(values)} values. They must match."
        )
        if name == "group":
            message += " A label for each row goes in clusters=, of ppm_auto or ppm_stability."
        raise ValueError(message)
    return values

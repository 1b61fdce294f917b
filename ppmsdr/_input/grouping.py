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
    groups, factors = np.arange(len(names)), np.ones(len(names))
    if group is not None:
        labels = _per_column("group", group, names, lambda j: (None, j))
        groups = pd.factorize(pd.Series(labels, dtype=object))[0]
        if groups.min() < 0:
            raise ValueError(f"group has a missing label, for {names[groups.argmin()]!r}.")
    if penalty_factor is not None:
        factors = numbers(
            "penalty_factor", _per_column("penalty_factor", penalty_factor, names, lambda j: 1)
        )
        if factors.shape != groups.shape or (factors < 0).any() or not factors.any():
            raise ValueError(
                "penalty_factor must be a number for each column: none negative, and not all zero."
            )
        factors = factors / factors.mean()  # as in glmnet
    shared = np.empty(groups.max() + 1)
    shared[groups] = factors
    if (uneven := np.flatnonzero(shared[groups] != factors)).size:
        raise ValueError(
            "Columns in one group share a penalty, but penalty_factor differs within that of "
            f"{names[uneven[0]]!r}."
        )
    return Grouping(groups, shared)


def positions(name: str, keys: list[Any], names: list[str]) -> list[list[int]]:
    """For each key, the columns of that name. An integer is a position, unless a name is one."""
    places = defaultdict(list)
    for j, label in enumerate(names):
        places[label].append(j)
    count = 0 if any(label.lstrip("-").isdigit() for label in places) else len(names)
    found = [
        [int(key)] if _is_position(key, count) else places.get(label_text(key), []) for key in keys
    ]
    if unknown := [key for key, columns in zip(keys, found, strict=True) if not columns]:
        raise ValueError(f"{name} names columns that x does not have: {listing(unknown)}.")
    return found


def _is_position(key: Any, count: int) -> bool:
    return isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= int(key) < count


def _per_column(
    name: str, given: Any, names: list[str], default: Callable[[int], Any]
) -> list[Any]:
    """From a sequence, or from a mapping that may leave columns out."""
    is_aligned = isinstance(given, pd.Series) and list(map(label_text, given.index)) == names
    if isinstance(given, Mapping | pd.Series) and not is_aligned:
        found = zip(positions(name, list(given.keys()), names), given.items(), strict=True)
        values = {j: value for columns, (_, value) in found for j in columns}
        return [values.get(j, default(j)) for j in range(len(names))]
    listed = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(listed) != len(names):
        for_rows = " A label for each row goes in clusters=, of ppm_auto or ppm_stability."
        cure = for_rows if name == "group" else ""
        raise ValueError(
            f"x has {len(names)} columns but {name} has {len(listed)} values. They must match."
            + cure
        )
    return listed

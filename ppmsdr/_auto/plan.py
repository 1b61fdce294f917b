"""The options of ppm_auto."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._input.arguments import flag, integer, number, one_of
from .._input.call import option
from .._input.preparation import COLUMN_MARGINS

DEFAULT_LEVEL = 0.05


def _fold_count(name: str, value: Any) -> int:
    count = integer(name, value, 0)
    if count == 1:
        raise ValueError("n_fold must be at least 2, or 0 to skip validation; got 1.")
    return count


@dataclass(frozen=True)
class Plan:
    """The arguments that steer a fit. `check_auto` completes those that depend on the data."""

    d: int | None = None
    level: float = option(DEFAULT_LEVEL, partial(number, below=1))
    keep: Sequence[Any] = ()  # once checked, the positions of the predictors that must stay
    margins: str = option("none", one_of(*COLUMN_MARGINS))
    n_fold: int = option(5, _fold_count)
    borrow: bool = option(True, flag)
    random_state: Any = 0  # once checked, a seed
    within_clusters: bool = False  # whether the clusters are too few to compare with one another
    dummy_sets: Sequence[list[int]] = ()  # the predictors that are the levels of one factor
    untried: Sequence[int] = ()  # predictors that the search leaves out, but the effects do not

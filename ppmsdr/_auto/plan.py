"""The options of ppm_auto."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from .._input.arguments import flag, integer, number, one_of
from .._input.call import option
from .._input.preparation import MARGINS


def _fold_count(name: str, value: Any) -> int:
    if (count := integer(name, value, 0)) == 1:
        raise ValueError("n_fold must be at least 2, or 0 to skip validation; got 1.")
    return count


@dataclass(frozen=True)
class Plan:
    d: int | None = None
    level: float = option(0.05, partial(number, below=1))
    keep: Any = ()  # once checked, the positions of predictors that must stay
    margins: str = option("none", one_of(*MARGINS))
    n_fold: int = option(5, _fold_count)
    borrow: bool = option(True, flag)
    random_state: Any = 0  # once checked, a seed
    has_clusters: bool = False  # of the caller, and not only of copied rows
    within_clusters: bool = False  # whether they are too few to compare with one another
    share_of_rows: float = 1  # below 1 in a fold
    with_se: bool = False  # folds and resamples have no use for standard errors

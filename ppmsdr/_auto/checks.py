"""What ppm_auto makes of its input before it fits: what it refuses, and what it must ignore."""

from dataclasses import replace

import numpy as np

from .._input.aliases import aliases
from .._input.arguments import integer
from .._input.data import Data, Inputs, read_any
from .._input.frames import label_text
from .._input.grouping import positions
from ..r._random import spawn_seeds
from . import budgets
from .plan import Plan


def check_auto(inputs: Inputs, plan: Plan) -> tuple[Data, Plan, dict[str, str]]:
    """It also gives the predictors that cannot be selected, each with the reason."""
    data = read_any(inputs)
    if data.target.labels is not None and (count := len(data.target.labels)) > budgets.MAX_CLASSES:
        raise ValueError(f"y has {count} classes; ppm_auto takes up to {budgets.MAX_CLASSES}.")
    keep, names = [] if plan.keep is None else plan.keep, data.x.columns.names
    is_one = isinstance(keep, str) or not np.iterable(keep) or label_text(keep) in names
    kept = sorted(
        {j for found in positions("keep", [keep] if is_one else list(keep), names) for j in found}
    )
    d = None if plan.d is None else integer("d", plan.d, 1 if kept else 0)
    plan = replace(plan, d=d, keep=kept, random_state=spawn_seeds(1, plan.random_state)[0])
    repeats = aliases(data.x, kept)
    ignored = {names[j]: f"repeats {names[first]}" for j, first in sorted(repeats.items())}
    return _without(data, list(repeats)).as_evidence(), plan, ignored


def _without(data: Data, predictors: list[int]) -> Data:
    """They keep their places as constants, which no stage counts."""
    if not predictors:
        return data
    values, dropped = np.array(data.x.values), np.isin(data.x.columns.owners, predictors)
    values[:, dropped] = np.nanmean(values[:, dropped], axis=0)
    return data.with_values(values)

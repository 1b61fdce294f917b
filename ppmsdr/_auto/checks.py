"""What ppm_auto makes of its input before it fits: what it refuses, and what it must ignore."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from .._input.aliases import aliases
from .._input.arguments import integer
from .._input.arrays import listing
from .._input.clusters import effective_rows
from .._input.coded import elementwise
from .._input.data import Data, Inputs, read_any
from .._input.factors import MANY_LEVELS
from .._input.frames import as_pandas, label_text
from .._input.grouping import positions
from ..exceptions import warn
from ..r._random import spawn_seeds
from . import budgets
from .plan import Plan


def check_auto(inputs: Inputs, plan: Plan) -> tuple[Data, Plan, dict[str, str]]:
    """It also gives the predictors that cannot be selected, each with the reason."""
    data = read_any(inputs)
    if data.target.labels is not None and (count := len(data.target.labels)) > budgets.MAX_CLASSES:
        raise ValueError(f"y has {count} classes; ppm_auto takes up to {budgets.MAX_CLASSES}.")
    if (levels := (columns := data.x.columns).is_wide.sum()) > budgets.MAX_SQUARE:
        raise ValueError(
            f"These factors have {levels:,} levels in all: "
            f"{listing([columns.names[j] for j in columns.wide])}. ppm_auto takes up to "
            f"{budgets.MAX_SQUARE:,} in those of over {MANY_LEVELS}. Drop or merge some."
        )
    if inputs.counts is None and _weights_may_be_counts(data, inputs.weights):
        raise ValueError(
            "weights are whole numbers, and the rows are distinct cells of discrete columns. "
            "If they are frequencies, pass them as counts=. If only their ratios count, pass "
            "weights / weights.mean()."
        )
    keep, names = [] if plan.keep is None else plan.keep, data.x.columns.names
    is_one = isinstance(keep, str) or not np.iterable(keep) or label_text(keep) in names
    kept = sorted(
        {j for found in positions("keep", [keep] if is_one else list(keep), names) for j in found}
    )
    d = None if plan.d is None else integer("d", plan.d, 1 if kept else 0)
    plan = replace(
        plan,
        d=d,
        keep=kept,
        has_clusters=inputs.clusters is not None,
        random_state=spawn_seeds(1, plan.random_state)[0],
    )
    repeats = aliases(data.x, kept)
    ignored = {names[j]: f"repeats {names[first]}" for j, first in sorted(repeats.items())}
    data = _without(data, list(repeats)).with_relative_weights().with_copies_clustered()
    if plan.has_clusters and _are_few(data):
        plan = replace(plan, within_clusters=True)
        ignored |= dict.fromkeys(_unjudged(data), "too few clusters to judge it")
    return data, plan, ignored


def _weights_may_be_counts(data: Data, given: Any) -> bool:
    """Whether no two rows are equal, although columns so discrete would make some so by chance."""
    if data.weights is None or (np.asarray(as_pandas(given), float) % 1).any():
        return False
    columns, pairs = data.x.columns, data.n * (data.n - 1) / 2
    cells = [
        data.y,
        *data.x.values[:, ~columns.is_level].T,
        *map(data.x.level_numbers, columns.levels),
    ]
    for column in cells:
        sizes = np.bincount(pd.factorize(column, use_na_sentinel=False)[0])
        if (pairs := pairs * float(sizes @ sizes) / data.n**2) < 1 or 2 * len(sizes) > data.n:
            return False
    return not pd.DataFrame(np.transpose(cells)).duplicated().any()


def _are_few(data: Data) -> bool:
    """A χ² over the variance of its own terms cannot exceed the number of clusters."""
    count = effective_rows(data.n, data.weights, data.target.clusters)
    return data.target.clusters is not None and count < chdtri(1, Plan.level / 2 / data.p)


def _unjudged(data: Data) -> list[str]:
    rows, columns = pd.DataFrame(np.asarray(data.x.values)), data.x.columns
    by_cluster = rows.groupby(np.asarray(data.target.clusters))
    varies, within = rows.max() > rows.min(), (by_cluster.max() > by_cluster.min()).any()
    names = [
        columns.names[j]
        for j in np.flatnonzero((columns.total(varies) > 0) & (columns.total(within) == 0))
    ]
    if names:
        count = effective_rows(data.n, data.weights, data.target.clusters)
        warn(
            f"The clusters are worth only {count:.2g} of equal size. That is too few to judge a "
            f"predictor that is constant within them, so these are not tried: {listing(names)}."
        )
    return names


def _without(data: Data, predictors: list[int]) -> Data:
    """They keep their places as constants, which no stage counts."""
    if not predictors:
        return data
    dropped = np.isin(data.x.columns.owners, predictors)
    return data.with_values(elementwise(np.where, dropped, 0.0, data.x.values))

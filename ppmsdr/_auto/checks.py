"""What ppm_auto makes of its input before it fits: what it refuses, and what it must ignore."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from .._input.aliases import aliases
from .._input.arguments import integer
from .._input.arrays import listing
from .._input.data import Data, Inputs, read_any
from .._input.dummies import dummy_sets
from .._input.factors import MANY_LEVELS
from .._input.frames import as_pandas, label_text
from .._input.grouping import positions
from ..exceptions import warn
from ..r._random import spawn_seeds
from . import budgets
from .plan import DEFAULT_LEVEL, Plan

# A factor is nested if this share of the rows have a level that no other cluster has.
NESTED_SHARE = 0.9


class CheckedInput(NamedTuple):
    data: Data  # with weights of mean 1, and with copies as clusters
    plan: Plan
    ignored: dict[str, str]  # the predictors that no direction can use, each with the reason


def check_auto(inputs: Inputs, plan: Plan) -> CheckedInput:
    """Read the data, complete the plan, and set aside the predictors that cannot be judged."""
    data = read_any(inputs)
    _require_within_limits(data)
    if inputs.counts is None and _weights_may_be_counts(data, inputs.weights):
        raise ValueError(
            "weights are whole numbers, and the rows are distinct cells of discrete columns. "
            "If they are frequencies, pass them as counts=. If only their ratios count, pass "
            "weights / weights.mean()."
        )

    names = data.x.columns.names
    kept = _kept_predictors(plan.keep, names)
    d = None if plan.d is None else integer("d", plan.d, least=1 if kept else 0)
    (seed,) = spawn_seeds(1, plan.random_state)
    sets = dummy_sets(data.x) if plan.n_fold else []
    plan = replace(plan, d=d, keep=kept, random_state=seed, dummy_sets=sets)

    repeats = aliases(data.x, kept)
    ignored = {names[j]: f"repeats {names[original]}" for j, original in sorted(repeats.items())}
    data = data.with_constants(list(repeats))
    data = data.with_relative_weights().with_copies_clustered()

    if data.units.are_declared and _has_few_clusters(data):
        plan = replace(plan, within_clusters=True)
        unjudged = [names[j] for j in _constant_within_clusters(data)]
        if unjudged:
            warn(
                f"The clusters are worth only {data.units.effective_count:.2g} of equal size. That "
                "is too few to judge a predictor that is constant within them, so these are not "
                f"tried: {listing(unjudged)}."
            )
        ignored |= dict.fromkeys(unjudged, "too few clusters to judge")
    elif data.units.are_declared:
        nested = [j for j in _nested_factors(data) if j not in kept and j not in repeats]
        plan = replace(plan, untried=nested)
        ignored |= {names[j]: "nested in the clusters" for j in nested}
    return CheckedInput(data, plan, ignored)


def _require_within_limits(data: Data) -> None:
    labels = data.target.labels
    if labels is not None and len(labels) > budgets.MOST_CLASSES:
        raise ValueError(
            f"y has {len(labels)} classes; ppm_auto takes up to {budgets.MOST_CLASSES}."
        )
    columns = data.x.columns
    n_levels = np.count_nonzero(columns.is_wide)
    if n_levels > budgets.MAX_GRAM_COLUMNS:
        raise ValueError(
            f"These factors have {n_levels:,} levels in all: "
            f"{listing([columns.names[j] for j in columns.wide])}. ppm_auto takes up to "
            f"{budgets.MAX_GRAM_COLUMNS:,} in those of over {MANY_LEVELS}. Drop or merge some."
        )


def _kept_predictors(keep: Any, names: list[str]) -> list[int]:
    """Find the positions of what `keep` names, which is one column or several."""
    if keep is None:
        return []
    # A tuple can be the name of one column of a MultiIndex.
    is_one = isinstance(keep, str) or not np.iterable(keep) or label_text(keep) in names
    matches = positions("keep", [keep] if is_one else list(keep), names)
    return sorted({j for columns in matches for j in columns})


def _weights_may_be_counts(data: Data, given_weights: Any) -> bool:
    """Check whether the data look like a frequency table whose counts were given as weights.

    They do if the weights are whole, and no two rows are equal although columns so discrete would
    make some equal by chance.
    """
    if not data.units.is_weighted or (np.asarray(as_pandas(given_weights), float) % 1).any():
        return False
    x = data.x
    numbers = x.matrix.dense[:, x.matrix.of_dense(~x.columns.is_level)]
    variables = [data.y, *numbers.T, *map(x.level_numbers, x.columns.levels)]

    expected_equal_pairs = data.n * (data.n - 1) / 2
    for variable in variables:
        sizes = np.bincount(pd.factorize(variable, use_na_sentinel=False)[0])
        expected_equal_pairs = expected_equal_pairs * float(sizes @ sizes) / data.n**2
        if expected_equal_pairs < 1 or len(sizes) > data.n / 2:
            return False
    return not pd.DataFrame(np.transpose(variables)).duplicated().any()


def _has_few_clusters(data: Data) -> bool:
    """Check whether no predictor could pass its threshold by comparing the clusters.

    A χ² whose variance comes from its own terms cannot exceed the number of clusters. The default
    level is used, so that a change of level does not change the kind of analysis.
    """
    first_threshold = chdtri(1, DEFAULT_LEVEL / 2 / data.p)
    return data.units.is_clustered and data.units.effective_count < first_threshold


def _constant_within_clusters(data: Data) -> list[int]:
    """List the predictors that vary, but only between the clusters."""
    values = data.x.matrix.to_dense()
    columns = data.x.columns
    varies = columns.total(np.fmax.reduce(values) > np.fmin.reduce(values)) > 0
    varies_within = columns.total(~data.units.is_constant_within(values)) > 0
    return np.flatnonzero(varies & ~varies_within).tolist()


def _nested_factors(data: Data) -> list[int]:
    """List the factors whose levels each lie in one cluster, as the subjects themselves do.

    No cluster can confirm what another shows of such a level, and a new cluster has none of them.
    """
    if not data.units.is_clustered:
        return []
    nested = []
    for j in data.x.columns.levels:
        levels = data.x.level_numbers(j)
        clusters = pd.Series(data.units.clusters[levels >= 0])
        is_private = clusters.groupby(levels[levels >= 0]).transform("nunique") == 1
        if is_private.mean() >= NESTED_SHARE:
            nested.append(j)
    return nested

"""Warns of repeated visits that were not declared, where some columns describe the subject.

A fit can learn each subject by heart from such columns, so that its held-out errors look
independent. But the columns give the visits away, by runs of rows with equal values.
"""

import numpy as np
import pandas as pd

from ..._input.arrays import listing
from ..._input.data import Data
from ..._input.scaling import mean_filled, standardised
from ..._types import Floats, Indices, Mask
from ...exceptions import warn
from .. import budgets
from ..pipeline import MultiIndexModel
from .serial_correlation import CLEAR_CORRELATION, HARMFUL_CORRELATION, clipped, is_in_blocks

# A column runs if it changes from row to row at most this share as often as in a random order. Two
# visits of each subject give a half.
RUNNING_SHARE = 0.6
# Fewer runs than this are groups, such as the arms of a trial, and not subjects.
FEWEST_RUNS = 10


def warn_of_visits(model: MultiIndexModel, data: Data) -> bool:
    """Warn if y is alike within runs of rows that share a description. Return whether it is.

    `data` has the caller's order, and no flags.
    """
    if data.units.has_repeats or is_in_blocks(data.y):
        return False
    n = min(data.n, budgets.DEEPENING_ROWS)
    predictors, values = _by_predictor(data, n)
    changes = np.abs(np.diff(values, axis=0)) > 0  # A gap is no change.
    runs_in = _has_runs(values, changes)
    values = values[:, runs_in]
    predictors = predictors[runs_in]

    is_same_run = ~changes[:, runs_in].any(axis=1)
    first_rows = np.flatnonzero(np.r_[True, ~is_same_run])
    if not FEWEST_RUNS <= len(first_rows) <= RUNNING_SHARE * n:
        return False
    # A design that comes round to the same settings again has no subjects to learn.
    if pd.DataFrame(values[first_rows]).duplicated().mean() > 0.5:
        return False
    is_factor = np.isin(predictors, list(data.x.columns.levels))
    if _is_sorted_by(values[first_rows], is_factor):
        return False

    residuals = clipped(_residuals(model, data, predictors, len(first_rows), n))
    run_of_row = np.r_[0, np.cumsum(~is_same_run)]
    is_original = ~pd.Series(data.units.clusters[:n]).duplicated().to_numpy()  # and not a copy
    if not _is_alike_within(residuals[is_original], run_of_row[is_original]):
        return False

    names = listing([data.x.columns.names[j] for j in predictors])
    warn(
        f"Neighbouring rows come in runs with the same {names}, and y is alike within those runs, "
        "as in repeated visits. The fit takes rows to be independent, so it can learn each subject "
        "by heart, and its selection, accuracy and standard errors are then too hopeful. Pass "
        "clusters=, a label for each subject."
    )
    return True


def _is_alike_within(residuals: Floats, runs: Indices) -> bool:
    """Check that residuals are clearly and harmfully correlated over all pairs within their runs.

    The order within a run has no say,
    so a growth curve counts, and a y that was sorted within groups does not.
    """
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    sizes = np.diff(starts, append=len(runs))
    sums = np.add.reduceat(residuals, starts)
    squares = np.square(residuals).sum(axis=1)
    n_pairs = (sizes * (sizes - 1)).sum() / 2
    within = (np.square(sums).sum() - squares.sum()) / 2
    null_variance = (np.square(np.add.reduceat(squares, starts)).sum() - squares @ squares) / 2

    # What a smooth misfit or a sorted y leaves would also pass from one run to the next.
    across = max((sums[1:] * sums[:-1]).sum() / max(sizes[1:] @ sizes[:-1], 1), 0)
    excess = within - n_pairs * across
    is_clear = excess > CLEAR_CORRELATION * np.sqrt(max(null_variance, 0))
    return bool(is_clear and excess > HARMFUL_CORRELATION * squares.mean() * n_pairs)


def _by_predictor(data: Data, n: int) -> tuple[Indices, Floats]:
    """Return the predictors, and one column of the first n rows for each. A level is its number."""
    x = data.x
    is_number = x.matrix.of_dense(~x.columns.is_level)
    numbers = x.matrix.of_dense(x.columns.owners)[is_number]
    if not x.columns.levels:
        return numbers, x.matrix.dense[:n]
    codes = np.array([x.level_numbers(j)[:n] for j in x.columns.levels]).T
    values = np.c_[x.matrix.dense[:n, is_number], np.where(codes < 0, np.nan, codes)]
    return np.r_[numbers, list(x.columns.levels)], values


def _has_runs(values: Floats, changes: Mask) -> Mask:
    """Check of each column whether it changes clearly less often than in a random order."""
    shuffled = values[np.random.default_rng(0).permutation(len(values))]
    by_chance = np.count_nonzero(np.abs(np.diff(shuffled, axis=0)) > 0, axis=0)
    counts = np.count_nonzero(changes, axis=0)
    is_clear = by_chance - counts > CLEAR_CORRELATION * np.sqrt(by_chance)
    return is_clear & (counts <= RUNNING_SHARE * by_chance)


def _is_sorted_by(values: Floats, is_factor: Mask) -> bool:
    """Check whether sorting by one column after another explains the order of all columns."""
    groups: Indices = np.zeros(len(values), np.intp)
    left = list(range(values.shape[1]))
    while left:
        keys = [j for j in left if _is_sorted_within(values[:, j], groups, is_factor[j])]
        if not keys:
            return False
        keyed = pd.DataFrame(np.c_[groups, values[:, keys]])
        numbered = keyed.groupby(list(keyed), sort=False, dropna=False).ngroup()
        groups = np.asarray(numbered, np.intp)
        left = [j for j in left if j not in keys]
    return True


def _is_sorted_within(column: Floats, groups: Indices, is_factor: bool) -> bool:
    """Check that a column changes within some groups, and only ever rises or falls there.

    A factor's levels may come in any order, but none may come back.
    """
    steps = np.diff(column)[np.diff(groups) == 0]
    n_rises = np.count_nonzero(steps > 0)
    n_falls = np.count_nonzero(steps < 0)
    if n_rises + n_falls == 0:
        return False
    if is_factor:
        cells = pd.DataFrame({"group": groups, "level": column}).dropna().drop_duplicates()
        return bool(n_rises + n_falls <= len(cells) - cells["group"].nunique())
    return n_rises == 0 or n_falls == 0


def _residuals(model: MultiIndexModel, data: Data, running: Indices, n_runs: int, n: int) -> Floats:
    """Return what a line in the selected predictors leaves of y, in the first n rows.

    The predictors that run are in that line only if they are too few to learn the runs by heart.
    """
    columns = data.x.columns
    is_running = np.isin(columns.owners, running)
    is_selected = model.reduction.preparation.support[columns.owners]
    is_used = is_selected & ~is_running & ~columns.is_wide
    if np.count_nonzero(is_running) <= n_runs / 3:
        is_used |= is_running & ~columns.is_wide
    x = data.x.matrix.take(slice(n)).select(np.flatnonzero(is_used)).dense
    design = np.c_[np.ones(n), standardised(mean_filled(x))[0]]
    targets = model.family.ridge_targets(model.data.target)[:n]
    return targets - design @ np.linalg.lstsq(design, targets, rcond=None)[0]

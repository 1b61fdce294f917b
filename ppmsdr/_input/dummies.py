"""Finds the factors that the caller has already written as a full set of 0/1 columns."""

import numpy as np

from .table import Predictors


def dummy_sets(x: Predictors) -> list[list[int]]:
    """List each run of 0/1 predictors of which every row has exactly one, as get_dummies makes.

    A column without any 1 is no member, and does not end a run.
    """
    values = x.matrix.dense
    owners = x.matrix.of_dense(x.columns.owners)
    counts = values.sum(axis=0)
    # The first row rules out most columns, which spares a wide table a pass over all of them.
    is_candidate = np.isin(values[0], (0, 1)) & (counts > 0) & (counts < len(values))
    slots = np.flatnonzero(is_candidate & ~x.matrix.of_dense(x.columns.is_level))
    slots = slots[np.isin(values[:, slots], (0, 1)).all(axis=0)]

    # The counts of a set sum to the number of rows.
    running = np.r_[0, counts[slots].cumsum()]
    stops = running.searchsorted(running + len(values)).clip(max=len(slots))
    sets: list[list[int]] = []
    first_free = 0
    for start in np.flatnonzero(running[stops] - running == len(values)):
        members = slots[start : stops[start]]
        if start >= first_free and (values[:, members].sum(axis=1) == 1).all():
            sets.append(owners[members].tolist())
            first_free = stops[start]
    return sets

"""Whether a weak signal is more than noise would show, on these very columns."""

from functools import partial
from typing import Any

import numpy as np

from .._search.jobs import Jobs
from .._types import Floats, Indices, RandomState
from ..r._random import spawn_seeds
from .subsets import Subsets

SHUFFLES, BATCH = 200, 25
# Beyond ± this, G needs no test.
SURE = 60
# The shuffles try only single predictors. Sets of them reach about this much higher.
MARGIN = 1.5


def beats_chance(
    subsets: Subsets, F: Floats, gain: float, level: float, random_state: RandomState, jobs: Jobs
) -> bool:
    """Whether G is above what the best predictor reaches in all but a share `level` of shuffles."""
    if abs(gain) > SURE:
        return gain > 0
    # The rows are first put in an order of their own, so that the caller's does not matter.
    keys = [np.einsum("ji,ji->i", rows, rows).round(9) for rows in (F, subsets.X)]
    tasks = [(seed,) for seed in spawn_seeds(SHUFFLES // BATCH, random_state)]
    chance = np.concatenate(jobs.run(partial(_shuffled_gains, subsets, F, np.lexsort(keys)), tasks))
    return bool(gain > np.quantile(chance, 1 - level) + MARGIN)


def _shuffled_gains(subsets: Subsets, F: Floats, order: Indices, seed: Any) -> Floats:
    generator, places = np.random.default_rng(seed), np.argsort(order)
    shuffled = np.vstack([F[:, generator.permutation(order)[places]] for _ in range(BATCH)])
    cross = (shuffled @ subsets.X.T).reshape(BATCH, len(F), -1)
    shares = np.einsum("bkj,bkj->bj", cross, cross)[:, subsets.starts[:-1]]
    for g in np.flatnonzero(np.diff(subsets.starts) > 1).tolist():
        shares[:, g] = np.linalg.norm(cross[:, :, subsets.rows([g])], 2, axis=(1, 2)) ** 2
    fits = -subsets.bartlett(subsets.freedom) * np.log1p(-shares.clip(max=1 - 1e-10))
    return (fits - subsets.prices(slice(None), 1, 1)).max(axis=1) - subsets.entry(1)

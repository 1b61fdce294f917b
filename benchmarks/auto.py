"""ppm_auto at its defaults: subspace errors, false predictors and noise.

python benchmarks/auto.py [samples]
"""

import sys

import numpy as np
import pandas as pd
from common import replicates, show, timed
from designs import NOISE, SETS

from ppmsdr import ppm_auto, subspace_distance

FIRST_SEED = 10_000


def run(seed, draw):
    x, y, B = draw(np.random.default_rng(FIRST_SEED + seed))
    seconds, fit = timed(ppm_auto, x, y, n_fold=0)
    real = fit.preparation.columns.total(B.any(axis=1)) > 0
    true = real[fit.selected]
    missed = real.sum() - true.sum()
    return subspace_distance(fit.basis, B), (~true).sum(), missed, fit.d == B.shape[1], seconds


def simulations(title, count):
    names = ["error", "false", "missed", "d right", "seconds"]
    table = pd.DataFrame(
        {name: np.mean(replicates(run, count, draw), axis=0) for name, draw in SETS[title].items()},
        names,
    ).T
    table.loc["mean"] = table.mean()
    show(f"{title}, {count} samples", table.reset_index(names="design"))


def finds_nothing(seed, draw):
    x, y, *weights = draw(np.random.default_rng(FIRST_SEED + seed))
    return ppm_auto(x, y, weights=weights[0] if weights else None, n_fold=0).d == 0


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    for title in SETS:
        simulations(title, count)
    rates = [
        {"noise": name, "d = 0": np.mean(replicates(finds_nothing, 4 * count, draw))}
        for name, draw in NOISE.items()
    ]
    show(f"Pure noise, {4 * count} samples", rates)

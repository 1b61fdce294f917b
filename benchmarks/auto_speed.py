"""ppm_auto beside LassoCV, and the corners of the library that take longest.

    python benchmarks/auto_speed.py [part ...]

The parts are the functions below.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from common import best_time, show, tables, timed
from designs import LINKS, RATIO, TABLES, design, planted
from sklearn.linear_model import LassoCV

from ppmsdr import ppm_auto, ppm_stability, ppm_stream, ppm_tune, subspace_distance


def against_lasso():
    """Means of five samples. The error is the subspace distance."""
    for p in (1000, 20_000):
        runs = []
        for seed in range(5):
            x, y, B = design(*RATIO, p=p)(np.random.default_rng(seed))
            (quick, fit), (lasso, rival) = (
                timed(ppm_auto, x, y, n_fold=0),
                timed(LassoCV().fit, x, y),
            )
            errors = (subspace_distance(each, B) for each in (fit.basis, rival.coef_))
            runs.append((quick, timed(ppm_auto, x, y)[0], lasso, *errors))
        names = ["n_fold=0", "default", "LassoCV", "error", "its error"]
        yield {"data": f"200 × {p}", **dict(zip(names, np.mean(runs, axis=0), strict=True))}


def on_planted_tables():
    for name, link in LINKS.items():
        draws = [
            planted(*link, source)(np.random.default_rng(seed))
            for source in TABLES.values()
            for seed in range(4)
        ]
        yield {
            "link": name,
            "n_fold=0": np.mean([timed(ppm_auto, x, y, n_fold=0)[0] for x, y, _ in draws]),
        }


def many_classes(rng):
    y = rng.integers(100, size=50_000)
    return rng.standard_normal((50_000, 20)) + rng.standard_normal((100, 20))[y], y.astype(str)


def many_levels(rng, count=1000):
    codes, x = rng.integers(count, size=20_000), pd.DataFrame(rng.standard_normal((20_000, 5)))
    y = x[0] + rng.standard_normal(count)[codes] + rng.standard_normal(20_000)
    return x.assign(site=pd.Categorical(codes)), y


def large_inputs():
    """The peak is what the call allocates, and is measured in a second run."""
    rng = np.random.default_rng(0)
    inputs = {
        "ames": lambda: tables()["ames"],
        "100,000 × 50": lambda: design(*RATIO, n=100_000, p=50)(rng)[:2],
        "10⁶ × 10": lambda: design(*RATIO, n=10**6, p=10)(rng)[:2],
        "100 classes, 50,000 × 20": partial(many_classes, rng),
        "1000 levels, 20,000 rows": partial(many_levels, rng),
    }
    for name, make in inputs.items():
        seconds, fit = timed(ppm_auto, *(data := make()))
        tracemalloc.start()
        ppm_auto(*data)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        yield {
            "data": name,
            "seconds": seconds,
            "peak MB": peak,
            "d": fit.d,
            "accuracy": fit.accuracy["fit"],
        }


def other_corners():
    rng, ames = np.random.default_rng(0), tables()["ames"]
    calls = {
        "ppm_stream, 100 levels": partial(ppm_stream, [many_levels(rng, 100)]),
        "ppm_stream, 1000 levels": partial(ppm_stream, [many_levels(rng)]),
        "ppm_stream, 120 × 3000": partial(ppm_stream, [design(*RATIO, n=120, p=3000)(rng)[:2]]),
        "ames, tuning qr": partial(ppm_tune, *ames, "qr", solver="exact"),
        "ames, tuning asls": partial(ppm_tune, *ames, "asls", solver="exact"),
        "ames, ppm_stability": partial(ppm_stability, *ames),
    }
    return [{"call": name, "seconds": best_time(call)} for name, call in calls.items()]


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (against_lasso, on_planted_tables, large_inputs, other_corners)
    }
    for name in sys.argv[1:] or parts:
        show(name.replace("_", " ").capitalize(), list(parts[name]()))

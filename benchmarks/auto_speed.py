"""ppm_auto beside LassoCV, and the corners of the library that take longest.

    python benchmarks/auto_speed.py [part ...]

The parts are the functions below.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from common import best_time, from_r, show, tables, timed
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


def many_classes(rng, count=100, n=50_000, p=20):
    y, x = np.arange(n) % count, rng.standard_normal((n, p))
    x[:, :20] += rng.standard_normal((count, 20))[y]
    return x, y.astype(str)


def many_levels(rng, count=1000, factors=1):
    """Up to three of the factors matter."""
    codes, x = rng.integers(count, size=(factors, 20_000)), rng.standard_normal((20_000, 5))
    y = x[:, 0] + sum(rng.standard_normal(count)[each] for each in codes[:3])
    sites = {f"site {k}": pd.Categorical(each) for k, each in enumerate(codes)}
    return pd.DataFrame(x).assign(**sites), y + rng.standard_normal(20_000)


def classes_by_level(rng):
    codes, x = rng.integers(100, size=5000), rng.standard_normal((5000, 8))
    logits = x[:, :2] @ rng.standard_normal((2, 16)) + rng.standard_normal((100, 16))[codes]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame(x).assign(site=pd.Categorical(codes)), y.astype(str)


def lecture_ratings():
    """The students are too many for a factor, and so are all but the 1000 busiest lecturers."""
    x, y = from_r("lme4", "InstEval", "y", "s")
    rows = x["d"].isin(x["d"].value_counts().index[:1000])
    return x[rows].astype({"d": "category", "dept": "category"}), y[rows]


def wide_with_gaps(rng):
    x, y, _ = design(*RATIO, p=100_000)(rng)
    return np.where(rng.random(x.shape) < 0.03, np.nan, x), y


def all_relevant(rng):
    x = rng.standard_normal((5000, 1000))
    return x, x @ rng.choice([-1, 1], 1000) + 5 * rng.standard_normal(5000)


def large_inputs():
    """The peak is what the call allocates, and is measured in a second run."""
    rng = np.random.default_rng(0)
    inputs = {
        "ames": lambda: tables()["ames"],
        "100,000 × 50": lambda: design(*RATIO, n=100_000, p=50)(rng)[:2],
        "10⁶ × 10": lambda: design(*RATIO, n=10**6, p=10)(rng)[:2],
        "100 classes, 50,000 × 20": partial(many_classes, rng),
        "1000 levels, 20,000 rows": partial(many_levels, rng),
        "5 × 500 levels, 20,000 rows": partial(many_levels, rng, 500, 5),
        "InstEval": lecture_ratings,
        "3% gaps, 200 × 100,000": partial(wide_with_gaps, rng),
        "50 classes, 500 × 20,000": partial(many_classes, rng, 50, 500, 20_000),
        "16 classes, 100 levels, 5000 rows": partial(classes_by_level, rng),
        "All relevant, 5000 × 1000": partial(all_relevant, rng),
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
            "selected": len(fit.selected),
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

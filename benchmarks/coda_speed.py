"""Times rank correlations beside pandas, and CODA's tuning beside scikit-learn.

python benchmarks/coda_speed.py
"""

import numpy as np
import pandas as pd
from coda_accuracy import DESIGNS, simulate
from common import autoregressive, best_time, show
from sklearn.linear_model import LogisticRegressionCV

from ppmsdr import coda_tune, rank_correlation


def against_pandas(method):
    x = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 800)))
    theirs, ours = best_time(x.corr, method), best_time(rank_correlation, x, method)
    return {
        "method": method,
        "pandas ms": 1e3 * theirs,
        "ours ms": 1e3 * ours,
        "ratio": theirs / ours,
    }


def kendall_growth(n):
    seconds = best_time(rank_correlation, np.random.default_rng(0).random((n, 10)), "kendall")
    return {"n": n, "ms": 1e3 * seconds, "ns / (n log₂ n)": 1e9 * seconds / (n * np.log2(n))}


def tuning():
    x, y, [(train, _)] = simulate(DESIGNS["P1"], "identity", 0)
    x, y = x[train], y[train]
    yield {"method": "coda_tune", "seconds": best_time(coda_tune, x, y, random_state=0)}
    for solver in ("liblinear", "saga"):
        rival = LogisticRegressionCV(
            Cs=40,
            cv=10,
            l1_ratios=[1],
            solver=solver,
            scoring="accuracy",
            random_state=0,
            use_legacy_attributes=False,
        )
        yield {"method": f"LogisticRegressionCV, {solver}", "seconds": best_time(rival.fit, x, y)}


def wide_tuning(d):
    rng = np.random.default_rng(0)
    y = np.arange(63) % 3 == 0
    x = autoregressive(rng, 63, d, 0.5) + np.outer(y, np.arange(d) < 20)
    return {"features": d, "seconds": best_time(coda_tune, x, y, random_state=0)}


if __name__ == "__main__":
    show("coda_tune on 63 rows", [wide_tuning(d) for d in (577, 2308, 9232)])
    show("Correlations at 200 × 800", [against_pandas(name) for name in ("kendall", "spearman")])
    show("Kendall's tau for 10 columns", [kendall_growth(10**power) for power in (3, 4, 5, 6)])
    show("Tuning on design P1: 10 folds, 40 candidates", list(tuning()))

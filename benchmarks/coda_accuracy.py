"""CODA's error rates in per cent, beside the paper's and those of a reference prototype.

    python benchmarks/coda_accuracy.py [errors|recovery]

"z" is our distance from the reference in combined standard errors. The reference tunes by
counting errors and does not calibrate, so a negative z is our gain. docs/coda.md has the designs.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from common import replicates, show
from scipy.linalg import toeplitz
from scipy.stats import norm
from sklearn.model_selection import RepeatedStratifiedKFold

from ppmsdr import coda_tune, load_wdbc

METHODS = {
    "default": {},
    "moment": {"margins": "moment"},
    "linear": {"margins": "none", "correlation": "pearson"},
}
TEST_ROWS = 2000


@dataclass
class Design:
    n: int
    correlations: np.ndarray  # the first row of a Toeplitz matrix
    direction: np.ndarray
    replicates: int


def _leading(d, values, rest=0.0):
    return np.r_[values, np.full(d - len(values), rest)]


DESIGNS = {
    "P1": Design(100, 0.5 ** np.arange(400), _leading(400, [0.342] * 20), 50),
    "P2": Design(400, _leading(800, [1], 0.5), _leading(800, [0.176] * 20), 12),
    "P3": Design(100, 0.6 ** np.arange(200), _leading(200, [0.198] * 20, 0.001), 50),
    "B": Design(400, 0.5 ** np.arange(50), _leading(50, [0.8] * 5), 30),
    "C": Design(400, 0.85 ** np.arange(50), _leading(50, [4.5, -3]), 30),
}
TRANSFORMS = {
    "cdf": lambda z: norm.cdf(z, 0.05, 0.4),
    "cube": lambda z: z**3,
    "exp": np.exp,
    "exp, 90% class 1": np.exp,
    "rounded": np.round,
}
# The reference's mean and standard error for each method, then CODA-LS / LS-LDA in the paper.
REFERENCE = {
    ("P1", "identity"): [(15.98, 0.30), (15.86, 0.30), (15.76, 0.30), "15.41 / 15.31"],
    ("P1", "cdf"): [(15.98, 0.30), (16.91, 0.33), (18.47, 0.40), "16.16 / 17.39"],
    ("P1", "cube"): [(15.98, 0.30), (16.60, 0.32), (21.68, 0.44), "15.92 / 17.91"],
    ("P2", "identity"): [(11.23, 0.24), (11.43, 0.29), (11.53, 0.37), "11.70 / 11.59"],
    ("P2", "cdf"): [(11.23, 0.24), (11.50, 0.20), (14.78, 0.25), "12.08 / 13.36"],
    ("P3", "identity"): [(27.16, 0.42), (27.05, 0.33), (27.71, 0.39), "25.74 / 25.62"],
    ("P3", "cdf"): [(27.16, 0.42), (28.39, 0.44), (29.59, 0.51), "25.23 / 26.76"],
    ("P3", "cube"): [(27.16, 0.42), (28.71, 0.41), (31.75, 0.60), "25.15 / 29.03"],
    ("C", "identity"): [(11.25, 0.18), (11.38, 0.16), (11.33, 0.17), ""],
    ("C", "exp"): [(11.25, 0.18), (15.06, 0.36), (25.98, 0.75), ""],
    ("B", "identity"): [(9.71, 0.17), (9.75, 0.17), (9.66, 0.15), ""],
    ("B", "exp, 90% class 1"): [(4.86, 0.10), (6.12, 0.19), (10.25, 0.16), ""],
    ("B", "rounded"): [(10.31, 0.20), (15.00, 0.32), (10.17, 0.17), ""],
    ("B", "outliers"): [(9.82, 0.20), (16.26, 0.61), (20.52, 1.70), ""],
    ("B", "heavy tails"): [(14.55, 0.18), (14.89, 0.17), (15.05, 0.20), ""],
    ("wdbc", "10 × 5 folds"): [(3.11, 0.10), (3.53, 0.15), (4.45, 0.13), ""],
}


def simulate(design, variant, seed):
    """x, y, and the training and test rows."""
    rng = np.random.default_rng(seed)
    covariance, rows = toeplitz(design.correlations), design.n + TEST_ROWS
    y = rng.random(rows) < (0.9 if "90%" in variant else 0.5)
    noise = rng.standard_normal((rows, len(covariance))) @ np.linalg.cholesky(covariance).T
    if variant == "heavy tails":
        noise /= np.sqrt(rng.chisquare(3, (rows, 1)) / 3)
    x = TRANSFORMS.get(variant, np.array)(noise + np.outer(y, covariance @ design.direction))
    if variant == "outliers":
        replaced = rng.random(x.shape) < 0.02
        replaced[design.n :] = False
        x[replaced] = rng.choice([-50, 50], replaced.sum())
    return x, y, [np.split(np.arange(rows), [design.n])]


def wdbc(repeat):
    """The reference's own splits, since its standard errors cover nothing but their choice."""
    x = load_wdbc()
    y = x.pop("diagnosis").to_numpy()
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0).split(x, y))
    return x.to_numpy(), y, splits[5 * repeat : 5 * repeat + 5]


def errors(seed, name, variant):
    x, y, splits = wdbc(seed) if name == "wdbc" else simulate(DESIGNS[name], variant, seed)

    def error(train, test, options):
        fit = coda_tune(x[train], y[train], random_state=seed, **options).fit
        return 100 * np.mean(fit.predict(x[test]) != y[test])

    return [np.mean([error(*split, options) for split in splits]) for options in METHODS.values()]


def row(name, variant):
    count = 10 if name == "wdbc" else DESIGNS[name].replicates
    runs = np.array(replicates(errors, count, name, variant))
    *references, paper = REFERENCE[name, variant]
    result = {"design": f"{name}, {variant}"}
    for method, sample, (mean, se) in zip(METHODS, runs.T, references, strict=True):
        own_se = sample.std(ddof=1) / np.sqrt(count)
        result[method] = f"{sample.mean():.2f} ({own_se:.2f})"
        result[f"{method} z"] = round((sample.mean() - mean) / np.hypot(se, own_se), 1) + 0
    return result | {"paper": paper}


def selections(seed, n):
    """Compare the features of both tuned fits with the true ones, in design B under exp."""
    design = replace(DESIGNS["B"], n=n)
    x, y, _ = simulate(design, "exp", seed)
    tuned = coda_tune(x[:n], y[:n], random_state=seed)
    true = set(np.flatnonzero(design.direction))
    found = {}
    for name in ("fit", "fit_1se"):
        selected = set(getattr(tuned, name).selected)
        found[f"{name}: exact"] = selected == true
        found[f"{name}: false"] = len(selected - true)
        found[f"{name}: missed"] = len(true - selected)
    return found


if __name__ == "__main__":
    parts = sys.argv[1:] or ["errors", "recovery"]
    if "errors" in parts:
        table = [row(*key) for key in REFERENCE]
        show("Mean error (standard error)", table)
        print("Largest z:", max(entry[f"{method} z"] for entry in table for method in METHODS))
    if "recovery" in parts:
        sizes = (100, 400, 1600)
        rows = [{"n": n, **pd.DataFrame(replicates(selections, 100, n)).mean()} for n in sizes]
        show("The true features of design B, 100 samples", rows)

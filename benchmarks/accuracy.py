"""How well each solver finds the true subspace, as the distance between projections.

    python benchmarks/accuracy.py [replicates]

Predictors are AR(0.8) normal, and y = z₁/(0.5 + (z₂ + 1)²) + 0.2ε. A weighted loss gets the sign
of y less its 0.7 quantile, since the sign of y alone does not depend on z₂.
"""

import sys

import numpy as np
from common import (
    LOSSES,
    autoregressive,
    contrasts,
    manual_response,
    replicates,
    show,
)
from scipy.linalg import eigh

from ppmsdr import ppm, ppm_tune, subspace_distance


def simulate(seed, n, truth, loss):
    rng = np.random.default_rng(seed)
    x = autoregressive(rng, n, len(truth), 0.8)
    y = manual_response(x @ truth, rng)
    return x, np.sign(y - np.quantile(y, 0.7)) if loss.startswith("w") else y


def sliced_inverse_regression(x, y, slices=10):
    means = [x[rows].mean(axis=0) for rows in np.array_split(np.argsort(y), slices)]
    return eigh(np.cov(means, rowvar=False), np.cov(x, rowvar=False))[1][:, -2:]


def large_sample(loss, solver):
    truth = np.eye(10)[:, :2]
    errors = [
        subspace_distance(
            ppm(*simulate(seed, 40_000, truth, loss), loss, lambda_=1e-8, solver=solver)
            .evectors[:, :2],
            truth,
        )
        for seed in range(10)
    ]  # fmt: skip
    return {"loss": loss, "solver": solver, "mean of 10": np.mean(errors), "worst": max(errors)}


def tuned(seed, loss, solver):
    """The error, and how many true and false predictors are selected. NaN if tuning fails."""
    truth = contrasts(20)
    x, y = simulate(seed, 500, truth, loss)
    if solver is None:
        return subspace_distance(sliced_inverse_regression(x, y), truth), 4, 16
    try:
        cv = ppm_tune(x, y, loss, solver=solver, lambda_max="auto", random_state=seed)
    except ValueError:
        return np.nan, np.nan, np.nan
    summary = cv.fit.summary()
    true = np.count_nonzero(summary.selected < 4)
    return subspace_distance(summary.basis.to_numpy(), truth), true, summary.n_selected - true


def small_sample(loss, solver, count):
    runs = np.array(replicates(tuned, count, loss, solver))
    error, true, false = np.nanmean(runs, axis=0)
    return {
        "loss": loss,
        "solver": solver,
        "error": error,
        "se": np.nanstd(runs[:, 0], ddof=1) / np.sqrt(count),
        "true of 4": true,
        "false of 16": false,
        "failed": np.isnan(runs[:, 0]).sum(),
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    solvers = ("exact", "r")
    show(
        "z = (x₁, x₂), n = 40,000, p = 10, λ = 1e-8",
        [large_sample(loss, solver) for loss in LOSSES[:3] for solver in solvers],
    )
    rows = [small_sample(loss, solver, count) for loss in LOSSES for solver in solvers]
    show(
        f"z = (x₁ − x₂, x₃ − x₄)/√0.4, n = 500, p = 20, tuned, {count} replicates",
        [*rows, small_sample("sliced inverse regression", None, count)],
    )

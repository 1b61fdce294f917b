"""Times the exact solver's tuning and paths beside adelie's, with the accuracy of each.

    python -m venv .adelie && .adelie/bin/pip install adelie
    python benchmarks/against_adelie.py .adelie/bin/python

adelie has an environment of its own because it needs NumPy 1. x has correlations 0.5^|j − l|, and y
is the model of R's manual. lssvm under grLasso is adelie's multi-response group lasso.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import autoregressive, best_time, manual_response, show

from ppmsdr import ppm_path, ppm_tune, subspace_distance
from ppmsdr.estimators import PrincipalMachineCV
from ppmsdr.r import scale

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles import Objective

SHAPES = [(200, 1000), (500, 100), (10_000, 50), (200, 20_000)]
SAMPLES = 6
OTHERS = ["logit", "l2svm", "asls", "svm", "qr"]
# Each path runs at the loosest tolerance that brings Q this near its minimum at every λ.
ACCURACY = 1e-6


def draw(n, p, seed):
    rng = np.random.default_rng(100 + seed)
    x = scale(autoregressive(rng, n, p, 0.5))
    return x, manual_response(x, rng)


def adelie(x, y, tunes, tol=1e-7):
    """Its seconds, and its slopes on the scale of ours."""
    (n, p), one_thread = x.shape, {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        task, answer = Path(folder, "task.npz"), Path(folder, "answer.npz")
        np.savez(
            task,
            x=x,
            targets=Objective(x, y, "lssvm", 1).target,
            ratio=1e-3 if n > p else 1e-2,
            tunes=tunes,
            tol=tol,
        )
        script = Path(__file__).with_name("adelie_side.py")
        subprocess.run(
            [sys.argv[1], script, task, answer],
            check=True,
            env=os.environ | one_thread,
            capture_output=True,
        )
        with np.load(answer) as found:
            return float(found["seconds"]), found["slopes"] / (1 + n / (n - 1))


def tuning(n, p, seed):
    (x, y), truth = draw(n, p, seed), np.eye(p, 2)
    theirs, (slopes,) = adelie(x, y, tunes=True)
    return {
        "adelie s": theirs,
        "ppm_tune s": best_time(ppm_tune, x, y, solver="exact", random_state=seed),
        "estimator s": best_time(PrincipalMachineCV().fit, x, y),
        "adelie's error": subspace_distance(
            slopes @ np.linalg.svd(x @ slopes, full_matrices=False)[2][:2].T, truth
        ),
        "our error": subspace_distance(
            ppm_tune(x, y, solver="exact", random_state=seed).summary().basis, truth
        ),
    } | {
        loss: best_time(ppm_tune, x, y, loss, solver="exact", random_state=seed) for loss in OTHERS
    }


def tuning_row(n, p):
    runs = [tuning(n, p, seed) for seed in range(SAMPLES)]
    means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    return {"n": n, "p": p} | means | {loss: means[loss] / means["ppm_tune s"] for loss in OTHERS}


def path_row(n, p):
    x, y = draw(n, p, 0)
    grid = ppm_path(x, y, nlambda=1).lambda_[0] * np.geomspace(1, 1e-2, 50)
    objective, options = Objective(x, y, "lssvm", 1), {"penalty": "grLasso", "lambda_": grid}

    def values(path):
        intercepts = objective.target.mean(axis=0)
        return np.array(
            [
                objective(np.vstack([intercepts, B]))
                for objective.lambda_, B in zip(grid, path, strict=True)
            ]
        )

    def ours(tol):
        fit = partial(ppm_path, x, y, tol=tol, **options)
        return best_time(fit), fit().theta[:, 1:]

    least, row = values(ppm_path(x, y, tol=1e-8, **options).theta[:, 1:]), {"n": n, "p": p}
    for name, solve, loosest in [
        ("adelie", lambda tol: adelie(x, y, False, tol), 1e-7),
        ("ours", ours, 1e-2),
    ]:
        for tol in loosest * 10 ** -np.arange(0, 7, 0.5):
            seconds, path = solve(tol)
            if (excess := (values(path) / least - 1).max()) <= ACCURACY:
                break
        row |= {f"{name} s": seconds, f"{name} tol": tol, f"{name} excess": excess}
    defaults = {
        penalty: best_time(ppm_path, x, y, penalty=penalty) for penalty in ("grLasso", "grSCAD")
    }
    return row | {"default tol s": best_time(ppm_path, x, y, **options)} | defaults


if __name__ == "__main__":
    show(
        "A whole lasso path of 50 values, and then our default paths",
        [path_row(200, p) for p in (1000, 20_000)],
    )
    show(
        f"Tuning, mean of {SAMPLES} samples; other losses as multiples of lssvm",
        [tuning_row(*shape) for shape in SHAPES],
    )

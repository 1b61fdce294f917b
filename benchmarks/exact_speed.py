"""Times the exact solver beside scikit-learn, skglm and CVXPY, at equal accuracy.

python benchmarks/exact_speed.py
"""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
from common import LOSSES, best_time, manual_data, show, timed
from skglm import MultiTaskLasso
from sklearn.linear_model import lasso_path

from ppmsdr import ppm, ppm_path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles import Objective

# Each solver runs at its loosest tolerance that brings Q this near the minimum, at every λ.
ACCURACY = 1e-6
TOLERANCES = [10.0**-k for k in range(1, 10)]


def multitask_solvers(x, y, grid):
    """With a = 1/n + 1/(n − 1), lssvm's Q is a‖T/(an) − XB‖² + λΣ‖B_j‖ and a constant."""
    n, objective = len(x), Objective(x, y, "lssvm", 1)
    a, intercepts = 1 / n + 1 / (n - 1), objective.target.mean(axis=0)
    centred = np.asfortranarray(objective.x)
    targets = np.asfortranarray((objective.target - intercepts) / (a * n))
    alphas = grid / (2 * a * n)

    def ours(tol):
        return ppm_path(x, y, penalty="grLasso", lambda_=grid, tol=tol).theta[:, 1:]

    def scikit_learn(tol):
        return lasso_path(centred, targets, alphas=alphas, tol=tol, max_iter=100_000)[1].T

    def skglm(tol):
        model = MultiTaskLasso(tol=tol, fit_intercept=False, warm_start=True, max_iter=1000)
        return [model.set_params(alpha=a).fit(centred, targets).coef_.T.copy() for a in alphas]

    def values(path):
        for objective.lambda_, slopes in zip(grid, path, strict=True):
            yield objective(np.vstack([intercepts, slopes]))

    return {"ppmsdr": ours, "scikit-learn": scikit_learn, "skglm": skglm}, values


def against_multitask_lasso(n, p):
    x, y, _ = manual_data(n, p)
    seconds, path = timed(ppm_path, x, y, penalty="grLasso")
    solvers, values = multitask_solvers(x, y, path.lambda_)
    least = np.fromiter(values(path.theta[:, 1:]), float)
    yield {"n": n, "p": p, "solver": "ppmsdr, default", "tol": 1e-6, "seconds": seconds}
    for name, solve in solvers.items():
        for tol in TOLERANCES:
            seconds, result = timed(solve, tol)
            excess = (np.fromiter(values(result), float) / least - 1).max()
            if excess <= ACCURACY:
                break
        seconds = min(seconds, best_time(solve, tol))
        yield {"n": n, "p": p, "solver": name, "tol": tol, "seconds": seconds, "excess Q": excess}


def against_cvxpy(loss):
    x, y, binary = manual_data(1000, 50)
    y = binary if loss.startswith("w") else y
    lambda_ = 0.1 * ppm_path(x, y, loss, "grLasso", nlambda=1).lambda_[0]
    options = {"lambda_": lambda_, "penalty": "grLasso", "solver": "exact"}
    objective = Objective(x, y, loss, lambda_)
    problem, theta = objective.convex_problem()
    theirs = timed(problem.solve, "CLARABEL", tol_gap_rel=ACCURACY, tol_feas=ACCURACY)[0]
    ours = best_time(ppm, x, y, loss, **options)
    excess = objective(ppm(x, y, loss, **options).theta) / objective(theta()) - 1
    return {
        "loss": loss,
        "CVXPY ms": 1000 * theirs,
        "ours ms": 1000 * ours,
        "ratio": theirs / ours,
        "our Q / theirs − 1": excess,
    }


def wide_path(penalty):
    x, y, _ = manual_data(200, 20_000)
    tracemalloc.start()
    seconds = timed(ppm_path, x, y, penalty=penalty)[0]
    peak = tracemalloc.get_traced_memory()[1] + x.nbytes
    tracemalloc.stop()
    return {"penalty": penalty, "seconds": seconds, "peak MB, with x": peak / 1e6}


if __name__ == "__main__":
    show("One fit at 1000 × 50, λ = λmax / 10", [against_cvxpy(loss) for loss in LOSSES])
    show("The lssvm path at 200 × 20,000", [wide_path("grLasso"), wide_path("grSCAD")])
    for shape in [(1000, 300), (200, 20_000)]:
        show("The lssvm path under grLasso, 50 values", list(against_multitask_lasso(*shape)))

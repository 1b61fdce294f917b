"""Times one fit of the exact solver beside CVXPY, for each loss.

python benchmarks/exact_speed.py
"""

import sys
from pathlib import Path

from common import LOSSES, best_time, manual_data, show, timed

from ppmsdr import ppm, ppm_path
from ppmsdr.r import scale

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oracles import Objective

ACCURACY = 1e-6


def against_cvxpy(loss):
    x, y, binary = manual_data(1000, 50)
    x, y = scale(x), binary if loss.startswith("w") else scale(y)
    lambda_ = 0.1 * ppm_path(x, y, loss, "grLasso", nlambda=1).lambda_[0]
    options = {"lambda_": lambda_, "penalty": "grLasso", "solver": "exact", "standardize": False}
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


if __name__ == "__main__":
    show("One fit at 1000 × 50, λ = λmax / 10", [against_cvxpy(loss) for loss in LOSSES])

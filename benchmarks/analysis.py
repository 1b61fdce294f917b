"""How well the tools around a fit do: dimension, stability, pipelines and rank margins.

python benchmarks/analysis.py
"""

from collections import Counter

import numpy as np
from common import autoregressive, contrasts, manual_response, replicates, show
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from ppmsdr import load_boston, load_wdbc, ppm_dimension, ppm_stability, ppm_tune, subspace_distance
from ppmsdr.estimators import PrincipalMachineCV

MODELS = {
    "noise": lambda x, rng: rng.standard_normal(len(x)),
    "exp((x₁ + x₂)/2)": lambda x, rng: np.exp(x[:, :2].mean(1)) + 0.2 * rng.standard_normal(len(x)),
    "manual": manual_response,
}


def dimension(seed, model, solver):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((1000, 10))
    return ppm_dimension(x, MODELS[model](x, rng), solver=solver, random_state=seed).d


def dimension_counts(model, solver):
    counts = Counter(min(d, 3) for d in replicates(dimension, 100, model, solver))
    return {"y": model, "solver": solver} | {f"d = {d}": counts[d] for d in range(4)}


def margin_of_true_predictors(seed, solver):
    """The lesser frequency of x1 and x2, less the greatest of the others."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((1000, 50))
    y = manual_response(x, rng)
    options = {"solver": solver, "random_state": seed}
    lambda_ = ppm_tune(x, y, **options).opt_lambda
    frequency = ppm_stability(x, y, lambda_=lambda_, **options).frequency
    return frequency[:2].min() - frequency[2:].max()


def stability(solver):
    margins = np.array(replicates(margin_of_true_predictors, 20, solver))
    counts = {"first": margins > 0, "tied for first": margins == 0, "beaten": margins < 0}
    return {"solver": solver} | {name: cases.sum() for name, cases in counts.items()}


def pipelines():
    wdbc, boston = load_wdbc(), load_boston()
    diagnosis, medv = wdbc.pop("diagnosis"), boston.pop("medv")
    shuffled = KFold(5, shuffle=True, random_state=0)
    for name, x, y, learner, folds in [
        ("wdbc, accuracy", wdbc, diagnosis, LogisticRegression(), 5),
        ("wine, accuracy", *load_wine(return_X_y=True), LogisticRegression(), 5),
        ("boston, R²", boston, medv, KNeighborsRegressor(10), shuffled),
    ]:
        pipeline = make_pipeline(PrincipalMachineCV(n_components=2), learner)
        yield {"data": name, "score": cross_val_score(pipeline, x, y, cv=folds).mean()}


def error_on_skewed(seed, correlation, truth, transform, margins):
    rng = np.random.default_rng(seed)
    z = autoregressive(rng, 500, 20, correlation)
    machine = PrincipalMachineCV(margins=margins).fit(transform(z), manual_response(z @ truth, rng))
    return subspace_distance((machine.components_ * machine.scale_).T, truth)


def rank_margins(correlation, name, truth):
    row = {"AR": correlation, "indices": name}
    for label, transform, margins in [
        ("x = z", np.array, "none"),
        ("x = exp(z)", np.exp, "none"),
        ("x = exp(z), rank", np.exp, "rank"),
    ]:
        errors = replicates(error_on_skewed, 50, correlation, truth, transform, margins)
        row[label] = f"{np.mean(errors):.3f} ({np.std(errors, ddof=1) / np.sqrt(50):.3f})"
    return row


if __name__ == "__main__":
    solvers = ("exact", "r")
    show("PrincipalMachineCV and a learner, in 5 folds", list(pipelines()))
    plain = "z₁, z₂", np.eye(20)[:, :2]
    show(
        "Subspace error (standard error) at n = 500, p = 20, 50 replicates",
        [
            rank_margins(0, *plain),
            rank_margins(0.8, *plain),
            rank_margins(0.8, "contrasts", contrasts(20)),
        ],
    )
    show("x1 and x2 in ppm_stability at p = 50, 20 replicates", list(map(stability, solvers)))
    show(
        "ppm_dimension at n = 1000, p = 10, 100 replicates; the last column is 3 or more",
        [dimension_counts(model, solver) for solver in solvers for model in MODELS],
    )

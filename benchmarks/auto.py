"""ppm_auto at its defaults: subspace errors, false predictors, noise, real tables and times.

python benchmarks/auto.py [samples]
"""

import sys

import numpy as np
import pandas as pd
from common import best_time, replicates, show, tables, timed
from designs import NOISE, RATIO, SETS, design
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ppmsdr import ppm_auto, subspace_distance

FIRST_SEED = 10_000


def run(seed, draw):
    x, y, B = draw(np.random.default_rng(FIRST_SEED + seed))
    seconds, fit = timed(ppm_auto, x, y)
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
    return ppm_auto(x, y, weights=weights[0] if weights else None).d == 0


def real_table(name, x, y, seed=0):
    """R², or the accuracy with the log loss, over five shuffled folds."""
    classes, dummies = y.dtype.kind != "f", pd.get_dummies(x).to_numpy(float)
    x = x.astype({column: "category" for column in x if x[column].dtype.kind == "O"})
    rivals = {"lasso": LassoCV(max_iter=5000), "ridge": RidgeCV(np.logspace(-4, 4, 33))}
    rivals = {"LDA": LinearDiscriminantAnalysis("lsqr", "auto")} if classes else rivals
    scores = []
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=seed)
    for train, test in folds.split(x, y):
        # A level that the training rows lack would be an error, so those rows are not scored.
        seen = [x[c].iloc[test].isin(x[c].iloc[train]) for c in x.select_dtypes("category")]
        test = test[np.all(seen, axis=0)] if seen else test
        fits = {
            "ours": (
                ppm_auto(x.iloc[train], y[train], response="classes" if classes else "continuous"),
                x.iloc[test],
            )
        }
        for label, rival in rivals.items():
            fits[label] = (
                make_pipeline(StandardScaler(), rival).fit(dummies[train], y[train]),
                dummies[test],
            )
        row = {"d": fits["ours"][0].d, "kept": len(fits["ours"][0].selected)}
        for label, (fit, new) in fits.items():
            if not classes:
                row[label] = r2_score(y[test], fit.predict(new))
                continue
            chances = fit.predict_proba(new)
            right = (
                roc_auc_score(y[test], chances[:, 1])
                if "AUC" in name
                else np.mean(fit.predict(new) == y[test])
            )
            row |= {label: right, f"{label}, log loss": log_loss(y[test], chances)}
        scores.append(row)
    return {"table": name, "p": x.shape[1], **pd.DataFrame(scores).mean()}


def times(real):
    rng = np.random.default_rng(0)
    inputs = {
        f"{n} × {p}": design(*RATIO, n=n, p=p)(rng)[:2]
        for n, p in [(200, 1000), (200, 20_000), (100_000, 50)]
    }
    return [
        {"data": name, "seconds": best_time(ppm_auto, *data)}
        for name, data in (inputs | {"ames": real["ames"]}).items()
    ]


if __name__ == "__main__":
    count, real = int(sys.argv[1]) if len(sys.argv) > 1 else 50, tables()
    for title in SETS:
        simulations(title, count)
    rates = [
        {"noise": name, "d = 0": np.mean(replicates(finds_nothing, 4 * count, draw))}
        for name, draw in NOISE.items()
    ]
    show(f"Pure noise, {4 * count} samples", rates)
    for kinds, title in (("f", "R²"), ("iO", "Accuracy")):
        show(
            f"{title} over five folds",
            [real_table(name, x, y) for name, (x, y) in real.items() if y.dtype.kind in kinds],
        )
    show("Time", times(real))

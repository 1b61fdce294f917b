"""ppm_auto at its defaults: subspace errors, false predictors, noise, real tables and times.

    python benchmarks/auto.py [samples]

Unless a design says otherwise, x is normal with correlations 0.5^|j − l|, n = 200 and p = 1000.
"""

import sys

import numpy as np
import pandas as pd
from common import autoregressive, best_time, replicates, show, tables, timed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ppmsdr import ppm_auto, subspace_distance


def basis(p, *columns):
    return np.transpose(
        [np.pad(np.array(column, float), (0, p - len(column))) for column in columns]
    )


def design(link, *columns, n=200, p=1000, correlation=0.5, scatter=False):
    """`scatter` moves the coefficients to random columns, and gives them random signs."""

    def draw(rng):
        x, B = autoregressive(rng, n, p, correlation), basis(p, *columns)
        B = rng.permutation(B) * rng.choice([-1, 1], (p, 1)) if scatter else B
        return x, link(*(x @ B).T, rng.standard_normal(n)), B

    return draw


def mixture(rng):
    B = basis(
        1000,
        [0.415, 0.561, 0.488, 0.464, 0.464, 0.405],
        [0.383, 0.427, 0.413, -0.405, -0.542, -0.514],
    )
    parts = zip(rng.multinomial(200, [0.4, 0.2, 0.4]), (0.1, 0.5, 0.9), (-1, 0, 1), strict=True)
    x = np.vstack(
        [
            autoregressive(rng, n, 1000, base) + mean * (np.arange(1000) < 6)
            for n, base, mean in parts
        ]
    )
    return x, seas_product(*(x @ B).T, rng.standard_normal(200)), B


def inverse(rng):
    B = basis(
        1000,
        [2.054, 2.147, 2.019, 2.350, 2.105, 2.294],
        [2.309, -2.362, 2.320, -2.170, 2.304, -2.267],
    )
    y, covariance = rng.uniform(-1, 1, 200), 0.5 ** np.abs(np.subtract.outer(range(1000), range(6)))
    return autoregressive(rng, 200, 1000, 0.5) + np.c_[y, np.abs(y)] @ (covariance @ B[:6]).T, y, B


def equicorrelated(rng):
    x = rng.standard_normal((200, 500)) + rng.standard_normal((200, 1))
    B = basis(500, [1, -1, 1, 0.5])
    return x, x @ B[:, 0] + rng.standard_normal(200), B


def heavy(rng):
    x, B = rng.standard_t(3, (300, 300)), basis(300, [1, -1, 0.5])
    return x, np.tanh(x @ B[:, 0] / 2) + 0.2 * rng.standard_t(3, 300), B


def three_classes(rng):
    y, B = rng.integers(3, size=240), basis(500, [1, 1, 1], [0, 0, 0, 1, -1])
    return (
        rng.standard_normal((240, 500)) + 1.2 * np.eye(3)[y, :2] @ B.T,
        np.array(list("abc"))[y],
        B,
    )


def linear(z, e):
    return z + e


def ratio(a, b, e):
    return a / (0.5 + (b + 1) ** 2) + 0.2 * e


def product(a, b, e):
    return a * np.exp(b / 2) + 0.2 * e


def seas_product(a, b, e):
    return a * np.exp(b + 0.5 * e)


RATIO, PRODUCT = (ratio, [1], [0, 1]), (product, [1] * 3, [0] * 10 + [1] * 3)
SETS = {
    "Seven designs": {
        "linear": design(linear, [0.5] * 10),
        "sinh": design(lambda z, e: np.sinh(z) + 0.5 * e, [0.5] * 3),
        "ratio": design(*RATIO),
        "ratio, 500 × 100": design(*RATIO, n=500, p=100),
        "product": design(*PRODUCT),
        "product, 500 × 100": design(*PRODUCT, n=500, p=100),
        "binary": design(lambda z, e: z + 0.5 * e > 0, [1] * 3),
    },
    "The five models of SEAS": {
        "M1": design(
            linear, [0.303, 0.228, 0.373, 0.387, 0.352, 0.203, 0.207, 0.229, 0.234, 0.221]
        ),
        "M2": design(
            lambda z, e: np.sinh(z) + e,
            [0.132, 0.188, 0.112, 0.310, 0.163, 0.276, 0.286, 0.292, 0.282, 0.183],
        ),
        "M3a": design(
            seas_product,
            [0.503, 0.428, 0.573, 0.587, 0.552, 0.403],
            [0.407, 0.429, 0.434, -0.479, -0.311, -0.319],
        ),
        "M3b": mixture,
        "M4": inverse,
    },
    "Other designs": {
        "5 scattered, 100 × 2000": design(linear, [1] * 5, n=100, p=2000, scatter=True),
        "25 scattered, 300 × 1000": design(linear, [0.5] * 25, n=300, scatter=True),
        "scattered product, 400 × 400": design(*PRODUCT, n=400, p=400, scatter=True),
        "contrasts at 0.8, 500 × 20": design(
            ratio, [1.6, -1.6], [0, 0, 1.6, -1.6], n=500, p=20, correlation=0.8
        ),
        "all correlations 0.5, 200 × 500": equicorrelated,
        "t₃, 300 × 300": heavy,
        "three classes, 240 × 500": three_classes,
        "counts, 2000 × 30": design(
            lambda z, e: np.floor(np.exp(z + e / 2)), [0.4, -0.3, 0.2], n=2000, p=30
        ),
    },
}


def factors(rng, n=200):
    shares = [0.6 ** np.arange(k) for k in rng.integers(2, 9, 40)]
    return pd.DataFrame(
        {j: pd.Categorical(rng.choice(len(s), n, p=s / s.sum())) for j, s in enumerate(shares)}
    )


NOISE = {
    "normal": lambda rng: (autoregressive(rng, 200, 1000, 0.5), rng.standard_normal(200)),
    "normal, 500 × 10": lambda rng: (rng.standard_normal((500, 10)), rng.standard_normal(500)),
    "t₂ in x and y": lambda rng: (rng.standard_t(2, (200, 1000)), rng.standard_t(2, 200)),
    "lognormal x, a rare class": lambda rng: (
        rng.lognormal(size=(200, 300)),
        rng.random(200) < 0.1,
    ),
    "40 factors": lambda rng: (factors(rng), rng.standard_normal(200)),
    "40 factors, four classes": lambda rng: (factors(rng), rng.choice(list("abcd"), 200)),
    "rare dummies": lambda rng: (rng.random((200, 300)) < 0.02, rng.exponential(size=200)),
}
FIRST_SEED = 10_000


def run(seed, draw):
    x, y, B = draw(np.random.default_rng(FIRST_SEED + seed))
    seconds, fit = timed(ppm_auto, x, y)
    true = B.any(axis=1)[fit.selected]
    missed = B.any(axis=1).sum() - true.sum()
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
    return ppm_auto(*draw(np.random.default_rng(FIRST_SEED + seed))).d == 0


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

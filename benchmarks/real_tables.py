"""ppm_auto on 24 real tables and 12 others: beside LightGBM, and how still its answer holds.

python benchmarks/real_tables.py accuracy|steadiness|speed [most rows] [rows to drop]
"""

import sys

import lightgbm
import numpy as np
import pandas as pd
from common import replicates, show, timed
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from uci import OTHERS, TABLES, load

from ppmsdr import ppm_auto

NAMES = [*TABLES, *OTHERS]


def ours(x, y, **options):
    return ppm_auto(x, y, response="continuous" if y.dtype.kind == "f" else "classes", **options)


def boosted(x, y):
    """LightGBM on coded columns, with its number of trees chosen on a fifth of the rows."""
    classes = y.dtype.kind != "f"
    model = (lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor)(
        n_estimators=600,
        learning_rate=0.08,
        num_leaves=15,
        min_child_samples=10,
        colsample_bytree=0.7,
        subsample=0.8,
        subsample_freq=1,
        verbose=-1,
        n_jobs=1,
    )
    parts = train_test_split(x, y, test_size=0.2, random_state=0, stratify=y if classes else None)
    stop = lightgbm.early_stopping(30, verbose=False)
    model.fit(*parts[::2], eval_set=[tuple(parts[1::2])], callbacks=[stop])
    return model.set_params(n_estimators=max(int(1.1 * model.best_iteration_), 5)).fit(x, y)


def coded(x):
    numbers = pd.get_dummies(x).astype(float)
    return numbers.fillna(numbers.median()).to_numpy()


def folds(x, y, count):
    kind = KFold if y.dtype.kind == "f" else StratifiedKFold
    return kind(count, shuffle=True, random_state=0).split(x, y)


def accuracy(k, rows):
    """R² over four folds. For classes it is that of the probabilities, Brier's skill score."""
    name = NAMES[k]
    x, y = load(name, rows)
    is_numeric = y.dtype.kind == "f"
    wanted = y if is_numeric else 1.0 * (y[:, None] == np.unique(y))
    method = "predict" if is_numeric else "predict_proba"
    errors = np.zeros(3)
    fits = []
    for train, test in folds(x, y, 4):
        fit = ours(x.iloc[train], y[train])
        alone = ours(x.iloc[train], y[train], borrow=False)
        rival = boosted(coded(x)[train], y[train])
        guesses = [getattr(each, method)(x.iloc[test]) for each in (fit, alone)]
        guesses.append(getattr(rival, method)(coded(x)[test]))
        errors += [np.sum((guess - wanted[test]) ** 2) for guess in guesses]
        fits.append(fit)
    r2 = 1 - errors / np.sum((wanted - wanted.mean(axis=0)) ** 2)
    return {
        "table": name,
        **dict(zip(["ours", "directions alone", "LightGBM"], r2, strict=True)),
        "d": np.mean([fit.d for fit in fits]),
        "borrowed": np.mean([fit.borrowed for fit in fits]),
    }


def steadiness(k, rows, count=4):
    """What is the same after one row is dropped."""
    x, y = load(name := NAMES[k], rows)
    fit, dropped = ours(x, y), np.random.default_rng(k).choice(len(y), count, replace=False)
    others = [ours(x.drop(row), np.delete(y, row)) for row in dropped]
    firm = {name for name in fit.selected_names if fit.frequency[name] == 1}
    return {
        "table": name,
        "d": fit.d,
        "same d": np.mean([other.d == fit.d for other in others]),
        "all firm kept": np.mean([firm <= set(other.selected_names) for other in others]),
        "same predictors": np.mean(
            [other.selected_names == fit.selected_names for other in others]
        ),
    }


def speed(k, rows):
    """Seconds for the same work: five folds and a final fit."""
    x, y = load(name := NAMES[k], rows)
    parts = [*(train for train, _ in folds(x, y, 5)), slice(None)]
    theirs = sum(timed(boosted, coded(x)[part], y[part])[0] for part in parts)
    ppm_auto(np.eye(20), np.arange(20.0) ** 0.5, n_jobs=2)  # starts the workers, which then stay
    alone, both = timed(ours, x, y)[0], timed(ours, x, y, n_jobs=2)[0]
    return {"table": name, "ours": alone, "LightGBM": theirs, "n_jobs=2": both}


if __name__ == "__main__":
    part, options = globals()[sys.argv[1]], list(map(int, sys.argv[2:])) or [2500]
    if part is speed:  # one at a time
        whole = pd.DataFrame([speed(k, *options) for k in range(len(NAMES))])
    else:
        whole = pd.DataFrame(replicates(part, len(NAMES), *options))
    for table in (whole[: len(TABLES)], whole[len(TABLES) :]):
        means = table.drop(columns="table").mean().to_frame().T.assign(table="mean")
        show(part.__doc__, pd.concat([table, means]))

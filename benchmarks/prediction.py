"""ppm_auto's predictions, intervals and standard errors.

    python benchmarks/prediction.py [samples]

NCI60, Khan and Bikeshare are read from the files of the package islp, which needs none of its own
dependencies for that: pip install --no-deps islp
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import from_r, replicates, show, tables
from designs import LINKS, TABLES, planted
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ppmsdr import ppm_auto

SMALLER = {
    "swiss": ("datasets", "swiss", "Fertility"),
    "UScrime": ("MASS", "UScrime", "y"),
    "savings": ("datasets", "LifeCycleSavings", "sr"),
    "mtcars": ("datasets", "mtcars", "mpg"),
    "attitude": ("datasets", "attitude", "rating"),
    "trees": ("datasets", "trees", "Volume"),
    "airquality": ("datasets", "airquality", "Ozone"),
    "birthwt": ("MASS", "birthwt", "bwt", "low"),
    "cpus": ("MASS", "cpus", "perf", "name", "estperf"),
    "permeability": ("modeldata", "permeability_qsar", "permeability"),
    "concrete": ("modeldata", "concrete", "compressive_strength"),
    "Forbes2000": ("HSAUR", "Forbes2000", "marketvalue", "rank", "name", "country"),
    "Affairs": ("AER", "Affairs", "affairs"),
    "NMES1988": ("AER", "NMES1988", "visits"),
    "fgl": ("MASS", "fgl", "type"),
    "iris": ("datasets", "iris", "Species"),
    "Pima": ("MASS", "Pima.tr", "type"),
}


def from_islp():
    folder = Path(find_spec("ISLP").origin).with_name("data")
    cancers = pd.read_csv(folder / "NCI60labs.csv").iloc[:, 0]
    larger = (cancers.map(cancers.value_counts()) >= 5).to_numpy()
    genes, tumours = (pd.read_csv(folder / f"Khan_{side}train.csv") for side in "xy")
    bikes = pd.read_csv(folder / "Bikeshare.csv", index_col=0).drop(
        columns=["casual", "registered"]
    )
    return {
        "NCI60": (
            pd.DataFrame(np.load(folder / "NCI60data.npy")[larger]),
            cancers[larger].to_numpy(object),
        ),
        "Khan": (genes, tumours.iloc[:, 0].to_numpy()),
        "Bikeshare": (bikes.drop(columns="bikers"), bikes["bikers"].to_numpy(float)),
    }


def one_fold(k, x, y, splits):
    """For each held-out row: our loss and the ridge's, then whether we were right or covered it."""
    (train, test), classes = splits[k], y.dtype.kind != "f"
    fit = ppm_auto(x.iloc[train], y[train], response="classes" if classes else "continuous")
    ridge = RidgeCV(np.logspace(-3, 5, 33))
    if classes:
        ridge = LogisticRegressionCV(
            Cs=np.logspace(-3, 2, 6), cv=3, scoring="neg_log_loss", max_iter=300
        )
    coded, new = pd.get_dummies(x).to_numpy(float), x.iloc[test]
    ridge = make_pipeline(StandardScaler(), ridge).fit(coded[train], y[train])
    found = {
        "d": fit.d,
        "kept": len(fit.selected),
        "borrowed": fit.borrowed,
        "claimed": fit.accuracy["fit"],
    }
    if classes:
        places = np.arange(len(test)), fit.classes.searchsorted(y[test])
        chances = fit.predict_proba(new), ridge.predict_proba(coded[test])
        losses = [-np.log(each[places].clip(1e-6)) for each in chances]
        found["right"] = fit.predict(new) == y[test]
    else:
        losses = [
            1 - (each - y[test]) ** 2 / y.var()
            for each in (fit.predict(new), ridge.predict(coded[test]))
        ]
        low, high = fit.predict_interval(new).T
        found["covered"], found["guess"] = (low <= y[test]) & (y[test] <= high), fit.predict(new)
    return pd.DataFrame({"ours": losses[0], "ridge": losses[1], **found})


def held_out(name, x, y):
    """Every row is held out in five folds, and four times over if there are under 150."""
    x = x.astype({column: "category" for column in x if x[column].dtype.kind == "O"})
    kind = RepeatedKFold if y.dtype.kind == "f" else RepeatedStratifiedKFold
    splits = list(kind(n_splits=5, n_repeats=4 if len(x) < 150 else 1, random_state=0).split(x, y))
    rows = pd.concat(replicates(one_fold, len(splits), x, y, splits))
    if "guess" in rows:
        ranks = rows.pop("guess").rank(pct=True).to_numpy()
        rows["lowest 5%"] = rows["covered"][ranks <= 0.05].mean()
        rows["highest 5%"] = rows["covered"][ranks > 0.95].mean()
    return {"table": name, "n": len(x), "p": x.shape[1], **rows.mean()}


def covered(seed, draw, setting):
    """How many selected true loadings ±1.96 s.e. holds, how many have an error, and how many are.

    What a direction estimates is the one in the true subspace whose score is nearest to its own.
    """
    x, y, B = draw(rng := np.random.default_rng(20_000 + seed))
    options = {
        "plain": {},
        "keep": {"keep": rng.choice(len(B), 3, replace=False)},
        "10 clusters": {"clusters": rng.integers(10, size=len(y))},
    }
    fit = ppm_auto(x, y, **options[setting])
    true = np.intersect1d(np.flatnonzero(B.any(axis=1)), fit.selected)
    target = B @ np.linalg.lstsq((x - x.mean(axis=0)) @ B, fit.scores, rcond=None)[0]
    target /= (x @ target).std(axis=0, ddof=1)
    errors, se = (fit.basis - target).to_numpy()[true], fit.se.to_numpy()[true]
    return np.sum(np.abs(errors) <= 1.96 * se), np.isfinite(se).sum(), se.size


def coverage(name, setting, count):
    draws = {table: planted(*LINKS[name], source) for table, source in TABLES.items()}
    sums = {
        table: np.sum(replicates(covered, count, draw, setting), axis=0)
        for table, draw in draws.items()
    }
    held, given, wanted = sum(sums.values())
    shares = {table: each[0] / each[1] if each[1] else np.nan for table, each in sums.items()}
    return {
        "link": name,
        "rows": setting,
        **shares,
        "all": held / max(given, 1),
        "has an s.e.": given / wanted,
    }


def suffices(seed, draw):
    return ppm_auto(*draw(np.random.default_rng(20_000 + seed))[:2]).sufficiency.holds


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    real = {name: from_r(*source) for name, source in SMALLER.items()} | tables() | from_islp()
    for kinds, title in (("f", "Held-out R², and 90% intervals"), ("iO", "Held-out log loss")):
        show(
            title, [held_out(name, x, y) for name, (x, y) in real.items() if y.dtype.kind in kinds]
        )
    settings = ["plain", "keep", "10 clusters"]
    show(
        f"Share of selected true loadings within 1.96 s.e., {count} samples of each table",
        [coverage(name, setting, count) for setting in settings for name in LINKS],
    )
    show(
        f"Share of planted fits that say their directions suffice, {count} samples",
        [
            {
                "link": name,
                "holds": np.mean(replicates(suffices, count, planted(*link, *TABLES.values()))),
            }
            for name, link in LINKS.items()
        ],
    )

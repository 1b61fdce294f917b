"""Stores one of every result and fitted estimator, with what each one answers.

    python make.py format0.pickle.gz

Run it with the release that the file is to pin: format 0 is 0.1.0, commit 539e32e. Each object is
pickled on its own, beside its `answers`, which hold nothing but text, numbers and lists.
"""

import dataclasses
import gzip
import pickle
import sys
import warnings

import numpy as np
import pandas as pd

import ppmsdr
from ppmsdr import estimators

rng = np.random.default_rng(0)
ARRAY = rng.standard_normal((110, 5)) * [1, 1, 1.2, 0.5, 1]
Y = ARRAY[:, 0] / (0.5 + (ARRAY[:, 1] + 1) ** 2) + 0.2 * rng.standard_normal(110)
LABELS = np.where(Y > 0, "yes", "no").astype(object)
GRADES = np.digitize(Y, [-0.5, 0.5])
# Labels of dtype object keep the file readable by every version of pandas that we support.
TABLES = {"named": pd.DataFrame(ARRAY, columns=list("abcde")), "unnamed": ARRAY}
TRAIN, NEW = slice(100), slice(100, None)


def objects(x):
    x, y, labels = x[TRAIN], Y[TRAIN], LABELS[TRAIN]
    for solver in ("r", "exact"):
        options = {"solver": solver, "C": 0.2}
        yield f"ppm {solver}", (fit := ppmsdr.ppm(x, y, "logit", lambda_=0.001, **options))
        yield f"summary {solver}", fit.summary()
        yield f"classes {solver}", ppmsdr.ppm(x, labels, "wlogit", lambda_=1e-4, **options)
        yield f"path {solver}", ppmsdr.ppm_path(x, y, nlambda=4, **options)
        options["random_state"] = 1
        yield f"tune {solver}", ppmsdr.ppm_tune(x, y, nlambda=5, **options)
        yield f"dimension {solver}", ppmsdr.ppm_dimension(x, y, n_resamples=5, **options)
        yield f"stability {solver}", ppmsdr.ppm_stability(x, y, n_resamples=5, **options)
        machine = estimators.PrincipalMachine(alpha=0.005, solver=solver)
        yield f"PrincipalMachine {solver}", machine.fit(x, y)
    for margins in ("rank", "moment", "none"):
        yield f"coda {margins}", (fit := ppmsdr.coda(x, labels, margins=margins))
        yield f"coda summary {margins}", fit.summary()
        yield f"coda tune {margins}", ppmsdr.coda_tune(x, labels, margins=margins, random_state=1)
        yield (
            f"CopulaDiscriminant {margins}",
            estimators.CopulaDiscriminant(margins=margins).fit(x, labels),
        )
    for margins in ("rank", "none"):
        search = estimators.PrincipalMachineCV(margins=margins)
        yield f"PrincipalMachineCV {margins}", search.fit(x, GRADES[TRAIN])
    yield "PrincipalMachine unfitted", estimators.PrincipalMachine(1)


def plain(value):
    """Lists and dictionaries in place of arrays, tables and results."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame | pd.Series):
        return plain(value.to_dict())
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def answers(stored, x):
    """The fields, the text, and what the methods give for new rows."""
    is_result = not hasattr(stored, "get_params")
    found = plain(stored) if is_result else plain(vars(stored))
    found["text"] = repr(stored)
    if isinstance(stored, ppmsdr.PPMResult | ppmsdr.CODAResult):
        found["summary text"] = repr(stored.summary())
    if isinstance(stored, ppmsdr.PPMPath):
        found["directions"] = plain(stored.directions(stored.lambda_[-1], 2))
    if isinstance(stored, ppmsdr.PPMResult | ppmsdr.CODAResult) or hasattr(
        stored, "n_features_in_"
    ):
        for method in ("transform", "predict", "predict_proba", "decision_function", "get_support"):
            if hasattr(stored, method):
                rows = () if method == "get_support" else (x[NEW],)
                found[method] = plain(getattr(stored, method)(*rows))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cases = {
        (name, columns): (pickle.dumps(stored), answers(stored, x))
        for columns, x in TABLES.items()
        for name, stored in objects(x)
    }
    with gzip.GzipFile(sys.argv[1], "wb", mtime=0) as file:
        pickle.dump(cases, file)

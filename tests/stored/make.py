"""Stores one of every result and fitted estimator, with what each one answers.

    python make.py format3.pickle.gz
    python make.py layout.json

The second records the attributes of each stored class. Run the first with the release that it is
to pin, on the oldest dependencies, so that every supported NumPy and pandas can read it. Format 0
is 0.1.0, commit 539e32e; format 1 is 0.2.0, commit 95180e2; format 2 is 0.3.0, commit 865b4aa;
format 3 is 0.4.0, commit 7f287d3. Each object is pickled on its own, beside its `answers`, which
hold only text, numbers and lists.
"""

import copy
import dataclasses
import gzip
import io
import json
import pickle
import sys
import warnings
from pathlib import Path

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
TOWNS = np.array(["north", "south", "east"], dtype=object)[np.arange(110) % 3]
# The first and the last row hold an outlier, so that the caps matter.
TABLES["factors"] = TABLES["named"].assign(
    b=np.r_[60, ARRAY[1:-1, 1], -70], town=pd.Series(TOWNS, dtype=object)
)
MANY = rng.standard_normal((110, 40))
TABLES["many"], TABLES["gaps"] = MANY, np.where(rng.random(MANY.shape) < 0.04, np.nan, MANY)
TRAIN, NEW = slice(100), slice(100, 110)
# A factor of over 100 levels is wide. The rows in NEW are among these, with gaps of their own.
SITES = rng.permutation(660) % 110
DOSES, AGES, NOISE = rng.standard_normal((3, 660))
PANEL_Y = DOSES + np.sin(2 * AGES) + rng.standard_normal(110)[SITES] + 0.3 * NOISE
TABLES["panel"] = pd.DataFrame(
    {
        "dose": DOSES,
        "age": AGES,
        "site": pd.Series([f"s{site}" for site in SITES], dtype=object),
        # Its gaps tell of y, so the fit flags them.
        "marker": np.where(PANEL_Y > 1, np.nan, rng.standard_normal(660)),
    }
)
# The parts behind a result's methods, which may change as long as the methods' answers do not.
INTERNAL = {"link", "map", "moments", "options", "knots", "preparation", "_reduction", "_stream"}
INTERNAL |= {"ridge", "errors"}


def objects(x):
    if x is TABLES["panel"]:
        yield from of_a_panel(x, PANEL_Y)
        return
    if x.shape == MANY.shape:
        yield from of_many_small_effects(x[TRAIN], MANY[TRAIN].sum(axis=1) / 4 + MANY[TRAIN, 0])
        return
    if x is not TABLES["factors"]:
        yield from of_numbers(x[TRAIN], Y[TRAIN], LABELS[TRAIN])
    y = (Y + (TOWNS == "south") * (x is TABLES["factors"]))[TRAIN]
    yield from of_any_table(x[TRAIN], y, np.array(["b", "c", "a"], object)[np.digitize(y, [0, 1])])


def of_a_panel(x, y):
    """These fits have a wide factor, flagged gaps and a kept column."""
    options = {"n_fold": 2, "keep": "dose"}
    rows = np.arange(len(y))
    times = ppmsdr.Surv(np.exp(y / 2), rows % 4 > 0)
    yield "auto, numbers", ppmsdr.ppm_auto(x, y, **options)
    yield "auto, ranks", ppmsdr.ppm_auto(x, y, margins="rank", weights=0.5 + rows % 2, **options)
    yield "auto, counts", ppmsdr.ppm_auto(x, y > 0, counts=rows % 3, **options)
    yield "auto, times", ppmsdr.ppm_auto(x, times, clusters=rows // 2, **options)
    yield "auto, ridge alone", ppmsdr.ppm_auto(x, y, 0, n_fold=2)
    yield "regressor", estimators.PrincipalMachineRegressor(**options).fit(x, y)
    yield "classifier", estimators.PrincipalMachineClassifier(**options).fit(x, y > 0)


def of_many_small_effects(x, y):
    """These fits borrow."""
    times, clusters = ppmsdr.Surv(np.exp(y).clip(max=9), y < np.log(9)), np.arange(100) // 2
    classes = np.array(["b", "c", "a"], object)[np.digitize(y, [-1, 1])]
    responses = {"numbers": y, "positive": np.exp(y / 3), "two": y > 0, "three": classes}
    for kind, response in (responses | {"times": times}).items():
        yield f"auto, {kind}", ppmsdr.ppm_auto(x, response)
        yield f"auto, {kind}, clusters", ppmsdr.ppm_auto(x, response, clusters=clusters)
        yield f"auto, {kind}, no direction", ppmsdr.ppm_auto(x, response, 0, n_fold=0)
    yield "regressor, times", estimators.PrincipalMachineRegressor().fit(x, times, groups=clusters)
    yield "regressor, numbers", estimators.PrincipalMachineRegressor().fit(x, y)
    yield "classifier", estimators.PrincipalMachineClassifier().fit(x, classes)


def of_any_table(x, y, classes):
    exact = {"solver": "exact", "lambda_": 0.05}
    yield "ppm, three classes", (fit := ppmsdr.ppm(x, classes, **exact))
    yield "summary, three classes", fit.summary()
    yield "path, weights", ppmsdr.ppm_path(x, y, nlambda=3, weights=1 + np.arange(100) % 3)
    yield "stability, exact", ppmsdr.ppm_stability(x, y, n_resamples=4, random_state=1, **exact)
    yield "stability, auto", ppmsdr.ppm_stability(x, y, n_resamples=4, random_state=1, auto=True)
    ordered = pd.Categorical(classes, ["b", "c", "a"], ordered=True)
    responses = {"numbers": y, "two": classes == "b", "three": classes, "ordered": ordered}
    for kind, response in (responses | {"noise": np.cos(np.arange(100) ** 2)}).items():
        yield f"auto, {kind}", ppmsdr.ppm_auto(x, response)
    for margins in ("none", "rank"):
        options = {"margins": margins}
        yield f"auto, {margins}", ppmsdr.ppm_auto(x, y, 2, **options)
        yield f"machine, {margins}", estimators.PrincipalMachine(**options).fit(x, y)
        yield f"regressor, {margins}", estimators.PrincipalMachineRegressor(**options).fit(x, y)
        classifier = estimators.PrincipalMachineClassifier(**options)
        yield f"classifier, {margins}", classifier.fit(x, classes)
    yield "auto, summary", ppmsdr.ppm_auto(x, y).summary()
    yield "kernel", ppmsdr.ppm_kernel(x, y)
    yield "kernel estimator", estimators.KernelPrincipalMachine().fit(x, classes)
    yield "stream", ppmsdr.ppm_stream([(x, y)], lambda_=0.05)
    yield "stream, cutoffs", ppmsdr.ppm_stream([(x, y)], cutoffs=[0, 1], penalty_factor={0: 2})
    yield "stream, classes", ppmsdr.ppm_stream([(x, classes == "b")], loss="wlssvm", lambda_=0.01)
    yield "incremental", estimators.IncrementalPrincipalMachine(alpha=0.05).partial_fit(x, y)
    yield "regressor, unfitted", estimators.PrincipalMachineRegressor(level=0.1)
    yield "loss", ppmsdr.Loss(np.cosh, np.sinh, of="residual")


def of_numbers(x, y, labels):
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
        return plain({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    if isinstance(value, pd.DataFrame | pd.Series):
        return plain(value.to_dict())
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items() if key not in INTERNAL}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def answers(stored, x):
    """The fields, the text, and what the methods give for new rows."""
    if isinstance(stored, ppmsdr.Loss):
        return {"of": stored.of, "value": float(stored.value(1.0))}
    is_result = not hasattr(stored, "get_params")
    found = plain(stored) if is_result else plain(vars(stored))
    found["text"] = repr(stored)
    if isinstance(stored, ppmsdr.PPMResult | ppmsdr.CODAResult | ppmsdr.PPMAuto):
        found["summary text"] = repr(stored.summary())
    if isinstance(stored, ppmsdr.PPMPath):
        found["directions"] = plain(stored.directions(stored.lambda_[-1], 2))
    if isinstance(stored, ppmsdr.PPMStream):
        y = Y[NEW] if stored.classes is None else Y[NEW] < 0
        found["updated"] = plain(stored.update([(x[NEW], y)]).theta)
    if hasattr(stored, "partial_fit"):
        found["updated"] = plain(copy.deepcopy(stored).partial_fit(x[NEW], Y[NEW]).components_)
    if is_result or hasattr(stored, "n_features_in_"):
        for method in ("transform", "predict", "predict_proba", "decision_function", "get_support"):
            numeric = method == "predict_proba" and getattr(stored, "classes", ()) is None
            if hasattr(stored, method) and not numeric:
                rows = () if method == "get_support" else (x[NEW],)
                found[method] = plain(getattr(stored, method)(*rows))
        fit = getattr(stored, "result_", stored)
        if getattr(fit, "times", None) is not None:
            found["curves"] = plain(stored.predict_survival(x[NEW], [0.2, 1, 5]))
        elif getattr(fit, "errors", None) is not None:
            found["intervals"] = plain(stored.predict_interval(x[NEW]))
        if getattr(fit, "estimates", None) is not None:
            # The ends follow from the rest by Student's quantile, which old SciPy has to 8 digits.
            found["effects"] = plain(fit.effects.drop(columns=["lower", "upper"]))
            found["loadings"] = plain(fit.loadings)
        if hasattr(stored, "feature_importances_"):
            found["importances"] = plain(stored.feature_importances_)
    return found


def public(found):
    return {key: value for key, value in found.items() if not key.startswith("_")}


def layout(results):
    """The format, and the stored attributes of each class that these results are made of."""
    found = {}

    class Recorder(pickle.Pickler):
        def reducer_override(self, value):
            if isinstance(value, ppmsdr.storage.Stored):
                found.setdefault(type(value).__name__, set()).update(value.__getstate__())
            return NotImplemented

    Recorder(io.BytesIO()).dump(list(results))
    attributes = {name: " ".join(sorted(found[name] - {"_format"})) for name in sorted(found)}
    return {"format": ppmsdr.storage.FORMAT} | attributes


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    path, cases = Path(sys.argv[1]), {}
    for columns, x in TABLES.items():
        cases |= {(name, columns): stored for name, stored in objects(x)}
    if path.suffix == ".json":
        path.write_text(json.dumps(layout(cases.values()), indent=2) + "\n")
    else:
        for case, stored in cases.items():
            cases[case] = pickle.dumps(stored), public(answers(stored, TABLES[case[1]]))
        path.write_bytes(gzip.compress(pickle.dumps(cases), mtime=0))

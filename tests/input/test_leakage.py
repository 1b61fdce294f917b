"""A response that is still among the predictors."""

import warnings

import numpy as np
import pandas as pd
import pytest
from oracles import sample

import ppmsdr
from ppmsdr import Surv, estimators, ppm, ppm_auto

X, Y = sample(120, 3)
TABLE = pd.DataFrame(X, columns=list("abc"))
GRADES = np.digitize(Y, [-0.5, 0.5])


def named(call, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments, **options)
    texts = [str(each.message) for each in caught if "holds y itself" in str(each.message)]
    return [text.split(" in ")[1].split(".")[0] for text in texts]


@pytest.mark.parametrize("name", [n for n in ppmsdr.__all__ if n.startswith(("ppm", "coda"))])
def test_every_function_names_the_column_once(name):
    y, function = (1.0 * (Y > 0) if "coda" in name else Y), getattr(ppmsdr, name)
    options = {"n_resamples": 3} if name in ("ppm_dimension", "ppm_stability") else {}
    for x, expected in ((TABLE.assign(old=(1 - y / 2).astype("float32")), ["'old'"]), (TABLE, [])):
        data = ([(x, y)],) if name == "ppm_stream" else (x, y)
        assert named(function, *data, **options) == expected


@pytest.mark.parametrize("name", estimators.__all__)
def test_every_estimator_does(name):
    y = 1 * (Y > 0)
    assert named(getattr(estimators, name)().fit, TABLE.assign(old=y), y) == ["'old'"]


@pytest.mark.parametrize(
    ("y", "labels"),
    [(GRADES, list("qpr")), (GRADES.astype(str), list("qpr")), (GRADES.astype(str), [7, 1, 3])],
)
def test_other_labels(y, labels):
    column = np.array(labels)[GRADES]
    x = TABLE.assign(old=column, coarse=GRADES > 0, fine=pd.Categorical(2 * GRADES + (X[:, 2] > 0)))
    assert named(ppm, x, y, solver="exact") == named(ppmsdr.ppm_stream, [(x, y)]) == ["'old'"]


def test_gaps_and_censored_times():
    assert named(ppm_auto, TABLE.assign(old=np.where(X[:, 2] > 1, np.nan, Y)), Y) == ["'old'"]
    x = TABLE.assign(days=np.exp(Y), dead=1 + (X[:, 2] < 1))
    assert named(ppm_auto, x, Surv(x["days"], x["dead"]), n_fold=0) == ["'days'", "'dead'"]


def test_a_strong_predictor_or_one_far_from_zero_is_not_y():
    x = TABLE.assign(close=Y + 1e-3 * X[:, 2], far=1e9 + X[:, 2], cube=Y**3, flat=1)
    assert named(ppm, x, Y, solver="exact") == named(ppmsdr.ppm_stream, [(x, Y)]) == []


@pytest.mark.parametrize("labels", [list("qpr"), [7, 1, 3]])
def test_other_labels_with_a_gap(labels):
    x = TABLE.assign(old=pd.Series(np.array(labels)[GRADES]).mask(X[:, 2] > 1))
    assert named(ppm_auto, x, GRADES.astype(str), n_fold=0) == ["'old'"]

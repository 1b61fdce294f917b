import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import sample

import ppmsdr
from ppmsdr import ppm, summary

X, Y = sample(200, 4)
FRAME = pd.DataFrame(X, columns=["<b>", "b", "c", "d"], index=np.arange(200)[::-1])
RESULTS = {
    "ppm": lambda x, y: ppm(x, y),
    "summary": lambda x, y: summary(ppm(x, y)),
    "tune": lambda x, y: ppmsdr.ppm_tune(x, y),
    "path": lambda x, y: ppmsdr.ppm_path(x, y, nlambda=4),
    "dimension": lambda x, y: ppmsdr.ppm_dimension(x, y, n_resamples=5),
    "stability": lambda x, y: ppmsdr.ppm_stability(x, y, n_resamples=5),
    "coda": lambda x, y: ppmsdr.coda(x, y > 0, margins="moment"),
    "coda summary": lambda x, y: summary(ppmsdr.coda(x, y > 0)),
    "coda tune": lambda x, y: ppmsdr.coda_tune(x, y > 0),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_frozen_pickles_and_owns_its_data(name):
    x, y = X.copy(), Y.copy()
    result = RESULTS[name](x, y)
    assert_array_equal(np.c_[x, y], np.c_[X, Y])
    stored = pickle.dumps(result)
    x[:], y[:] = 0, 0
    assert pickle.dumps(result) == stored
    assert repr(pickle.loads(stored)) == str(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.call = ""


def test_the_call_shows_what_differs_from_the_defaults():
    assert ppm(X, Y, "logit", H=10, C=2).call == 'ppm(x, y, loss="logit", C=2)'


@pytest.mark.parametrize("solver", ["r", "exact"])
def test_a_tuning_result_reads_like_its_fit_with_its_own_d(solver):
    cv = ppmsdr.ppm_tune(FRAME, Y, d=1, solver=solver)
    assert str(summary(cv)) == str(cv.fit.summary(1))
    pd.testing.assert_frame_equal(cv.transform(FRAME), cv.fit.transform(FRAME, 1))
    assert_allclose(cv.fit_1se.theta, ppm(FRAME, Y, lambda_=cv.lambda_1se, solver=solver).theta)
    with pytest.raises(TypeError, match="a result with a summary"):
        summary(X)


def test_transform_is_a_plain_product():
    fit = ppm(X + 5, Y)
    assert_allclose(fit.transform(X), X @ fit.evectors[:, :2])
    assert_allclose(fit.transform(X[0], d=1), X[:1] @ fit.evectors[:, :1])


def test_transform_matches_columns_by_name_and_keeps_the_index():
    fit = ppm(FRAME, Y)
    scores = fit.transform(FRAME.iloc[:, ::-1].assign(note="text"))
    expected = pd.DataFrame(X @ fit.evectors[:, :2], FRAME.index, ["Dir1", "Dir2"])
    pd.testing.assert_frame_equal(scores, expected)


@pytest.mark.parametrize(
    ("x_new", "d", "message"),
    [
        (FRAME.drop(columns="c"), 2, "lacks columns.*'c'"),
        (FRAME[["b", "b", "<b>", "c", "d"]], 2, "repeated: 'b'"),
        (X[:, :3], 2, "3 columns, but the fit has 4"),
        (FRAME.assign(d=np.nan), 2, "missing value"),
        (FRAME, 5, "above the rank"),
    ],
)
def test_transform_refuses(x_new, d, message):
    with pytest.raises(ValueError, match=message):
        ppm(FRAME, Y).transform(x_new, d)

"""Data in any form give the clean result, or an error that names the cause."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from oracles import sample
from scipy.sparse import csr_array

from ppmsdr import ppm, ppm_tune

X, Y = sample(60, 3)
X = X.round()
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
SIGNS = np.sign(Y)


def edited(values, position, value):
    values = values.copy()
    values[position] = value
    return values


def read_only(values):
    return np.broadcast_to(values, values.shape)


FORMS = {
    "int8": X.astype(np.int8),
    "float32": X.astype(np.float32),
    "big-endian": X.astype(">f8"),
    "object": X.astype(object),
    "column-major": np.asfortranarray(X),
    "strided": np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "read-only": read_only(X),
    "lists": X.tolist(),
    "unmasked": np.ma.array(X),
    "polars": pl.DataFrame(X),
    "polars integers": pl.DataFrame(X.astype(int)),
    "nullable": FRAME.astype({"a": "Int64", "b": "Float32"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_x_gives_the_same_fit(form):
    assert_array_equal(ppm(FORMS[form], Y).theta, ppm(X, Y).theta)


def test_a_memory_map_a_boolean_column_and_a_vector(tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert_array_equal(ppm(np.load(tmp_path / "x.npy", mmap_mode="r"), Y).theta, ppm(X, Y).theta)
    flagged = FRAME.assign(c=FRAME["c"] > 0)
    assert_array_equal(ppm(flagged, Y).theta, ppm(flagged.astype(float), Y).theta)
    assert_array_equal(ppm(X[:, 0], Y).theta, ppm(X[:, :1], Y).theta)


@pytest.mark.parametrize("y", [Y.tolist(), Y[:, None], pd.Series(Y), pd.DataFrame(Y), read_only(Y)])
def test_any_form_of_y_gives_the_same_fit(y):
    assert_array_equal(ppm(X, y).theta, ppm(X, Y).theta)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (SIGNS > 0, [False, True]),
        (np.where(SIGNS > 0, 7, 2), [2, 7]),
        (np.where(SIGNS > 0, "yes", "no"), ["no", "yes"]),
        (pd.Categorical(np.where(SIGNS > 0, "a", "z"), ["unused", "z", "a"]), ["z", "a"]),
    ],
)
def test_the_later_of_any_two_labels_is_plus_one(y, classes, caplog):
    with caplog.at_level(logging.INFO, "ppmsdr"):
        fit = ppm(X, y, "WLogit", penalty="grscad")
    assert_array_equal(fit.y, SIGNS)
    assert fit.classes.tolist() == classes
    assert f"{classes[1]!r} = +1" in caplog.text


BAD_DATA = [
    (edited(X, (3, 1), np.nan), Y, "missing value.*row 3, column 1"),
    (FRAME.astype("Float64").mask(FRAME > 1), Y, "missing value.*column '[abc]'"),
    (edited(X, (0, 0), np.inf), Y, "x has an infinite value"),
    (X * 1e200, Y, "the limit is"),
    (X, edited(Y, 5, -np.inf), "y has an infinite value in row 5"),
    (np.ma.masked_greater(X, 1), Y, "masked"),
    (X + 1j, Y, "complex"),
    (FRAME.assign(b="text"), Y, "'b'.*text"),
    (FRAME.assign(c=pd.Timestamp("2020")), Y, "'c'.*dates"),
    (FRAME.astype({"a": "category"}), Y, "'a'.*categorical"),
    (csr_array(X), Y, "sparse"),
    ([[1, 2], [3]], [1, 2], "not rectangular"),
    (X[None], Y, "3 dimensions"),
    (X, Y[1:], "60 rows but y has 59"),
    (X[:1], Y[:1], "at least 2 rows"),
    (X[:, :0], Y, "no columns"),
    (X, X, "y must be a vector"),
    (FRAME, pd.Series(Y)[::-1], "different order"),
    (X, np.where(Y > 0, "a", "b"), "wlssvm, wlogit, wl2svm, wsvm"),
    (X, np.ones(60), "constant"),
    (X, edited(np.zeros(60), 0, 1), "no cutoff splits"),
    (X, pd.Categorical(np.arange(60) % 3), '3 classes.*solver="exact"'),
]


@pytest.mark.parametrize(("x", "y", "message"), BAD_DATA, ids=[case[2] for case in BAD_DATA])
def test_bad_data(x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ppm(x, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of 'lssvm'"),
        ({"loss": "wsvm"}, "exactly two classes"),
        ({"penalty": "ridge"}, "'grSCAD', 'grMCP', 'grLasso'"),
        ({"solver": "fast"}, "'r', 'exact'"),
        ({"C": 0}, "C must be positive"),
        ({"C": 1e300}, "C must be between"),
        ({"lambda_": np.nan}, "lambda_ must be positive"),
        ({"lambda_": [0.1, 0.2]}, "single number"),
        ({"gamma": 2}, "greater than 2"),
        ({"H": 1}, "at least 2"),
        ({"H": 1001}, "at most 1,000"),
        ({"H": 10**400}, "at most 1,000"),
        ({"C": 10**400}, "C must be"),
        ({"H": 2.5}, "whole number"),
        ({"max_iter": 0}, "max_iter"),
        ({"max_halving": -1}, "max_halving"),
        ({"line_search": "no"}, "True or False"),
        ({"ridge": -1}, "ridge"),
        ({"ridge": 1, "loss": "asls"}, "ridge applies only"),
        ({"eps": 0, "loss": "qr"}, "eps must be positive"),
        ({"eps": 1}, "eps applies only"),
        ({"tol": 1e-3}, "tol applies only"),
        ({"lamda": 1}, "lamda"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ppm(X, Y, **options)


def test_a_whole_float_is_an_integer():
    assert ppm(X, Y, H=4.0).theta.shape == (4, 3)


def test_an_ignored_line_search_is_reported():
    with pytest.warns(UserWarning, match="ignored"):
        assert not ppm(X, Y, line_search=True).line_search


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"d": 0}, "d must be at least 1"),
        ({"n_fold": 1}, "n_fold must be at least 2"),
        ({"n_fold": 21}, "at least 3 rows"),
        ({"lambda_min_ratio": 1}, "between 0 and 1"),
        ({"lambda_": []}, "empty"),
        ({"lambda_": [0.1, -1]}, "positive"),
        ({"lambda_max": "big"}, "auto"),
        ({"nlambda": 10_001}, "at most 10,000"),
        ({"folds": np.ones(60)}, "only one label"),
        ({"folds": np.arange(60) < 2}, "at least 3 rows"),
        ({"folds": ["a", "b", None] * 20}, "missing"),
        ({"folds": SIGNS, "loss": "wlogit"}, "lost a class"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_tuning(options, message):
    with pytest.raises(ValueError, match=message):
        ppm_tune(X, SIGNS, **options)


def test_polars_keeps_its_names_and_gets_its_own_kind_back():
    table = pl.DataFrame(X, schema=list("abc"))
    fit = ppm(table, pl.Series("price", Y))
    scores = fit.transform(table.select("c", "a", "b"))
    assert (fit.feature_names, fit.y_name, scores.columns) == (
        list("abc"),
        "price",
        ["Dir1", "Dir2"],
    )
    assert_array_equal(scores.to_numpy(), fit.transform(X))
    with pytest.raises(ValueError, match="1 in column 'b'"):
        ppm(table.with_columns(pl.col("b").shift()), Y)
    with pytest.raises(TypeError, match="collected"):
        ppm(table.lazy(), Y)

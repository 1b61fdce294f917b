import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import sample
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss, r2_score

from ppmsdr import ppm_auto, ppm_stability, subspace_distance, summary

X, Y = sample(400, 60, correlation=0.3)
NOISE = np.random.default_rng(5).standard_normal(400)
TOWN = np.array(["north", "south", "<east>"])[np.arange(400) % 3]
TABLE = pd.DataFrame(X[:, :6], columns=list("abcdef")).assign(
    town=TOWN, idle=pd.Categorical(np.arange(400) // 100)
)
PRICE = pd.Series(X[:, 0] + (TOWN == "<east>") + NOISE / 3, name="price")


@pytest.mark.parametrize(
    ("y", "truth"),
    [
        (Y, np.eye(60)[:, :2]),
        (np.sinh(X[:, 7] - X[:, 30]) + NOISE / 3, np.eye(60)[7] - np.eye(60)[30]),
        (np.where(X[:, 4] + NOISE / 3 > 0, "a", "b"), np.eye(60)[4]),
        (np.argmax(np.c_[X[:, 2:4], NOISE / 3], axis=1).astype(str), np.eye(60)[:, 2:4]),
        (pd.qcut(X[:, 9] + NOISE / 3, 4, labels=list("dcba")), np.eye(60)[9]),
    ],
    ids=["two directions", "a contrast", "two classes", "three classes", "ordered"],
)
def test_finds_the_subspace_and_gives_standard_scores(y, truth):
    fit = ppm_auto(X, y)
    scores = fit.transform(X)
    assert fit.d == truth.size // 60
    assert subspace_distance(fit.basis, truth) < 0.15
    assert_array_equal(fit.basis.any(axis=1), np.isin(np.arange(60), fit.selected))
    assert_allclose(np.atleast_2d(np.cov(scores.T)), np.eye(fit.d), atol=1e-9)
    assert_allclose(scores, (X - fit.mean) @ fit.basis.to_numpy(), atol=1e-9)
    assert np.corrcoef(scores[:, 0], fit.y)[0, 1] > 0


def test_noise_has_no_direction_and_predicts_the_mean_or_the_shares():
    fits = [ppm_auto(sample(100, 200, seed=seed)[0], NOISE[:100]) for seed in range(1, 21)]
    assert sum(fit.d == 0 for fit in fits) >= 17
    fit = ppm_auto(X, NOISE)
    assert (fit.d, fit.selected_names, fit.transform(X).shape) == (0, [], (400, 0))
    assert "nothing was found" in str(fit)
    assert "nothing was found" in str(summary(fit))
    assert_allclose(fit.predict(X[:2]), NOISE.mean())
    assert_allclose(ppm_auto(X, NOISE > 1).predict_proba(X[0])[0, 1], np.mean(NOISE > 1))


@settings(max_examples=6)
@given(st.randoms(), st.integers(-9, 9))
def test_units_and_the_order_of_rows_and_columns_do_not_matter(random, power):
    rows, columns = random.sample(range(400), 400), random.sample(range(20), 20)
    x, units = X[:, :20], 10.0 ** (power * np.linspace(-1, 1, 20))
    other = (x * units)[:, columns]
    fit = ppm_auto(other[rows], 10.0**power * Y[rows])
    assert_allclose(fit.predict(other) / 10.0**power, ppm_auto(x, Y).predict(x), atol=1e-3)


def test_a_table_with_factors():
    fit = ppm_auto(TABLE, PRICE)
    assert fit.selected_names == ["a", "town"]
    assert fit.basis["Dir1"][6:].idxmax() == "town[<east>]"
    assert r2_score(PRICE, fit.predict(TABLE.iloc[:, ::-1])) > 0.85
    assert "&lt;east&gt;" in fit._repr_html_()
    table = pl.DataFrame({name: TABLE[name].tolist() for name in TABLE.columns[:7]})
    same = ppm_auto(TABLE.iloc[:, :7], PRICE)
    assert_allclose(ppm_auto(table, PRICE).predict(table), same.predict(TABLE), atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(TABLE), fit.predict(TABLE))


def test_keep_group_d_and_level():
    assert ppm_auto(TABLE, PRICE, keep=["f", 7]).selected_names == ["a", "f", "town", "idle"]
    assert ppm_auto(TABLE, NOISE, keep="b").selected_names == ["b"]
    assert ppm_auto(TABLE, PRICE, group={"a": 1, "e": 1}).selected_names == ["a", "e", "town"]
    assert [ppm_auto(X, Y, d).d for d in (0, 1, 3)] == [0, 1, 3]
    assert len(ppm_auto(X, X[:, :9].sum(axis=1) / 9 + X[:, 0] + NOISE, level=0.9).selected) > len(
        ppm_auto(X, X[:, :9].sum(axis=1) / 9 + X[:, 0] + NOISE, level=1e-4).selected
    )


def test_only_the_ratios_of_the_weights_count():
    weights = 1.0 + np.arange(400) % 3
    small, large = (ppm_auto(X, Y, weights=factor * weights) for factor in (1e-3, 1e6))
    assert_allclose(large.basis, small.basis, atol=1e-6)
    assert (
        ppm_auto(X, NOISE, weights=1e6 * weights).d
        == ppm_auto(np.tile(X, (5, 1)), np.tile(NOISE, 5)).d
        == 0
    )
    assert_allclose(
        ppm_auto(X, Y, weights=np.arange(400) < 300).basis, ppm_auto(X[:300], Y[:300]).basis
    )


def test_outliers_are_capped_and_reported():
    x, y = X.copy(), Y.copy()
    x[0, 0], x[1, 9], y[2] = 9999, -999, 1e6
    fit = ppm_auto(x, y)
    assert subspace_distance(fit.basis, np.eye(60)[:, :2]) < 0.1
    assert "capped while fitting: 1 in x1, 1 in x10" in str(fit)
    with pytest.warns(UserWarning, match="9999 in row 0, column 'x1'"):
        assert np.abs(fit.predict(x)).max() < 20 < fit.transform(x).max()


def test_rank_margins_ignore_increasing_transforms():
    fits = [ppm_auto(x, Y, margins="rank").predict(x) for x in (X, np.exp(3 * X))]
    assert_allclose(*fits)


def test_it_predicts_real_tables(boston):
    x, y = boston
    fit = ppm_auto(x[::2], y[::2])
    assert r2_score(y[1::2], fit.predict(x[1::2])) > 0.75
    assert len(str(fit).splitlines()) <= 24
    x, y = load_wine(return_X_y=True)
    assert log_loss(y[1::2], ppm_auto(x[::2], y[::2]).predict_proba(x[1::2])) < 0.2


@pytest.mark.parametrize("kind", ["scores", "loadings", "criterion"])
@pytest.mark.parametrize(
    "y", [PRICE, PRICE > 1, pd.cut(PRICE, 3).astype(str)], ids=["numbers", "two", "three"]
)
def test_plots(y, kind):
    ax = ppm_auto(TABLE, y).plot(kind)
    ax.figure.savefig(io.BytesIO())
    assert ax.has_data()


def test_stability_repeats_the_whole_procedure():
    result = ppm_stability(TABLE, PRICE, auto={"keep": "f"}, n_resamples=10)
    assert result.frequency[lambda shares: shares > 0.5].index.tolist() == ["a", "f", "town"]
    assert "whole of ppm_auto" in str(result)
    with pytest.raises(ValueError, match="do not apply: 'loss'"):
        ppm_stability(TABLE, PRICE, "svm", auto=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ppm_auto(X, Y, keep="z"), "does not have: 'z'"),
        (lambda: ppm_auto(X, Y, level=1), "between 0 and 1"),
        (lambda: ppm_auto(X, np.ones(400)), "constant"),
        (lambda: ppm_auto(X, (np.arange(400) // 3).astype(str)), "up to 100"),
        (lambda: ppm_auto(X, Y).predict_proba(X), "no probabilities"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@settings(max_examples=60)
@given(
    st.integers(2, 25), st.integers(1, 30), st.integers(1, 4), st.booleans(), st.integers(0, 999)
)
def test_any_small_table_gives_finite_predictions(n, p, values, forced, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(values, size=(n, p))
    y = np.r_[0, 9, x[2:, 0] + rng.integers(2, size=n - 2)]
    fit = ppm_auto(x, y, keep=[0] if forced else None, response="continuous")
    assert np.isfinite(fit.predict(x)).all()

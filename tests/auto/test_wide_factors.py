"""Factors of over a hundred levels, which no stage holds as a dense matrix."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose

from ppmsdr import Surv, ppm_auto, ppm_stability, summary
from ppmsdr._auto.effects.least_squares import Absorbed, LeastSquares
from ppmsdr._auto.effects.robust import Contrasts, Regression
from ppmsdr._input.matrix import CodedMatrix
from ppmsdr._input.table import predictors
from ppmsdr._input.units import SamplingUnits

N, LEVELS = 1200, 120


def table(seed=0, n=N):
    """The dose is confounded by the site, and its effect is 1."""
    rng = default_rng(seed)
    site, level = rng.permutation(n) % LEVELS, rng.standard_normal(LEVELS)
    x = pd.DataFrame(
        {
            "dose": level[site] + rng.standard_normal(n),
            "site": [f"s{k:03}" for k in site],
            "sex": rng.choice(["f", "m"], n),
            "noise": rng.standard_normal(n),
            "batch": pd.Categorical(rng.permutation(n) % 110),
        }
    )
    return x, x["dose"].to_numpy() + 2 * level[site] + rng.standard_normal(n)


X, Y = table()
TABLE = predictors(X, factors="used", missing=True).matrix
DENSE = predictors(X, factors="used").values


@pytest.fixture
def never_dense(monkeypatch):
    """Only the samples of rows that tune and draw may be made dense."""
    to_dense = CodedMatrix.to_dense

    def guarded(self):
        assert self.levels is None or self.n_rows <= 500
        return to_dense(self)

    monkeypatch.setattr(CodedMatrix, "to_dense", guarded)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_sparse_levels_behave_as_their_dense_columns(seed):
    rng = default_rng(seed)
    width = DENSE.shape[1]
    rows = rng.integers(N, size=rng.integers(1, 300))
    columns = rng.permutation(width)[:150]
    shift = rng.random(width)
    B = rng.random((150, 2))
    weights = rng.random((3, len(rows)))

    def transform(cells, shift):
        return ((cells - shift) / (1 + shift)).clip(-0.3, shift)

    matrix = TABLE.take(rows).mapped(transform, shift).select(columns)
    x = transform(DENSE[rows], shift)[:, columns]
    pairs = [
        (matrix.to_dense(), x),
        (matrix.times(B), x @ B),
        (matrix.cross(weights), x.T @ weights.T),
        (matrix.take(slice(1)).to_dense(), x[:1]),
        (matrix.column_vectors(np.array([3])), x.T[[3]]),
        (matrix.column_means(), x.mean(axis=0)),
        (matrix.column_means(weights[0]), np.average(x, 0, weights[0])),
        (matrix.row_squares(), np.square(x).sum(axis=1)),
        (matrix.column_squares(weights[0]), weights[0] @ np.square(x)),
        (matrix.append(weights.T).to_dense(), np.c_[x, weights.T]),
        (matrix.reordered(np.arange(len(x))[::-1]).to_dense(), x[::-1]),
    ]
    for found, expected in pairs:
        assert_allclose(found, expected, atol=1e-10)


def test_sparse_levels_are_never_made_dense_in_silence():
    with pytest.raises(AssertionError, match="Sparse levels"):
        predictors(X, factors="used", missing=True).values.sum()
    assert np.asarray(TABLE).shape == ()


GAPPY = X.assign(dose=X["dose"].mask(Y > 3), noise=X["noise"].mask(np.arange(N) % 9 == 0))
CALLS = {
    "numbers": (X, Y, {}),
    "telling gaps and ranks": (GAPPY, Y, {"margins": "rank"}),
    "classes": (X, np.digitize(Y, [-1, 1]).astype(str), {"weights": 0.5 + np.arange(N) % 2}),
    "times": (X, Surv(np.exp(Y / 4), np.arange(N) % 4 > 0), {"clusters": np.arange(N) // 3}),
    "a trend and a copy": (
        X.assign(copy=X["site"] + "!", batch=X["batch"].cat.as_ordered()),
        Y,
        {},
    ),
    "only the factor": (X[["site"]], (Y / 2).round().clip(-3, 3), {}),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_search_finds_what_it_finds_in_dense_columns(name, never_dense, monkeypatch):
    x, y, options = CALLS[name]
    fit = pickle.loads(pickle.dumps(ppm_auto(x, y, n_fold=2, **options)))
    assert "site" in fit.selected_names
    assert "batch" not in fit.selected_names
    if fit.selected_names == ["site"]:
        with pytest.raises(ValueError, match="too many levels"):
            fit.plot("effects")
    else:
        assert fit.plot("effects", x.iloc[:300]).has_data()
    assert_allclose(fit.transform(x), fit.scores, atol=1e-9)
    quick = ppm_auto(x, y, n_fold=0, **options)
    method = "predict" if quick.classes is None else "predict_proba"
    predicted = getattr(quick, method)(x)
    monkeypatch.setattr("ppmsdr._input.columns.MANY_LEVELS", 1000)
    dense = ppm_auto(x, y, n_fold=0, **options)
    assert quick.selected_names == dense.selected_names
    if x is not GAPPY:  # whose dense levels help to fill
        assert_allclose(quick.basis, dense.basis, atol=1e-5)
        assert_allclose(predicted, getattr(dense, method)(x), atol=1e-3)


def test_effects_are_adjusted_for_the_levels_and_say_so(never_dense):
    fit = ppm_auto(X, Y, n_fold=2)
    assert fit.effects.index.tolist() == ["dose", "sex[m]", "noise"]
    assert fit.effects.loc["dose", "lower"] < 1 < fit.effects.loc["dose", "upper"]
    assert "adjusted for site, batch, whose levels" in " ".join(str(summary(fit)).split())


@pytest.mark.parametrize(
    "clusters", [None, np.arange(N) // 4, pd.factorize(X["site"], sort=True)[0] // 2]
)
def test_absorbed_factors_give_the_slopes_and_about_the_errors_of_their_columns(clusters):
    units = SamplingUnits(N, 0.5 + np.arange(N) % 3, clusters)

    def first_slope(x, factors):
        ols = LeastSquares(x, Absorbed(units, factors))
        fit = Regression.of(ols, ols.absorbed.roots * Y[:, None])
        return Contrasts(fit, ols.influence()[:, :1])

    factors = [pd.factorize(X[name])[0] for name in ("site", "batch")]
    found = first_slope(X[["dose", "noise"]].to_numpy(), factors)
    expected = first_slope(np.delete(DENSE, [121, 122], axis=1), [])
    assert_allclose(found.slopes, expected.slopes, rtol=1e-7)
    assert_allclose(np.sqrt(found.covariances), np.sqrt(expected.covariances), rtol=0.02)


def test_an_unseen_level_has_the_mean_effect_and_an_unused_factor_need_not_be_given(never_dense):
    fit = ppm_auto(X, Y, n_fold=0)
    each = pd.DataFrame({"dose": 0.5, "site": X["site"].unique()})
    with pytest.warns(UserWarning, match="has not seen: 'new'"):
        scores = fit.transform(pd.concat([each, each[:1].assign(site="new")])).to_numpy()
    assert_allclose(scores[-1], scores[:-1].mean(axis=0), atol=1e-4)


def test_half_samples_keep_it(never_dense):
    assert ppm_stability(X, Y, auto=True, n_resamples=2).frequency["site"] == 1


def test_too_many_levels_in_all_are_refused():
    x = pd.DataFrame(
        {name: pd.Categorical(np.arange(2000) * k % 997) for k, name in enumerate("abcd", 1)}
    )
    with pytest.raises(ValueError, match="3,988 levels in all: 'a', 'b', 'c', 'd'"):
        ppm_auto(x, default_rng(0).random(2000))


def test_the_ridge_learns_a_factor_that_the_directions_lack_but_not_from_noise():
    fit = ppm_auto(X[["site", "noise"]], Y, d=0, n_fold=2)
    assert fit.accuracy["fit"] > 0.6
    assert fit.sufficiency.leans_on[0] == "site"
    idle = [ppm_auto(x[["batch"]], y, n_fold=2) for x, y in map(table, range(5))]
    assert not any(fit.borrowed for fit in idle)
    assert np.median([fit.accuracy["ridge"] for fit in idle]) > -0.005


@pytest.mark.parametrize("levels", [60, 120])
def test_gaps_do_not_shrink_an_effect_within_levels(levels):
    rng, site = default_rng(0), np.arange(N) % levels
    level = 3 * rng.standard_normal(levels)[site]
    dose = level + rng.standard_normal(N)
    x = pd.DataFrame(
        {"dose": np.where(rng.random(N) < 0.1, np.nan, dose), "site": pd.Categorical(site)}
    )
    found = ppm_auto(x, dose + level + rng.standard_normal(N), n_fold=2).effects.loc["dose"]
    assert found["estimate"] == pytest.approx(1, abs=0.1)


def test_a_panel_of_two_periods_is_adjusted_for_its_subjects():
    x, y = table(n=2 * LEVELS)
    found = ppm_auto(x.drop(columns="batch"), y, n_fold=2).effects.loc["dose"]
    assert found["lower"] < 1 < found["upper"]


def test_the_intervals_for_new_levels_hold_the_variance_between_levels():
    (x, y), fit = table(seed=1), ppm_auto(X, Y, n_fold=2)
    with pytest.warns(UserWarning, match="has not seen"):
        low, high = fit.predict_interval(x.assign(site="new " + x["site"])).T
    assert 0.83 < np.mean((low < y) & (y < high)) < 0.97


@pytest.mark.parametrize(("seed", "bend", "d"), [(4, 0, 1), (7, 0, 1), (4, 1.5, 2)])
def test_hundreds_of_levels_do_not_make_a_direction_of_their_own_noise(seed, bend, d):
    rng = default_rng(seed)
    codes, x = rng.integers(100, size=(3, 2400)), rng.standard_normal((2400, 3))
    y = x[:, 0] + np.take_along_axis(rng.standard_normal((3, 100)), codes, 1).sum(axis=0)
    y += rng.standard_normal(2400) + bend * x[:, 1] ** 2
    x = pd.DataFrame(x).assign(**{f"f{k}": pd.Categorical(each) for k, each in enumerate(codes)})
    assert ppm_auto(x, y, n_fold=0, level=0.5).d == d

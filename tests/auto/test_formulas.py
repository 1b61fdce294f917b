"""The parts of ppm_auto against hand formulas, finite differences and repeated rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose
from oracles import sample
from scipy import stats
from scipy.spatial.distance import cdist

from ppmsdr import Surv, ppm_auto
from ppmsdr._auto import budgets
from ppmsdr._auto.model.likelihoods import Multinomial, interval_likelihood
from ppmsdr._auto.model.link_fit import LinkModel
from ppmsdr._auto.model.spline import Basis
from ppmsdr._auto.search.selection import Blocks, Thresholds
from ppmsdr._auto.search.vote import _best_on_average
from ppmsdr._input.censoring import concordance
from ppmsdr._input.data import Inputs, read_any
from ppmsdr._input.target import Target
from ppmsdr._input.units import SamplingUnits
from ppmsdr._smoothing.kernel import VAGUE, Kernel, Points
from ppmsdr._smoothing.kernel_ridge import fit_kernel_ridge

X = sample(600, 3)[0]
NOISE = default_rng(5).standard_normal(600)
HEAVY = np.arange(600) % 2 == 0
UNITS = SamplingUnits(600)
WEIGHTS = np.where(HEAVY, 50.5, 1)


@pytest.mark.parametrize(
    "likelihood",
    [
        interval_likelihood(Target(NOISE, UNITS), by_ranks=True),
        interval_likelihood(Target(NOISE.round(), UNITS), by_ranks=False),
        interval_likelihood(Target(np.exp(NOISE), UNITS, "survival", events=HEAVY), by_ranks=True),
        interval_likelihood(Target(1.0 * HEAVY, UNITS), by_ranks=True),
        Multinomial(np.arange(600) % 4, np.ones(600)),
    ],
    ids=["numbers", "ties", "censored", "two classes", "four classes"],
)
def test_a_score_is_the_slope_of_the_likelihood(likelihood):
    eta = likelihood.start + default_rng(0).normal(0, 0.3, likelihood.start.shape)
    parts = range(len(likelihood.parts))
    scores = np.vstack([likelihood.derivatives(eta, k)[0] for k in parts])
    for score, step in zip(scores, 1e-5 * np.eye(len(eta))[:, :, None], strict=True):
        assert_allclose(score, (likelihood(eta + step) - likelihood(eta - step)) / 2e-5, atol=1e-5)


def test_the_gradient_of_the_spline():
    basis = Basis(z := np.exp(X[:, :2].T), 12)
    coefficients = default_rng(0).standard_normal((len(basis.terms), 1))

    def spline(points):
        distances = np.linalg.norm(basis.warp(points)[:, None] - basis.knots[:, :, None], axis=0)
        return coefficients.T @ np.vstack([np.ones(600), points, basis.mixing @ distances**3])

    for k, step in enumerate(1e-6 * np.eye(2)[:, :, None]):
        slopes = (spline(z + step) - spline(z - step)) / 2e-6
        assert_allclose(basis.gradient(coefficients)[:, k], slopes, atol=1e-5)


@pytest.mark.parametrize("d", [1, 2])
def test_thresholds_are_benjamini_and_gavrilovs_at_half_the_level(d):
    blocks = Blocks(np.arange(50), np.ones(50, int), np.zeros(50, bool))
    thresholds = Thresholds(blocks, np.zeros(50, bool), np.ones(50), 0.1, 400, 400)
    k = np.arange(1, 4)
    expected = stats.chi2.isf(0.05 * k / (51 - 0.95 * k), d).sum() / (1 - (3 - d) * d / 400)
    assert thresholds.total(np.arange(3), d) == pytest.approx(expected)


def test_intervals_hold_their_share_of_the_weight():
    """The light rows err upwards, and x does not show which they are."""
    y = X[:, 0] + np.where(HEAVY, NOISE / 3, 4 + NOISE)
    low, high = ppm_auto(X, y, weights=WEIGHTS).predict_interval(X, 0.8).T
    assert np.average((low < y) & (y < high), weights=WEIGHTS) == pytest.approx(0.8, abs=0.05)
    assert np.median(high - low) == pytest.approx(2 * stats.norm.ppf(0.9) / 3, rel=0.3)


def test_the_ridge_and_the_accuracy_follow_the_weights():
    y = np.where(HEAVY, 1, -1) * X[:, 0] + NOISE / 3
    slope = np.average(y * X[:, 0], weights=WEIGHTS) / np.average(X[:, 0] ** 2, weights=WEIGHTS)
    expected = 1 - WEIGHTS @ (y - slope * X[:, 0]) ** 2 / (WEIGHTS @ y**2)
    assert_allclose(ppm_auto(X, y, weights=WEIGHTS).accuracy[["fit", "ridge"]], expected, atol=0.05)


def test_kaplan_and_meiers_curve_weighs_rows_as_if_they_were_repeated():
    y, counts = Surv(np.exp(NOISE), X[:, 0] < 1), np.where(NOISE > 0, 4, 1)
    weighted = ppm_auto(X, y, 0, weights=counts, n_fold=0)
    repeated = ppm_auto(
        X.repeat(counts, 0), y.repeat(counts), 0, clusters=np.arange(counts.sum()) // 2, n_fold=0
    )
    assert_allclose(*(fit.predict_survival(X[0], [0.5, 1, 2]) for fit in (weighted, repeated)))


def test_the_ridge_does_not_learn_clusters_by_heart():
    """y is noise that is constant in a cluster, and x tells the clusters apart."""
    rng, clusters = default_rng(0), np.arange(300) // 10
    levels = rng.standard_normal((30, 21))[clusters] + rng.normal(0, 0.05, (300, 21))
    data = read_any(Inputs(levels[:, 1:], levels[:, 0], clusters=clusters))
    left_out = fit_kernel_ridge(data, levels[:, :1]).left_out
    assert np.mean(np.square(left_out - levels[:, :1])) > levels[:, 0].var() / 2


def test_the_errors_of_inverse_regression_are_the_spread_of_its_loadings():
    y, means = np.arange(600) % 6, np.c_[np.diag([5.0, 4, 3, 2.5, 2, 0])[:, :5], np.arange(6) / 3]
    draws = (means[y] + rng.standard_normal((600, 6)) for rng in map(default_rng, range(20)))
    fits = [ppm_auto(x, y.astype(str), 5, keep=range(6), n_fold=0) for x in draws]
    assert {fit.method for fit in fits} == {"inverse regression"}
    # The error is that towards the one direction which the true span lacks.
    outside = np.linalg.svd(means - means.mean(axis=0))[2][-1]
    errors = np.array([outside @ fit.basis for fit in fits])
    claimed = np.mean([np.linalg.norm(fit.se, axis=0) for fit in fits], axis=0)
    assert_allclose(claimed, np.sqrt(np.mean(errors**2, axis=0)), rtol=0.5)


def test_classes_keep_their_shares_when_the_link_samples_the_rows(monkeypatch):
    monkeypatch.setattr(budgets, "FINISHING_ROWS", 200)
    y = X[:, 0] + NOISE > 1.7
    fit = ppm_auto(X, y, n_fold=0)
    assert fit.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


def test_the_selection_keeps_about_its_level_of_false_predictors():

    draws = (
        (sample(100, 30, seed=k)[0], default_rng(k + 500).standard_normal(100)) for k in range(60)
    )
    false = [len(ppm_auto(x, 2 * x[:, 0] + e, n_fold=0).selected) - 1 for x, e in draws]
    assert 0 <= np.mean(false) < 0.2


@given(st.integers(0, 999), st.integers(2, 60))
def test_concordance_is_the_weighted_share_of_pairs_in_order(seed, n):
    rng = default_rng(seed)
    (predicted, times) = rng.integers(9, size=(2, n))
    events = rng.random(n) < 0.6
    weights = rng.random(n)
    is_known = events[:, None] & ((times > times[:, None]) | ((times == times[:, None]) & ~events))
    pairs = np.outer(weights, weights) * is_known
    agree = (1 + np.sign(predicted - predicted[:, None])) / 2
    expected = (pairs * agree).sum() / pairs.sum() if pairs.any() else np.nan
    assert_allclose(concordance(predicted, times, events, weights), expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("columns", [slice(None), slice(3), slice(3, None)])
def test_a_kernels_distances_are_scipys(metric, columns):
    x = np.c_[X, 3 * HEAVY - 1, NOISE > 1, 0 * NOISE][:300, columns]
    a, b, scales = Points(x[:30], x[:30]), Points(x[20:], x[20:]), np.arange(1, x.shape[1] + 1) / 9
    expected = cdist(a.radial * scales, b.radial * scales, metric)
    assert_allclose(Kernel(scales, metric)(a, b) - VAGUE, np.exp(-expected), atol=1e-12)


def test_a_normal_y_has_about_the_same_evidence_on_both_of_its_scales():
    target = Target(NOISE, UNITS)
    models = [
        LinkModel(interval_likelihood(target, ranks), UNITS.weights) for ranks in (True, False)
    ]
    on_ranks, on_own_scale = (model.log_evidence(model.constant) for model in models)
    assert on_own_scale == pytest.approx(on_ranks, abs=60)


@pytest.mark.parametrize(
    ("paths", "voted"),
    [
        ([[50, 60], [50, 48], [50, 49], [50, 49]], 2),  # One clear gain outweighs near misses.
        ([[50, 52, 40], [50, 40], [50, 45], [50, 51]], 1),
        ([[2000, 2040], [2000, 1990], [2000, 1995], [2000, 2005]], 1),  # trivial, and erratic
        ([[2000, 2010], [2000, 2008], [2000, 2012], [2000, 2009]], 2),  # trivial, but agreed on
        ([[-5], [-3, -8], [-1]], 1),
    ],
)
def test_d_has_the_most_evidence_on_average_unless_its_gain_is_trivial_and_erratic(paths, voted):
    assert _best_on_average([np.array(path, float) for path in paths]) == voted

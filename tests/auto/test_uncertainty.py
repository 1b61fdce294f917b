"""What widens an interval or an error, and what a row is worth, against formulas and new rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy import stats

from ppmsdr import Surv, ppm_auto
from ppmsdr._auto.families import family_of
from ppmsdr._auto.pipeline import find_directions
from ppmsdr._auto.plan import Plan
from ppmsdr._input.censoring import kaplan_meier, survival_band
from ppmsdr._input.data import Inputs, read_any


def share_inside(fit, x, y):
    low, high = fit.predict_interval(x).T
    return np.mean((low < y) & (y < high))


def test_without_folds_the_intervals_allow_for_what_was_fitted():
    """Twelve slopes on fifty rows leave training errors that are a quarter too small."""
    shares = []
    for rng in map(default_rng, range(20)):
        x = rng.standard_normal((1050, 12))
        y = x.sum(axis=1) + rng.standard_normal(1050)
        shares.append(share_inside(ppm_auto(x[:50], y[:50], 1, n_fold=0), x[50:], y[50:]))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.05)


def test_effects_follow_the_weights():
    rng = default_rng(0)
    x = rng.standard_normal((400, 2))
    weights = np.tile([9.5, 1], 200)
    y = np.tile([1, -1], 200) * x[:, 0] + rng.standard_normal(400)
    roots = np.sqrt(weights)
    expected = np.linalg.lstsq(np.c_[x, np.ones(400)] * roots[:, None], y * roots, rcond=None)[0]
    effects = ppm_auto(x, y, weights=weights, n_fold=2).effects
    assert_allclose(effects["estimate"], expected[:2], atol=0.03)


def test_the_joint_test_of_a_factor_is_near_the_f_test_under_equal_variances():
    rng = default_rng(2)
    codes = np.arange(600) % 6
    y = 0.05 * codes + rng.standard_normal(600)
    effects = ppm_auto(pd.DataFrame({"group": pd.Categorical(codes)}), y, 0, n_fold=2).effects
    expected = stats.f_oneway(*y.reshape(-1, 6).T).pvalue
    assert 0.001 < expected < 0.5
    assert_allclose(effects["joint_p_value"], expected, rtol=0.5)


def test_a_treatment_of_a_few_clusters_gets_about_their_degrees_of_freedom():
    """Twelve clusters in two arms have ten, as in a t-test of their means."""
    rng = default_rng(0)
    clusters = np.arange(240) // 20
    x = pd.DataFrame({"arm": clusters % 2, "age": rng.standard_normal(240)})
    y = x["arm"] + rng.standard_normal(12)[clusters] + rng.standard_normal(240)
    effect = ppm_auto(x, y, clusters=clusters, n_fold=2).effects.loc["arm"]
    quantile = (effect["upper"] - effect["estimate"]) / effect["se"]
    assert quantile == pytest.approx(stats.t.ppf(0.975, 10), abs=0.05)


def test_the_band_of_a_survival_curve_is_scipys():
    rng = default_rng(0)
    times = rng.exponential(size=80).round(1)
    events = (rng.random(80) < 0.7) & (times < times.max())
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf
    expected = curve.confidence_interval(method="log-log")
    lower, upper = survival_band(times, events, np.ones(80))
    at = np.unique(times[events])
    assert_allclose(lower[1:], expected.low.evaluate(at), atol=1e-4)
    assert_allclose(upper[1:], expected.high.evaluate(at), atol=1e-4)


def test_the_band_of_a_weighted_survival_curve_is_the_infinitesimal_jackknifes():
    rng = default_rng(0)
    times = rng.exponential(size=60).round(1)
    events = (rng.random(60) < 0.7) & (times < times.max())
    weights = rng.lognormal(size=60)

    def log_log(weights):
        return np.log(-np.log(kaplan_meier(times, events, weights)[1][1:]))

    rises = [log_log(weights * (1 + 1e-6 * row)) - log_log(weights) for row in np.eye(60)]
    margins = 1.96 * np.linalg.norm(rises, axis=0) / 1e-6
    lower, _ = survival_band(times, events, 7 * weights)
    assert_allclose(lower[1:], np.exp(-np.exp(log_log(weights) + margins)), atol=1e-5)


def test_a_row_counts_for_less_if_an_important_cell_was_filled():
    rng = default_rng(0)
    x = rng.standard_normal((400, 3))
    y = x[:, 0] + 0.3 * rng.standard_normal(400)
    x[:60, 0] = np.nan
    x[60:120, 2] = np.nan
    training, projection = find_directions(read_any(Inputs(x, y)), Plan())
    weights = projection.directions.row_weights[np.argsort(training.order)]
    assert weights[:60].max() < 0.3
    assert_allclose(weights[60:], 1)


def test_the_interval_of_a_new_row_allows_for_its_gap():
    rng = default_rng(0)
    x = rng.standard_normal((1300, 3))
    y = x[:, 0] + 0.2 * rng.standard_normal(1300)
    fit = ppm_auto(x[:300], y[:300], n_fold=0)
    x[:, 0] = np.nan
    assert share_inside(fit, x[300:], y[300:]) == pytest.approx(0.9, abs=0.05)


def test_the_errors_of_loadings_count_clusters():
    """Only the second column's slope varies between the clusters, which only a sandwich sees."""
    rng = default_rng(0)
    clusters = np.arange(2000) // 50
    x = rng.standard_normal((2000, 3))
    slopes = 1 + 0.7 * rng.standard_normal(40)
    y = 2 * x[:, 0] + slopes[clusters] * x[:, 1] + x[:, 2] + 0.5 * rng.standard_normal(2000)
    se = ppm_auto(x, y, 1, clusters=clusters, n_fold=0).se["Dir1"]
    # Dir1 is about (2, 1, 1)/√6, and the mean of the slopes errs by 0.7/√40.
    assert se["x2"] == pytest.approx(5 / 6 * 0.7 / 40**0.5 / 6**0.5, rel=0.3)


def test_pseudo_values_have_the_right_mean_under_wrong_forecasts():
    rng = default_rng(0)
    times, censoring = rng.exponential(size=(2, 4000))
    y = Surv(np.minimum(times, censoring), times < censoring)
    target = read_any(Inputs(rng.standard_normal(4000), y)).target
    family = family_of(target)
    too_hopeful = np.tile(np.exp(-family.times / 4), (4000, 1))
    values = family.outcomes(target)(too_hopeful, np.arange(4000))
    assert values.mean() == pytest.approx(1 - np.exp(-family.horizon), abs=0.02)

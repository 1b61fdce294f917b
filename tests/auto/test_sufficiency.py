"""The smoother, and what it says of the directions."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose
from oracles import sample
from scipy.spatial.distance import cdist

from ppmsdr import ppm_auto
from ppmsdr._auto.prediction.smoother import _level_effects
from ppmsdr._input.data import Inputs, read_any
from ppmsdr._input.units import SamplingUnits
from ppmsdr._kernels.similarity import add_similarities
from ppmsdr._smoothing.kernel import Embedding, Kernel
from ppmsdr._smoothing.kernel_ridge import fit_kernel_ridge, solve_ridge
from ppmsdr._smoothing.tuning import TrainingRows

X = sample(300, 5)[0]
NOISE = default_rng(5).standard_normal(300)
BENT = 2 * X[:, 0] + np.square(X[:, 1:4]).sum(axis=1) / 2 + NOISE / 4


def some_rows(clusters=None):
    points = Embedding.of(X[:60], np.zeros(5, bool))(X[:60])
    units = SamplingUnits(60, 0.5 + np.arange(60) % 2, clusters)
    return TrainingRows(points, BENT[:60, None] - BENT[:60].mean(), units)


@pytest.mark.parametrize("clusters", [None, np.arange(60) ** 2 // 300])
def test_left_out_fits_are_those_of_refits(clusters):
    rows, units = some_rows(clusters), np.arange(60) if clusters is None else clusters
    fit = rows.tune(Kernel(rows.laplace_scales(np.ones(5))), 1)
    matrix = fit.kernel(rows.points, rows.points)
    for out in np.equal.outer(np.unique(units), units):
        among = matrix[~out][:, ~out] + np.diag(fit.ridge / rows.units.weights[~out])
        expected = matrix[out][:, ~out] @ np.linalg.solve(among, rows.targets[~out])
        assert_allclose(fit.left_out[out], expected, atol=1e-5)


@pytest.mark.parametrize("clusters", [None, np.arange(60) ** 2 // 300])
@pytest.mark.parametrize("first", [1e-2, 1, 10])
def test_a_tuned_ridge_errs_about_as_little_as_any(clusters, first, monkeypatch):
    rows = some_rows(clusters)
    smooth = Kernel(np.full(5, 0.2), "sqeuclidean")
    error = rows.tune(smooth, first).error
    monkeypatch.setattr("ppmsdr._smoothing.tuning.SMALL_GAIN", 1)
    assert error < 1.05 * min(rows.tune(smooth, ridge).error for ridge in np.logspace(-6, 3, 37))


def test_nystroms_fit_solves_its_normal_equations():
    rows, centres = some_rows(), np.arange(0, 60, 3)
    kernel = Kernel(rows.laplace_scales(np.ones(5)))
    across = kernel(rows.points, rows.points.take(centres))
    coefficients = 10 * solve_ridge(rows, centres, [(10, kernel)])
    residuals = rows.units.weights[:, None] * (rows.targets - across @ coefficients)
    assert_allclose(across.T @ residuals, 0.1 * across[centres] @ coefficients, atol=1e-4)


def test_sufficient_directions_are_said_to_be():
    samples = (sample(200, 6, seed=seed) for seed in range(6))
    fits = [ppm_auto(x, np.sinh(x[:, 0] - x[:, 1]) + NOISE[:200] / 2) for x, _ in samples]
    texts = [" ".join(str(fit).split()) for fit in fits]
    assert sum(bool(re.search(r"hold (all|9[89]%) of the signal", text)) for text in texts) >= 5


def test_what_the_directions_miss_is_measured_and_named():
    fit = ppm_auto(X, BENT, d=1)
    check, accuracy = fit.sufficiency, fit.accuracy
    assert not check.holds
    assert check.missed == pytest.approx(accuracy["fit"] - accuracy["directions"])
    assert set(check.leans_on) == {"x2", "x3", "x4"} - set(fit.selected_names)
    share = (accuracy["directions"] - accuracy["null"]) / (accuracy.max() - accuracy["null"])
    text = " ".join(str(fit).split())
    assert f"The directions hold {share:.0%} of the signal that could be explained." in text
    assert f"a kernel ridge gains {check.missed:.3f} (s.e. {check.se:.3f}). " in text
    assert "The ridge also uses x" in text
    assert "predict borrows" in fit.plot().get_xlabel()
    shares = [ppm_auto(X, BENT, d=1, random_state=seed).borrowed for seed in (1, 2)]
    assert np.ptp([fit.borrowed, *shares]) < 0.25


def test_without_borrowing_no_row_is_stored_but_the_check_is_made():
    fit, borrower = (ppm_auto(X, BENT, d=1, borrow=borrow) for borrow in (False, True))
    assert (fit.borrowed, fit.ridge, fit.sufficiency) == (0, None, borrower.sufficiency)
    assert fit.accuracy["fit"] == fit.accuracy["directions"]
    assert len(pickle.dumps(borrower)) - len(pickle.dumps(fit)) > X.nbytes


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("p", [1, 7, 100])
def test_similarities_are_those_of_the_distances(metric, p):
    points = default_rng(p).standard_normal((150, p)) / p
    found = np.ones((40, 150))
    add_similarities(points[:40], points, metric, 2, False, found)
    assert_allclose(found, 1 + 2 * np.exp(-cdist(points[:40], points, metric)))


def test_the_ridges_sample_of_many_columns_does_not_depend_on_their_order(monkeypatch):
    monkeypatch.setattr("ppmsdr._auto.budgets.RIDGE_COLUMNS", 50)
    rng = default_rng(0)
    x = NOISE[:80, None] + 3 * rng.standard_normal((80, 120))
    fit, other = (ppm_auto(each, NOISE[:80], d=0) for each in (x, x[:, ::-1]))
    assert fit.ridge.columns.sum() == 40
    assert fit.accuracy["fit"] > 0.6
    assert_allclose(fit.predict(x + 0.1), other.predict(x[:, ::-1] + 0.1), atol=1e-6)


def test_the_ridge_learns_to_ignore_idle_columns():
    rng = default_rng(0)
    x = rng.standard_normal((400, 15))
    y = np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + 0.1 * rng.standard_normal(400)
    fit = ppm_auto(x, y, d=0, n_fold=2)
    assert fit.accuracy["ridge"] > 0.85
    for kernel in fit.ridge.ridge.kernels:
        assert kernel.scales[:2].min() > 3 * np.median(kernel.scales[2:])


def test_left_out_fits_of_noise_do_not_mirror_it():
    """Leaving a row out moves the mean away from it, which would look like a perfect signal."""
    correlations = []
    for rng in map(default_rng, range(10)):
        data = read_any(Inputs(rng.standard_normal((60, 3)), rng.standard_normal(60)))
        left_out = fit_kernel_ridge(data, data.y[:, None]).left_out[:, 0]
        correlations.append(np.corrcoef(left_out, data.y)[0, 1])
    assert min(correlations) > -0.5


def test_far_beyond_the_training_rows_a_prediction_stops_borrowing():
    fit = ppm_auto(X, BENT, d=1, n_fold=2)
    alone = replace(fit, borrowed=0.0)
    rows = np.zeros((2, 5))
    rows[1, 0] = X[:, 0].max() + 0.9 * np.ptp(X[:, 0])
    inside, outside = np.abs(fit.predict(rows) - alone.predict(rows))
    assert outside < inside / 3


def test_a_level_that_is_one_cluster_does_not_predict_its_own_rows():
    codes = np.arange(600) // 5
    y = default_rng(0).standard_normal(120)[codes, None]
    effects, left_out = _level_effects(codes, 120, y, SamplingUnits(600, None, codes))
    assert effects.std() > 0.9
    assert not left_out.any()

"""Nothing that the exact solver selects or scores depends on units."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LOSSES, sample

from ppmsdr import ppm, ppm_path, ppm_stability, ppm_tune, subspace_distance
from ppmsdr.r import scale

pytestmark = pytest.mark.filterwarnings("ignore:The best lambda")
X, Y = sample(200, 5, correlation=0.3)
UNITS = st.lists(st.integers(-12, 12), min_size=6, max_size=6).map(
    lambda powers: 10.0 ** np.array(powers)
)


@settings(max_examples=40)
@given(st.sampled_from(LOSSES), UNITS)
def test_a_fit_is_the_same_in_any_units(loss, units):
    x, y = sample(120, 5, loss, correlation=0.3)
    plain, other = (
        ppm(
            (x + 50 * (u[0] != 1)) * u[1:],
            y * u[0],
            loss,
            lambda_=0.05,
            penalty="grLasso",
            solver="exact",
        )
        for u in (np.ones(6), units)
    )
    assert_array_equal(other.summary().selected, plain.summary().selected)
    first = [scale(fit.transform(fit.x, 1)) for fit in (plain, other)]
    assert_allclose(*first, atol=1e-3)
    assert all(np.corrcoef(score, other.y)[0, 1] > -0.02 for score in other.transform(other.x).T)


@settings(max_examples=10)
@given(st.sampled_from(["lssvm", "asls", "qr"]), UNITS)
def test_tuning_and_stability_are_the_same_in_any_units(loss, units):
    options = {"loss": loss, "solver": "exact", "random_state": 1}
    data = [(X, Y), (X * units[1:], Y * units[0])]
    assert_allclose(*(ppm_tune(*pair, nlambda=5, **options).dcor[:5] for pair in data), atol=1e-3)
    assert_array_equal(
        *(ppm_stability(*pair, lambda_=0.1, n_resamples=4, **options).frequency for pair in data)
    )


def test_standardising_is_the_raw_fit_to_scaled_columns():
    units = X.std(axis=0, ddof=1)[:, None]
    raw = ppm(scale(X), Y, "logit", solver="exact", standardize=False)
    assert_allclose(ppm(X, Y, "logit", solver="exact").theta[1:] * units, raw.theta[1:], atol=1e-6)


def test_near_copies_do_not_choose_the_first_direction():
    x = np.repeat(X[:, :3], 8, axis=1) + 0.02 * sample(200, 24, seed=1)[0]
    y = X[:, 0] + X[:, 4] / 2
    fit, path = ppm(x, y, lambda_=1e-4, solver="exact"), ppm_path(x, y, lambda_=[1e-4])
    assert np.corrcoef(fit.transform(x)[:, 0], X[:, 0])[0, 1] > 0.95
    assert_allclose(path.directions(1e-4), fit.summary().basis, atol=1e-4)


def test_a_spare_direction_does_not_force_noise_in():
    x = sample(200, 25)[0]
    cv = ppm_tune(x[:, 1:], x[:, 1] + x[:, 2] + x[:, 0] / 5, solver="exact")
    assert cv.summary().n_selected <= 5


def test_one_outlying_y_does_not_ruin_the_quantile_loss():
    cv = ppm_tune(X, np.r_[99999, Y[1:]], "qr", nlambda=8, solver="exact")
    assert np.square(cv.fit.evectors[:2, 0]).sum() > 0.95


def test_a_summary_lists_the_selected_rows_in_digits_that_show_them():
    text = str(
        ppm(X * [1e7, 1, 1, 1, 1], X[:, 0] + X[:, 1], lambda_=0.3, solver="exact").summary(1)
    )
    assert [line.split()[0] for line in text.splitlines() if line.startswith("x")] == ["x1", "x2"]
    assert "e-0" in text


def test_square_matrices_wait_for_their_first_use_and_are_not_stored():
    x, y = sample(40, 10_001)
    fit = ppm(x, y, lambda_=1, solver="exact")
    assert fit.transform(x).shape[0] == 40
    with pytest.raises(ValueError, match="limit is 10,000"):
        _ = fit.evectors
    fit = ppm(x[:, :500], y, lambda_=0.5, solver="exact")
    assert fit.M.shape == fit.evectors.shape == (500, 500)
    assert len(pickle.dumps(fit)) < 3 * fit.x.nbytes


def test_a_weak_direction_that_held_out_rows_confirm_is_kept():
    assert {0, 1} <= set(ppm_tune(*sample(1000, 30), "asls", solver="exact").summary().selected)


@pytest.mark.parametrize("loss", ["asls", "svm"])
def test_a_weak_contrast_is_followed_until_it_is_well_estimated(loss):
    rng, truth = np.random.default_rng(1), np.eye(12)[:, [0, 2]] - np.eye(12)[:, [1, 3]]
    covariance = 0.8 ** np.abs(np.subtract.outer(range(12), range(12)))
    errors = []
    for seed in range(5):
        x = rng.standard_normal((500, 12)) @ np.linalg.cholesky(covariance).T
        a, b = 1.6 * (x @ truth).T
        y = a / (0.5 + (b + 1) ** 2) + 0.2 * rng.standard_normal(500)
        cv = ppm_tune(x, y, loss, solver="exact", random_state=seed)
        errors.append(subspace_distance(cv.summary().basis, truth))
    assert np.mean(errors) < 0.3

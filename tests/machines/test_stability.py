import numpy as np
import pandas as pd
import pytest
from oracles import sample

from ppmsdr import EmptyModelWarning, ppm, ppm_stability, ppm_tune


@pytest.mark.parametrize("solver", ["r", "exact"])
def test_the_true_predictors_rank_first_at_the_tuned_lambda(solver):
    x, y = sample(1000, 50)
    result = ppm_stability(x, y, solver=solver, n_resamples=40, random_state=1)
    cv = ppm_tune(x, y, solver=solver, lambda_max="auto", random_state=1)
    assert result.lambda_ == cv.opt_lambda
    assert result.frequency[["x1", "x2"]].min() > result.frequency[2:].max()
    assert str(result).endswith("and 20 more, none selected more often")


def test_intervals_take_the_signs_of_the_fit_to_all_rows():
    x, y = sample(1000, 4)
    x = pd.DataFrame(x @ np.linalg.qr(x[:4])[0], columns=list("abcd"))
    result = ppm_stability(x, y, lambda_=1e-4, n_resamples=50)
    pd.testing.assert_frame_equal(result.loadings, ppm(x, y, lambda_=1e-4).summary().basis)
    assert ((result.lower < result.loadings) & (result.loadings < result.upper)).all(axis=None)
    assert (result.upper - result.lower).max(axis=None) < 0.4


def test_a_rare_class_is_in_every_half():
    x = sample(40, 3)[0]
    y = x[:, 0] >= np.sort(x[:, 0])[-2]
    result = ppm_stability(x, y, "wlogit", 1, 1e-3, solver="exact", n_resamples=30)
    assert result.frequency["x1"] == 1


def test_a_lambda_that_selects_nothing():
    with pytest.warns(EmptyModelWarning):
        result = ppm_stability(*sample(100, 3), lambda_=50, n_resamples=5)
    assert not result.frequency.any()
    assert result.loadings.shape == (3, 0)


def test_an_interval_covers_the_stated_share_of_the_half_samples():
    x, y = sample(1000, 4)
    options = {"d": 1, "lambda_": 1e-6, "n_resamples": 600, "random_state": 1}
    narrow, wide = (ppm_stability(x, y, level=level, **options) for level in (0.5, 0.9))
    # A loading that is only noise is about normal over the halves.
    ratio = (wide.upper - wide.lower).iloc[2:] / (narrow.upper - narrow.lower).iloc[2:]
    assert ratio.mean(axis=None) == pytest.approx(1.6449 / 0.6745, rel=0.1)


def test_a_half_sample_that_diverges_is_counted_and_left_out():
    x = sample(300, 8)[0]
    x = np.c_[x, np.arange(300) < 2] / np.r_[np.ones(8), 0.07]
    result = ppm_stability(x, x[:, 0] + x[:, 1] + x[:, 8] / 9, lambda_=1e-4, n_resamples=30)
    assert 0 < result.n_diverged < 15
    assert f"diverged on {result.n_diverged} of them" in str(result)
    assert result.frequency["x1"] == 1


def test_the_first_directions_intervals_do_not_depend_on_units():
    (x, y), units = sample(300, 4), np.array([1e-3, 1, 50, 1])
    plain, other = (
        ppm_stability(z, y, lambda_=0.02, solver="exact", n_resamples=20, random_state=1)
        for z in (x, x * units)
    )
    for bound in ("lower", "upper"):
        ratios = [getattr(fit, bound)["Dir1"] / fit.loadings["Dir1"] for fit in (plain, other)]
        np.testing.assert_allclose(ratios[0][:2], ratios[1][:2], rtol=1e-4)

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LOSSES, sample
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from ppmsdr import EmptyModelWarning, ppm_kernel

X, NEW = np.split(sample(700, 6)[0], [300])
NOISE = np.random.default_rng(5).standard_normal(300)
Y = X[:, 0] ** 2 + 0.2 * NOISE


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_sees_a_square(loss):
    fit = ppm_kernel(X, Y > 1 if loss.startswith("w") else Y, loss, H=5)
    assert fit.selected_names == ["x1"]
    scores, truth = fit.transform(NEW, 1)[:, 0], NEW[:, 0] ** 2
    found = roc_auc_score(truth > 1, scores) if loss[0] == "w" else spearmanr(scores, truth)[0]
    assert found > 0.95


def test_an_interaction_with_standard_scores_in_any_units():
    y, units = X[:, 1] * X[:, 4] + 0.1 * NOISE, 10.0 ** np.arange(-3, 3)
    fit = ppm_kernel(X, y)
    assert fit.selected_names == ["x2", "x5"]
    assert_allclose(np.cov(fit.transform(X).T), np.eye(2), atol=1e-6)
    assert_allclose(
        ppm_kernel(X[::-1] * units, y[::-1]).transform(NEW * units), fit.transform(NEW), atol=1e-3
    )
    assert_array_equal(pickle.loads(pickle.dumps(fit)).transform(NEW), fit.transform(NEW))


def test_classes_and_a_factor():
    table = pd.DataFrame(X).assign(town=np.array(list("abc"))[np.arange(300) % 3])
    y = np.where(table["town"] == "a", "local", np.where(Y > 0.5, "far", "near"))
    fit = ppm_kernel(table, y)
    assert (fit.selected_names, fit.rank) == (["0", "town"], 2)
    assert "Selected variables (2 of 7): 0, town" in str(fit)
    for kind in ("scores", "relevance"):
        fit.plot(kind).figure.savefig(io.BytesIO())


def test_the_choices_can_be_fixed():
    fit = ppm_kernel(X, Y, lambda_=0.01, bandwidth=2, select=False)
    assert (fit.lambda_, len(fit.selected)) == (0.01, 6)
    assert_allclose(fit.bandwidth, 2 * 6**0.5 * X.std(axis=0, ddof=1))


def test_noise_selects_nothing():
    with pytest.warns(EmptyModelWarning):
        fit = ppm_kernel(X, NOISE)
    assert "none" in str(fit)
    with pytest.raises(ValueError, match="select=False"):
        fit.transform(NEW)


def test_the_ridge_is_tuned_for_the_loss():
    """At this C the ridge that suits least squares gives logit a rank correlation of 0.973."""
    rng = np.random.default_rng(0)
    x, new = rng.standard_normal((2, 300, 3))
    y, truth = (np.sin(2 * rows[:, 0]) + rows[:, 1] ** 2 / 2 for rows in (x, new))
    fit = ppm_kernel(x, y + 0.2 * rng.standard_normal(300), "logit", C=100)
    assert spearmanr(fit.transform(new, 1)[:, 0], truth)[0] > 0.982


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
def test_noise_seldom_has_a_direction():
    assert sum(ppm_kernel(sample(300, 30, seed=seed)[0], NOISE).rank > 0 for seed in range(8)) <= 1


def test_a_rare_class_and_a_crowded_out_predictor_are_found():
    x = sample(20_000, 6)[0]
    radius = x[:, 0] ** 2 + x[:, 1] ** 2 + np.resize(NOISE, 20_000)
    assert {"x1", "x2"} <= set(ppm_kernel(x, radius > np.quantile(radius, 0.995)).selected_names)
    crowd = np.c_[X[:, :1] + 0.1 * sample(300, 60, seed=1)[0], X[:, 1]]
    assert "x61" in ppm_kernel(crowd, X[:, 0] + 0.7 * X[:, 1] + NOISE / 10).selected_names


def test_relabelling_classes_changes_nothing():
    x = sample(2000, 4)[0]
    codes = np.digitize(x[:, 0] ** 2 + x[:, 1], [0, 1.5])
    fits = [ppm_kernel(x, np.array(names)[codes]) for names in (list("abc"), list("cab"))]
    assert_allclose(fits[0].scores, fits[1].scores, atol=1e-3)

"""Functions and estimators read y in the same way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ppmsdr import ppm, ppm_auto, ppm_dimension, ppm_path, ppm_stability, ppm_tune
from ppmsdr.estimators import PrincipalMachineCV

pytestmark = pytest.mark.filterwarnings("ignore:The best lambda")
RNG = np.random.default_rng(0)
X = RNG.standard_normal((600, 5))
# Labels whose order says nothing, with a rare one at the end and sizes that fall as counts do.
LABELS = np.array([0, 2, 4, 1, 3, 5, 6])[np.digitize(X[:, 0], [-0.5, 0, 0.3, 1, 1.6, 2.7])]
GRADES = pd.qcut(X[:, 0], 4, labels=["low", "fair", "good", "top"])


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (RNG.poisson(np.exp(1 + X[:, 0] / 2)), "continuous"),
        (np.digitize(X[:, 0], [-1, 0, 0.5, 1]), "continuous"),
        (LABELS, "classes"),
        (np.r_[9, LABELS[1:]], "classes"),
        (LABELS.astype(str), "classes"),
        (GRADES, "continuous"),
        (GRADES.as_unordered(), "classes"),
    ],
    ids=["counts", "ratings", "labels", "a lone label", "text", "ordered", "unordered"],
)
@pytest.mark.parametrize("loss", ["lssvm", "logit", "svm"])
def test_each_kind_is_recognised_and_gives_its_direction(y, kind, loss):
    machine = PrincipalMachineCV(1, loss=loss, alphas=6).fit(X, y)
    fit = ppm(X, y, loss, solver="exact")
    assert machine.response_ == fit.ytype == kind
    assert min(machine.feature_importances_[0], fit.evectors[0, 0] ** 2) > 0.95


def test_an_ordered_categorical_is_its_codes_for_both_solvers():
    for solver in ("r", "exact"):
        codes = ppm(X, GRADES.codes, solver=solver, response="continuous")
        assert_allclose(ppm(X, GRADES, solver=solver).theta, codes.theta)


def test_every_function_takes_three_classes_under_any_names():
    codes = np.arange(600) % 3
    x, options = X + 3 * np.eye(5)[codes], {"solver": "exact"}
    y, other = (np.array(names)[codes] for names in (["a", "b", "c"], [2, 1, 3]))
    assert_allclose(ppm(x, y, **options).M, ppm(x, other, **options).M, atol=1e-6)
    assert ppm_tune(x, y, d=3, **options).summary().selected_names[:3] == ["x1", "x2", "x3"]
    assert ppm_path(x, y).theta.shape[2] == 3
    assert ppm_dimension(x, y, n_resamples=30).d == 2
    assert ppm_stability(x, y, n_resamples=5, **options).frequency[:3].min() == 1


@pytest.mark.parametrize("solver", ["r", "exact"])
@pytest.mark.parametrize("zeros", [0.8, 0.85, 0.89])
def test_a_y_that_is_mostly_zero_tunes_and_resamples(zeros, solver):
    z = X[:, 0] + X[:, 1]
    y = np.maximum(z - np.quantile(z, zeros), 0)
    assert {0, 1} <= set(ppm_tune(X, y, solver=solver).summary().selected)
    assert ppm_stability(X, y, solver=solver, n_resamples=20).frequency[:2].min() > 0.5


def test_counts_that_x_says_nothing_about_are_still_numbers():
    for sizes in [(220, 210, 110, 45, 15), (120,) * 5]:
        y = np.random.default_rng(1).permutation(np.repeat(range(5), sizes))
        assert ppm(X, y, lambda_=1e-4, solver="exact").ytype == "continuous"


def test_only_whole_numbers_are_classes_and_more_than_two_get_one_warning():
    x = np.random.default_rng(0).standard_normal((300, 3))
    counts = np.random.default_rng(1).poisson(np.exp(x[:, 0] - 1)).clip(max=2)
    with pytest.warns(UserWarning, match='response="continuous"') as caught:
        assert ppm_auto(x, counts).response == "classes"
    assert len(caught) == 1
    assert ppm_auto(x, counts / 2, n_fold=0).response == "continuous"
    assert ppm_auto(x, counts, response="classes", n_fold=0).response == "classes"

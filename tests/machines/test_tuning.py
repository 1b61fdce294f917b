import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import distance_correlation, sample
from recorded import read

from ppmsdr import ConvergenceWarning, ppm, ppm_path, ppm_tune
from ppmsdr._kernels.dcor import DistanceCorrelation
from ppmsdr._machines.solvers import scoring
from ppmsdr.r import runif, set_seed

pytestmark = pytest.mark.filterwarnings("ignore:The best lambda")
X, Y = sample(200, 6)


def test_distance_correlation_is_that_of_r():
    recorded = read("base.json")["dcor"]
    dcor, scores = DistanceCorrelation(np.array(recorded["y"]), np.inf), recorded["scores"]
    ours = [dcor(np.transpose(scores)[:d].copy()) for d in (1, 2, 3)]
    assert_allclose(ours, recorded["first_d_columns"], rtol=1e-12)


def test_classes_are_scored_as_one_hot_labels():
    classes = np.arange(200) % 4
    ours = DistanceCorrelation(classes.astype(float), 1)(X.T[:2].copy())
    assert ours == pytest.approx(distance_correlation(np.eye(4)[classes], X[:, :2]))


@pytest.mark.parametrize("solver", ["r", "exact"])
def test_a_score_is_the_held_out_distance_correlation(solver):
    cv = ppm_tune(X, Y, lambda_=[0.002], solver=solver, folds=["a", "b"] * 100)
    fit = ppm(X[1::2], Y[1::2], lambda_=0.002, solver=solver)
    y, scores = Y[::2], fit.transform(X[::2])
    if solver == "exact":  # each direction is weighted by its spread, and an outlying y is capped
        axes = np.linalg.svd((X[1::2] - X[1::2].mean(axis=0)) @ fit.theta[1:])[2][:2]
        low, high = np.sort(Y)[[4, -5]]
        y, scores = y.clip(2 * low - high, 2 * high - low), X[::2] @ fit.theta[1:] @ axes.T
    assert cv.fold_dcor[0, 0] == pytest.approx(distance_correlation(y, scores))


def test_a_large_fold_is_scored_in_blocks(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_WHOLE_ROWS", 99)
    monkeypatch.setattr(scoring, "MAX_BLOCK_ROWS", 60)
    cv = ppm_tune(X, Y, lambda_=[0.002], folds=[1, 2] * 100)
    scores = ppm(X[1::2], Y[1::2], lambda_=0.002).transform(X)
    blocks = [distance_correlation(Y[start::4], scores[start::4]) for start in (0, 2)]
    assert cv.fold_dcor[0, 0] == pytest.approx(np.mean(blocks))


def test_random_state_gives_rs_folds_and_leaves_the_stream_alone():
    set_seed(7)
    drawn = ppm_tune(X, Y).folds
    set_seed(3)
    expected = runif(1)
    set_seed(3)
    assert_array_equal(ppm_tune(X, Y, random_state=7).folds, drawn)
    assert runif(1) == expected


def test_a_numpy_generator_draws_even_folds():
    folds = ppm_tune(X, Y, random_state=np.random.default_rng(0)).folds
    assert np.bincount(folds).tolist() == [0, 40, 40, 40, 40, 40]


@pytest.mark.parametrize(("solver", "options"), [("exact", {}), ("r", {"lambda_max": "auto"})])
def test_the_automatic_grid_starts_where_the_path_does(solver, options):
    cv = ppm_tune(X, Y, "l2svm", solver=solver, **options)
    assert cv.lambda_[0] == ppm_path(X, Y, "l2svm", nlambda=1, solver=solver).lambda_[0]
    assert cv.solver == cv.fit.solver == solver


def test_the_exact_solver_takes_a_typed_lambda_max():
    assert ppm_tune(X, Y, solver="exact", lambda_max=0.1).lambda_[0] == 0.1


def test_one_standard_error_rule():
    cv = ppm_tune(X, Y, solver="exact")
    best = np.nanargmax(cv.dcor)
    assert_allclose(cv.dcor_se, cv.fold_dcor.std(axis=1, ddof=1) / np.sqrt(5))
    assert cv.lambda_1se == cv.lambda_[cv.dcor >= cv.dcor[best] - cv.dcor_se[best]].max()


def test_a_run_gives_one_warning_of_each_kind():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ppm_tune(X, Y, lambda_=[1e-5, 1.000001e-5], max_iter=2)
    assert [warning.category for warning in caught] == [ConvergenceWarning, UserWarning]
    assert {warning.filename for warning in caught} == {__file__}


def test_verbose_prints_rs_lines(capsys):
    cv = ppm_tune(X, Y, lambda_=[1, 0.002], verbose=True)
    printed = capsys.readouterr()
    assert printed.out.splitlines() == [
        "lambda = 1           mean dCor = NaN",
        f"lambda = 0.002       mean dCor = {cv.dcor[1]:.4f}",
    ]
    assert "100%" in printed.err


def test_the_exact_solver_keeps_copies_in_one_fold():
    cv = ppm_tune(X[:50].repeat(3, axis=0), Y[:50].repeat(3), solver="exact")
    assert np.ptp(cv.folds.reshape(50, 3), axis=1).max() == 0

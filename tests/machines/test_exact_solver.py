"""The exact solver, judged by CVXPY and by a stationarity check that shares no code with it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LOSSES, PENALTIES, Objective, sample

from ppmsdr import ConvergenceWarning, ppm, ppm_path


def lambda_max(x, y, loss, **options):
    return ppm_path(x, y, loss, "grLasso", nlambda=1, **options).lambda_[0]


def exact(x, y, loss, share=0.1, penalty="grSCAD", **options):
    """A fit at a share of the largest useful λ, and its objective."""
    lambda_ = float(f"{share * lambda_max(x, y, loss, standardize=False, **options):.3g}")
    fit = ppm(
        x, y, loss, lambda_=lambda_, penalty=penalty, solver="exact", standardize=False, **options
    )
    assert fit.status == "converged"
    assert fit.optimality < 1e-6
    return fit, Objective(x, fit.y, loss, lambda_, penalty, **options)


# Were CVXPY really inaccurate, the comparison would fail.
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("shape", [(80, 6), (24, 36)], ids=["tall", "wide"])
@pytest.mark.parametrize("loss", LOSSES)
def test_lasso_reaches_the_optimum_of_cvxpy(loss, shape):
    fit, objective = exact(*sample(*shape, loss, correlation=0.4), loss, penalty="grLasso", C=2)
    problem, theta = objective.convex_problem()
    problem.solve("CLARABEL")
    assert objective(fit.theta) == pytest.approx(objective(theta()), rel=1e-6)
    assert fit.objective[-1] == pytest.approx(objective(fit.theta), rel=1e-9)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_fit_is_stationary_and_reached_by_descent(loss, penalty):
    fit, objective = exact(*sample(90, 8, loss, seed=1, correlation=0.5), loss, 0.08, penalty)
    assert objective.violation(fit.theta) < 1e-4
    assert objective(fit.theta) < objective(np.zeros_like(fit.theta))
    assert (np.diff(fit.objective) <= 1e-10 * fit.objective[0]).all()


@pytest.mark.parametrize("loss", ["lssvm", "svm"])
def test_the_stationarity_check_rejects_rs_answer(loss):
    x, y = sample(90, 8)
    assert Objective(x, y, loss, 0.01, "grSCAD").violation(ppm(x, y, loss).theta) > 1


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("loss", LOSSES)
def test_converges_on_raw_data(loss, C, boston, wdbc):
    x, y = wdbc if loss.startswith("w") else boston
    fit = ppm(x, y, loss, C=C, solver="exact", standardize=False)
    assert fit.status == "converged"
    objective = Objective(x, fit.y, loss, 0.01, "grSCAD", C)
    assert objective(fit.theta) <= objective(np.zeros_like(fit.theta))


@pytest.mark.parametrize("loss", ["lssvm", "asls", "qr"])
def test_shifting_y_moves_only_intercepts(loss):
    x, y = sample(150, 6)
    plain, shifted = (exact(x, y + shift, loss)[0] for shift in (0, 1000))
    assert_allclose(shifted.theta[1:], plain.theta[1:], atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_duplicate_or_constant_column_leaves_the_lassos_minimum(loss):
    x, y = sample(80, 5, loss)
    plain = exact(x, y, loss, penalty="grLasso")[0]
    padded = exact(np.c_[x, x[:, 0], np.full(80, 0.1)], y, loss, penalty="grLasso")[0]
    assert padded.objective[-1] == pytest.approx(plain.objective[-1], rel=1e-6)
    assert not padded.theta[-1].any()


@pytest.mark.parametrize("loss", LOSSES)
def test_finds_the_signal_among_many_more_columns_than_rows(loss):
    fit = exact(*sample(60, 600, loss), loss, share=0.5)[0]
    assert np.abs(fit.evectors[:, 0]).argmax() == 0


@pytest.mark.parametrize("loss", ["logit", "svm"])
def test_a_cutoff_with_an_empty_side_moves(loss):
    x, y = sample(200, 4)
    y = np.maximum(y, np.quantile(y, 0.95))
    fit, objective = exact(x, y, loss)
    assert objective.violation(fit.theta) < 1e-4


def test_an_unfinished_fit_says_so():
    with pytest.warns(ConvergenceWarning):
        fit = ppm(*sample(100, 5), "svm", max_iter=2, solver="exact")
    assert (fit.status, fit.iter) == ("max.iter", 2)
    assert fit.optimality > 1e-6


def test_printouts_name_the_solver():
    fit = ppm(*sample(100, 5), solver="EXACT")
    assert fit.solver == "exact"
    assert all("exact solver" in str(result) for result in (fit, fit.summary()))


def test_correlated_predictors_bias_only_rs_iteration():
    x, y = sample(20_000, 6, correlation=0.7)
    fits = [ppm(x, y, "logit", lambda_=1e-8, solver=solver) for solver in ("exact", "r")]
    leaks = [np.linalg.norm(fit.evectors[2:, :2]) for fit in fits]
    assert leaks[0] < 0.08 < 0.2 < leaks[1]


def test_a_fit_does_not_depend_on_the_memory_order_of_x():
    x, y = sample(100, 5)
    fits = [ppm(layout(x), y, "qr", solver="exact") for layout in (np.array, np.asfortranarray)]
    assert_array_equal(fits[0].theta, fits[1].theta)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import sample
from scipy.special import expit

from ppmsdr import Loss, ppm, ppm_dimension, ppm_kernel, ppm_path, ppm_stability, ppm_tune
from ppmsdr.estimators import PrincipalMachineCV

X, Y = sample(150, 5, correlation=0.3)
LOGISTIC = Loss(lambda u: np.logaddexp(0, -u), lambda u: -expit(-u), lambda u: expit(u) * expit(-u))
TWINS = {
    "logit": LOGISTIC,
    "lssvm": Loss(lambda u: (1 - u) ** 2, lambda u: 2 * (u - 1)),
    "l2svm": Loss(
        lambda u: np.maximum(1 - u, 0) ** 2,
        lambda u: 2 * np.minimum(u - 1, 0),
        lambda u: 2.0 * (u < 1),
    ),
    "svm": Loss(lambda u: np.maximum(1 - u, 0), lambda u: -1.0 * (u < 1)),
    "asls": Loss(np.square, lambda u: 2 * u, of="Residual"),
    "qr": Loss(np.abs, np.sign, np.zeros_like, of="residual"),
}


@pytest.mark.parametrize(
    "options",
    [{}, {"weights": 1 + np.arange(150) % 3, "penalty_factor": {"x4": 0}}],
    ids=["plain", "table"],
)
@pytest.mark.parametrize("name", TWINS)
def test_a_built_in_loss_written_out_gives_the_same_fit(name, options):
    own, built_in = (
        ppm(X, Y, loss, lambda_=0.05, penalty="grLasso", solver="exact", **options)
        for loss in (TWINS[name], name)
    )
    assert own.objective[-1] == pytest.approx(built_in.objective[-1], rel=1e-7)
    assert_allclose(own.theta[1:], built_in.theta[1:], atol=1e-5 if name in ("svm", "qr") else 1e-6)


@pytest.mark.parametrize(
    "run",
    [
        lambda loss: ppm_path(X, Y, loss, nlambda=4).theta,
        lambda loss: ppm_tune(X, Y, loss, solver="exact", random_state=1, n_jobs=2).dcor,
        lambda loss: ppm_dimension(X, Y, loss, n_resamples=3, random_state=1).criterion,
        lambda loss: (
            ppm_stability(
                X, Y, loss, lambda_=0.05, solver="exact", n_resamples=3, random_state=1
            ).lower
        ),
        lambda loss: ppm_kernel(X, Y, loss).transform(X),
        lambda loss: PrincipalMachineCV(1, loss=loss).fit_transform(X, Y),
    ],
    ids=["path", "tune", "dimension", "stability", "kernel", "estimator"],
)
def test_it_works_wherever_a_loss_does(run):
    assert_allclose(run(LOGISTIC), run("logit"), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda u: expit(-u), lambda u: -expit(u) * expit(-u)), "not convex"),
        ((lambda u: -np.log(u), lambda u: -1 / u), "value is not finite"),
        ((LOGISTIC.value, lambda u: expit(-u)), "derivative is at odds"),
        ((LOGISTIC.value, lambda u: -1.1 * expit(-u)), "derivative is at odds"),
        ((LOGISTIC.value, LOGISTIC.derivative, np.ones_like), "curvature is at odds"),
        ((lambda u: max(1 - u, 0), np.sign), "whole array"),
        ((lambda u: np.sum(u**2), np.sign), "like its argument"),
        ((np.negative, lambda u: 0 * u - 1), "level off"),
        ((np.square, lambda u: 2 * u), "must fall at 0"),
        ((LOGISTIC.value, LOGISTIC.derivative, None, "residual"), "least at 0"),
        ((np.square, np.sign, None, "rank"), "'margin', 'residual'"),
    ],
)
def test_an_unsound_loss_is_refused_with_the_cause(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Loss(*arguments)


def test_rs_solver_points_to_the_exact_one():
    with pytest.raises(ValueError, match='solver="exact"'):
        ppm(X, Y, LOGISTIC)


@pytest.mark.parametrize("power", [1.02, 1.1, 1.2, 1.5])
def test_a_steep_derivative_is_solved(power):
    loss = Loss(
        lambda u: abs(u) ** power,
        lambda u: power * np.sign(u) * abs(u) ** (power - 1),
        of="residual",
    )
    assert len(loss.kinks) == (power < 1.2)
    assert ppm(X, Y, loss, H=4, lambda_=0.1, solver="exact").status == "converged"


def test_functions_may_write_to_their_argument():
    def derivative(u):
        u -= 1
        u *= 2
        return u

    writing = Loss(lambda u: np.square(1 - u, out=u), derivative)
    fits = [ppm(X, Y, loss, lambda_=0.05, solver="exact") for loss in (writing, "lssvm")]
    assert_allclose(fits[0].theta, fits[1].theta, atol=1e-5)

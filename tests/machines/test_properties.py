"""What holds for every input."""

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LOSSES, PENALTIES, Objective, sample

from ppmsdr import DivergenceError, ppm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def problems(draw, losses=LOSSES, solvers=("r", "exact")):
    loss = draw(st.sampled_from(losses))
    n, p, seed = draw(st.integers(20, 70)), draw(st.integers(2, 30)), draw(st.integers(0, 999))
    options = {
        "loss": loss,
        "penalty": draw(st.sampled_from(PENALTIES)),
        "lambda_": draw(st.sampled_from([0.003, 0.03, 0.3])),
        "H": draw(st.integers(2, 8)),
        "solver": draw(st.sampled_from(solvers)),
    }
    return *sample(n, p, loss, seed, correlation=draw(st.sampled_from([0, 0.5]))), options


def fitted(x, y, **options):
    try:
        return ppm(x, y, **options)
    except DivergenceError:
        reject()


@given(problems([loss for loss in LOSSES if "lssvm" not in loss], ["r"]))
def test_the_objective_never_rises_beyond_the_slack_of_the_line_search(problem):
    x, y, options = problem
    path = ppm(x, y, line_search=True, **options).objective
    assert (np.diff(path) <= 1e-10 * (1 + np.abs(path[:-1]))).all()


@given(problems(["asls", "qr", "wlogit", "wl2svm", "wsvm"]))
def test_the_recorded_objective_is_q(problem):
    x, y, options = problem
    fit = ppm(x, y, line_search=True, standardize=False, **options)
    objective = Objective(x, y, fit.loss, fit.lambda_, fit.penalty, H=fit.H)
    assert fit.objective[-1] == pytest.approx(objective(fit.theta), rel=1e-8)


@given(problems(solvers=["r"]), st.randoms())
def test_row_order_does_not_matter(problem, random):
    x, y, options = problem
    order = random.sample(range(len(y)), len(y))
    # Few iterations, since a run near divergence magnifies rounding without limit.
    fit, shuffled = (fitted(x[rows], y[rows], max_iter=5, **options) for rows in (..., order))
    assert_allclose(shuffled.theta, fit.theta, atol=1e-6 * np.abs(fit.theta).max())


@settings(max_examples=40)
@given(problems(solvers=["exact"]), st.randoms())
def test_row_order_does_not_change_the_lassos_minimum(problem, random):
    x, y, options = problem
    order, options["penalty"] = random.sample(range(len(y)), len(y)), "grLasso"
    fit, shuffled = (ppm(x[rows], y[rows], **options) for rows in (..., order))
    assert shuffled.objective[-1] == pytest.approx(fit.objective[-1], rel=1e-6)


@given(problems())
def test_evectors_are_orthonormal_and_rebuild_m(problem):
    x, y, options = problem
    fit = fitted(x, y, **options)
    assert_allclose(fit.evectors.T @ fit.evectors, np.eye(fit.p), atol=1e-12)
    rebuilt = fit.evectors * fit.evalues @ fit.evectors.T
    slopes = fit.theta[1:]
    if fit.solver == "r":
        assert_allclose(rebuilt, slopes @ slopes.T, atol=1e-12 * fit.evalues[0])
    else:  # the eigenvalues are the variances of the scores' principal components
        variances = np.linalg.svd((x - x.mean(axis=0)) @ slopes, compute_uv=False) ** 2 / (
            len(x) - 1
        )
        assert_allclose(fit.evalues[: fit.rank], variances[: fit.rank], atol=1e-9 * fit.evalues[0])
    assert_allclose(rebuilt, fit.M, atol=1e-12 * fit.evalues[0])
    assert (np.diff(fit.evalues) <= 0).all()
    assert not fit.evectors[~fit.theta[1:].any(axis=1), : fit.rank].any()


NUMBERS = st.floats(-1e60, 1e60) | st.sampled_from([0.0, 1.0, -1.0])


@settings(max_examples=400)
@given(
    st.data(),
    st.fixed_dictionaries(
        {
            "loss": st.sampled_from(LOSSES),
            "penalty": st.sampled_from(PENALTIES),
            "solver": st.sampled_from(["r", "exact"]),
            "lambda_": st.sampled_from([1e-300, 1e-8, 0.01, 1.0, 1e8, 1e300]),
            "C": st.sampled_from([1e-19, 1e-8, 1.0, 1e8, 1e19]),
            "H": st.integers(2, 5),
        }
    ),
)
def test_any_input_gives_finite_numbers_or_an_error_of_ours(data, options):
    n, p = data.draw(st.integers(2, 9)), data.draw(st.integers(1, 11))
    x = data.draw(arrays(float, (n, p), elements=NUMBERS))
    labels = st.sampled_from([0.0, 1.0]) if options["loss"].startswith("w") else NUMBERS
    y = data.draw(arrays(float, n, elements=labels, fill=st.nothing()))
    before = x.copy(), y.copy()
    try:
        outcome = ppm(x, y, max_iter=20, **options)
    except (ValueError, DivergenceError) as error:
        outcome = error
    if isinstance(outcome, Exception):
        assert any(cause in str(outcome) for cause in ("y is", "two classes", "diverged"))
    else:
        assert all(np.isfinite(part).all() for part in (outcome.theta, outcome.M, outcome.evectors))
    assert_array_equal(x, before[0])
    assert_array_equal(y, before[1])

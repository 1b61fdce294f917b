"""Every recorded R call. docs/coming-from-r.md gives the rules and their reasons."""

import dataclasses
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import Objective, sample
from recorded import inputs, read, without_call

from ppmsdr import ConvergenceWarning, DivergenceError, RDepartureWarning, ppm, ppm_tune
from ppmsdr._machines.solvers.r import surrogate as r_surrogate
from ppmsdr.r import scale, set_seed

FITS, TUNES, DEPARTURES = read("fits.jsonl"), read("tunes.jsonl"), read("departures.json")


def ids(cases):
    return [case["id"] for case in cases]


def fit_with_warnings(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = ppm(*inputs(case), **case["args"])
    return fit, {warning.category for warning in caught}


def assert_same_estimate(fit, expected):
    assert (fit.iter, fit.status) == (expected["iter"], expected["status"])
    theta = np.array(expected["theta"])
    assert_allclose(fit.theta, theta, rtol=0, atol=1e-8 * np.abs(theta).max())


def test_no_recorded_case_is_missing():
    assert (len(FITS), len(TUNES)) == (283, 14)


@pytest.mark.parametrize("case", FITS, ids=ids(FITS))
def test_fit(case):
    departure = DEPARTURES["fits"].get(case["id"], {})
    if "raises" in departure:
        with pytest.raises(DivergenceError):
            fit_with_warnings(case)
        return
    fit, warned = fit_with_warnings(case)
    r = departure or case["r"]
    assert_same_estimate(fit, r)
    assert (RDepartureWarning in warned) == (departure.get("rule") == "D4")
    assert (ConvergenceWarning in warned) == (fit.status == "max.iter")
    assert list(fit.departures) == ([departure["rule"]] if departure else [])
    if departure:
        assert fit.may_differ_from_r
        assert str(fit).endswith(f"({departure['rule']}).")
        return

    if r["objective"] is None:
        assert (fit.objective, fit.n_halving) == (None, None)
    else:
        assert_allclose(fit.objective, r["objective"], rtol=1e-9)
        assert_array_equal(fit.n_halving, np.array(r["n_halving"], dtype=float))

    values, vectors = np.array(r["evalues"]), np.array(r["evectors"])
    assert_allclose(fit.evalues[: len(values)], values, rtol=0, atol=1e-8 * values[0])
    signed = fit.evectors.copy()
    for i in range(len(values)):
        signed[:, i] *= -1 if signed[:, i] @ vectors[:, i] < 0 else 1
        if values[i] > 1e-8 * values[0]:
            assert_allclose(signed[:, i], vectors[:, i], rtol=0, atol=1e-6)

    assert without_call(str(fit).splitlines()) == without_call(r["print"])
    if fit.rank >= min(2, fit.p):
        summary = dataclasses.replace(fit, evectors=signed).summary()
        assert str(summary).splitlines() == r["summary"]


PLAIN = [case for case in FITS if case["id"] not in DEPARTURES["fits"]]


@pytest.mark.parametrize("case", PLAIN[::3], ids=ids(PLAIN[::3]))
def test_fit_when_gram_matrices_would_not_fit_in_memory(case, monkeypatch):
    monkeypatch.setattr(r_surrogate, "gram_allowance", lambda n, m: 0)
    assert_same_estimate(fit_with_warnings(case)[0], case["r"])


@pytest.mark.parametrize("loss", ["logit", "svm", "qr"])
@pytest.mark.parametrize(("n", "correlation"), [(30, 0.9), (60, 0.9), (260, 0.7), (500, 0.9)])
def test_gram_matrices_built_from_earlier_ones_keep_rs_digits(loss, n, correlation, monkeypatch):
    rng, lags = np.random.default_rng(0), np.abs(np.subtract.outer(range(8), range(8)))
    tables = [
        scale(z @ np.linalg.cholesky(correlation**lags).T) for z in rng.standard_t(4, (8, n, 8))
    ]
    samples = [(x, x[:, 0] + 0.3 * rng.standard_normal(n)) for x in tables]
    fits = [ppm(x, y, loss, lambda_=1e-3).theta for x, y in samples]
    monkeypatch.setattr(r_surrogate, "gram_allowance", lambda n, m: 0)
    for (x, y), theta in zip(samples, fits, strict=True):
        afresh = ppm(x, y, loss, lambda_=1e-3).theta
        assert_allclose(theta, afresh, rtol=0, atol=5e-9 * np.abs(afresh).max())


def test_signs_are_mostly_those_of_r():
    agree = []
    for case in PLAIN:
        fit, r = fit_with_warnings(case)[0], case["r"]
        for i, vector in enumerate(np.transpose(r["evectors"])):
            if r["evalues"][i] > 1e-8 * r["evalues"][0]:
                agree.append(fit.evectors[:, i] @ vector > 0)
    assert np.mean(agree) > 0.95


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", TUNES, ids=ids(TUNES))
def test_tuning(case):
    set_seed(case["seed"])
    cv = ppm_tune(*inputs(case), **case["args"])
    r = case["r"]
    assert_array_equal(cv.folds, r["folds"])
    assert_allclose(cv.lambda_, r["lambda_"], rtol=1e-13)
    assert_array_equal(np.isnan(cv.dcor), np.equal(r["min_rank"], 0))
    assert_same_choice(cv, r)
    if not cv.may_differ_from_r:
        assert str(cv).splitlines() == r["print"]


def assert_same_choice(cv, r):
    scored, theirs = ~np.isnan(cv.dcor), np.array(r["dcor"])
    assert_allclose(cv.dcor[scored], theirs[scored], rtol=0, atol=1e-7)
    assert ("R may pick another" in str(cv)) == cv.may_differ_from_r
    if not cv.may_differ_from_r:  # R lets rounding decide a tie
        assert cv.opt_lambda == pytest.approx(cv.lambda_[theirs >= theirs.max() - 1e-10][0])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("loss", ["lssvm", "logit", "svm", "qr"])
@pytest.mark.parametrize("name", ["state.x77", "swiss", "mtcars", "LifeCycleSavings"])
def test_tuning_on_rs_own_data(name, loss):
    table = read("scripts.json")["tunes"][name]
    set_seed(1)
    assert_same_choice(ppm_tune(scale(table["x"]), scale(table["y"]), loss), table["runs"][loss])


def test_a_fit_with_too_few_directions_can_win_as_in_r():
    table = read("scripts.json")["tunes"]["state.x77"]
    cv = ppm_tune(scale(table["x"]), scale(table["y"]), "qr", random_state=1)
    assert (round(cv.opt_lambda, 4), cv.fit.summary().n_selected) == (0.0695, 1)


@pytest.mark.filterwarnings("ignore::ppmsdr.ConvergenceWarning")
@pytest.mark.parametrize("decades", [0, 1, 3])
@pytest.mark.parametrize("shape", [(400, 250), (90, 200)])
def test_the_inverse_root_agrees_with_an_eigendecomposition_on_hard_spectra(shape, decades):
    (n, p), (x, y) = shape, sample(*shape, correlation=0.9)
    x *= np.logspace(0, -decades, p) / 4
    problem = Objective(x, y, "lssvm", 1e-9)
    design = np.c_[np.ones(n), problem.x]
    a = design.T @ design + n * np.cov(design.T) + 1e-3 * np.eye(p + 1)
    values, vectors = np.linalg.eigh(a)
    targets = vectors / np.sqrt(values) @ vectors.T @ design.T @ problem.target
    theta = np.zeros_like(targets)
    for j in range(p + 1):
        z = (targets[j] - a[j] @ theta) / n
        theta[j] = z * max(1 - 1e-9 / np.linalg.norm(z), 0) / 3
    fit = ppm(x, y, lambda_=1e-9, penalty="grLasso", max_iter=1, ridge=1e-3)
    assert_allclose(fit.theta, theta, rtol=0, atol=1e-9 * np.abs(theta).max())

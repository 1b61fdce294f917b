"""Where R returns an artefact or fails needlessly. docs/coming-from-r.md lists the rules.

Those for wlssvm are among the recorded cases of test_agreement_with_r.py.
"""

import re

import numpy as np
import pytest
from oracles import LOSSES, sample

from ppmsdr import DivergenceError, EmptyModelWarning, RDepartureWarning, ppm, ppm_tune
from ppmsdr.r import scale

X, Y = sample(200, 6)


@pytest.mark.parametrize("solver", ["r", "exact"])
@pytest.mark.parametrize("loss", ["lssvm", "logit", "wlssvm"])
def test_an_empty_fit_selects_nothing_and_says_where_a_predictor_enters(loss, solver):
    x, y = sample(200, 6, loss)
    with pytest.warns(EmptyModelWarning, match="too large") as caught:
        fit = ppm(x, y, loss, lambda_=100, solver=solver)
    assert (fit.rank, fit.summary().d, fit.summary().selected_names) == (0, 0, [])
    entry = float(re.search(r"about (\S+)\.$", str(caught[0].message))[1])
    assert ppm(x, y, loss, lambda_=0.8 * entry, solver=solver).rank > 0


def test_an_empty_fit_blames_a_line_search_that_could_not_leave_zero():
    with pytest.warns(EmptyModelWarning, match="line search"):
        ppm(1e4 * X, Y, "logit")


def test_a_summary_says_when_the_rank_cut_it_short_but_not_when_p_did():
    short = ppm(X, Y > 0, lambda_=1e-4).summary(3)
    assert short.d == 1
    assert "rank 1" in str(short)
    assert "rank" not in str(ppm(X[:, :2], Y, lambda_=1e-4).summary(3))


@pytest.mark.filterwarnings("ignore:The best lambda")
def test_tuning_caps_d_and_never_picks_an_empty_fit():
    assert ppm_tune(X, Y > 0).d == 1
    assert ppm_tune(X, Y, d=5, H=4).d == 3
    cv = ppm_tune(X, Y, lambda_=[10, 1e-3])
    assert np.isnan(cv.dcor[0])
    assert cv.opt_lambda == 1e-3
    with pytest.raises(ValueError, match="selects no predictor"):
        ppm_tune(X, Y, lambda_=[10, 20])


def test_divergence_names_the_widest_column_and_the_remedies(boston):
    with pytest.raises(DivergenceError, match=r"'tax'.*Standardise.*solver=\"exact\""):
        ppm(*boston)
    with pytest.raises(ValueError, match="diverged"):
        ppm_tune(*boston)


@pytest.mark.filterwarnings("ignore::ppmsdr.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["asls", "l2svm"])
def test_a_singular_matrix_does_not_stop_a_fit(loss):
    for x, y in [sample(40, 60), (np.c_[X, X[:, 0]], Y)]:
        assert ppm(x, y, loss, lambda_=0.3, line_search=True).theta[1].any()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("loss", LOSSES)
def test_a_constant_column_has_no_slope(loss):
    x, y = sample(200, 4, loss)
    fit = ppm(np.c_[x, np.full(200, 0.1)], y, loss, lambda_=1e-3)
    assert fit.theta[1].any()
    assert not fit.theta[-1].any()


@pytest.mark.filterwarnings("ignore:The best lambda")
def test_the_printout_says_when_r_could_pick_a_barred_candidate():
    # R scores an empty fit on the last two columns, which here are the true ones.
    assert "R may pick another" in str(ppm_tune(X[:, ::-1], Y, lambda_=[10, 1e-5]))
    assert "R may pick another" not in str(ppm_tune(X, Y, lambda_=[10, 1e-5]))


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
@pytest.mark.parametrize(("solver", "one"), [("r", 0.025), ("exact", 1.5)])
@pytest.mark.filterwarnings("ignore:x holds y itself")
def test_spare_eigenvectors_run_from_the_last_zero_row_back(solver, one):
    assert (ppm(X, Y, lambda_=100, solver=solver).evectors == np.eye(6)[::-1]).all()
    fit = ppm(X, X[:, 2], lambda_=one, solver=solver)
    assert np.abs(fit.evectors).argmax(axis=0).tolist() == [2, 5, 4, 3, 1, 0]
    assert fit.transform(X).shape == (200, 1)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [(Y, {"C": 30}, "C = 30 is too large.*Lower C"), (Y / 1000, {"loss": "qr"}, "Standardise y")],
)
def test_divergence_does_not_blame_standardised_columns(y, options, cause):
    with pytest.raises(DivergenceError, match=cause) as error:
        ppm(X, y, lambda_=1e-4, **options)
    assert "tandardise x" not in str(error.value)


def test_a_summary_that_the_rank_cut_short_says_so_after_rs_text():
    fit = ppm(X, Y > 0, lambda_=1e-4)
    assert not fit.may_differ_from_r
    assert not fit.summary(1).may_differ_from_r
    *_, selected, last = str(fit.summary(2)).splitlines()
    assert selected.startswith("Selected variables")
    assert last.endswith("rank 1 (D1).")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("call", "rules"),
    [
        (lambda: ppm_tune(X, Y > 0, lambda_=[1e-3]), ["D2"]),
        (lambda: ppm_tune(X, Y > 0, d=1, lambda_=[1e-3]), []),
        (lambda: ppm_tune(X[:, :1], Y, lambda_=[1e-3]), []),
        (lambda: ppm_tune(*sample(20_002, 2), n_fold=2, lambda_=[1e-3]), ["D2"]),
        (lambda: ppm(X, Y + 9, "asls"), ["D5"]),
        (lambda: ppm(np.c_[X, X[:, 0] - X[:, 1]], Y, "l2svm"), ["D5"]),
        (lambda: ppm(np.c_[X, np.ones(200)], Y > 0, "wlssvm", lambda_=0.03), ["D5"]),
        (lambda: ppm(X, Y + 9, "asls", solver="exact"), []),
    ],
)
def test_each_rule_is_recorded(call, rules):
    result = call()
    assert list(result.departures) == rules
    assert result.may_differ_from_r == bool(rules)
    assert all(rule in str(result).splitlines()[-1] for rule in rules)


@pytest.mark.filterwarnings("ignore:The best lambda", "ignore::ppmsdr.ConvergenceWarning")
def test_wlssvm_warns_only_if_the_choice_or_the_fit_may_differ(wdbc):
    with pytest.warns(RDepartureWarning):
        cv = ppm_tune(scale(wdbc[0]), wdbc[1], "wlssvm", nlambda=4)
    assert "D4" in cv.departures
    assert cv.fit.may_differ_from_r
    x, y = sample(200, 6, "wlssvm", seed=2, correlation=0.5)
    cv = ppm_tune(x, y, "wlssvm", nlambda=5, random_state=1)  # a warning would fail the test
    assert (cv.may_differ_from_r, cv.fit.may_differ_from_r) == (True, False)
    assert "R picks this lambda too" in str(cv)

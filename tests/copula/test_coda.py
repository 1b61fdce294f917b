import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import cp
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from sklearn.linear_model import Lasso
from sklearn.metrics import log_loss, roc_auc_score

from ppmsdr import ConvergenceWarning, EmptyModelWarning, coda, coda_tune, rank_correlation
from ppmsdr.copula import _projection
from ppmsdr.r import scale


def two_classes(n, d, seed=0, share=0.4):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) < share * n
    x = rng.standard_normal((n, d)) + 0.7 * rng.standard_normal((n, 1))
    x[:, :3] += 1.5 * y[:, None]
    return x, y


X, Y = two_classes(80, 6)


def latent(column, y):
    """The rank margins of docs/coda.md at the training values."""
    wins = (1 + np.sign(column[y, None] - column[~y])) / 2
    shift = np.sqrt(2) * ndtri(np.clip(wins.mean(), 0.5 / wins.size, 1 - 0.5 / wins.size))

    def excess(z, level):
        return np.mean(~y) * ndtr(z) + np.mean(y) * ndtr(z - shift) - level

    return [brentq(excess, -20, 20, (level,)) for level in (rankdata(column) - 0.5) / len(y)]


def moments(z, y, correlation):
    """Δ, the clipped covariance and the penalty's weights."""
    sine = {
        "spearman": lambda r: 2 * np.sin(np.pi * r / 6),
        "kendall": lambda r: np.sin(np.pi * r / 2),
    }
    pooled = 0
    for rows in (~y, y):
        matrix = sine.get(correlation, np.array)(pd.DataFrame(z[rows]).corr(correlation).to_numpy())
        pooled += rows.mean() * matrix * np.outer(z[rows].std(axis=0), z[rows].std(axis=0))
    spread = np.sqrt(np.diag(pooled))
    values, vectors = np.linalg.eigh(pooled / np.outer(spread, spread))
    root = spread[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return z[y].mean(axis=0) - z[~y].mean(axis=0), root, z.std(axis=0)


def test_the_worked_example():
    fit = coda([1, 2, 3, 5, 3, 6, 7], [0, 0, 0, 0, 1, 1, 1], lambda_=0.01)
    mapped = fit.rule.margins(np.array([[0.0, 1, 3, 4, 7, 9]]))[0]
    assert fit.rule.margins.shifts == pytest.approx([1.626840], abs=1e-6)
    assert_allclose(
        mapped, [-1.160097, -1.160097, 0.423791, 0.917799, 2.618128, 2.618128], atol=1e-6
    )
    assert fit.rule.weights.item() == pytest.approx(1.581344 / 0.783804, rel=1e-5)
    assert fit.decision_function([4]) == pytest.approx([-0.069211], abs=1e-6)


@pytest.mark.parametrize("nu", [None, 0.05, 5, np.inf])
@pytest.mark.parametrize("correlation", ["spearman", "kendall", "pearson"])
@pytest.mark.parametrize("shape", [(60, 8), (24, 40)], ids=["tall", "wide"])
def test_the_direction_and_the_rule_agree_with_cvxpy(shape, correlation, nu):
    x, y = two_classes(*shape)
    x = x.round(1)
    z = np.transpose([latent(column, y) for column in x.T])
    difference, root, weights = moments(z, y, correlation)
    fit = coda(x, y, 0.02, correlation=correlation, nu=nu)

    beta = cp.Variable(shape[1])
    value = cp.sum_squares(root.T @ beta) / 2 + 0.02 * weights @ cp.abs(beta)
    if nu == np.inf:
        problem = cp.Problem(cp.Minimize(value), [beta @ difference == 1])
    else:
        problem = cp.Problem(
            cp.Minimize(value + (nu or y.var()) / 2 * (beta @ difference - 1) ** 2)
        )
    problem.solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    assert_allclose(fit.coef, beta.value, atol=1e-5)

    midpoint = z[y].mean(axis=0) - difference / 2
    factor = fit.coef @ difference / np.square(fit.coef @ root).sum()
    log_odds = factor * (z - midpoint) @ fit.coef + np.log(y.sum() / (~y).sum())
    if shape[0] > 5 * shape[1]:
        assert_allclose(fit.decision_function(x), log_odds, atol=1e-7)
    else:  # calibrated
        assert_allclose(scale(fit.decision_function(x)), scale(log_odds), atol=1e-6)


def test_the_linear_baseline_is_the_lasso_on_the_label():
    x, y = two_classes(50, 300)
    x *= np.arange(1, 301)
    lasso = Lasso(0.01, tol=1e-13, max_iter=10**6).fit(x / x.std(axis=0), y)
    fit = coda(x, y, 0.01, "none", "pearson")
    assert_allclose(fit.coef * x.std(axis=0), lasso.coef_, atol=1e-7)


def test_moment_margins_are_the_papers_with_the_root_of_the_variance():
    fit, point = coda(X[:, 0], Y, 0.01, "moment"), 0.3
    parts = X[~Y, 0], X[Y, 0]
    spread = np.sqrt(sum(len(part) * part.var() for part in parts) / 80)
    mapped = sum(
        len(part) * (part.mean() + spread * ndtri(np.mean(part <= point))) for part in parts
    )
    assert fit.rule.margins(np.array([[point]])).item() == pytest.approx(mapped / 80)


def test_the_max_norm_projection_is_within_5_per_cent_of_cvxpys():
    matrix = rank_correlation(two_classes(8, 16)[0], "kendall", sine=True)
    projected, converged = _projection.max_norm(matrix)
    variable = cp.Variable((16, 16), PSD=True)
    least = cp.Problem(cp.Minimize(cp.max(cp.abs(variable - matrix)))).solve("CLARABEL")
    assert converged
    assert np.linalg.eigvalsh(projected)[0] > -1e-12
    assert 0.999 * least < np.abs(projected - matrix).max() <= 1.05 * least
    assert np.abs(_projection.clip(matrix) - matrix).max() > 1.05 * least


def test_an_unfinished_projection_warns(monkeypatch):
    monkeypatch.setattr(_projection, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="max-norm"):
        coda(*two_classes(16, 30), 0.1, projection="maxnorm")


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
@given(
    st.integers(12, 60),
    st.integers(3, 25),
    st.integers(0, 999),
    st.sampled_from([0, 1, 6]),
    st.sampled_from(["spearman", "kendall", "pearson"]),
)
def test_invariances(n, d, seed, decimals, correlation):
    x, y = two_classes(n + 20, d, seed)
    x, y = x.round(decimals), np.r_[True, True, False, False, y[4:n]]

    def log_odds(values, labels=y):
        return coda(values[:n], labels, 0.1, correlation=correlation).decision_function(values)

    plain = log_odds(x)
    assert_array_equal(log_odds(np.exp(x)), plain)
    assert_allclose(log_odds(x * (-1) ** np.arange(d)), plain, rtol=1e-5, atol=1e-5)
    assert_allclose(log_odds(x, ~y), -plain, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("margins", ["rank", "moment", "none"])
@pytest.mark.filterwarnings("ignore:x holds y itself")
def test_constant_duplicate_and_separating_columns(margins):
    plain = coda(X, Y, 0.05, margins, "pearson")
    padded = coda(np.c_[X, X[:, 0], np.full(80, 0.1)], Y, 0.05, margins, "pearson")
    assert padded.coef[-1] == 0
    assert_allclose(padded.log_odds, plain.log_odds, atol=1e-6)
    separated = coda(np.c_[X, Y], Y, 0.05, margins)
    assert np.isfinite(separated.log_odds).all()
    assert_array_equal(separated.predict(np.c_[X, Y]), Y)


def test_priors_only_shift_the_log_odds():
    labels = np.where(Y, "ill", "well")
    even, skewed = (coda(X, labels, priors=p) for p in ([0.5, 0.5], {"well": 0.9, "ill": 0.1}))
    assert_allclose(skewed.log_odds - even.log_odds, np.log(9))
    assert_array_equal(skewed.predict(X), skewed.classes[skewed.predict_proba(X).argmax(axis=1)])


def test_an_empty_fit_predicts_from_the_priors():
    with pytest.warns(EmptyModelWarning, match="enters below"):
        fit = coda(X, Y, 5)
    assert_allclose(fit.predict_proba(X[:1]), [[0.6, 0.4]])
    assert "Selected: 0 of 6" in str(fit.summary())


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
@pytest.mark.parametrize("nu", [None, np.inf])
def test_tuning_refits_everything_in_each_fold_and_prefers_the_largest_lambda(nu):
    cv = coda_tune(
        X, Y, np.geomspace(0.5, 0.001, 12), nu=nu, measure="misclassification", random_state=1
    )
    assert_array_equal(np.bincount(cv.folds[Y]), [0, *np.bincount(cv.folds[Y])[1:].clip(3, 4)])
    train = cv.folds != 3
    fits = [coda(X[train], Y[train], lambda_, nu=nu) for lambda_ in cv.lambda_]
    assert_allclose(cv.fold_error[:, 2], [np.mean(f.predict(X[~train]) != Y[~train]) for f in fits])
    assert cv.opt_lambda == cv.lambda_[cv.error < cv.error.min() + 1e-12].max()
    assert_allclose(cv.fit.coef, coda(X, Y, cv.opt_lambda, nu=nu).coef, atol=1e-7)


def test_the_automatic_grid_and_the_number_of_folds():
    tall, wide = coda_tune(X, Y), coda_tune(*two_classes(15, 20))
    assert (len(tall.lambda_), tall.n_fold, wide.n_fold) == (40, 10, 6)
    assert [cv.lambda_[-1] / cv.lambda_[0] for cv in (tall, wide)] == pytest.approx([1e-3, 1e-2])
    assert len(coda(X, Y, 0.999 * tall.lambda_[0]).selected) == 1


def test_nu_only_relabels_the_tuned_path():
    plain, road = (coda_tune(X, Y, nu=nu, random_state=1).fit for nu in (None, np.inf))
    assert_allclose(road.log_odds, plain.log_odds, atol=1e-5)


def test_pearson_takes_more_features_than_a_square_matrix_may_have():
    x, y = two_classes(40, 10_001)
    x[:, 0] += 3 * y
    assert np.abs(coda(x, y, correlation="pearson").coef).argmax() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coda(X, np.arange(80) % 3), "exactly two classes"),
        (lambda: coda(X, np.arange(80) < 1), "at least 2 rows, but True has 1"),
        (lambda: coda_tune(X, np.arange(80) < 2), "at least 3 rows"),
        (lambda: coda_tune(X, Y, folds=Y), "training rows"),
        (lambda: coda(np.where(X > 2, np.nan, X), Y), "missing value"),
        (lambda: coda(X, Y).predict(X[:, :2]), "2 columns"),
        (lambda: coda(pd.DataFrame(X), Y).predict(pd.DataFrame(X).add_prefix("v")), "lacks"),
        (lambda: coda(np.zeros((80, 10_001)), Y), "limit is 10,000"),
        (lambda: coda(X, Y, priors=[0.5, 0.6]), "sum to 1"),
        (lambda: coda(X * 1e-200, Y, margins="none"), "spans only"),
        (lambda: coda(X, Y, nu=0), "nu must be positive"),
        (lambda: coda(X, Y, margins="ranks"), "'rank', 'moment', 'none'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_tuning_finds_a_rare_class():
    x, y = two_classes(4000, 20, share=0.05)
    x[:, :3] -= y[:, None]
    fit = coda_tune(x[:2000], y[:2000]).fit
    assert roc_auc_score(y[2000:], fit.decision_function(x[2000:])) > 0.65


@pytest.mark.parametrize(
    "fit",
    [lambda *data: coda_tune(*data).fit, coda, lambda *data: coda(*data, 0.005)],
    ids=["tuned", "default", "given"],
)
def test_probabilities_beat_a_coin_on_wide_data(fit):
    losses = []
    for seed in range(3):
        x, y = two_classes(1080, 300, seed, share=0.5)
        x[:, :3] -= 0.5 * y[:, None]
        losses.append(log_loss(y[80:], fit(x[:80], y[:80]).predict_proba(x[80:])))
    assert np.mean(losses) < 0.68


def test_the_default_lambda_survives_correlation_and_ignores_the_order_of_rows():
    x, y = two_classes(1400, 10)
    x = 0.05 * x + 0.1 * np.outer(y, np.eye(10)[0]) + two_classes(1400, 5, 1)[0][:, 4:]
    fit = coda(x[:400], y[:400])
    assert np.mean(fit.predict(x[400:]) != y[400:]) < 0.15
    assert_allclose(coda(x[399::-1], y[399::-1]).log_odds[::-1], fit.log_odds, atol=1e-5)


@pytest.mark.parametrize("margins", ["rank", "moment", "none"])
def test_a_column_constant_up_to_rounding_is_constant(margins):
    assert coda(np.c_[X, np.where(Y, 0.3, 0.1 + 0.2)], Y, 0.01, margins).coef[-1] == 0


@pytest.mark.parametrize("shape", [(80, 6), (24, 40)])
@pytest.mark.parametrize("lambda_", [1e-12, 1e-300])
def test_a_tiny_lambda_with_an_infinite_nu(shape, lambda_):
    x, y = two_classes(*shape)
    assert np.mean(coda(x, y, lambda_, nu=np.inf).predict(x) == y) > 0.6


def test_many_folds_take_no_memory_for_their_training_rows():
    x, y = two_classes(3000, 1)
    tracemalloc.start()
    coda_tune(x, y, [0.01], "none", "pearson", n_fold=600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * x.nbytes / 4


def test_a_value_in_a_wide_gap_joins_the_nearer_class():
    rng, rare = np.random.default_rng(0), np.r_[np.arange(300) < 6, np.ones(500, dtype=bool)]
    x = rng.standard_normal((800, 3)) + np.outer(rare, [20, 0, 0])
    fit = coda(x[:300], rare[:300])
    assert fit.predict(x[300:]).all()
    assert fit.predict([[5, 0, 0], [15, 0, 0]]).tolist() == [False, True]


@pytest.mark.parametrize("fit", [coda, lambda x, y: coda_tune(x, y).fit])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_copies_share_a_fold_and_make_no_noise_certain(fit):
    x, new = np.random.default_rng(0).standard_normal((2, 40, 300))
    chances = fit(x.repeat(2, axis=0), (np.arange(40) % 2).repeat(2)).predict_proba(new)
    assert chances.max(axis=1).mean() < 0.8

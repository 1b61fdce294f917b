"""A small fit, computed anew from the formulas of docs/auto-model.md and from nothing else."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats
from scipy.special import expit

from ppmsdr import ppm_auto

N = 201
X = pd.DataFrame(default_rng(0).standard_normal((N, 3)), columns=list("abc"))
INDEX = X["a"] - X["b"] / 2
NOISE = default_rng(1).logistic(size=N)


def log_likelihood(y, mu, log_sigma):
    below = (stats.rankdata(y, "min") - 1) / N
    up_to = stats.rankdata(y, "max") / N
    a, b = (stats.norm.ppf([below, up_to]) - mu) / np.exp(log_sigma)
    return np.log(expit(b) - expit(a) + 0.01 * (up_to - below)).sum()


def smooth_terms(z):
    """1, z and the spline's terms, scaled so that its roughness is their sum of squares."""
    r = np.abs(z - np.median(z))
    u = np.arcsinh(r / (3 * np.median(r))) * np.sign(z - np.median(z))
    knots = [u[np.abs(u).argmax()]]
    while len(knots) < int(8 + N ** (1 / 3)):
        knots.append(u[np.abs(u[:, None] - knots).min(axis=1).argmax()])
    knots = np.array(knots)
    allowed = linalg.null_space([np.ones(len(knots)), knots])
    roughness = allowed.T @ np.abs(knots[:, None] - knots) ** 3 @ allowed
    scaling = allowed @ np.linalg.inv(linalg.cholesky(roughness))
    return np.c_[np.ones(N), z, np.abs(u[:, None] - knots) ** 3 @ scaling]


def cost(terms, theta, precisions, information):
    """θᵀPθ + log det(I + P⁻¹H), with the constant profiled out of H."""
    centred = terms[:, 1:] - np.average(terms[:, 1:], axis=0, weights=information)
    H = centred.T * information @ centred
    log_determinant = np.linalg.slogdet(np.eye(len(H)) + H / precisions[:, None])[1]
    return precisions @ theta[1:] ** 2 + log_determinant


def best_precisions(terms, outputs, scores, information):
    """Those with the highest marginal likelihood, where ℓ is quadratic around the outputs."""
    response = outputs + scores / information
    gram = terms.T * information @ terms

    def loss(precisions):
        theta = np.linalg.solve(gram + np.diag([0, *precisions]), terms.T * information @ response)
        misfit = information @ np.square(response - terms @ theta)
        return misfit + cost(terms, theta, precisions, information)

    n_splines = terms.shape[1] - 2
    taus, lambdas = np.logspace(-2, 3, 11), np.logspace(4, -8, 25)
    return min((np.r_[tau, [lam] * n_splines] for tau in taus for lam in lambdas), key=loss)


def test_the_log_likelihood_and_g_follow_from_the_page():
    y = np.exp(np.tanh(INDEX) * 2 + NOISE / 2).to_numpy()
    fit = ppm_auto(X, y, n_fold=0)
    assert (fit.d, fit.selected_names, fit.y_scale) == (1, ["a", "b"], "normal scores")
    terms = smooth_terms(fit.scores[:, 0])

    def mode(terms, precisions):
        def loss(theta):
            theta = theta.reshape(2, -1)
            penalty = np.vdot(precisions, theta[:, 1:] ** 2)
            return penalty - 2 * log_likelihood(y, *(theta @ terms.T))

        return optimize.minimize(loss, np.zeros(2 * terms.shape[1])).x.reshape(2, -1)

    def informations(log_sigma):
        return [np.exp(-2 * log_sigma) / 3, np.full(N, (np.pi**2 + 3) / 9)]

    normal_scores = stats.norm.ppf((stats.rankdata(y) - 0.5) / N)
    mu, log_sigma = mode(terms, np.ones((2, terms.shape[1] - 1))) @ terms.T
    for _ in range(3):
        standard = (normal_scores - mu) / np.exp(log_sigma)
        scores = [np.tanh(standard / 2) / np.exp(log_sigma), standard * np.tanh(standard / 2) - 1]
        parts = zip([mu, log_sigma], scores, informations(log_sigma), strict=True)
        precisions = np.array([best_precisions(terms, *part) for part in parts])
        theta = mode(terms, precisions)
        mu, log_sigma = theta @ terms.T
    ell = log_likelihood(y, mu, log_sigma)

    # The fit's own link has the same log-likelihood.
    own_mu, own_log_sigma = fit.link.above.latent(fit.scores).T
    assert log_likelihood(y, own_mu, own_log_sigma) == pytest.approx(ell, abs=1)

    parts = zip(theta, precisions, informations(log_sigma), strict=True)
    of_constant = log_likelihood(y, *mode(terms[:, :1], np.empty((2, 0))))
    gain = 2 * (ell - of_constant) - sum(cost(terms, *part) for part in parts)
    k, q, p, s = np.array([1, 2]), 0.05 / 2, 3, 2
    thresholds = stats.chi2.isf(q * k / (p + 1 - (1 - q) * k), 1).sum()
    assert fit.criterion[1] == pytest.approx(gain - thresholds / (1 - (s - 1) / N), abs=2)


def natural_spline(values):
    knots = np.quantile(values, [0, 0.25, 0.5, 0.75, 1], method="nearest")
    allowed = linalg.null_space([np.ones(len(knots)), knots])
    return np.c_[values, np.abs(values[:, None] - knots) ** 3 @ allowed]


@pytest.mark.parametrize("name", X.columns)
def test_an_effect_and_its_error_follow_from_the_page(name):
    y = (INDEX + X["c"] ** 2 / 2 + NOISE).to_numpy()
    others = [natural_spline(X[other].to_numpy()) for other in X.columns.drop(name)]
    design = np.column_stack([X[name], np.ones(N), *others])
    influence = np.linalg.pinv(design)
    w = influence[0]
    h = np.einsum("ij,ji->i", design, influence)
    e = y - design @ (influence @ y)
    s_squared = e @ e / (N - design.shape[1])
    se = max(np.sum(w**2 * e**2 / (1 - h)), s_squared * w @ w) ** 0.5
    assert_allclose(ppm_auto(X, y, n_fold=2).effects.loc[name, ["estimate", "se"]], [w @ y, se])

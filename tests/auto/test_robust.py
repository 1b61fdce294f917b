"""The errors and tests behind the effects, against R's estimatr and against the formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import CubicSpline

from ppmsdr._auto.effects.bends import bends_of
from ppmsdr._auto.effects.filling import filled_by_regression
from ppmsdr._auto.effects.least_squares import Absorbed, LeastSquares
from ppmsdr._auto.effects.robust import Contrasts, Regression
from ppmsdr._input.units import SamplingUnits

REFERENCE = Path(__file__).parents[1] / "reference"
ROWS = pd.read_csv(REFERENCE / "inputs" / "robust.csv")
ESTIMATR = pd.read_csv(REFERENCE / "estimatr.csv", index_col="case")
X = ROWS[["a", "b", "treated"]].to_numpy()
CLUSTERS = ROWS["cluster"].to_numpy()


def regression(x, y, weights=None, clusters=None, factors=()):
    units = SamplingUnits(len(x), weights, clusters, are_declared=clusters is not None)
    ols = LeastSquares(x, Absorbed(units, factors))
    return Regression.of(ols, ols.absorbed.roots * np.asarray(y)[:, None])


def first_slopes(fit, count=3):
    return Contrasts(fit, fit.ols.influence()[:, :count])


def errors(contrasts):
    return np.sqrt(contrasts.covariances[0].diagonal())


def dummies(name):
    return pd.get_dummies(ROWS[name], drop_first=True).to_numpy(float)


CASES = {
    "plain": lambda: regression(X, ROWS["y"]),
    "weights": lambda: regression(X, ROWS["y"], weights=ROWS["weight"].to_numpy()),
    "alone": lambda: regression(X, ROWS["y"]),
    "clusters": lambda: regression(X, ROWS["y"], clusters=CLUSTERS),
    "pairs": lambda: regression(np.c_[X, dummies("pair")], ROWS["y"], clusters=CLUSTERS),
    "crossed": lambda: regression(np.c_[X, dummies("person")], ROWS["y"], clusters=CLUSTERS),
}


@pytest.mark.parametrize("case", CASES)
def test_slopes_errors_and_degrees_of_freedom_are_estimatrs(case):
    contrasts = first_slopes(CASES[case]())
    expected = ESTIMATR.loc[case]
    assert_allclose(contrasts.slopes[:, 0], expected["estimate"], rtol=1e-9)
    assert_allclose(errors(contrasts), expected["std.error"], rtol=1e-9)
    if case not in ("plain", "weights"):  # For HC2, estimatr takes the residuals' freedom.
        assert_allclose([contrasts.df(each) for each in np.eye(3)], expected["df"], rtol=1e-9)


@pytest.mark.parametrize(("case", "factor"), [("pairs", "pair"), ("crossed", "person")])
def test_an_absorbed_factor_gives_nearly_the_errors_of_its_dummies(case, factor):
    fit = regression(X, ROWS["y"], clusters=CLUSTERS, factors=[ROWS[factor].to_numpy()])
    contrasts = first_slopes(fit)
    expected = ESTIMATR.loc[case]
    assert_allclose(contrasts.slopes[:, 0], expected["estimate"], rtol=1e-7)
    assert_allclose(errors(contrasts), expected["std.error"], rtol=0.01)
    assert_allclose([contrasts.df(each) for each in np.eye(3)], expected["df"], rtol=0.01)


@pytest.mark.parametrize(("clusters", "tolerance"), [(None, 1e-9), (CLUSTERS, 0.01)])
def test_a_column_that_is_added_later_counts_as_if_it_had_been_there(clusters, tolerance):
    smaller = regression(X[:, :2], ROWS["y"], clusters=clusters)
    larger = smaller.extended(X[:, 2:], smaller.unexplained(X[:, 2:]))
    influence = np.c_[larger.adjusted(smaller.ols.influence()), larger.influence]
    found = Contrasts(larger.fit, influence)
    expected = first_slopes(regression(X, ROWS["y"], clusters=clusters))
    assert_allclose(found.slopes, expected.slopes)
    assert_allclose(errors(found), errors(expected), rtol=tolerance)


@pytest.mark.parametrize(("clusters", "tolerance"), [(None, 1e-9), (CLUSTERS, 0.01)])
def test_a_column_that_is_left_out_counts_as_if_it_had_never_been_there(clusters, tolerance):
    larger = regression(X, ROWS["y"], clusters=clusters)
    influence = larger.ols.influence()
    found = Contrasts(*larger.reduced(influence[:, [1]], influence[:, [0, 2]]))
    expected = first_slopes(regression(X[:, [0, 2]], ROWS["y"], clusters=clusters), 2)
    assert_allclose(found.slopes, expected.slopes)
    assert_allclose(errors(found), errors(expected), rtol=tolerance)
    assert found.df(np.eye(2)[1]) == pytest.approx(expected.df(np.eye(2)[1]), rel=tolerance)


def test_the_joint_test_is_pustejovsky_and_tiptons():
    design = np.c_[X, np.ones(len(X))]
    influence = np.linalg.pinv(design)[:3].T
    residual_maker = np.eye(len(X)) - design @ np.linalg.pinv(design)
    influence = influence @ np.linalg.inv(np.linalg.cholesky(influence.T @ influence)).T
    maps = []  # from y to each cluster's term
    for rows in np.equal.outer(np.unique(CLUSTERS), CLUSTERS):
        values, vectors = np.linalg.eigh(residual_maker[rows][:, rows])
        maps.append(influence[rows].T @ (vectors / values**0.5) @ vectors.T @ residual_maker[rows])
    blocks = [left @ right.T for left in maps for right in maps]
    eta = 12 / sum(np.trace(P) ** 2 + np.trace(P @ P) for P in blocks)

    terms = np.array(maps) @ ROWS["y"].to_numpy()
    slopes = influence.T @ ROWS["y"].to_numpy()
    wald = slopes @ np.linalg.solve(terms.T @ terms, slopes)
    contrasts = first_slopes(CASES["clusters"]())
    (found,) = contrasts.p_values(np.eye(3), contrasts.covariances, has_floor=False)
    assert found == pytest.approx(stats.f.sf(wald * (eta - 2) / (3 * eta), 3, eta - 2), rel=1e-8)


def test_the_bends_and_a_line_span_scipys_natural_splines():
    values = default_rng(0).lognormal(size=200)
    bends = bends_of(values)
    spline = CubicSpline(bends.knots, [0, 2, -1, 1, 0], bc_type="natural")
    inside = values.clip(*bends.knots[[0, -1]])
    expected = spline(inside) + spline(inside, 1) * (values - inside)
    basis = np.c_[np.ones(200), values, bends.at(values)]
    assert_allclose(basis @ np.linalg.lstsq(basis, expected, rcond=None)[0], expected, atol=1e-8)
    assert_allclose(np.cov(bends.at(values).T, bias=True), np.eye(3), atol=1e-8)


def test_the_gaps_of_one_column_get_its_regression_in_the_complete_rows():
    """That is the maximum of the normal likelihood, even if the gaps follow another column."""
    rng = default_rng(0)
    x = rng.standard_normal((2000, 3)) @ rng.standard_normal((3, 3))
    weights = rng.uniform(0.5, 2, 2000)
    is_missing = x[:, 1] + rng.standard_normal(2000) > 1
    given = x.copy()
    given[is_missing, 0] = np.nan
    others = np.c_[x[:, 1:], np.ones(2000)]
    roots = np.sqrt(weights * ~is_missing)
    slopes = np.linalg.lstsq(others * roots[:, None], x[:, 0] * roots, rcond=None)[0]
    filled = filled_by_regression(given, Absorbed(SamplingUnits(2000, weights)))
    assert_allclose(filled[is_missing, 0], others[is_missing] @ slopes, atol=0.02)
    assert_allclose(filled[~is_missing], x[~is_missing])

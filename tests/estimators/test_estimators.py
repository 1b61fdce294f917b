import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import distance_correlation, sample
from sklearn import config_context
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from ppmsdr import EmptyModelWarning, coda_tune, estimators, ppm
from ppmsdr.estimators import CopulaDiscriminant, PrincipalMachine, PrincipalMachineCV
from ppmsdr.r import scale

X, Y = sample(200, 6)
OTHERS = sorted(set(estimators.__all__) - {"PrincipalMachine", "PrincipalMachineCV"})
WINE = load_wine(return_X_y=True, as_frame=True)
TRANSFORMERS = [PrincipalMachine(), PrincipalMachineCV(), PrincipalMachine(margins="rank")]


def with_two_folds(estimator):
    """That halves the time of the hundreds of fits in the checks."""
    return estimator.set_params(n_fold=2) if "n_fold" in estimator.get_params() else estimator


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [*TRANSFORMERS, *(with_two_folds(getattr(estimators, name)()) for name in OTHERS)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [PrincipalMachine(), PrincipalMachineCV()], ids=str)
def test_in_a_pipeline_a_parallel_search_and_a_pickle(estimator):
    pipeline = make_pipeline(estimator, LogisticRegression()).set_output(transform="pandas")
    name = pipeline.steps[0][0]
    search = GridSearchCV(pipeline, {f"{name}__n_components": [1, 2]}, cv=3, n_jobs=2).fit(*WINE)
    scores = pickle.loads(pickle.dumps(search)).best_estimator_[0].transform(WINE[0][5:])
    assert list(scores.columns) == [f"{name}0", f"{name}1"]
    assert scores.index.equals(WINE[0].index[5:])


def test_two_components_predict_well_from_raw_data(boston, wdbc):
    def score(learner, data, cv=5):
        return cross_val_score(make_pipeline(PrincipalMachineCV(2), learner), *data, cv=cv).mean()

    assert score(LogisticRegression(), wdbc) >= 0.95
    assert score(LogisticRegression(), WINE) >= 0.95
    assert score(KNeighborsRegressor(10), boston, KFold(5, shuffle=True, random_state=0)) >= 0.74


def test_it_is_the_exact_fit_to_standardised_data(boston):
    x, y = boston[0].drop(columns="crim"), boston[1]  # its tail would be capped
    machine = PrincipalMachine(alpha=0.5).fit(x, y)
    fit = ppm(scale(x), y, lambda_=0.5, solver="exact")
    assert_allclose(machine.transform(x), fit.transform(scale(x)), atol=1e-6)
    assert_allclose(machine.transform(x), (x - machine.mean_) @ machine.components_.T, atol=1e-9)
    assert_array_equal(machine.get_support(indices=True), fit.summary().selected)


@pytest.mark.parametrize("names", [["z", "m", "a"], [7.0, -1, 3]])
@pytest.mark.parametrize("count", [2, 3])
def test_units_and_class_names_do_not_matter(count, names):
    x, y = WINE[0].to_numpy(), np.minimum(WINE[1], count - 1)
    plain = PrincipalMachineCV(rule="1se").fit(x, y)
    other = PrincipalMachineCV(rule="1se").fit(x * 10.0 ** np.arange(-6, 7), np.array(names)[y])
    assert 0 < plain.get_support().sum() < 13
    assert_array_equal(other.get_support(), plain.get_support())


@pytest.mark.parametrize("loss", ["asls", "qr"])
def test_the_units_of_y_do_not_matter(loss):
    plain, other = (PrincipalMachine(loss=loss).fit(X, y) for y in (Y, 1e4 * Y + 3))
    assert_allclose(other.components_, plain.components_, atol=1e-4)


@pytest.mark.parametrize("n", [200, 1500])
def test_rank_margins_ignore_increasing_transforms(n):
    x, y = sample(n + 50, 4)
    scores = [
        PrincipalMachineCV(margins="rank").fit(values[:n], y[:n]).transform(values)
        for values in (x, np.exp(x))
    ]
    assert_array_equal(*scores)


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        (Y, {}, ("lssvm", "continuous")),
        ((Y * 20).astype(int), {}, ("lssvm", "continuous")),
        (Y > 0, {}, ("wlogit", "classes")),
        (np.digitize(Y, [-1, 1]), {}, ("lssvm", "classes")),
        (np.digitize(Y, [-1, 1]), {"response": "continuous"}, ("lssvm", "continuous")),
        (np.digitize(Y, [-1, 1]), {"loss": "QR"}, ("qr", "continuous")),
        (pd.Series(np.digitize(Y, [0, Y.max()]), dtype="category"), {}, ("lssvm", "classes")),
        (
            np.digitize(Y, [-1, 1]).astype(str),
            {"loss": "svm", "solver": "r", "alpha": 1e-3},
            ("svm", "classes"),
        ),
    ],
)
def test_the_loss_suits_y(y, options, expected):
    machine = PrincipalMachine(1, **options).fit(X, y)
    assert (machine.loss_, machine.response_) == expected


def test_classes_are_scored_against_one_hot_labels():
    x, y = scale(WINE[0].iloc[:, 5:]).to_numpy(), WINE[1].to_numpy()
    rows = np.arange(len(y))
    search = PrincipalMachineCV(alphas=[0.1], cv=[(rows, rows[::2])]).fit(x, y)
    slopes = ppm(x, y, lambda_=0.1, solver="exact").theta[1:]
    expected = distance_correlation(np.eye(3)[y[::2]], x[::2] @ slopes)
    assert search.cv_results_["split0_test_score"] == pytest.approx([expected])


def test_the_one_standard_error_rule_with_grouped_folds():
    search = PrincipalMachineCV(1, cv=GroupKFold(4), rule="1se")
    search.fit(X, Y + 0.3 * X[:, 5], np.arange(200) // 50)
    results = pd.DataFrame(search.cv_results_)
    best = results.loc[results["mean_test_score"].idxmax()]
    near = results["mean_test_score"] >= best["mean_test_score"] - best["sem_test_score"]
    assert search.alpha_ == results["param_alpha"][near].max() > best["param_alpha"]


def test_a_shortfall_of_components_is_reported():
    with pytest.warns(UserWarning, match="only 2 for this y"):
        assert PrincipalMachine(4).fit_transform(*WINE).shape == (178, 2)
    with pytest.warns(EmptyModelWarning, match="alpha = 99"):
        assert PrincipalMachine(alpha=99).fit_transform(X, Y).shape == (200, 0)


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=str)
@pytest.mark.parametrize("shape", [(20_000, 4), (50, 1000)])
def test_a_fitted_transformer_holds_neither_the_data_nor_a_square_matrix(estimator, shape):
    x, y = sample(*shape)
    options = {"alphas": [1]} if isinstance(estimator, PrincipalMachineCV) else {"alpha": 1}
    machine = type(estimator)(**estimator.get_params() | options | {"n_components": 1})
    assert len(pickle.dumps(machine.fit(x, y))) < x.nbytes / 5


@pytest.mark.parametrize(
    ("estimator", "x", "y", "message"),
    [
        (PrincipalMachine(loss="wsvm"), *WINE, "exactly two classes"),
        (PrincipalMachine(loss="qr"), WINE[0], WINE[1].astype(str), "numeric y"),
        (PrincipalMachine(), WINE[0], WINE[1][::-1], "different order"),
        (PrincipalMachine(), WINE[0].assign(ash="1,5"), WINE[1], "'ash'"),
        (PrincipalMachine(), WINE[0], WINE[1].astype("string").shift(), "missing value in row 0"),
        (PrincipalMachine(), np.arange(1001.0)[:, None], np.arange(1001).astype(str), "limit"),
        (PrincipalMachine(), X, ["a", "b", np.nan, "c"] * 50, "missing value in row 2"),
        (PrincipalMachine(), X, Y.astype(str), "convert it to numbers"),
        (PrincipalMachine(), np.ma.masked_greater(X, 2), Y, "masked"),
        (PrincipalMachine(), X * 1e-200, Y, "spans only"),
        (PrincipalMachine(alpha=0), X, Y, "alpha must be positive"),
        (PrincipalMachineCV(rule="2se"), X, Y, "rule must be"),
        (CopulaDiscriminant(), *WINE, "3 classes"),
    ],
)
def test_bad_input(estimator, x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(x, y)


@pytest.mark.parametrize("options", [{}, {"nu": np.inf, "priors": {"M": 0.1, "B": 0.9}}])
def test_the_classifier_is_coda_tune(wdbc, options):
    classifier = CopulaDiscriminant(**options).fit(*wdbc)
    cv = coda_tune(*wdbc, random_state=0, **options)
    assert classifier.alpha_ == cv.opt_lambda
    assert_array_equal(classifier.predict_proba(wdbc[0]), cv.fit.predict_proba(wdbc[0]))


ALL = [PrincipalMachine(1), PrincipalMachineCV(1), CopulaDiscriminant()]


def outputs(estimator, x):
    return (
        estimator.predict_proba(x)
        if hasattr(estimator, "predict_proba")
        else estimator.transform(x)
    )


@pytest.mark.parametrize("loss", ["lssvm", "asls", "qr"])
@pytest.mark.parametrize("place", ["x", "y"])
def test_one_outlier_does_no_harm(place, loss):
    x, y = X.copy(), Y.copy()
    (x[0] if place == "x" else y)[0] = 99999
    machine = PrincipalMachineCV(1, loss=loss, alphas=8).fit(x, y)
    assert abs(np.corrcoef(machine.transform(X)[:, 0], X[:, 0])[0, 1]) > 0.95
    assert machine.transform(x).max() > 1e4 or place == "y"  # the transform stays linear


@pytest.mark.parametrize("margins", ["none", "rank"])
def test_a_column_constant_up_to_rounding_is_constant(margins):
    x = np.c_[X, np.where(Y > 0, 0.3, 0.1 + 0.2)]
    assert not PrincipalMachine(alpha=1e-3, margins=margins).fit(x, Y).get_support()[-1]


@pytest.mark.parametrize("rest", [0, 1e-3], ids=["tied", "distinct"])
@pytest.mark.filterwarnings("ignore:These values repeat")
def test_rank_margins_keep_rare_values(rest):
    x = sample(20_000, 2)[0] * [1, rest]
    x[:8, 1] = 1
    machine = PrincipalMachine(1, alpha=1e-4, margins="rank").fit(x, x @ [1, 50])
    below, at = machine.transform([[0, np.sort(x[:, 1])[-12]], [0, 1]])
    assert at > below


@pytest.mark.parametrize("estimator", ALL, ids=str)
def test_columns_are_matched_by_name_whatever_the_table(estimator):
    frame = pd.DataFrame(X)
    expected = outputs(estimator.fit(frame, Y > 0), frame)
    assert_allclose(outputs(estimator, frame.iloc[:, ::-1]), expected)
    table = pl.DataFrame(X, schema=list("abcdef"))
    assert_allclose(outputs(estimator.fit(table, pl.Series(Y > 0)), table), expected)
    with pytest.raises(ValueError, match="order"):
        outputs(estimator, table.select(list("fedcba")))


@pytest.mark.parametrize("estimator", ALL, ids=str)
def test_a_failed_fit_leaves_the_estimator_unfitted(estimator):
    with pytest.raises(ValueError, match="class"):
        estimator.fit(X, Y > 0).fit(X, np.ones(200))
    with pytest.raises(NotFittedError):
        outputs(estimator, X)


@pytest.mark.parametrize("searching", [PrincipalMachineCV, CopulaDiscriminant])
def test_routed_groups_spent_splits_and_numpys_seed(searching):
    options = {"n_components": 1} if searching is PrincipalMachineCV else {}
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(searching(cv=GroupKFold(3), **options)).fit(
            X, Y > 0, groups=np.arange(200) % 6
        )
    assert "split2_test_score" in model[0].cv_results_
    spent = searching(cv=KFold(3).split(X), **options).fit(X, Y > 0)
    with pytest.raises(ValueError, match="no splits"):
        spent.fit(X, Y > 0)
    scores = []
    for seed in (1, 1, 2):
        np.random.seed(seed)  # noqa: NPY002
        scores.append(
            searching(random_state=None, **options)
            .fit(X, Y > 0)
            .cv_results_["split0_test_score"][5]
        )
    assert scores[0] == scores[1] != scores[2]


def test_folds_of_one_class_are_scored_together():
    y = X[:, :4] @ [1, 0.8, 0.6, 0.5] > 0
    machine = PrincipalMachineCV(1, cv=LeaveOneGroupOut()).fit(
        X, y, groups=5 * y + np.arange(200) % 5
    )
    assert machine.get_support()[:4].all()


@pytest.mark.parametrize("selector", [SelectFromModel, RFE])
def test_feature_selectors_find_importances(selector):
    assert (
        selector(PrincipalMachine(1))
        .fit(X * 10.0 ** np.arange(6), X[:, 2] + Y / 9)
        .get_support()[2]
    )

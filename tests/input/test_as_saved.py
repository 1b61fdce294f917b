"""Tables as SPSS, Stata and pipelines hand them over."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ppmsdr
from ppmsdr import Surv, ppm, ppm_auto, ppm_stream
from ppmsdr.estimators import PrincipalMachineClassifier, PrincipalMachineRegressor

AGE = default_rng(0).integers(18, 86, 200)
(BMI, OTHER, NOISE) = default_rng(1).standard_normal((3, 200))
X = pd.DataFrame({"age": AGE, "bmi": 26 + 4 * BMI, "other": OTHER})
Y = pd.Series((AGE - 50) / 20 + BMI + NOISE / 2, name="score")
FIRST = np.arange(200) < 6


def search(x, y, **options):
    return ppm_auto(x, y, n_fold=0, **options)


def told(call, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments, **options)
    return " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: ppm(x, y, solver="exact"),
        search,
        lambda x, y: ppm_stream([(x, y)], lambda_=0.1),
        lambda x, y: ppmsdr.coda(x, y > 0, 0.1),
    ],
)
def test_a_code_for_a_missing_value_is_named(call):
    coded = X.assign(age=X["age"].mask(FIRST, 999), bmi=X["bmi"].mask(FIRST[::-1], -99))
    assert "'999 in age', '-99 in bmi'" in told(
        call, coded.assign(yes=np.where(FIRST, 9, AGE % 2)), Y
    )
    assert "9 in yes" in told(call, X.assign(yes=np.where(FIRST, 9, AGE % 2)), Y)


@pytest.mark.parametrize("codes", [(98, 99), (97, 98, 99), (77, 88, 99), (-999, -998), (-9, -8)])
def test_codes_side_by_side_are_named(codes):
    grades = 1.0 + AGE % 4
    grades[: 2 * len(codes) - 1] = np.resize(codes, 2 * len(codes) - 1)
    expected = ", ".join(f"'{code} in grade'" for code in codes)
    assert expected in told(search, X.assign(grade=grades), Y)
    assert told(search, X.assign(percent=np.arange(200) % 100), Y) == ""


def test_a_code_in_y_is_named_but_an_honest_spike_is_not():
    assert "500 in score" in told(search, X, Y.mask(FIRST, 500))
    honest = X.assign(
        wage=np.where(FIRST, 0, 100 + BMI),
        dose=np.array([0, 1, 10, 100])[AGE % 4],
        top=AGE.clip(max=77),
        typo=np.r_[999, OTHER[1:] + NOISE[1:]],
        count=np.exp(2 * NOISE).round(),
    )
    assert told(search, honest, Y.clip(lower=0)) == ""


@pytest.mark.parametrize("name", ["y", "clusters", "weights", "counts"])
def test_rows_in_another_order_are_refused(name):
    given = Surv(np.exp(Y), Y < 2) if name == "y" else X["age"]
    with pytest.raises(ValueError, match=f"x and {name} have the same index labels"):
        ppm_auto(X.sort_values("bmi"), **{"y": Y.to_numpy(), name: given})


def test_censored_times_that_are_indexed_lose_their_labels():
    y, order = Surv(np.exp(Y), Y < 2), np.argsort(BMI)
    assert search(X.iloc[order], y[order]).selected_names[:2] == ["age", "bmi"]
    with pytest.raises(ValueError, match="same index labels"):
        PrincipalMachineRegressor().fit(X.iloc[order], y)


def test_what_is_not_supported_says_so():
    with pytest.raises(TypeError, match=r"Surv\(start, stop, event\) is not supported"):
        Surv(0 * AGE, AGE, FIRST)
    with pytest.raises(ValueError, match="two ways is not supported"):
        ppm_auto(X, Y, clusters=X[["age", "age"]])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_blank_text_is_missing(dtype):
    answer = pd.Series(np.where(Y > 0, "yes", "no")).mask(FIRST, " ").astype(dtype)
    for y in (answer, answer.tolist(), answer.to_numpy(str)):
        fit = search(X, y)
        assert (list(fit.classes), fit.n_left_out) == (["no", "yes"], 6)
    fit = search(X.assign(said=answer), Y)
    assert fit.levels == {3: ["no", "yes"]}
    assert fit.filled["said"] > 0
    with pytest.raises(ValueError, match="missing value in row 0, column 'said'"):
        ppm(X.assign(said=answer), Y, solver="exact")
    assert PrincipalMachineClassifier(n_fold=0).fit(X, answer).score(X, answer) > 0.8


def through_stata(values, labels):
    file = io.BytesIO()
    pd.DataFrame({"q": values}).to_stata(file, write_index=False, value_labels={"q": labels})
    return pd.read_stata(io.BytesIO(file.getvalue()))["q"]


def test_numbers_with_a_few_labels():
    age = through_stata(AGE, {85: "85 or older"})
    for x, y in ((X.assign(age=age), Y), (X[["bmi"]], age)):
        with pytest.raises(TypeError, match=r"'85 or older'.*convert_categoricals=False"):
            ppm_auto(x, y)
    rating = through_stata((2 + Y).round().clip(0, 4).astype(int), {0: "none", 4: "full"})
    model = PrincipalMachineClassifier(n_fold=0).fit(X, rating)
    assert model.classes_.tolist() == [1, 2, 3, "full", "none"]
    assert model.score(X, rating) == np.mean(
        model.classes_[model.predict_proba(X).argmax(1)] == rating
    )


def test_nullable_arrays():
    y = Y.astype("Float64").mask(FIRST)
    assert_allclose(search(X, y.array).basis, search(X[6:], Y[6:]).basis)
    assert PrincipalMachineRegressor(n_fold=0).fit(X, y.array).score(X, y.array) > 0.7
    assert search(X, Surv(np.exp(y).array, (y < 2).array)).n_left_out == 6


def test_text_from_a_column_transformer_gets_the_cure():
    columns = make_column_transformer((StandardScaler(), ["age"]), remainder="passthrough")
    steps = make_pipeline(columns, PrincipalMachineRegressor(n_fold=0))
    x = X.assign(ward=["a", "b"] * 100)
    with pytest.raises(TypeError, match="set_output"):
        steps.fit(x, Y)
    assert steps.set_output(transform="pandas").fit(x, Y).score(x, Y) > 0.7


def test_a_stream_takes_a_numpy_integer_as_the_name_of_y():
    table = X.assign(y=Y).set_axis(np.arange(4), axis=1)
    assert ppm_stream([table], np.int64(3), lambda_=0.1).n == 200


def test_twin_columns_in_extreme_units():
    twins = np.c_[AGE % 2, 1e30 * (AGE % 2)]
    assert ppm_auto(twins, Surv(np.exp(Y), OTHER < 1), d=2, group=[0, 0]).d == 1


def test_all_columns_that_cannot_be_used_are_named_at_once():
    x = X.assign(
        id=[f"p{k}" for k in range(200)], day=pd.Timestamp("2020"), kg=X["age"].astype(str)
    )
    with pytest.raises(ValueError, match=r"(?s)3 columns .*'id'.*identifiers.*'day'.*dates.*'kg'"):
        ppm_auto(x, Y)


def test_an_empty_column_is_never_selected_and_a_tick_box_can_be():
    assert "empty" not in ppm_auto(X.assign(empty=np.nan), Y).selected_names
    assert "tick" not in ppm_auto(X.assign(tick=[1] + [np.nan] * 199), Y).selected_names
    x = X.assign(tick=np.where(OTHER > 0, 1, np.nan)).drop(columns="other")
    fit = ppm_auto(x, y := Y + 4 * (OTHER > 0))
    assert "tick" in fit.selected_names
    assert np.mean((fit.predict(x) - y) ** 2) < 0.5
    assert fit.effects.estimate["tick is missing"] == pytest.approx(-4, abs=0.3)


def test_codes_are_noticed_in_times_and_in_later_batches():
    times = np.where(FIRST, 9999, np.exp(Y / 2))
    assert "9999 in time" in told(search, X, Surv(times, Y < 2))
    coded = X.assign(age=np.where(FIRST[::-1], 999, AGE))
    assert "999 in age" in told(ppm_stream, [(coded[:100], Y[:100]), (coded[100:], Y[100:])])


def test_a_stream_refuses_a_partly_labelled_y():
    y = pd.Series(pd.Categorical(AGE, ordered=True)).cat.rename_categories({AGE.max(): "or older"})
    with pytest.raises(TypeError, match="replaced by labels"):
        ppm_stream([(X.drop(columns="age"), y)])


@pytest.mark.parametrize(
    ("kind", "y"), [(PrincipalMachineRegressor, Y), (PrincipalMachineClassifier, Y > 0)]
)
def test_a_score_checks_the_index_as_a_fit_does(kind, y):
    with pytest.raises(ValueError, match="same index labels"):
        kind().fit(X, y).score(X, y[::-1])


def test_the_text_that_spoils_a_column_of_numbers_is_named():
    with pytest.raises(TypeError, match=r"It also holds '\.'"):
        search(X.assign(age=np.where(FIRST, ".", AGE.astype(str))), Y)


def test_a_negative_code_among_amounts_is_named():
    incomes = np.exp(10 + OTHER)
    assert "-99 in income" in told(search, X.assign(income=np.where(FIRST, -99, incomes)), Y)
    assert "-9 in grade" in told(search, X.assign(grade=np.where(FIRST, -9, AGE % 12)), Y)

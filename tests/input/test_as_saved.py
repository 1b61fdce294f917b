"""Tables as SPSS, Stata and pipelines hand them over."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

import ppmsdr
from ppmsdr import ppm, ppm_auto, ppm_stream

AGE, (BMI, OTHER, NOISE) = (
    default_rng(0).integers(18, 86, 200),
    default_rng(1).standard_normal((3, 200)),
)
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
    assert search(X.iloc[order], y[order]).selected_names == ["age", "bmi"]
    with pytest.raises(ValueError, match="same index labels"):
        PrincipalMachineRegressor().fit(X.iloc[order], y)


def test_what_is_not_supported_says_so():
    with pytest.raises(TypeError, match=r"Surv\(start, stop, event\) is not supported"):
        Surv(0 * AGE, AGE, FIRST)
    with pytest.raises(ValueError, match="two ways is not supported"):
        ppm_auto(X, Y, clusters=X[["age", "age"]])

"""The words of ppm_auto's printout."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from ppmsdr import Surv, ppm_auto

X = pd.DataFrame(default_rng(0).standard_normal((300, 4)), columns=list("abcd"))
NOISE = default_rng(1).standard_normal(300)


def text_of(fit):
    return " ".join(str(fit).split())


@pytest.mark.parametrize(
    ("y", "scale", "words"),
    [
        (np.exp(X["a"] + NOISE), "normal scores", "(numeric; as normal scores)"),
        (X["a"] ** 3 + NOISE / 10, "linear", "(numeric; on its own scale)"),
        (Surv(np.exp(X["a"] ** 3 / 3 + NOISE / 10), NOISE < 2), "log", "; on the log scale)"),
        (X["a"] > NOISE, None, "(2 classes)"),
        (NOISE, None, "(numeric)"),
    ],
)
def test_the_scale_of_y_is_recorded(y, scale, words):
    fit = ppm_auto(X, y, n_fold=0)
    assert fit.y_scale == scale
    assert words in text_of(fit)


def test_roles_are_named_only_if_a_direction_moves_the_spread():
    of_centre = ppm_auto(X, X["a"] + NOISE, n_fold=0)
    assert "moves" not in text_of(of_centre)
    of_both = ppm_auto(X, 3 * X["a"] + np.exp(X["b"]) * NOISE, n_fold=0)
    assert "Dir2 moves the spread of y." in text_of(of_both)
    assert "Dir1 moves" not in text_of(of_both)


def test_only_the_twins_of_selected_predictors_are_named():
    x = X.assign(twin=2 * X["a"], e=X["c"], f=-X["d"])
    text = text_of(ppm_auto(x, X["a"] + NOISE, n_fold=0))
    assert "Not tried: twin (repeats a); 2 columns (repeating another)" in text


def test_a_trend_over_an_ordered_factor_is_called_one():
    x = X.assign(grade=pd.qcut(X["b"], 6, labels=list("uvwxyz"))).drop(columns="b")
    fit = ppm_auto(x, X["a"] + x["grade"].cat.codes / 4 + NOISE, n_fold=2)
    assert fit.trends == ["grade"]
    assert "grade as a trend" in text_of(fit)
    assert "grade[z] (trend)" in text_of(fit)

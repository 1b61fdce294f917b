"""What a user of R types gets a message with the right form."""

import re

import pytest
from oracles import sample

import ppmsdr
from ppmsdr import coda, ppm, ppm_auto, ppm_tune

X, Y = sample(100, 4)


@pytest.mark.parametrize(
    ("function", "name", "advice"),
    [
        (ppm, "lam", "Write lambda_=."),
        (ppm, "lambda", "Write lambda_=."),
        (coda, "lamda", "Write lambda_=."),
        (ppm, "max.iter", "Write max_iter=."),
        (ppm_tune, "lambda.min.ratio", "Write lambda_min_ratio=."),
        (ppm_tune, "nfolds", "Write n_fold=."),
        (ppm_tune, "seed", "Write random_state=."),
        (ppm_auto, "seed", "Write random_state=."),
        (ppm, "seed", "random_state= is an argument of"),
        (ppm, "clusters", "clusters= is an argument of ppm_auto, ppm_stability."),
    ],
)
def test_an_unknown_argument(function, name, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        function(X, Y, **{name: 1})


@pytest.mark.parametrize("name", ["data", "n", "formula"])
def test_an_unrelated_name_gets_no_guess(name):
    with pytest.raises(TypeError, match=f"takes no {name}=.$"):
        ppm(X, Y, **{name: 1})


def test_brackets_on_a_result():
    cv = ppm_tune(X, Y, lambda_=[0.01])
    forms = {"opt.lambda": "Write .opt_lambda.", "lambda.min": "They are .* opt_lambda", 1: "They"}
    for result, key, form in [(cv.fit, "M", "Write .M."), *((cv, *pair) for pair in forms.items())]:
        with pytest.raises(TypeError, match=f"attributes. {form}"):
            result[key]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("set_seed", "from ppmsdr.r import set_seed"),
        ("boston", "from ppmsdr import load_boston"),
        ("plot", "fit.plot()"),
    ],
)
def test_an_import_from_the_wrong_place(name, form):
    with pytest.raises(ImportError, match=re.escape(form)):
        exec(f"from ppmsdr import {name}")
    assert not hasattr(ppmsdr, name)

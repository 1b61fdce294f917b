"""dput. R has read the recorded text: tests/reference/dput.R checks what it holds."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import sample
from recorded import FOLDER

from ppmsdr import Surv, ppm, ppm_auto, ppm_tune
from ppmsdr.r import dput, runif, set_seed


def values():
    set_seed(1)
    table = {
        'say "hi" \\ `x`\n': [0.1, np.nan, -np.inf],
        "größe 😀": pd.array([1, None, -3], "Int64"),
        '"); stop("': ["a'b", None, "NA"],
        "grade": pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True),
        "flag": [True, False, True],
    }
    return {
        "x": runif(6).reshape(3, 2, order="F"),
        "edges": [2.0**-1074, 2.0**-1022, 1.7976931348623157e308, 1e15, -0.0],
        "large": np.array([2**31, 1]),
        "none": np.zeros((0, 2)),
        "named": pd.Series({"a": 1.5}),
        "table": pd.DataFrame(table, ["r1", "r2", "r3"]),
        "plain": pl.DataFrame({"v": [1.0, 2.0]}),
    }


def test_the_text_is_the_one_that_r_has_checked(tmp_path):
    dput(values(), tmp_path / "values.R")
    assert (tmp_path / "values.R").read_text() == (FOLDER / "dput.txt").read_text()


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_number_keeps_all_its_bits(capsys, number):
    dput(number)
    text = capsys.readouterr().out
    assert (float.fromhex(text) if "x" in text else float(text)) == number


def test_results_have_rs_names(capsys):
    cv = ppm_tune(*sample(60, 3), lambda_=[0.01])
    dput(cv)
    text = capsys.readouterr().out
    for name in ("opt.lambda", "lambda", "dcor", "fit", "M", "evectors", "n.halving", "max.iter"):
        assert f'"{name}"' in text
    dput(ppm(*sample(200, 6)).summary())
    assert "c(1L, 2L))" in capsys.readouterr().out  # the selected ones, counted from 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pd.DataFrame({"day": pd.date_range("2020", periods=2)}), "'day' holds datetime"),
        (lambda: np.array([1, "a"], object), "mixed"),
        (lambda: ["a\0b"], "NUL"),
        (lambda: [2**53 + 1], "exactly"),
        (lambda: ppm_auto(*sample(60, 3), n_fold=0), "R has no PPMAuto"),
    ],
)
def test_what_r_cannot_hold_is_refused_and_leaves_no_file(make, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        dput(make(), tmp_path / "x.R")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ([2.0, "lssvm"], 'list(2, "lssvm")'),
        (([1, 2], [3]), "list(c(1L, 2L), 3L)"),
        ([["a", 1], ["b", 2]], 'list(list("a", 1L), list("b", 2L))'),
        ([{"a": 1}], 'list(structure(list(1L), names = "a"))'),
        (["a", None], 'c("a", NA_character_)'),
        (
            Surv([5, 8], [1, 0]),
            "structure(structure(structure(c(5, 8, 1, 0), dim = c(2L, 2L)), "
            'dimnames = list(NULL, c("time", "status"))), type = "right", class = "Surv")',
        ),
    ],
)
def test_mixed_lists_and_censored_times_are_written(value, source, capsys):
    dput(value)
    assert " ".join(capsys.readouterr().out.split()) == source

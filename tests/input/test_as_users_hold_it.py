"""Tables and labels as users hold them give the result of clean data, or a clear error."""

from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import sample
from sklearn.model_selection import cross_val_score

import ppmsdr
from ppmsdr import estimators, ppm, ppm_auto, ppm_kernel, ppm_stream

X = pd.DataFrame(sample(150, 3)[0], columns=list("abc"))
NOISE = np.random.default_rng(5).standard_normal(150)
TOWN = np.array(["north", "south", "east"], dtype=object)[np.arange(150) % 3]
TABLE, Y = X.assign(town=TOWN), X["a"] + 2 * (TOWN == "south") + NOISE / 3
CASES = pd.Series(np.where(X["a"] + NOISE / 3 > 0, "case", "control"))
EXACT = {"solver": "exact", "lambda_": 0.05}

FORMS = {
    "polars": lambda table: pl.DataFrame({name: table[name].tolist() for name in table}),
    "pyarrow": lambda table: pa.table(table),
    "a RecordBatch": lambda table: pa.RecordBatch.from_pandas(table),
    "pandas on pyarrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "a dict": lambda table: table.to_dict("list"),
}
WITH_FACTORS = {
    "ppm": lambda x, y: ppm(x, y, **EXACT).transform(x, 1),
    "ppm_tune": lambda x, y: ppmsdr.ppm_tune(x, y, solver="exact", random_state=1).dcor[1:],
    "ppm_path": lambda x, y: ppmsdr.ppm_path(x, y, nlambda=3).theta,
    "ppm_dimension": lambda x, y: (
        ppmsdr.ppm_dimension(x, y, n_resamples=3, random_state=1).criterion
    ),
    "ppm_stability": lambda x, y: (
        ppmsdr.ppm_stability(x, y, n_resamples=3, random_state=1).frequency
    ),
    "ppm_auto": lambda x, y: ppm_auto(x, y, n_fold=0).predict(x),
    "ppm_kernel": lambda x, y: ppm_kernel(x, y).transform(x, 1),
    "ppm_stream": lambda x, y: ppm_stream([(x, y)]).transform(x, 1),
} | {
    name: lambda x, y, name=name: getattr(estimators, name)(1).fit(x, y).transform(x)
    for name in set(estimators.__all__) - {"CopulaDiscriminant"}
}
OF_NUMBERS = {
    "coda": lambda x, y: ppmsdr.coda(x, y).predict_proba(x),
    "coda_tune": lambda x, y: ppmsdr.coda_tune(x, y, random_state=1).error,
    "CopulaDiscriminant": lambda x, y: estimators.CopulaDiscriminant().fit(x, y).predict_proba(x),
    "npn": lambda x, y: ppmsdr.npn(x),
    "rank_correlation": lambda x, y: ppmsdr.rank_correlation(x),
    "dcor": ppmsdr.dcor,
}


@pytest.mark.parametrize("name", sorted(WITH_FACTORS | OF_NUMBERS))
@settings(max_examples=2)
@given(st.permutations(range(150)), st.sampled_from([object, "category"]))
def test_every_library_gives_the_same_result(name, rows, dtype):
    x = (
        (TABLE.astype({"town": dtype}) if name in WITH_FACTORS else X)
        .iloc[rows]
        .reset_index(drop=True)
    )
    y, run = (Y > 0.5).to_numpy(int)[rows], (WITH_FACTORS | OF_NUMBERS)[name]
    y = Y.to_numpy()[rows] if name == "PrincipalMachineRegressor" else y
    expected = np.asarray(run(x, y))
    for form, convert in FORMS.items():
        column = pl.Series(y) if form == "polars" else pa.array(y) if "arrow" in form else y
        assert_allclose(np.asarray(run(convert(x), column)), expected, atol=1e-6)


@settings(max_examples=10)
@given(st.lists(st.integers(3, 149), max_size=4), st.sampled_from(list(FORMS)))
def test_batches_of_any_size_and_library_give_the_same_fit(cuts, form):
    table, ends = TABLE.assign(y=Y), [0, *sorted(set(cuts)), 150]
    options = {"lambda_": 0.05, "cutoffs": [0, 1]}
    batches = [FORMS[form](table[a:b].reset_index(drop=True)) for a, b in pairwise(ends)]
    whole = ppm_stream([table], "y", **options).theta
    for source in (batches, FORMS["polars"](table).lazy(), duckdb.from_df(table)):
        assert_allclose(ppm_stream(source, "y", **options).theta, whole, atol=1e-6)


@pytest.mark.parametrize(
    "model", [estimators.CopulaDiscriminant(), estimators.PrincipalMachineClassifier(n_fold=0)]
)
def test_classifiers_sort_their_classes(model):
    y = CASES.astype(pd.CategoricalDtype(["control", "case"]))
    assert cross_val_score(model, X, y, cv=2, scoring="roc_auc").min() > 0.9
    nullable = (CASES == "case").astype("boolean")
    assert model.fit(X, nullable).score(X, nullable) > 0.85


def test_a_class_or_a_level_of_weight_0():
    y, weights = np.r_[["absent"], CASES[1:]], np.arange(150) > 0
    chances = estimators.PrincipalMachineClassifier(n_fold=0).fit(X, y, weights).predict_proba(X)
    assert (chances.shape, chances[:, 0].max()) == ((150, 3), 0)
    assert (
        len(
            ppm(TABLE.assign(town=np.r_[["west"], TOWN[1:]]), Y, weights=weights, **EXACT).levels[3]
        )
        == 3
    )


def test_declared_orders_and_nulls_of_polars_and_arrow():
    order = ["control", "case"]
    enum = pl.Series(CASES.tolist()).cast(pl.Enum(order))
    dictionary = pa.array(pd.Categorical(CASES, order))
    assert [list(ppmsdr.coda(X, y).classes) for y in (enum, dictionary)] == [order, order]
    sites = pa.table(X.assign(site=pd.Categorical([None, *[30, 10] * 74, 10], [30, 10])))
    for x in (sites, sites.to_pandas(types_mapper=pd.ArrowDtype)):
        fit = ppm_auto(x, Y, n_fold=0)
        assert fit.levels == {3: [30, 10]}
        assert len(fit.filled) == 1
        with pytest.raises(ValueError, match="missing"):
            ppm(x, Y, **EXACT)


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: ppm(x, Y, **EXACT).transform,
        lambda x: ppm_auto(x, Y, n_fold=0).transform,
        lambda x: estimators.PrincipalMachine(1).fit(x, Y).transform,
    ],
)
def test_an_unseen_level_has_the_average_effect(fit):
    new = X.iloc[[0] * 4].assign(town=["north", "south", "east", "west"])
    with pytest.warns(UserWarning, match="'west'.*average effect"):
        scores = np.asarray(fit(TABLE)(new))
    assert_allclose(scores[3], scores[:3].mean(axis=0))
    declared = fit(TABLE.astype({"town": pd.CategoricalDtype(new["town"])}))
    assert_allclose(np.asarray(declared(new[3:]))[0], scores[3], atol=1e-5)
    with pytest.raises(ValueError, match="has not seen: 1"):
        fit(TABLE)(new.assign(town=1))


def test_an_unseen_level_of_an_unused_factor_passes_in_silence():
    fit = ppm(TABLE, X["a"] + NOISE / 3, solver="exact", lambda_=0.5)
    assert_array_equal(fit.transform(TABLE.assign(town="west"), 1), fit.transform(TABLE, 1))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X.assign(town=np.r_[["north "], TOWN[1:]]), Y, "'north' and 'north '"),
        (X, np.r_[["Case"], CASES[1:]], "differ only in case"),
        (X, (20 + 3 * Y).round().astype(int).astype(str), "numbers written as text"),
    ],
)
def test_labels_that_are_not_what_they_seem(x, y, message):
    for call in (ppm_auto, lambda x, y: ppm_stream([(x, y)])):
        with pytest.raises((TypeError, ValueError), match=message):
            call(x, y)


@pytest.mark.parametrize(
    ("names", "key", "columns"),
    [
        (["u", "v", "v"], "v", [1, 2]),
        ([7, 0, 1], 1, [2]),
        (pd.MultiIndex.from_product([["u"], [1, 2, 3]]), ("u", np.int64(2)), [1]),
    ],
)
def test_a_key_reaches_the_columns_of_its_name(names, key, columns):
    x, y = X.set_axis(names, axis=1), X["a"] + NOISE / 3
    assert ppm_auto(x, y, keep=key, n_fold=0).selected.tolist() == [0, *columns]
    fit = ppm(x, y, solver="exact", lambda_=0.5, penalty_factor={key: 0})
    assert fit.summary().selected.tolist() == [0, *columns]


def test_an_integer_is_no_position_where_names_are_integers():
    with pytest.raises(ValueError, match="does not have: 2"):
        ppm_auto(X.set_axis([7, 0, 1], axis=1), Y, keep=[0, 2])


def test_one_row_as_a_dict_and_numpys_string_type():
    fit = ppm_auto(TABLE, Y, n_fold=0)
    assert_allclose(fit.predict(TABLE.iloc[0].to_dict()), fit.predict(TABLE[:1]))
    text = TOWN.astype(np.dtypes.StringDType()) if hasattr(np.dtypes, "StringDType") else TOWN
    assert list(ppm(X, text, solver="exact", lambda_=1e-4).classes) == ["east", "north", "south"]

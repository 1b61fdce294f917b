import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PENALTIES, sample

from ppmsdr import ppm, ppm_stream, subspace_distance
from ppmsdr.estimators import IncrementalPrincipalMachine, PrincipalMachine

X, Y = sample(6000, 8, correlation=0.3)
CUTOFFS = np.quantile(Y, np.arange(1, 10) / 10)
TABLE = pd.DataFrame(X, columns=list("abcdefgh")).assign(y=Y)


def batches(x, y, count=7, order=None):
    order = np.arange(len(y)) if order is None else order
    return [
        (x.iloc[rows] if hasattr(x, "iloc") else x[rows], y[rows])
        for rows in np.array_split(order, count)
    ]


def assert_same(stream, fit):
    assert_allclose(stream.theta, fit.theta, rtol=0, atol=1e-8)
    assert_allclose(stream.evectors[:, :2], fit.evectors[:, :2], rtol=0, atol=1e-7)


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize(
    "options",
    [
        *({"penalty": name} for name in PENALTIES),
        {"l1_ratio": 0.5, "group": list("abcdabcd")},
        {"standardize": False},
    ],
    ids=str,
)
def test_with_the_same_cutoffs_it_is_the_fit_to_all_rows(options, shift):
    x = X + shift
    stream = ppm_stream(
        batches(x, Y, order=np.argsort(Y)), cutoffs=CUTOFFS, lambda_=0.02, **options
    )
    fit = ppm(x, Y, lambda_=0.02, solver="exact", **options)
    assert_allclose(stream.theta[1:], fit.theta[1:], rtol=0, atol=1e-8)
    assert_allclose(stream.evectors[:, :2], fit.evectors[:, :2], rtol=0, atol=1e-7)


@pytest.mark.parametrize(("loss", "cuts"), [("wlssvm", [0]), ("lssvm", [0]), ("lssvm", [-1, 0.5])])
def test_classes_and_factors_that_arrive_one_at_a_time(loss, cuts):
    y = np.array(list("xyz"))[np.digitize(Y, cuts)]
    x = TABLE.iloc[:, :3].assign(town=pd.cut(X[:, 3], [-9, -1, 0, 9], labels=list("pqr")))
    stream = ppm_stream(batches(x, y, order=np.lexsort([X[:, 3], y])), loss=loss, lambda_=0.005)
    assert_same(stream, ppm(x, y, loss, lambda_=0.005, solver="exact"))


@pytest.mark.parametrize(
    "y", [Y, np.maximum(Y, 0.5), Y.round()], ids=["smooth", "mostly tied", "rounded"]
)
@pytest.mark.parametrize("count", [3, 200])
@pytest.mark.parametrize("ordered", [False, True])
def test_without_cutoffs_it_is_close(y, count, ordered):
    stream = ppm_stream(batches(X, y, count, np.argsort(y) if ordered else None), lambda_=0.001)
    fit = ppm(X, y, lambda_=0.001, solver="exact", response="continuous")
    assert subspace_distance(stream.summary().basis, fit.summary().basis) < 0.05


def test_it_chooses_lambda_and_takes_more_batches_in_bounded_memory(tmp_path):
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    with pd.read_csv(tmp_path / "rows.csv", chunksize=500) as chunks:
        first = ppm_stream(chunks, "y")
    more = pickle.loads(pickle.dumps(first)).update([TABLE.iloc[:, ::-1], TABLE[:0]] * 20, "y")
    assert (first.n, more.n, first.summary().selected_names) == (6000, 126_000, ["a", "b"])
    assert len(more.moments.keys) <= 4096
    assert first.plot().has_data()


@pytest.mark.parametrize("kind", ["table", "pair", "array"])
def test_dask_partitions_are_reduced_on_the_workers(kind, cluster):
    table = dd.from_pandas(TABLE, npartitions=5)
    arguments = {
        "table": (table, "y"),
        "pair": ((table.drop(columns="y"), table["y"]),),
        "array": (da.from_array(X, (1300, 3)), da.from_array(Y, 900)),
    }[kind]
    before = cluster.run(lambda dask_worker: dask_worker.state.executed_count)
    assert_same(
        ppm_stream(*arguments, cutoffs=CUTOFFS, lambda_=0.02),
        ppm(X, Y, lambda_=0.02, solver="exact"),
    )
    assert cluster.run(lambda dask_worker: dask_worker.state.executed_count) != before


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[:9, :3], Y[:9], "3 (columns|features)"),
        (X[:9], Y[:8], "9 rows but y has 8"),
        (X[:9] * np.nan, Y[:9], "NaN"),
        (X[:2], ["a", "b"], "cutoffs|labels"),
    ],
)
def test_a_bad_batch_changes_nothing(x, y, message):
    stream, machine = ppm_stream([(X, Y)]), IncrementalPrincipalMachine().partial_fit(X, Y)
    before = pickle.dumps(stream), machine.transform(X)
    with pytest.raises((TypeError, ValueError), match=f"Batch 2.*({message})"):
        stream.update([(X, Y), (x, y)])
    with pytest.raises((TypeError, ValueError), match=message):
        machine.partial_fit(x, y)
    assert pickle.dumps(stream) == before[0]
    assert_array_equal(machine.transform(X), before[1])


def test_partial_fit_is_the_transformer_on_all_rows():
    machine, x = IncrementalPrincipalMachine(alpha=0.05, cutoffs=CUTOFFS), X * np.arange(1, 9)
    for batch in [(x[:1], Y[:1]), *batches(x[1:], Y[1:])]:
        machine.partial_fit(*batch)
    assert_allclose(machine.transform(x), PrincipalMachine().fit_transform(x, Y), atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batches": iter([])}, "no rows"),
        ({"batches": X, "y": Y}, "Use ppm"),
        ({"batches": [X]}, "must be a pair"),
        ({"batches": [TABLE], "y": "z"}, "has that column"),
        ({"batches": [(X, Y)], "loss": "logit"}, "only moments"),
        ({"batches": [(X, Y)], "cutoffs": [99]}, "one side of every cutoff"),
        ({"batches": [(np.zeros((1, 3001)), [1])]}, "limit is 3,000"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ppm_stream(**arguments)

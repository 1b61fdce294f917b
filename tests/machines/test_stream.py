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


@pytest.mark.parametrize("first_row", [0, 5000])
def test_a_warning_on_a_worker_reaches_the_caller(first_row, cluster):
    table = TABLE.copy()
    table.loc[first_row : first_row + 20, "c"] = 999
    with pytest.warns(UserWarning, match="999 in c"):
        ppm_stream(dd.from_pandas(table, npartitions=5), "y", cutoffs=CUTOFFS, lambda_=0.02)


def test_x_and_y_of_one_dask_frame_stay_paired(tmp_path):
    table, options = TABLE[:1200].assign(key=range(1200)), {"lambda_": 0.01, "cutoffs": CUTOFFS}
    names, expected = list("abcdefgh"), ppm_stream([TABLE[:1200]], "y", **options).theta
    left, right = table.drop(columns="y"), table[["key", "y"]][::-1].reset_index(drop=True)
    dd.from_pandas(table, 12).to_parquet(tmp_path)
    for frame in (
        dd.from_pandas(left, 6).merge(dd.from_pandas(right, 6), on="key"),
        dd.read_parquet(tmp_path),
    ):
        assert_allclose(ppm_stream(frame[names], frame["y"], **options).theta, expected, atol=1e-7)


def test_dask_partitions_behave_as_batches():
    table = TABLE[:601].assign(
        town=np.where(np.arange(601) < 200, np.resize(list("uvw"), 601), "u")
    )
    fits = [
        ppm_stream(source, "y", cutoffs=CUTOFFS)
        for source in ([table], dd.from_pandas(table, chunksize=200))
    ]
    assert_allclose(fits[0].theta, fits[1].theta, atol=1e-7)
    assert fits[0].update(dd.from_pandas(table.iloc[:, ::-1], 2), "y").n == 1202
    assert ppm_stream(dd.from_pandas(TABLE[:40], 40), "y", H=3).n == 40


def test_every_batch_follows_the_first_ones_order_of_y():
    grades = pd.qcut(Y, 3, ["low", "mid", "high"])
    upper = np.flatnonzero(grades != "low")
    parts = [(X, grades), (X[upper], grades[upper].remove_unused_categories())]
    whole = ppm_stream([(X, grades), (X[upper], grades[upper])], lambda_=0.01)
    assert_allclose(ppm_stream(parts, lambda_=0.01).theta, whole.theta)
    with pytest.raises(ValueError, match="Batch 2: y has the ordered levels"):
        ppm_stream(parts[::-1])
    two = pd.Categorical(np.where(Y > 0, "ill", "well"), ["well", "ill"])
    fit = ppm_stream(batches(X, two), lambda_=0.01)
    assert (list(fit.classes), fit.evectors[0, 0] > 0) == (["well", "ill"], True)


@pytest.mark.parametrize("period", [2, 7, 24])
def test_periodic_rows_are_cut_at_their_quantiles(period):
    x, y = sample(4096 * (period - 1) + 20_000 * (period == 2) + 100, 3)
    y -= 10 * (np.arange(len(y)) % period == 0)
    shares = [np.mean(y < cutoff) for cutoff in ppm_stream([(x, y)], lambda_=0.01).cutoffs]
    assert_allclose(shares, np.arange(1, 10) / 10, atol=0.02)


def test_one_outlier_drops_no_predictor_and_flips_no_sign():
    x, y = sample(20_000, 10)
    x[777, 0], y[np.argmin(x[:, 0])] = 100, 1e9
    summary = ppm_stream(batches(x, y, 20)).summary()
    assert {"x1", "x2"} <= set(summary.selected_names)
    assert summary.basis.iloc[0, 0] > 0


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
def test_copies_of_noise_are_not_a_signal():
    x, y = sample(100, 40)[0].round(2), Y[:100].round(2)
    assert ppm_stream([(x, y)] * 5).summary().n_selected <= 3


@pytest.mark.filterwarnings("ignore::ppmsdr.EmptyModelWarning")
def test_copies_are_seen_in_a_few_coarse_columns():
    draws = (sample(200, 4, seed=seed)[0].round(1).repeat(5, axis=0) for seed in range(10))
    assert sum(ppm_stream([(x[:, 1:], x[:, 0])]).rank > 0 for x in draws) <= 3

import _thread
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import pytest
from numpy.testing import assert_array_equal
from oracles import LOSSES, sample
from threadpoolctl import threadpool_info, threadpool_limits
from tqdm import tqdm

import ppmsdr
from ppmsdr import DivergenceError, coda_tune, ppm, ppm_dimension, ppm_stability, ppm_tune
from ppmsdr._input.table import Predictors
from ppmsdr._machines.solvers.r.iteration import RIteration
from ppmsdr._search.jobs import Jobs, one_blas_thread
from ppmsdr.exceptions import warn

pytestmark = pytest.mark.filterwarnings("ignore:The best lambda")
X, Y = sample(300, 6)
RUNS = {
    "tune": lambda **options: ppm_tune(X, Y, "logit", **options).fold_dcor,
    "exact": lambda **options: ppm_tune(X, Y, solver="exact", **options).fold_dcor,
    "dimension": lambda **options: ppm_dimension(X, Y, n_resamples=8, **options).criterion,
    "stability": lambda **options: ppm_stability(X, Y, n_resamples=8, **options).lower,
    "auto": lambda **options: ppmsdr.ppm_auto(X, Y, **options).predict_interval(X),
    "coda": lambda **options: coda_tune(X, Y > 0, measure="brier", **options).fold_error,
}


@pytest.mark.parametrize("name", RUNS)
def test_two_jobs_give_the_serial_result(name):
    assert_array_equal(RUNS[name](random_state=1, n_jobs=2), RUNS[name](random_state=1))


@pytest.mark.parametrize("name", RUNS)
def test_a_dask_cluster_gives_the_serial_result(name, cluster):
    def tasks_done():
        return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_done()
    with joblib.parallel_config(backend="dask"):
        spread = RUNS[name](random_state=1)
    assert tasks_done() > before
    assert_array_equal(spread, RUNS[name](random_state=1))


def test_the_multiprocessing_backend_gives_the_serial_result():
    with joblib.parallel_config("multiprocessing"):
        spread = RUNS["tune"](random_state=1, n_jobs=2, verbose=True)
    assert_array_equal(spread, RUNS["tune"](random_state=1))


def test_a_cluster_gets_x_once_and_not_with_every_task(cluster, monkeypatch):
    sent = []
    monkeypatch.setattr(
        Predictors, "__getstate__", lambda self: sent.append(1) or vars(self), raising=False
    )
    with joblib.parallel_config(backend="dask"):
        ppm_stability(X, Y, lambda_=0.001, n_resamples=40)
    assert 1 <= len(sent) <= 2


@pytest.fixture
def ctrl_c():
    """A shell's background job ignores it, and the fits below would then never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_frees_a_clusters_workers(cluster, ctrl_c):
    threading.Timer(1, _thread.interrupt_main).start()
    with joblib.parallel_config(backend="dask"), pytest.raises(KeyboardInterrupt):
        ppm_tune(10 * X, Y, "qr", max_iter=10**12)
    for worker in cluster.nthreads():  # a busy worker would never answer
        assert cluster.submit(abs, -1, workers=worker, pure=False).result(60) == 1


def test_a_workers_error_reaches_the_caller_with_its_type(cluster):
    # All rows can be split, but the training set that lacks the first fold cannot.
    y = [1] * 19 + [2] + [0] * 80
    folds = [1] * 19 + [2] * 81
    folds[-30:] = [3] * 30
    with (
        joblib.parallel_config(backend="dask"),
        pytest.raises(ValueError, match="so tied") as error,
    ):
        ppm_tune(X[:100], y, folds=folds)
    assert "99% of the rows" in str(error.value)


def test_our_errors_survive_the_trip_from_a_worker(cluster):
    with pytest.raises(DivergenceError):
        cluster.submit(ppm, 100 * X, Y).result()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_concurrent_fits_agree_with_serial_ones_and_restore_the_blas_threads():
    def theta(task):
        return ppm(*sample(400, 8, task[0]), task[0], solver=task[1]).theta

    tasks = [(loss, solver) for loss in LOSSES for solver in ("r", "exact")]
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        assert_array_equal(list(pool.map(theta, tasks)), list(map(theta, tasks)))
        assert threadpool_info() == before


@pytest.mark.parametrize(
    "run",
    [
        lambda x, y: ppm(10 * x, y, "qr", max_iter=10**12),  # R's iteration cycles
        lambda x, y: ppm_tune(10 * x, y, "qr", max_iter=10**12, n_jobs=2),
        lambda x, y: ppm(*sample(300, 200, "w"), "wlssvm", H=1000, lambda_=1e-9, max_iter=10**12),
        lambda x, y: ppm(x, y, "svm", max_iter=10**12, solver="exact", tol=1e-300),
    ],
    ids=["fit", "threads", "wlssvm", "exact"],
)
def test_ctrl_c_stops_a_fit_that_would_never_end(run, ctrl_c):
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            run(X, Y)
    finally:
        timer.cancel()


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


sees_blas = pytest.mark.skipif(not blas_threads(), reason="Accelerate hides its threads")


@pytest.mark.parametrize(
    "run", [lambda: ppm(X, Y), lambda: ppm_tune(X, Y, n_jobs=2)], ids=["fit", "jobs"]
)
@sees_blas
def test_blas_has_one_thread_while_a_solver_runs(run, monkeypatch):
    seen, solve = set(), RIteration.solve
    monkeypatch.setattr(
        RIteration, "solve", lambda *args: seen.update(blas_threads()) or solve(*args)
    )
    with threadpool_limits(2):
        before = blas_threads()
        run()
        assert (seen, blas_threads()) == ({1}, before)


@sees_blas
def test_overlapping_fits_leave_the_users_limit_as_it_was():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        limited = blas_threads()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        before = blas_threads()
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == before
        with threadpool_limits(2):
            assert blas_threads() == limited


@sees_blas
def test_blas_stays_limited_until_the_last_of_overlapping_fits_ends():
    first, second, before = one_blas_thread(), one_blas_thread(), blas_threads()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
        assert blas_threads() == before


def test_n_jobs_comes_from_joblibs_configuration(monkeypatch):
    seen, solve = set(), RIteration.solve
    monkeypatch.setattr(
        RIteration, "solve", lambda *args: seen.add(threading.get_ident()) or solve(*args)
    )
    with joblib.parallel_config(n_jobs=2):
        ppm_tune(X, Y)
    assert len(seen) > 1


@pytest.mark.parametrize(
    ("call", "bars"),
    [
        (partial(ppmsdr.ppm_auto, X, Y), ["Fits", "Finishing"]),
        (partial(ppmsdr.ppm_path, X, Y), ["Path"]),
        (partial(ppmsdr.ppm_stream, [(X, Y)]), ["Batches", "Folds"]),
        (partial(ppmsdr.ppm_dimension, X, Y, n_resamples=5), ["Resamples", "Search"]),
    ],
)
def test_verbose_shows_a_bar_for_each_stage(capsys, call, bars):
    call()
    assert capsys.readouterr() == ("", "")
    call(verbose=True)
    shown = capsys.readouterr().err
    assert [bar for bar in bars if f"{bar}:" in shown] == bars


def test_a_search_reports_its_rounds_within_a_step_of_the_bar(monkeypatch):
    shown = []
    monkeypatch.setattr(tqdm, "set_postfix_str", lambda bar, text, **_: shown.append((bar.n, text)))
    ppmsdr.ppm_auto(X, Y, n_fold=0, verbose=True)
    assert (0, "300 rows, d = 2, 2 selected") in shown


def test_a_warning_in_another_process_reaches_the_caller_once():
    with pytest.warns(UserWarning, match="Look") as caught:
        Jobs(n_jobs=2).run(warn, [("Look.",), ("Look.",)], "Jobs", holds_gil=True)
    assert [each.filename for each in caught] == [__file__]

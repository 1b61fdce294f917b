"""Runs independent jobs through joblib, with BLAS held to one thread."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, TypeVar
from uuid import uuid4

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .._input.arguments import flag, integer
from .._input.call import option
from .._kernels import interrupt

Result = TypeVar("Result")
_bar: ContextVar[tqdm | None] = ContextVar("bar", default=None)


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


def _set_threads(counts: list[tuple[Any, int]]) -> None:
    # threadpoolctl lets only one thread change OpenBLAS, until it leaves a limit's context.
    # This context limits no library, but hands the right on.
    with _libraries("none").limit():
        for blas, count in counts:
            blas.set_num_threads(count)


def _is_shared(blas: Any) -> bool:
    """Whether a limit holds for the whole process. Under OpenMP and MKL it is for one thread."""
    return blas.internal_api != "mkl" and getattr(blas, "threading_layer", None) != "openmp"


class _Limits:
    """The limits on the whole process, which the last of some overlapping fits lifts."""

    lock, users = threading.Lock(), 0
    changed: ClassVar[list[tuple[Any, int]]] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps jobs from oversubscribing the cores, and results from depending on their number."""
    with _Limits.lock:
        libraries = _libraries("blas").lib_controllers
        found = [(blas, count) for blas in libraries if (count := blas.get_num_threads()) != 1]
        if found:
            _set_threads([(blas, 1) for blas, _ in found])
            _Limits.changed += [pair for pair in found if _is_shared(pair[0])]
        _Limits.users += 1
    try:
        yield
    finally:
        with _Limits.lock:
            _Limits.users -= 1
            lifted = [pair for pair in found if not _is_shared(pair[0])]
            if not _Limits.users:
                lifted, _Limits.changed = lifted + _Limits.changed, []
            if lifted:
                _set_threads(lifted)


class _Batch:
    """What the jobs of one call share."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, uuid4().hex

    def __sizeof__(self) -> int:
        # joblib sends an argument to a Dask cluster only once if it says that it is large.
        return 2**20


def _run(batch: _Batch, *task: Any) -> Any:
    interrupt.current.batch = batch.name
    try:
        interrupt.require_wanted()
        with one_blas_thread():
            return batch.function(*task)
    finally:
        interrupt.current.batch = None


def _abandon(name: str) -> None:
    interrupt.abandoned.add(name)


def _job_count(name: str, value: Any) -> int:
    if integer(name, value, -sys.maxsize) == 0:
        raise ValueError("n_jobs cannot be 0. Use 1 for one job at a time, or -1 for all cores.")
    return int(value)


def report(text: str) -> None:
    """Say how far the present step has got, if this thread shows a progress bar."""
    if (bar := _bar.get()) is not None:
        bar.set_postfix_str(text, refresh=False)
        bar.update(0)


@dataclass(frozen=True)
class Jobs:
    """How many jobs run at once, and whether a progress bar shows."""

    n_jobs: int | None = option(None, _job_count)
    verbose: bool = option(False, flag)

    @property
    def count(self) -> int:
        return effective_n_jobs(self.n_jobs)

    def progress(self, steps: Iterable[Result], label: str) -> Iterable[Result]:
        return tqdm(steps, label) if self.verbose else steps

    @contextmanager
    def stage(self, label: str, steps: int) -> Iterator[Callable[[], Any]]:
        """A bar that shows each `report`. Call what this yields after each of the steps."""
        if not self.verbose:
            yield lambda: None
            return
        with tqdm(desc=label, total=steps, miniters=0, smoothing=0) as bar:
            token = _bar.set(bar)
            try:
                yield bar.update
                bar.set_postfix_str("", refresh=False)
            finally:
                _bar.reset(token)

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        label: str,
        prefer: Literal["threads", "processes"] = "threads",
    ) -> list[Result]:
        """``function(*task)`` for each task, in order. Bind the data to `function`.

        Threads suit a job that stays in a kernel, and processes one that often takes the GIL.
        """
        batch, results = _Batch(function), []
        backend = get_active_backend(prefer)[0]
        form = "generator" if backend.supports_return_generator else "list"
        try:
            with one_blas_thread(), self.stage(label, len(tasks)) as advance:
                # Preferring threads would make joblib forget the n_jobs of its parallel_config.
                parallel = Parallel(self.count, prefer=prefer, return_as=form)
                for result in parallel(delayed(_run)(batch, *task) for task in tasks):
                    results.append(result)
                    advance()
            return results
        except BaseException:
            # joblib kills processes, but leaves threads and a Dask cluster's workers running.
            _abandon(batch.name)
            if client := getattr(backend, "client", None):
                client.run(_abandon, batch.name, on_error="ignore")
            raise

"""Runs independent jobs through joblib, with BLAS held to one thread.

joblib and tqdm are slow to import, and a single fit needs neither. So they are imported where used.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar
from uuid import uuid4

from threadpoolctl import LibController, ThreadpoolController

from .._input.arguments import flag, integer
from .._input.call import option
from .._kernels import interrupt
from ..exceptions import Held, release_warnings, with_warnings_held

if TYPE_CHECKING:
    from tqdm import tqdm

Result = TypeVar("Result")
_current_bar: ContextVar[tqdm | None] = ContextVar("bar", default=None)


class _BlasSetting(NamedTuple):
    """A BLAS library, and a number of threads for it."""

    library: LibController
    n_threads: int

    @property
    def is_process_wide(self) -> bool:
        """Whether it holds for all threads. Under OpenMP and MKL, each thread has its own."""
        is_mkl = self.library.internal_api == "mkl"
        uses_openmp = getattr(self.library, "threading_layer", None) == "openmp"
        return not (is_mkl or uses_openmp)


class _ProcessLimit:
    """The state that overlapping uses of `one_blas_thread` share."""

    lock = threading.Lock()
    n_users = 0
    to_restore: ClassVar[list[_BlasSetting]] = []


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    """Find the loaded libraries of one kind. The search is slow, so it is made once."""
    return ThreadpoolController().select(user_api=user_api)


def _multithreaded_blas() -> list[_BlasSetting]:
    """Return the present settings of the BLAS libraries that are not held to one thread."""
    settings = []
    for library in _libraries("blas").lib_controllers:
        n_threads = library.get_num_threads()
        if n_threads != 1:
            settings.append(_BlasSetting(library, n_threads))
    return settings


def _apply(settings: list[_BlasSetting]) -> None:
    """Give each library its number of threads."""
    # threadpoolctl lets only one thread change OpenBLAS, until it leaves a limit's context.
    # This context limits no library, but leaving it lets the next thread make changes.
    with _libraries("none").limit():
        for library, n_threads in settings:
            library.set_num_threads(n_threads)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and restore its settings afterwards.

    This keeps jobs from oversubscribing the cores, and results from depending on their number.
    Fits on several threads may overlap, so only the last to leave restores a process-wide setting.
    """
    with _ProcessLimit.lock:
        previous = _multithreaded_blas()
        if previous:
            _apply([_BlasSetting(setting.library, n_threads=1) for setting in previous])
            _ProcessLimit.to_restore += [setting for setting in previous if setting.is_process_wide]
        _ProcessLimit.n_users += 1
    try:
        yield
    finally:
        with _ProcessLimit.lock:
            _ProcessLimit.n_users -= 1
            to_restore = [setting for setting in previous if not setting.is_process_wide]
            if _ProcessLimit.n_users == 0:
                to_restore += _ProcessLimit.to_restore
                _ProcessLimit.to_restore = []
            if to_restore:
                _apply(to_restore)


class _Batch:
    """The function that the jobs of one call share, and a name by which to stop them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = uuid4().hex

    def __sizeof__(self) -> int:
        # joblib sends an argument to a Dask cluster only once if it says that it is large.
        return 2**20


def _run_job(batch: _Batch, *task: Any) -> tuple[Any, Held]:
    """Run one task on a worker. The kernels stop it if its batch is abandoned."""
    interrupt.current.batch = batch.name
    try:
        interrupt.require_wanted()
        with one_blas_thread():
            return with_warnings_held(batch.function, *task)
    finally:
        interrupt.current.batch = None


def _abandon(batch_name: str) -> None:
    """Tell the jobs of a batch that run in this process to stop."""
    interrupt.abandoned.add(batch_name)


def _check_n_jobs(name: str, value: Any) -> int:
    n_jobs = integer(name, value, -sys.maxsize)
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0. Use 1 for one job at a time, or -1 for all cores.")
    return n_jobs


def _bar(steps: Iterable[Any] | None = None, **options: Any) -> tqdm:
    from tqdm import tqdm

    return tqdm(steps, **options)


def report_progress(text: str) -> None:
    """Say how far the present step has got, if this thread shows a progress bar."""
    bar = _current_bar.get()
    if bar is not None:
        bar.set_postfix_str(text, refresh=False)
        bar.update(0)  # This redraws the bar, but no more often than tqdm allows.


@dataclass(frozen=True)
class Jobs:
    """The number of jobs that run at once, and whether a progress bar shows."""

    n_jobs: int | None = option(None, _check_n_jobs)
    verbose: bool = option(False, flag)

    @property
    def count(self) -> int:
        """The number of workers, once joblib has resolved None or a negative `n_jobs`."""
        from joblib import effective_n_jobs

        return effective_n_jobs(self.n_jobs)

    def progress(self, steps: Iterable[Result], label: str) -> Iterable[Result]:
        """Wrap the steps of a serial loop in a progress bar, if one is wanted."""
        return _bar(steps, desc=label) if self.verbose else steps

    @contextmanager
    def stage(self, label: str, steps: int) -> Iterator[Callable[[], object]]:
        """Show a bar for some steps, and yield the function to call after each of them.

        The bar also shows the text of each `report_progress` that is made meanwhile.
        """
        if not self.verbose:
            yield lambda: None
            return
        with _bar(desc=label, total=steps, miniters=0, smoothing=0) as bar:
            token = _current_bar.set(bar)
            try:
                yield bar.update
                bar.set_postfix_str("", refresh=False)
            finally:
                _current_bar.reset(token)

    def run(
        self,
        function: Callable[..., Result],
        tasks: Sequence[tuple[Any, ...]],
        label: str,
        holds_gil: bool = False,
    ) -> list[Result]:
        """Return ``function(*task)`` for each task, in order.

        Bind large data to `function`, which a cluster receives once, and keep the tasks small.
        Threads suit a job that stays in a kernel. One that often `holds_gil` gets joblib's default,
        which is processes unless the caller has configured it otherwise.
        """
        from joblib.parallel import Parallel, delayed, get_active_backend

        prefer = None if holds_gil else "threads"
        batch = _Batch(function)
        backend, _ = get_active_backend(prefer)
        # A generator lets the bar advance as the results arrive.
        return_as = "generator" if backend.supports_return_generator else "list"
        results = []
        all_held: Held = []
        try:
            with one_blas_thread(), self.stage(label, len(tasks)) as advance:
                # The count is resolved first, because preferring threads would make joblib forget
                # the n_jobs of its parallel_config.
                parallel = Parallel(self.count, prefer=prefer, return_as=return_as)
                for result, held in parallel(delayed(_run_job)(batch, *task) for task in tasks):
                    results.append(result)
                    all_held += held
                    advance()
        except BaseException:
            # joblib kills processes, but leaves threads and a Dask cluster's workers running.
            _abandon(batch.name)
            dask_client = getattr(backend, "client", None)
            if dask_client:
                dask_client.run(_abandon, batch.name, on_error="ignore")
            raise
        release_warnings(all_held)
        return results

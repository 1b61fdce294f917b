"""Runs independent jobs through joblib, with BLAS held to one thread."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .._input.arguments import flag, integer
from .._kernels import interrupt

Result = TypeVar("Result")

_limit_lock = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps jobs from oversubscribing the cores, and results from depending on their number.

    A limit is per thread under OpenMP and MKL, and otherwise only the thread that set it can lift
    it. So each thread restores what it changed, and changes nothing if it sees one thread already.
    """
    with ExitStack() as stack:
        with _limit_lock:
            if any(library.num_threads != 1 for library in _blas().lib_controllers):
                stack.enter_context(_blas().limit(limits=1))
        yield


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


@dataclass(frozen=True)
class Jobs:
    """How many jobs run at once, and whether a progress bar shows."""

    n_jobs: int | None = None
    verbose: bool = False

    def run(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """``function(*task)`` for each task, in order. Bind the data to `function`."""
        batch = _Batch(function)
        try:
            with one_blas_thread():
                queue = tqdm(tasks, unit="job") if self.verbose else tasks
                return Parallel(self.n_jobs, prefer="threads")(
                    delayed(_run)(batch, *task) for task in queue
                )
        except BaseException:
            # joblib kills processes, but leaves threads and a Dask cluster's workers running.
            _abandon(batch.name)
            if client := getattr(get_active_backend()[0], "client", None):
                client.run(_abandon, batch.name, on_error="ignore")
            raise


def check_jobs(n_jobs: Any, verbose: Any) -> Jobs:
    if n_jobs is not None and integer("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs cannot be 0. Use 1 for one job at a time, or -1 for all cores.")
    return Jobs(None if n_jobs is None else int(n_jobs), flag("verbose", verbose))

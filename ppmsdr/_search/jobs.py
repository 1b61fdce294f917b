"""Runs independent jobs through joblib, with BLAS held to one thread."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .._input.arguments import flag, integer
from .._kernels import interrupt

Result = TypeVar("Result")

_limit_lock = threading.Lock()
_limit_holders = 0
_limit: Any = None


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps jobs from oversubscribing the cores, and results from depending on their number.

    The limit is process-wide, so the first caller in sets it and the last one out lifts it.
    """
    global _limit, _limit_holders
    with _limit_lock:
        if _limit_holders == 0:
            _limit = _blas().limit(limits=1)
        _limit_holders += 1
    try:
        yield
    finally:
        with _limit_lock:
            _limit_holders -= 1
            if _limit_holders == 0:
                _limit.restore_original_limits()


@dataclass
class _Batch:
    """Tells jobs on other threads to stop, after Ctrl-C or an error."""

    abandoned: bool = False


def _run(batch: _Batch, function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    interrupt.current.batch = batch
    try:
        with one_blas_thread():
            return function(*task)
    finally:
        interrupt.current.batch = None


@dataclass(frozen=True)
class Jobs:
    """How many jobs run at once, and whether a progress bar shows."""

    n_jobs: int | None = None
    verbose: bool = False

    def run(
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """``function(*task)`` for each task, in order."""
        batch = _Batch()
        try:
            with one_blas_thread():
                results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
                    delayed(_run)(batch, function, task) for task in tasks
                )
                return list(
                    tqdm(results, total=len(tasks), unit="job") if self.verbose else results
                )
        finally:
            batch.abandoned = True


def check_jobs(n_jobs: Any, verbose: Any) -> Jobs:
    if n_jobs is not None and integer("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs cannot be 0. Use 1 for one job at a time, or -1 for all cores.")
    return Jobs(None if n_jobs is None else int(n_jobs), flag("verbose", verbose))

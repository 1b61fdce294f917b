"""The errors and warnings that ppmsdr adds to Python's own."""

import inspect
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

__all__ = ["ConvergenceWarning", "DivergenceError", "EmptyModelWarning", "RDepartureWarning"]

Held = list[tuple[str, type[Warning]]]  # some warnings, each as its message and its category
_held: ContextVar[Held | None] = ContextVar("held", default=None)


class DivergenceError(RuntimeError):
    """R's iteration grew without bound or cycled, so it has no estimate to return."""


class ConvergenceWarning(UserWarning):
    """A solver reached its iteration limit."""


class EmptyModelWarning(UserWarning):
    """A fit selected no predictor."""


class RDepartureWarning(UserWarning):
    """R's answer is an artefact for this input, so the result differs from it."""


class NotValidatedError(ValueError, AttributeError):
    """A field needs the validation folds. It is also an AttributeError, so that hasattr works."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, pointing at the first line outside this package."""
    held = _held.get()
    if held is not None:
        held.append((message, category))
        return
    frame = inspect.currentframe()
    stacklevel = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("ppmsdr."):
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(message, category, stacklevel=stacklevel)


def with_warnings_held(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Held]:
    """Call a function on a worker, and return our warnings with its result.

    The caller would not see them if the worker is another process.
    """
    held: Held = []
    token = _held.set(held)
    try:
        return function(*arguments), held
    finally:
        _held.reset(token)


def release_warnings(held: Held) -> None:
    """Give each different one of some held warnings."""
    for message, category in dict.fromkeys(held):
        warn(message, category)

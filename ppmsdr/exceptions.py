"""The errors and warnings that ppmsdr adds to Python's own."""

import inspect
import warnings

__all__ = ["ConvergenceWarning", "DivergenceError", "EmptyModelWarning", "RDepartureWarning"]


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
    frame = inspect.currentframe()
    stacklevel = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("ppmsdr."):
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(message, category, stacklevel=stacklevel)

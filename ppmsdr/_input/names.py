"""Says which of our names was meant by one that we lack, such as R's spelling of it."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from importlib.util import find_spec
from typing import Any, NoReturn, ParamSpec, TypeVar

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# Two names are alike if difflib's ratio reaches this, as it does where one letter of eight differs.
ALIKE = 0.87
# A name is taken for an abbreviation only if it has so many letters.
SHORTEST_ABBREVIATION = 3
# For each function that checks its names, the first line of help on each of its arguments.
_help_by_function: dict[str, dict[str, str]] = {}


def meant(name: str, known: Iterable[str]) -> list[str]:
    """Return the known name that was most likely meant, in a list that is empty if there is none.

    First comes a name that is equal but for dots, underscores and case. R matches an argument by
    its first letters, so next comes a name with a word that starts so. Last comes a near miss.
    """
    by_plain_form = {_plain(candidate): candidate for candidate in sorted(known, key=len)}
    plain = _plain(name)
    if plain in by_plain_form:
        return [by_plain_form[plain]]
    if len(plain) >= SHORTEST_ABBREVIATION:
        for candidate in by_plain_form.values():
            if f"_{plain}" in f"_{candidate}":
                return [candidate]
    near_misses = get_close_matches(plain, by_plain_form, n=1, cutoff=ALIKE)
    return [by_plain_form[near_miss] for near_miss in near_misses]


def _plain(name: str) -> str:
    return re.sub(r"[._$]", "", name).lower()


def names_checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function refuse an unknown keyword with advice on what to write instead."""
    first_lines = dict(re.findall(r"(\w+) : .*\n( +\w.*)", function.__doc__ or ""))
    parameters = inspect.signature(function).parameters
    help_by_argument = {name: first_lines.get(name, "") for name in parameters}
    _help_by_function[function.__name__] = help_by_argument

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name in kwargs:
            if name not in help_by_argument:
                advice = _advice(name, help_by_argument)
                raise TypeError(f"{function.__name__} takes no {name}=.{advice}")
        return function(*args, **kwargs)

    return checked


def _advice(name: str, help_by_argument: dict[str, str]) -> str:
    """Suggest an argument of this function, or else the functions that take such an argument."""
    help_in_package: dict[str, str] = {}
    for arguments in _help_by_function.values():
        help_in_package |= arguments

    if name in help_in_package:
        candidates = [name]
    else:
        candidates = _meant_arguments(name, help_by_argument)
        candidates = candidates or _meant_arguments(name, help_in_package)
    if not candidates:
        return ""
    likeliest = candidates[0]
    if likeliest in help_by_argument:
        return f" Write {'= or '.join(candidates)}=."
    takers = [taker for taker, arguments in _help_by_function.items() if likeliest in arguments]
    return f" {likeliest}= is an argument of {', '.join(sorted(takers))}."


def _meant_arguments(name: str, help_by_argument: dict[str, str]) -> list[str]:
    """Find arguments by their spelling, or else by a word of R's that their help quotes.

    So "seed" leads to random_state, whose help mentions ``set.seed``.
    """
    quotation = re.compile(rf"``[\w.]*\b{re.escape(name)}``")
    quoting = [argument for argument, text in help_by_argument.items() if quotation.search(text)]
    return meant(name, help_by_argument) or quoting


def refuse_name(name: str) -> NoReturn:
    """Refuse an attribute that the package lacks, and say where to find it.

    An R package has one namespace, so users look in ours for helpers, data sets and methods.
    """
    usages = {method: f"fit.{method}(), on a result" for method in ("plot", "predict", "transform")}
    for module in ("ppmsdr.r", "ppmsdr"):
        for public in sys.modules[module].__all__:
            usages[public] = f"from {module} import {public}"

    message = f"ppmsdr has no {name!r}."
    candidates = [] if name.startswith("_") else meant(name, usages)
    if candidates:
        message += f" Write {usages[candidates[0]]}."
        # An import replaces the message of an AttributeError, while hasattr allows no other error.
        is_import = sys._getframe(1).f_code.co_name == "_handle_fromlist"
        if is_import and not find_spec(f"ppmsdr.{name}"):
            raise ImportError(message)
    raise AttributeError(message)


class WithoutBrackets:
    """A result that answers ``fit["M"]`` with advice, since in R a result is a list."""

    # Otherwise __getitem__ would make a result look like a sequence.
    __iter__ = None

    def __getitem__(self, key: Any) -> Any:
        names = [name for name in dir(self) if not name.startswith("_")]
        candidates = meant(key, names) if isinstance(key, str) else []
        advice = f"Write .{candidates[0]}." if candidates else f"They are {', '.join(names)}."
        raise TypeError(f"The fields of a {type(self).__name__} are attributes. {advice}")

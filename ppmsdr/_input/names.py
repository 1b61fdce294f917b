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

# Names are alike if they differ in about one letter of five.
ALIKE = 0.87
# The arguments of each function that checks its names, with what its help says of them.
_arguments: dict[str, dict[str, str]] = {}


def meant(name: str, known: Iterable[str]) -> list[str]:
    """The known names that are equal but for dots, underscores and case, or else most alike.

    R matches an argument by its first letters, so a name with a word that starts so comes next.
    """
    plain = {_plain(each): each for each in sorted(known, key=len)}
    if (key := _plain(name)) in plain:
        return [plain[key]]
    longer = [each for each, whole in plain.items() if len(key) > 2 and f"_{key}" in f"_{whole}"]
    return [plain[each] for each in longer[:1] or get_close_matches(key, plain, 1, ALIKE)]


def _plain(name: str) -> str:
    return re.sub(r"[._$]", "", name).lower()


def names_checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Python would refuse an unknown argument too, but would not say what to write."""
    described = dict(re.findall(r"(\w+) : .*\n( +\w.*)", function.__doc__ or ""))
    own = {name: described.get(name, "") for name in inspect.signature(function).parameters}
    _arguments[function.__name__] = own

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name in kwargs:
            if name not in own:
                raise TypeError(f"{function.__name__} takes no {name}=.{_advice(name, own)}")
        return function(*args, **kwargs)

    return checked


def _advice(name: str, own: dict[str, str]) -> str:
    every = {key: text for each in _arguments.values() for key, text in each.items()}
    found = [name] if name in every else _meant_argument(name, own) or _meant_argument(name, every)
    if not found:
        return ""
    if found[0] in own:
        return f" Write {'= or '.join(found)}=."
    takers = sorted(function for function, each in _arguments.items() if found[0] in each)
    return f" {found[0]}= is an argument of {', '.join(takers)}."


def _meant_argument(name: str, known: dict[str, str]) -> list[str]:
    """By its spelling, or else an argument whose help quotes that word of R's, such as "seed"."""
    quoted = re.compile(rf"``[\w.]*\b{re.escape(name)}``")
    return meant(name, known) or [key for key, text in known.items() if quoted.search(text)]


def refuse_name(name: str) -> NoReturn:
    """R's packages have one namespace, so users look in ours for helpers, data sets and methods."""
    forms = {each: f"fit.{each}(), on a result" for each in ("plot", "predict", "transform")}
    for module in ("ppmsdr.r", "ppmsdr"):
        forms |= {each: f"from {module} import {each}" for each in sys.modules[module].__all__}
    found = [] if name.startswith("_") else meant(name, forms)
    message = f"ppmsdr has no {name!r}." + (f" Write {forms[found[0]]}." if found else "")
    # An import replaces the message of an AttributeError, while hasattr allows no other error.
    is_import = sys._getframe(1).f_code.co_name == "_handle_fromlist"
    if is_import and found and not find_spec(f"ppmsdr.{name}"):
        raise ImportError(message)
    raise AttributeError(message)


class WithoutBrackets:
    """A result. In R it is a list, so users may write ``fit["M"]``."""

    __iter__ = None  # or __getitem__ would make it look like a sequence

    def __getitem__(self, key: Any) -> Any:
        names = [name for name in dir(self) if not name.startswith("_")]
        found = meant(key, names) if isinstance(key, str) else []
        advice = f"Write .{found[0]}." if found else f"They are {', '.join(names)}."
        raise TypeError(f"The fields of a {type(self).__name__} are attributes. {advice}")

"""Completes docstrings from a glossary, so that text which several share is written once.

A docstring is numpydoc's. It holds only the entries that are its own: `documented` adds the other
parameters and fields, and every default. A bare name in any section stands for the glossary's
entry.
"""

import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from . import glossary

Public = TypeVar("Public")
Entries = dict[str, tuple[str, str]]  # by name: the type, and the indented description
SECTIONS = (
    "Parameters",
    "Returns",
    "Raises",
    "Attributes",
    "See Also",
    "References",
    "Examples",
)
_HEADING = re.compile(r"^([\w ]+)\n-+\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\S+)(?: : (.*?)(?:, (?:default=.*|optional))?)?$((?:\n .*)*)", re.MULTILINE)


def _entries(text: str) -> Entries:
    return {name: (kind, words) for name, kind, words in _ENTRY.findall(text)}


def _sections(public: Any) -> dict[str, str]:
    parts = _HEADING.split(inspect.cleandoc(public.__doc__ or ""))
    return dict(zip(["", *parts[1::2]], (part.strip() for part in parts[::2]), strict=True))


_PARAMETERS, _ATTRIBUTES, _RETURNS, _REFERENCES = map(
    _entries, (glossary.PARAMETERS, glossary.ATTRIBUTES, glossary.RETURNS, glossary.REFERENCES)
)


def _default(value: Any) -> str:
    if value is inspect.Parameter.empty:
        return ""
    return ", optional" if value is None else f", default={value!r}".replace("'", '"')


def _name(key: str) -> str:
    return key.partition(".")[0]


def _listed(endings: dict[str, str], own: Entries, shared: Entries) -> str:
    """An entry for each name, whose type is followed by its ending."""
    found = shared | {_name(key): entry if entry[1] else shared[key] for key, entry in own.items()}
    return "\n".join(
        f"{name} : {found[name][0]}{end}{found[name][1]}" for name, end in endings.items()
    )


def _complete(public: Any, inherited: dict[str, str]) -> None:
    sections = _sections(public)
    own, like = (
        {title: _entries(each.get(title, "")) for title in ("Parameters", "Attributes")}
        for each in (sections, inherited)
    )
    names = list(map(_name, own["Attributes"]))
    if hasattr(public, "_report"):  # a result, which users read and do not construct
        names += [field.name for field in fields(public)]
    else:
        defaults = {
            "**" * (parameter.kind is parameter.VAR_KEYWORD) + name: _default(parameter.default)
            for name, parameter in inspect.signature(public).parameters.items()
            if name != "self"
        }
        sections["Parameters"] = _listed(
            defaults, own["Parameters"], _PARAMETERS | like["Parameters"]
        )
        if "solver" not in defaults:
            sections["Parameters"] = re.sub(r"\n +R's solver.*", "", sections["Parameters"])
    sections["Attributes"] = _listed(
        dict.fromkeys(names, ""), own["Attributes"], _ATTRIBUTES | like["Attributes"]
    )
    if returned := _RETURNS.get(sections.get("Returns", "")):
        sections["Returns"] = "".join(returned)
    if all(key in _REFERENCES for key in sections.get("References", "").split()):
        papers = (_REFERENCES[key][1] for key in sections.get("References", "").split())
        sections["References"] = "\n\n".join(map(inspect.cleandoc, papers))
    parts = (f"{t}\n{'-' * len(t)}\n{sections[t]}" for t in SECTIONS if sections.get(t))
    public.__doc__ = "\n\n".join([sections[""], *parts]) + "\n"


def documented_like(other: Any) -> Callable[[Public], Public]:
    """`documented`, with the entries of another docstring ahead of the glossary's."""

    def decorate(public: Any) -> Any:
        if sys.flags.optimize < 2:  # python -OO strips docstrings
            _complete(public, _sections(other) if other else {})
            for owner in getattr(public, "__mro__", ()):
                for name, method in vars(owner).items():
                    if (
                        inspect.isfunction(method)
                        and name[0] != "_"
                        and "ppmsdr" in method.__module__
                    ):
                        _complete(method, {})
        return public

    return decorate


def documented(public: Public) -> Public:
    """Complete the docstring of a function, or those of a class and its methods."""
    return documented_like(None)(public)

"""Fills the placeholders in docstrings, so that text which several share is written once.

A line such as ``{H} {C}`` stands for those parameters in the glossary, and ``{fit.n}`` for an
attribute.
"""

import inspect
import re
import textwrap
from typing import TypeVar

from . import glossary

Public = TypeVar("Public")

# A line that holds nothing but placeholders.
PLACEHOLDER_LINE = re.compile(r"^(?P<indent> *)(?P<placeholders>(?:\{[\w.]+\} ?)+)$", re.MULTILINE)


def _entries_by_name(section: str, prefix: str = "") -> dict[str, str]:
    """Split a section of the glossary into its entries. Each starts at an unindented line."""
    entries = {}
    for entry in re.split(r"\n(?=\S)", section.strip()):
        name = entry.split()[0].strip("*")  # The name of **params is params.
        entries[prefix + name] = entry
    return entries


ENTRIES = _entries_by_name(glossary.PARAMETERS) | _entries_by_name(glossary.ATTRIBUTES, "fit.")


def _expand(line: re.Match[str]) -> str:
    """Return the entries that a line of placeholders stands for, at the indent of that line."""
    entries = [ENTRIES[placeholder.strip("{}")] for placeholder in line["placeholders"].split()]
    return textwrap.indent("\n".join(entries), line["indent"])


def documented(public: Public) -> Public:
    """Fill the docstring of a function, or those of a class and its own methods."""
    methods = filter(inspect.isfunction, vars(public).values())
    for owner in [public, *methods]:
        if owner.__doc__:  # python -OO strips docstrings.
            owner.__doc__ = PLACEHOLDER_LINE.sub(_expand, owner.__doc__)
    return public

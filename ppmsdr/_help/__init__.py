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

ENTRIES = {
    prefix + entry.split()[0].strip("*"): entry
    for prefix, text in (("", glossary.PARAMETERS), ("fit.", glossary.ATTRIBUTES))
    for entry in re.split(r"\n(?=\S)", text.strip())
}


def _entries(line: re.Match[str]) -> str:
    entries = (ENTRIES[placeholder.strip("{}")] for placeholder in line[2].split())
    return textwrap.indent("\n".join(entries), line[1])


def documented(public: Public) -> Public:
    """Fill the docstring of a function, or those of a class and its own methods."""
    for each in [public, *filter(inspect.isfunction, vars(public).values())]:
        if each.__doc__:  # python -OO strips them
            each.__doc__ = re.sub(r"(?m)^( *)((?:\{[\w.]+\} ?)+)$", _entries, each.__doc__)
    return public

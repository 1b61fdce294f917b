"""A result's printout, which is written once and shown as text or as HTML."""

from html import escape
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from .._input.names import WithoutBrackets


class Table(NamedTuple):
    cells: pd.DataFrame
    numbers: str = "{:.4g}"
    lines: list[str] | None = None  # its text, where that is R's and not pandas'

    def text(self) -> str:
        if self.lines is None:
            return self.cells.to_string(float_format=self.numbers.format)
        return "\n".join(self.lines)

    def html(self) -> str:
        return self.cells.to_html(float_format=self.numbers.format, escape=True, border=0)


Report = list[str | Table]


class Printed(WithoutBrackets):
    def _report(self) -> Report:
        """Its lines, and tables between them."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.text() for part in self._report())

    def _repr_html_(self) -> str:
        pieces = []
        for _, (first, *rest) in groupby(self._report(), type):
            if isinstance(first, Table):
                pieces.append(first.html())
            elif text := "\n".join(map(str, [first, *rest])).strip("\n"):
                pieces.append(f'<p style="white-space: pre-wrap">{escape(text)}</p>')
        # Jupyter would read a name between dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'

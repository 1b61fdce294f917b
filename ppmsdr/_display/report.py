"""A result's printout, which is written once and shown as text or as HTML."""

from html import escape
from typing import NamedTuple

import pandas as pd

from .._input.names import WithoutBrackets


class Table(NamedTuple):
    """A table within a printout."""

    cells: pd.DataFrame
    numbers: str = "{:.4g}"  # the format of a float
    lines: list[str] | None = None  # its text, where that is R's and not pandas'

    def text(self) -> str:
        if self.lines is None:
            return self.cells.to_string(float_format=self.numbers.format)
        return "\n".join(self.lines)

    def html(self) -> str:
        return self.cells.to_html(float_format=self.numbers.format, escape=True, border=0)


Report = list[str | Table]


class Printed(WithoutBrackets):
    """A result that shows its `_report` as text in a console, and as HTML in a notebook."""

    def _report(self) -> Report:
        """Return the lines of the printout, with its tables between them."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.text() for part in self._report())

    def _repr_html_(self) -> str:
        blocks = []
        lines: list[str] = []  # since the last table
        for part in self._report():
            if isinstance(part, Table):
                blocks += [_paragraph(lines), part.html()]
                lines = []
            else:
                lines.append(part)
        blocks.append(_paragraph(lines))
        # Without these classes, Jupyter would read a name between dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _paragraph(lines: list[str]) -> str:
    """Return lines as an HTML paragraph that keeps their spacing, or nothing if they are empty."""
    text = "\n".join(lines).strip("\n")
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>' if text else ""

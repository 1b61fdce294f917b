"""Tables and lists as text and HTML."""

from html import escape

import numpy as np
import pandas as pd

from ..r._printing import format_matrix, wrap

# The one scale on which loadings are shown, in words.
LOADING = "Loading (s.d. of score per s.d. of predictor)"
LOADINGS = "Standardised loadings (s.d. of score per s.d. of predictor)"


def selection_lines(names: list[str], p: int, most: int | None = None) -> list[str]:
    more = f" and {len(names) - most} more" if most is not None and len(names) > most else ""
    return wrap(
        f"Selected variables ({len(names)} of {p}): {', '.join(names[:most]) or 'none'}{more}"
    )


def table_lines(table: pd.DataFrame, any_units: bool = False) -> list[str]:
    """To four decimals, as in R. With `any_units`, to four digits if that would hide a row."""
    values, names = table.to_numpy(), list(map(str, table.index))
    if any_units and values.size and np.abs(values).max(axis=1).min() < 1e-3:
        return (table + 0.0).to_string(float_format="{:.4g}".format).splitlines()
    return format_matrix(values.round(4).T, names, list(table.columns)) if values.size else []


def table_html(
    before: list[str], table: pd.DataFrame, after: list[str], numbers: str = "{:.4f}"
) -> str:
    """A table between two paragraphs. All text is escaped."""
    paragraphs = [f"<p>{'<br>'.join(map(escape, lines))}</p>" for lines in (before, after)]
    body = "" if table.empty else table.to_html(float_format=numbers.format, escape=True)
    # Jupyter would read a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body.join(paragraphs)}</div>'


def grid_line(grid: np.ndarray) -> str:
    return f"Grid: {len(grid)} candidates in [{grid[-1]:.4g}, {grid[0]:.4g}]"

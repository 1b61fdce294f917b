"""Calls, tables and lists as text and HTML."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ..r._printing import format_matrix, wrap


@cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())
    return {parameter.name: parameter.default for parameter in parameters[2:]}


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if np.isscalar(value) or value is None:
        return str(value)
    if isinstance(value, np.random.Generator | np.random.RandomState) or np.size(value) > 6:
        return "..."
    return str(np.asarray(value).tolist())


def call_text(function: Callable[..., Any], arguments: dict[str, Any]) -> str:
    """The call, with the arguments that differ from their defaults."""
    shown = ["x", "y"]
    for name, default in _defaults(function).items():
        value = arguments.get(name, default)
        if value is not default and not (np.isscalar(value) and value == default):
            shown.append(f"{name}={_literal(value)}")
    return f"{function.__name__}({', '.join(shown)})"


def selection_lines(names: list[str], p: int) -> list[str]:
    return wrap(f"Selected variables ({len(names)} of {p}): {', '.join(names) or 'none'}")


def table_lines(table: pd.DataFrame, decimals: int = 4) -> list[str]:
    columns = table.to_numpy().round(decimals).T
    return format_matrix(columns, list(map(str, table.index)), list(table.columns))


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

"""Tables and lists that several printouts share."""

import numpy as np
import pandas as pd

from ..r._printing import format_matrix, wrap
from .report import Table

# The one scale on which loadings are shown, in words.
LOADING = "Loading (s.d. of score per s.d. of predictor)"
LOADINGS = "Standardised loadings (s.d. of score per s.d. of predictor)"


def selection_lines(names: list[str], p: int, most: int | None = None) -> list[str]:
    more = f" and {len(names) - most} more" if most is not None and len(names) > most else ""
    return wrap(
        f"Selected variables ({len(names)} of {p}): {', '.join(names[:most]) or 'none'}{more}"
    )


def r_table(table: pd.DataFrame, any_units: bool = False) -> Table:
    """To four decimals, as in R. With `any_units`, to four digits if that would hide a row."""
    values, names = table.to_numpy(), list(map(str, table.index))
    if any_units and np.abs(values).max(axis=1).min() < 1e-3:
        return Table(table + 0.0)
    lines = format_matrix(values.round(4).T, names, list(table.columns))
    return Table(table.round(4) + 0.0, "{:.4f}", lines)


def grid_line(grid: np.ndarray) -> str:
    return f"Grid: {len(grid)} candidates in [{grid[-1]:.4g}, {grid[0]:.4g}]"

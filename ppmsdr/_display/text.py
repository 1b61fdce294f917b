"""Tables and lists that several printouts share."""

import numpy as np
import pandas as pd

from .._types import Floats
from ..r._printing import format_matrix, wrap
from .report import Table

# The one scale on which loadings are shown, in words.
LOADING = "Loading (s.d. of score per s.d. of predictor)"
LOADINGS = "Standardised loadings (s.d. of score per s.d. of predictor)"
# Four decimals show at most one digit of a number below this.
MIN_LEGIBLE = 1e-3


def selection_lines(names: list[str], p: int, most: int | None = None) -> list[str]:
    """List the selected predictors as R does, but name only the first `most` of them."""
    listed = ", ".join(names[:most]) or "none"
    if most is not None and len(names) > most:
        listed += f" and {len(names) - most} more"
    return wrap(f"Selected variables ({len(names)} of {p}): {listed}")


def r_table(table: pd.DataFrame, any_units: bool = False) -> Table:
    """Lay out a table as R does, rounded to four decimals.

    `any_units` says that each row is in its own predictor's units. If some row is then too small
    to show in four decimals, the whole table gets four significant digits instead.
    """
    values = table.to_numpy()
    # Adding 0 turns −0 into 0.
    if any_units and np.abs(values).max(axis=1).min() < MIN_LEGIBLE:
        return Table(table + 0.0)
    row_names = list(map(str, table.index))
    lines = format_matrix(values.round(4).T, row_names, list(table.columns))
    return Table(table.round(4) + 0.0, numbers="{:.4f}", lines=lines)


def grid_line(grid: Floats) -> str:
    """Describe a decreasing grid of λ in one line."""
    return f"Grid: {len(grid)} candidates in [{grid[-1]:.4g}, {grid[0]:.4g}]"

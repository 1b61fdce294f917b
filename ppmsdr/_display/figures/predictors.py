"""Figures with one row for each predictor."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..._types import Floats, Indices
from .style import COLOURS, GREY, MAX_NAMES, axes, colour, legend, marker, plain, require_selection


def bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    """Draw a bar for each of the values that are largest in size. Zeros are left out."""
    ax, shown = _named_rows(values.index, values.abs().to_numpy(), ax)
    ax.barh(np.arange(len(shown)), values.iloc[shown], color=COLOURS[0])
    ax.set_xlabel(label)
    return ax


def loadings(
    basis: pd.DataFrame, ax: Axes | None, bounds: tuple[pd.DataFrame, pd.DataFrame] | None = None
) -> Axes:
    """Draw the loadings of each predictor, with a marker for each of the d directions.

    A line runs between the lower and the upper `bounds` of each loading, or else to it from 0.
    """
    lower, upper = bounds or (0 * basis, basis)
    d = basis.shape[1]
    sizes = np.abs([basis, lower, upper]).max(axis=(0, 2), initial=0)  # one for each predictor
    ax, shown = _named_rows(basis.index, sizes, ax, rows_per_name=max(1, 0.6 * d))
    if d > 1:  # Shading every other row keeps a predictor's markers together.
        for row in range(1, len(shown), 2):
            ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.12, linewidth=0, zorder=0)
    handles = []
    for k, name in enumerate(basis):
        # The directions share the middle 70% of each row.
        y = np.arange(len(shown)) + 0.7 * (k - (d - 1) / 2) / d
        ax.hlines(y, lower[name].iloc[shown], upper[name].iloc[shown], colors=colour(k))
        handles += ax.plot(basis[name].iloc[shown], y, marker(k), color=colour(k), markersize=5)
    legend(ax, handles, list(basis))
    ax.set_xlabel("Loading")
    return ax


def _named_rows(
    names: pd.Index, sizes: Floats, ax: Axes | None, rows_per_name: float = 1
) -> tuple[Axes, Indices]:
    """Label the y axis with the predictors of largest size, from the top down.

    Return the Axes, and the position in `names` of the predictor on each of the rows 0, 1, ….
    """
    count = int(np.count_nonzero(sizes))
    require_selection(count)
    shown = np.argsort(-sizes, kind="stable")[: min(count, MAX_NAMES)]
    labels = list(map(plain, names[shown]))
    ax = axes(ax, labels, rows_per_name)
    ax.set_yticks(np.arange(len(shown)), labels)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    if count > len(shown):
        ax.set_ylabel(f"The largest {len(shown)} of {count}")
    return ax, shown

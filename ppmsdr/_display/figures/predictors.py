"""Figures with one line for each predictor."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..._types import Floats, Indices
from .style import COLOURS, GREY, MARKERS, MAX_NAMES, axes, legend, plain, require_selection


def bars(values: pd.Series, label: str, ax: Axes | None) -> Axes:
    """The largest values that are not 0."""
    ax, shown = _named_lines(values.index, values.abs().to_numpy(), ax)
    ax.barh(np.arange(len(shown)), values.iloc[shown], color=COLOURS[0])
    ax.set_xlabel(label)
    return ax


def loadings(
    basis: pd.DataFrame, ax: Axes | None, bounds: tuple[pd.DataFrame, pd.DataFrame] | None = None
) -> Axes:
    """Each loading with a line across its interval, or else a line from 0."""
    lower, upper = bounds or (0 * basis, basis)
    d, sizes = basis.shape[1], np.abs([basis, lower, upper]).max(axis=(0, 2), initial=0)
    ax, shown = _named_lines(basis.index, sizes, ax, rows_per_name=max(1, 0.6 * d))
    for row in range(1, len(shown), 2) if d > 1 else []:  # bands keep a predictor's marks together
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.12, linewidth=0, zorder=0)
    handles = []
    for k, name in enumerate(basis):
        colour, marker = COLOURS[k % len(COLOURS)], MARKERS[k % len(MARKERS)]
        heights = np.arange(len(shown)) + 0.7 * (k - (d - 1) / 2) / d
        ax.hlines(heights, lower[name].iloc[shown], upper[name].iloc[shown], colour)
        handles += ax.plot(basis[name].iloc[shown], heights, marker, color=colour, markersize=5)
    legend(ax, handles, list(basis))
    ax.set_xlabel("Loading")
    return ax


def _named_lines(
    names: pd.Index, sizes: Floats, ax: Axes | None, rows_per_name: float = 1
) -> tuple[Axes, Indices]:
    """Axes that list predictors by decreasing size, and the predictors that they list."""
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

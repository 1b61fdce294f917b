"""Figures of the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..._input.arrays import group_sums
from ..._types import Floats, Indices
from .style import COLOURS, GREY, MARKERS, axes, legend, plain

# Beyond this many, points are drawn as one image, which keeps a PDF or SVG small.
MAX_VECTOR_POINTS = 5000


def points(ax: Axes, across: Floats, up: Floats, **style: Any) -> Any:
    many = len(up) > MAX_VECTOR_POINTS
    size, alpha = (4, 0.4) if many else (16, 0.75)
    return ax.scatter(across, up, size, alpha=alpha, linewidths=0, rasterized=many, **style)


def scores(
    values: Floats, y: Floats, name: str, by_class: bool, classes: Any, ax: Axes | None
) -> Axes:
    """One column of scores against y, or two against each other. Classes default to y's values."""
    ax, two = axes(ax), values.shape[1] == 2
    ax.set(xlabel="Dir1", ylabel="Dir2" if two else plain(name))
    if by_class:
        found, codes = np.unique(y, return_inverse=True)
        labels = [f"{name} = {value:g}" for value in found] if classes is None else list(classes)
        (points_by_class if two else histograms_by_class)(ax, values, codes, labels)
    elif two:
        ax.figure.colorbar(points(ax, *values.T, c=y, cmap="viridis"), ax=ax, label=plain(name))
    else:
        points(ax, values[:, 0], y, color=COLOURS[0])
    return ax


def points_by_class(ax: Axes, values: Floats, codes: Indices, classes: Sequence[Any]) -> None:
    handles = []
    for k, size in enumerate(np.bincount(codes)):
        turn, colour = divmod(k, len(COLOURS))
        marker, rare_on_top = MARKERS[(k + turn) % len(MARKERS)], 1 + 1 / size
        style: dict[str, Any] = {"color": COLOURS[colour], "marker": marker, "zorder": rare_on_top}
        handles.append(points(ax, *values[codes == k].T, **style))
    legend(ax, handles, classes)


def histograms_by_class(ax: Axes, values: Floats, codes: Indices, classes: Sequence[Any]) -> None:
    """Each class is drawn to the same area, so that a rare one shows."""
    edges, handles = np.histogram_bin_edges(values, 30), []
    for k, size in enumerate(np.bincount(codes)):
        shares = np.histogram(values[codes == k], edges)[0] / size
        handles.append(
            ax.stairs(shares, edges, fill=True, color=COLOURS[k % len(COLOURS)], alpha=0.6)
        )
    legend(ax, handles, classes)
    ax.set_ylabel("Share of the class")


def slice_means(key: Floats, values: Floats, weights: Floats, count: int) -> Floats:
    """Those of the key and of some columns, in slices of equally many rows. Ties stay together."""
    slices = np.unique(
        np.quantile(key, np.linspace(0, 1, count + 1)[1:-1]).searchsorted(key), return_inverse=True
    )[1]
    return (group_sums(np.c_[key, values].T, slices, weights) / np.bincount(slices, weights)).T


def fitted_and_observed(ax: Axes, fitted: Floats, observed: Floats, labels: Sequence[Any]) -> None:
    """A line for each column after the first, and dots for what was observed."""
    handles = []
    for k in range(1, fitted.shape[1]):
        colour, marker = COLOURS[(k - 1) % len(COLOURS)], MARKERS[(k - 1) % len(MARKERS)]
        handles += ax.plot(fitted[:, 0], fitted[:, k], color=colour, linewidth=2)
        ax.plot(observed[:, 0], observed[:, k], marker, color=colour, markersize=5, alpha=0.8)
    if len(labels) > 1:
        legend(ax, handles, labels)


def diagonal(ax: Axes, predicted: str, observed: str) -> Axes:
    start = sum(ax.get_xlim()) / 2
    ax.axline((start, start), slope=1, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set(xlabel=predicted, ylabel=observed)
    return ax

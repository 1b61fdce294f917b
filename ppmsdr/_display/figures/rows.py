"""Figures of the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from ..._input.arrays import group_sums
from ..._types import Floats, Indices
from .style import COLOURS, GREY, axes, colour, legend, marker, plain

# Beyond this many, points are drawn as one image, which keeps a PDF or SVG small.
MAX_VECTOR_POINTS = 5000
HISTOGRAM_BINS = 30


def points(ax: Axes, across: Floats, up: Floats, **style: Any) -> PathCollection:
    """Draw a scatter plot, with smaller and fainter points if there are many."""
    if len(up) > MAX_VECTOR_POINTS:
        return ax.scatter(across, up, s=4, alpha=0.4, linewidths=0, rasterized=True, **style)
    return ax.scatter(across, up, s=16, alpha=0.75, linewidths=0, rasterized=False, **style)


def scores(
    values: Floats, y: Floats, name: str, by_class: bool, classes: Any, ax: Axes | None
) -> Axes:
    """Draw the rows' scores on one or two directions, together with the response y.

    Two columns of `values` are drawn against each other, and coloured by y. One column is drawn
    against y, or with `by_class` as a histogram for each class. `name` is that of y, and `classes`
    has a label for each of its sorted values, or is None to show the values themselves.
    """
    ax = axes(ax)
    has_two_directions = values.shape[1] == 2
    ax.set(xlabel="Dir1", ylabel="Dir2" if has_two_directions else plain(name))
    if by_class:
        distinct, codes = np.unique(y, return_inverse=True)
        labels = [f"{name} = {value:g}" for value in distinct] if classes is None else list(classes)
        if has_two_directions:
            legend(ax, points_by_class(ax, values, codes), labels)
        else:
            histograms_by_class(ax, values, codes, labels)
    elif has_two_directions:
        cloud = points(ax, values[:, 0], values[:, 1], c=y, cmap="viridis")
        ax.figure.colorbar(cloud, ax=ax, label=plain(name))
    else:
        points(ax, values[:, 0], y, color=COLOURS[0])
    return ax


def points_by_class(ax: Axes, values: Floats, codes: Indices) -> list[PathCollection]:
    """Draw two columns against each other, with a colour and a marker for each class.

    Return each class's points, for a legend.
    """
    handles = []
    for k, size in enumerate(np.bincount(codes)):
        across, up = values[codes == k].T
        # The markers shift each time the colours run out, so that the pairs stay distinct.
        shape = marker(k + k // len(COLOURS))
        rare_on_top = 1 + 1 / max(size, 1)
        handles.append(points(ax, across, up, color=colour(k), marker=shape, zorder=rare_on_top))
    return handles


def histograms_by_class(ax: Axes, values: Floats, codes: Indices, classes: Sequence[Any]) -> None:
    """Draw a histogram for each class. All have the same area, so that a rare class shows."""
    edges = np.histogram_bin_edges(values, bins=HISTOGRAM_BINS)
    handles = []
    for k, size in enumerate(np.bincount(codes)):
        counts, _ = np.histogram(values[codes == k], bins=edges)
        handles.append(ax.stairs(counts / size, edges, fill=True, color=colour(k), alpha=0.6))
    legend(ax, handles, classes)
    ax.set_ylabel("Share of the class")


def slice_means(key: Floats, values: Floats, weights: Floats, count: int) -> Floats:
    """Return weighted means within `count` slices of equally many rows, in the order of `key`.

    The result has a row for each slice. Its first column is the mean of the key, and the others
    are those of `values`. Tied keys stay in one slice, so there may be fewer slices.
    """
    cuts = np.quantile(key, np.linspace(0, 1, count + 1)[1:-1])
    _, slices = np.unique(cuts.searchsorted(key), return_inverse=True)
    sums = group_sums(np.c_[key, values].T, slices, weights)
    return (sums / np.bincount(slices, weights)).T


def fitted_and_observed(ax: Axes, fitted: Floats, observed: Floats, labels: Sequence[Any]) -> None:
    """Draw each outcome's fitted means as a line, and its observed means as dots.

    Both tables come from `slice_means`: a column for the x axis, and then one for each outcome.
    """
    handles = []
    for k in range(fitted.shape[1] - 1):
        handles += ax.plot(fitted[:, 0], fitted[:, k + 1], color=colour(k), linewidth=2)
        ax.plot(
            observed[:, 0], observed[:, k + 1], marker(k), color=colour(k), markersize=5, alpha=0.8
        )
    if len(labels) > 1:
        legend(ax, handles, labels)


def diagonal(ax: Axes, predicted: str, observed: str) -> Axes:
    """Add the line y = x to a calibration plot, and label its axes."""
    # The axes grow to include the point that anchors the line, so it is put mid-range.
    start = sum(ax.get_xlim()) / 2
    ax.axline((start, start), slope=1, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set(xlabel=predicted, ylabel=observed)
    return ax

"""Figures of the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..._types import Floats, Indices
from .style import COLOURS, MARKERS, axes, legend, plain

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


def link(ax: Axes, scores: Floats, fitted: Floats, by_class: bool) -> None:
    """The fitted mean over the points, or each class's probability on a scale of its own."""
    if not by_class:
        ax.plot(scores, fitted[:, 0], color=COLOURS[1], linewidth=2)
        return
    top = ax.get_ylim()[1]
    for k, chances in enumerate(fitted.T):
        ax.plot(scores, top * chances, color=COLOURS[k % len(COLOURS)], linewidth=2)
    scale = (lambda v: np.divide(v, top), lambda v: np.multiply(v, top))
    ax.secondary_yaxis("right", functions=scale).set_ylabel("Fitted probability")

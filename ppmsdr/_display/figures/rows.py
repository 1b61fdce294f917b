"""Figures of the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..._types import Floats, Mask
from .style import COLOURS, MARKERS, legend

# Beyond this many, points are drawn as one image, which keeps a PDF or SVG small.
MAX_VECTOR_POINTS = 5000


def points(ax: Axes, across: Floats, up: Floats, **style: Any) -> Any:
    many = len(up) > MAX_VECTOR_POINTS
    size, alpha = (4, 0.4) if many else (16, 0.75)
    return ax.scatter(across, up, size, alpha=alpha, linewidths=0, rasterized=many, **style)


def points_by_class(ax: Axes, scores: Floats, positive: Mask, classes: Sequence[Any]) -> None:
    handles = [
        points(ax, *scores[rows].T, color=COLOURS[k], marker=MARKERS[k])
        for k, rows in enumerate((~positive, positive))
    ]
    legend(ax, handles, classes)


def histograms_by_class(ax: Axes, scores: Floats, positive: Mask, classes: Sequence[Any]) -> None:
    edges = np.histogram_bin_edges(scores, 30)
    handles = [
        ax.stairs(np.histogram(scores[rows], edges)[0], edges, fill=True, color=colour, alpha=0.6)
        for rows, colour in zip((~positive, positive), COLOURS, strict=False)
    ]
    legend(ax, handles, classes)
    ax.set_ylabel("Rows")

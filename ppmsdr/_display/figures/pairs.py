"""Draws the scores of several directions against each other, and against y."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import rankdata

from ..._types import Floats, Mask
from . import style
from .rows import points, points_by_class

# A panel takes so many inches each way.
PANEL_INCHES = 2.2
# A class's rows are spread over this share of the height between two classes.
JITTER = 0.6


def pairs(
    scores: Floats, y: Floats, name: str, classes: Any, ax: Any, events: Mask | None = None
) -> Axes:
    """Draw a triangle of d × d panels, and return the first.

    Column k has direction k across. The rows have each later direction, and last y. The points are
    coloured by the rank of y, or by their class if `classes` has a label for each sorted value of
    y. With `events`, they are coloured by whether their time is censored.
    """
    d = scores.shape[1]
    grid = _grid(ax, d)
    heights = y
    codes = None
    if classes is not None:
        _, codes = np.unique(y, return_inverse=True)
        heights = codes + JITTER * (np.random.default_rng(0).random(len(y)) - 0.5)
    elif events is not None:
        codes = np.where(events, 0, 1)
    verticals = [*scores.T[1:], heights]
    vertical_names = [*(f"Dir{k + 1}" for k in range(1, d)), style.plain(name)]

    for row, column in np.ndindex(d, d):
        panel: Axes = grid[row, column]
        if column > row:
            panel.set_axis_off()
            continue
        if codes is None:
            points(panel, scores[:, column], verticals[row], c=rankdata(y), cmap="viridis")
        else:
            handles = points_by_class(panel, np.c_[scores[:, column], verticals[row]], codes)
        is_last_row = row == d - 1
        panel.set_xlabel(f"Dir{column + 1}" if is_last_row else "")
        panel.set_ylabel(vertical_names[row] if column == 0 else "")
        panel.tick_params(labelbottom=is_last_row, labelleft=column == 0)
        if is_last_row and classes is not None and len(classes) <= style.MAX_NAMES:
            panel.set_yticks(range(len(classes)), [style.plain(label) for label in classes])

    if codes is not None:
        labels = ["Event", "Censored"][: len(handles)] if classes is None else classes
        style.legend(grid[0, -1], handles, labels)
    return grid[0, 0]


def _grid(ax: Any, d: int) -> Any:
    """Return the caller's d × d Axes, or else new ones."""
    if ax is not None:
        given = [style.axes(panel) for panel in np.ravel(ax)]
        if len(given) != d * d:
            raise ValueError(
                f"ax must hold {d} × {d} Axes, for {d} directions; it has {len(given)}."
            )
        return np.reshape(np.array(given, dtype=object), (d, d))
    from matplotlib import pyplot

    side = max(1 + PANEL_INCHES * d, 4.5)
    figure = pyplot.figure(figsize=(side, side), layout="constrained")
    grid = figure.subplots(d, d, sharex="col", sharey="row", squeeze=False)
    for panel in grid.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return grid

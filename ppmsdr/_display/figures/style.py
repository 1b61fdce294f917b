"""What all figures share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

# Okabe and Ito's palette, which all common forms of colour blindness can tell apart. Its yellow
# is left out as too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "o^sDvPX"
GREY = "#8C8C8C"
# A figure names at most this many predictors or classes.
MAX_NAMES = 40
# A name with more characters than this loses its middle.
MAX_NAME_LENGTH = 60

# A legend goes above the axes if it fits in this many characters.
LEGEND_WIDTH = 60
# The symbol and the spacing of one entry take the room of this many.
SYMBOL_WIDTH = 6
# A legend beside the axes gets another column for each so many entries.
LEGEND_ROWS = 16


def colour(k: int) -> str:
    """Return the colour of the k-th series. The palette repeats."""
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    """Return the marker of the k-th series. The markers repeat."""
    return MARKERS[k % len(MARKERS)]


def plain(name: Any) -> str:
    """Write a user's label on one short line, which matplotlib will not read as a formula."""
    text = " ".join(str(name).split())
    if len(text) > MAX_NAME_LENGTH:
        half = MAX_NAME_LENGTH // 2
        text = f"{text[:half]}…{text[-half:]}"
    return text.replace("$", r"\$")


def require_selection(count: int) -> None:
    """Raise an error if the number of predictors or directions to draw is 0."""
    if count == 0:
        raise ValueError("No predictor is selected, so there is nothing to draw.")


def axes(ax: Axes | None, names: Sequence[str] = (), rows_per_name: float = 1) -> Axes:
    """Return the caller's Axes, or new ones with room for a column of `names` beside them."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
        return ax
    from matplotlib import pyplot  # A caller who brings Axes may be avoiding pyplot.

    # The sizes are in inches: 0.08 for a character, and 0.2 for a row of text.
    width = 5.6 + 0.08 * max(map(len, names), default=8)
    height = max(4.0, 1.2 + 0.2 * rows_per_name * len(names))
    ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(ax: Any, count: int) -> list[Any]:
    """Return the caller's Axes as a list, or else `count` new ones that share their y axis."""
    if ax is not None:
        return [axes(panel) for panel in np.ravel(ax)]
    from matplotlib import pyplot

    n_columns = 2 if count == 4 else min(count, 3)
    n_rows = math.ceil(count / n_columns)
    figure = pyplot.figure(figsize=(0.8 + 3.2 * n_columns, 3.1 * n_rows), layout="constrained")
    first = figure.add_subplot(n_rows, n_columns, 1)
    others = [figure.add_subplot(n_rows, n_columns, k + 1, sharey=first) for k in range(1, count)]
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return [first, *others]


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[Any]) -> None:
    """Add a legend where it covers nothing: above the axes, or beside them if it is long.

    Axes that are switched off have room for it inside.
    """
    labels = list(map(plain, names[:MAX_NAMES]))
    place: dict[str, Any]
    n_columns = 1 + len(labels) // LEGEND_ROWS
    if not ax.axison:
        place = {"loc": "upper left", "ncols": n_columns}
    elif sum(len(label) + SYMBOL_WIDTH for label in labels) <= LEGEND_WIDTH:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": len(labels)}
    else:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": n_columns}
    # A legend drops labels that start with an underscore, so it is built with stand-ins.
    box = ax.legend(
        handles[:MAX_NAMES],
        ["-"] * len(labels),
        frameon=False,
        borderaxespad=0.2,
        columnspacing=1,
        handletextpad=0.4,
        **place,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)


def share_legend(ax: Axes) -> None:
    """Move the legend of one panel above all those of its figure, so that no panel makes room."""
    box = ax.get_legend()
    assert box is not None
    labels = [text.get_text() for text in box.get_texts()]
    shared = ax.figure.legend(
        [handle for handle in box.legend_handles if handle is not None],
        ["-"] * len(labels),
        loc="outside upper center",
        frameon=False,
        ncols=max(LEGEND_WIDTH // (max(map(len, labels)) + SYMBOL_WIDTH), 3),
    )
    for text, label in zip(shared.get_texts(), labels, strict=True):
        text.set_text(label)
    box.remove()

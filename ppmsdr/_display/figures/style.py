"""What all figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

# Okabe and Ito's palette, which all common forms of colour blindness can tell apart. Its yellow
# is left out as too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "o^sDvPX"
GREY = "#8C8C8C"
MAX_NAMES = 40
MAX_NAME_LENGTH = 60


def plain(name: Any) -> str:
    """A user's label on one line, which matplotlib will not read as a formula."""
    text = " ".join(str(name).split())
    if len(text) > MAX_NAME_LENGTH:
        text = f"{text[: MAX_NAME_LENGTH // 2]}…{text[-MAX_NAME_LENGTH // 2 :]}"
    return text.replace("$", r"\$")


def require_selection(count: int) -> None:
    if count == 0:
        raise ValueError("No predictor is selected, so there is nothing to draw.")


def axes(ax: Axes | None, names: Sequence[str] = (), rows_per_name: float = 1) -> Axes:
    """The caller's Axes, or a new one with room for a column of `names` beside it."""
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
        return ax
    from matplotlib import pyplot

    width = 5.6 + 0.08 * max(map(len, names), default=8)
    height = max(4.0, 1.2 + 0.2 * rows_per_name * len(names))
    ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any]) -> None:
    """Outside the axes, where it covers nothing: above them, or beside them if it is long."""
    labels = list(map(plain, names[:MAX_NAMES]))
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": len(labels)}
    if sum(len(label) + 6 for label in labels) > 60:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(labels) // 16}
    box = ax.legend(
        handles[:MAX_NAMES],
        ["-"] * len(labels),
        frameon=False,
        borderaxespad=0.2,
        columnspacing=1,
        handletextpad=0.4,
        **place,
    )
    # Set afterwards, because a legend drops labels that start with an underscore.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)


def panels(ax: Any, count: int) -> list[Any]:
    """The caller's Axes, or so many new ones that share their y axis."""
    if ax is not None:
        return [axes(each) for each in np.ravel(ax)]
    from matplotlib import pyplot

    columns = 2 if count == 4 else min(count, 3)
    shape = -(-count // columns), columns
    figure = pyplot.figure(figsize=(0.8 + 3.2 * shape[1], 3.1 * shape[0]), layout="constrained")
    found = [figure.add_subplot(*shape, 1)]
    found += [figure.add_subplot(*shape, k + 1, sharey=found[0]) for k in range(1, count)]
    for each in found:
        each.spines[["top", "right"]].set_visible(False)
    return found

"""Figures of a quantity against λ, a dimension or an iteration."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from ..._types import Floats
from .style import COLOURS, GREY, MARKERS, MAX_NAMES, axes, legend, plain

# Among more curves than this, only a few labels can be followed.
CROWD, FEW_NAMES = 60, 12
DASHES = ("-", "--", "-.", ":")
# The line from a curve's end to the left edge of its label.
LEADER = {"arrowstyle": "-", "linewidth": 0.7, "relpos": (0, 0.5), "patchA": None, "shrinkB": 0}


def sequences(table: pd.DataFrame, ylabel: str, ax: Axes | None, mark: int | None = None) -> Axes:
    """Each column against the whole numbers of the index, one of which may be marked."""
    ax = axes(ax)
    for (name, values), colour, marker in zip(table.items(), COLOURS, MARKERS, strict=False):
        ax.plot(table.index, values, color=colour, marker=marker, markersize=5, label=name)
    if mark is not None:
        ax.axvline(mark, color=GREY, linestyle="--", label=f"{table.index.name} = {mark}", zorder=0)
        legend(ax, *ax.get_legend_handles_labels())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel=table.index.name, ylabel=ylabel)
    return ax


def survival(steps: dict[str, Floats], ax: Axes | None) -> Axes:
    """For each name, the rows are the times of a step function, its values and their band."""
    ax = axes(ax)
    for (name, curve), colour, dashes in zip(steps.items(), COLOURS, DASHES, strict=False):
        ax.step(*curve[:2], where="post", color=colour, linestyle=dashes, label=name)
        ax.fill_between(
            curve[0], curve[2], curve[3], step="post", color=colour, alpha=0.15, linewidth=0
        )
    ax.set(
        xlabel="Time", ylabel="Survival (Kaplan–Meier, 95% band)", xlim=(0, None), ylim=(0, 1.02)
    )
    legend(ax, *ax.get_legend_handles_labels())
    return ax


def tuning(cv: Any, mean: Floats, error: Floats, ylabel: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    ax.errorbar(cv.lambda_, mean, error, fmt="o-", color=COLOURS[0], markersize=4, elinewidth=0.8)
    best, sparser = cv.opt_lambda, cv.lambda_1se
    ax.axvline(best, color=COLOURS[1], linestyle="--", label=f"Chosen: λ = {best:.3g}")
    ax.axvline(sparser, color=COLOURS[2], linestyle=":", label=f"Within 1 s.e.: λ = {sparser:.3g}")
    ax.set_ylabel(f"{ylabel} ± 1 s.e.")
    _lambda_axis(ax, cv.lambda_)
    legend(ax, *ax.get_legend_handles_labels())
    return ax


def path(grid: Floats, norms: Floats, names: list[str], ylabel: str, ax: Axes | None) -> Axes:
    """`norms` is candidates × predictors. λ falls to the right, where the labels are."""
    used = np.flatnonzero(norms.any(axis=0))
    used = used[np.lexsort((-norms[-1, used], (norms[:, used] > 0).argmax(axis=0)))]
    named, others = np.split(used, [MAX_NAMES if len(used) <= CROWD else FEW_NAMES])
    named = named[np.argsort(norms[-1, named], kind="stable")]
    labels = [plain(names[j]) for j in named]
    ax = axes(ax, labels)
    ax.plot(
        grid, norms[:, others], color=GREY, linewidth=0.5, alpha=0.5 if len(used) <= CROWD else 0.2
    )
    top = 1.05 * (norms.max() or 1)
    heights = _spread(norms[-1, named] / top, 1 / max(len(named), 18))
    for k, (j, label, height) in enumerate(zip(named, labels, heights, strict=True)):
        dashes, colour = divmod(len(named) - 1 - k, len(COLOURS))
        style: dict[str, Any] = {
            "color": COLOURS[colour],
            "linestyle": DASHES[dashes % len(DASHES)],
        }
        ax.plot(grid, norms[:, j], marker="." if len(grid) == 1 else "", **style)
        ax.annotate(
            label,
            (grid[-1], norms[-1, j]),
            (20 + 2 * len(named), height),
            textcoords=("offset points", "axes fraction"),
            verticalalignment="center",
            fontsize="small",
            annotation_clip=False,
            arrowprops=LEADER | style,
        )
    ax.margins(x=0)
    ax.set(ylabel=ylabel, ylim=(-0.01 * top, top))
    _lambda_axis(ax, grid)
    if others.size:
        ax.set_title(f"The first {len(named)} of {len(used)} to enter are labelled")
    return ax


def _lambda_axis(ax: Axes, grid: Floats) -> None:
    """Logarithmic, and falling to the right."""
    ax.set(xscale="log", xlabel="λ")
    ax.xaxis.set_inverted(True)
    if grid.max() < 200 * grid.min():  # the default labels would overlap, or be too few
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")


def _spread(heights: Floats, gap: float) -> Floats:
    """Move increasing heights at least `gap` apart, within 0 … 1."""
    steps = gap * np.arange(len(heights))
    return np.minimum(np.maximum.accumulate(heights - steps), 1 - gap * len(heights)) + steps

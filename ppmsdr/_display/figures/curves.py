"""Figures of a quantity against λ, a dimension or an iteration."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from ..._types import Floats, Indices
from .style import COLOURS, GREY, MAX_NAMES, axes, colour, legend, marker, plain

DASHES = ("-", "--", "-.", ":")
# Among more curves than this, only a few labels can be followed.
CROWD = 60
NAMES_IN_CROWD = 12
# The labels of a path are spaced as if at least this many had to share the height of the axes.
LABEL_SLOTS = 18
# The line from a curve's end to the left edge of its label.
LEADER = {"arrowstyle": "-", "linewidth": 0.7, "relpos": (0, 0.5), "patchA": None, "shrinkB": 0}
# A grid of λ whose ends differ by less than this factor gets ticks at 1, 2 and 5 in each decade.
NARROW_GRID = 200


class TuningResult(Protocol):
    """The fields of a cross-validation that its figure needs."""

    @property
    def lambda_(self) -> Floats: ...
    @property
    def opt_lambda(self) -> float: ...
    @property
    def lambda_1se(self) -> float: ...


def sequences(table: pd.DataFrame, ylabel: str, ax: Axes | None, mark: int | None = None) -> Axes:
    """Draw each column against the whole numbers of the index, and a vertical line at `mark`."""
    ax = axes(ax)
    for k, (name, values) in enumerate(table.items()):
        ax.plot(table.index, values, color=colour(k), marker=marker(k), markersize=5, label=name)
    if mark is not None:
        ax.axvline(mark, color=GREY, linestyle="--", label=f"{table.index.name} = {mark}", zorder=0)
        legend(ax, *ax.get_legend_handles_labels())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel=table.index.name, ylabel=ylabel)
    return ax


def survival(steps: dict[str, Floats], ax: Axes | None) -> Axes:
    """Draw survival curves with their confidence bands.

    Each named array has four rows: the times, the survival from each on, and its two bounds.
    """
    ax = axes(ax)
    for k, (name, curve) in enumerate(steps.items()):
        times, estimate, lower, upper = curve
        dashes = DASHES[k % len(DASHES)]
        ax.step(times, estimate, where="post", color=colour(k), linestyle=dashes, label=name)
        ax.fill_between(times, lower, upper, step="post", color=colour(k), alpha=0.15, linewidth=0)
    ax.set(xlabel="Time", ylabel="Survival (Kaplan–Meier, 95% band)")
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    legend(ax, *ax.get_legend_handles_labels())
    return ax


def tuning(cv: TuningResult, mean: Floats, error: Floats, ylabel: str, ax: Axes | None) -> Axes:
    """Draw the mean score and its standard `error` against λ, and mark the two choices of λ."""
    ax = axes(ax)
    ax.errorbar(
        cv.lambda_, mean, yerr=error, fmt="o-", color=COLOURS[0], markersize=4, elinewidth=0.8
    )
    chosen = f"Chosen: λ = {cv.opt_lambda:.3g}"
    ax.axvline(cv.opt_lambda, color=COLOURS[1], linestyle="--", label=chosen)
    sparser = f"Within 1 s.e.: λ = {cv.lambda_1se:.3g}"
    ax.axvline(cv.lambda_1se, color=COLOURS[2], linestyle=":", label=sparser)
    ax.set_ylabel(f"{ylabel} ± 1 s.e.")
    _lambda_axis(ax, cv.lambda_)
    legend(ax, *ax.get_legend_handles_labels())
    return ax


def path(grid: Floats, norms: Floats, names: list[str], ylabel: str, ax: Axes | None) -> Axes:
    """Draw the norm of each predictor's slopes against λ, and label the first ones to enter.

    `norms` is candidates × predictors. λ falls to the right, where the labels are.
    """
    used = _in_order_of_entry(norms)
    is_crowded = len(used) > CROWD
    labelled, unlabelled = np.split(used, [NAMES_IN_CROWD if is_crowded else MAX_NAMES])
    # The labels are stacked from the bottom up, in the order in which their curves end.
    last_norms = norms[-1]
    labelled = labelled[np.argsort(last_norms[labelled], kind="stable")]
    labels = [plain(names[j]) for j in labelled]

    ax = axes(ax, labels)
    ax.plot(grid, norms[:, unlabelled], color=GREY, linewidth=0.5, alpha=0.2 if is_crowded else 0.5)
    top = 1.05 * (norms.max() or 1)
    label_ys = _spread(last_norms[labelled] / top, gap=1 / max(len(labels), LABEL_SLOTS))
    label_x = 20 + 2 * len(labels)  # More labels need longer leaders to fan out.
    for k, j in enumerate(labelled):
        style = _line_style(len(labels) - 1 - k)  # The top curve gets the first style.
        ax.plot(grid, norms[:, j], marker="." if len(grid) == 1 else "", **style)
        ax.annotate(
            labels[k],
            xy=(grid[-1], last_norms[j]),
            xytext=(label_x, label_ys[k]),
            textcoords=("offset points", "axes fraction"),
            verticalalignment="center",
            fontsize="small",
            annotation_clip=False,
            arrowprops=LEADER | style,
        )
    ax.margins(x=0)
    ax.set(ylabel=ylabel, ylim=(-0.01 * top, top))
    _lambda_axis(ax, grid)
    if unlabelled.size:
        ax.set_title(f"The first {len(labelled)} of {len(used)} to enter are labelled")
    return ax


def _in_order_of_entry(norms: Floats) -> Indices:
    """Return the predictors that enter a path, earliest first. Ties go to the larger last norm."""
    used = np.flatnonzero(norms.any(axis=0))
    entries = (norms[:, used] > 0).argmax(axis=0)
    return used[np.lexsort((-norms[-1, used], entries))]


def _line_style(k: int) -> dict[str, Any]:
    """Return the style of the k-th curve. The dashes change each time the colours run out."""
    cycle = k // len(COLOURS)
    return {"color": colour(k), "linestyle": DASHES[cycle % len(DASHES)]}


def _lambda_axis(ax: Axes, grid: Floats) -> None:
    """Make the x axis logarithmic in λ, and falling to the right."""
    ax.set(xscale="log", xlabel="λ")
    ax.xaxis.set_inverted(True)
    if grid.max() < NARROW_GRID * grid.min():  # The default labels would overlap, or be too few.
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")


def _spread(positions: Floats, gap: float) -> Floats:
    """Move increasing positions at least `gap` apart, and keep them between 0 and 1."""
    # Once the gaps are taken out, the positions need only not decrease.
    offsets = gap * np.arange(len(positions))
    without_gaps = np.maximum.accumulate(positions - offsets)
    return np.minimum(without_gaps, 1 - gap * len(positions)) + offsets

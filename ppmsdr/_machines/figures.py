"""The four figures of a principal machine."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from .._display.figures import curves, predictors, rows
from .._display.figures.style import COLOURS, axes, require_selection
from .._input.arguments import integer
from .subspace import wanted_directions


def _directions(fit: Any, d: int | None, default: int) -> int:
    require_selection(fit.rank)
    return wanted_directions(min(default, fit.rank) if d is None else d, fit.rank)


def scores(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    binary = fit.ytype == "binary"
    d = integer("d", _directions(fit, d, 2 if binary else 1), 1, 2)
    values, ax = fit.x @ fit.evectors[:, :d], axes(ax)
    ax.set(xlabel="Dir1", ylabel="Dir2" if d == 2 else "y")
    if binary:
        positive, ends = fit.y == fit.y.max(), (fit.y.min(), fit.y.max())
        classes = [f"y = {end:g}" for end in ends] if fit.classes is None else list(fit.classes)
        if d == 1:
            rows.histograms_by_class(ax, values[:, 0], positive, classes)
        else:
            rows.points_by_class(ax, values, positive, classes)
    elif d == 1:
        rows.points(ax, values[:, 0], fit.y, color=COLOURS[0])
    else:
        ax.figure.colorbar(rows.points(ax, *values.T, c=fit.y, cmap="viridis"), ax=ax, label="y")
    return ax


def loadings(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    summary = fit.summary(_directions(fit, d, 2))
    return predictors.loadings(summary.basis.iloc[summary.selected], ax)


def eigenvalues(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    # The others are 0, since M has no higher rank than there are machines.
    return curves.sequences(_numbered(fit.evalues[: fit.H - 1], "Direction"), "Eigenvalue of M", ax)


def objective(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    if fit.objective is None:
        cure = "" if fit.algorithm == "GCD" else "line_search=True or "
        raise ValueError(
            "This fit has no objective path: R's solver records one only in its line search. "
            f'Refit with {cure}solver="exact".'
        )
    return curves.sequences(_numbered(fit.objective, "Iteration"), "Objective Q", ax)


def _numbered(values: object, name: str) -> pd.DataFrame:
    return pd.DataFrame({name: values}).rename(lambda i: i + 1).rename_axis(name)


PLOTS = {plot.__name__: plot for plot in (scores, loadings, eigenvalues, objective)}

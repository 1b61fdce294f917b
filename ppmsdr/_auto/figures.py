"""The three figures of ppm_auto."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import softmax

from .._display.figures import curves, predictors, rows, style
from .._display.text import LOADING
from .._input.arguments import integer
from .._machines.subspace import wanted_directions
from .report import PRINTED_DIRECTIONS

# Where there are further directions, the line joins the means of so many slices of the first.
SLICES = 15


def criterion(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    label = "Criterion G of the best predictors"
    return curves.sequences(fit.criterion.to_frame(), label, ax, mark=fit.d)


def loadings(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    style.require_selection(fit.d)
    count = wanted_directions(min(PRINTED_DIRECTIONS, fit.d) if d is None else d, fit.d)
    table, se = (each.iloc[:, :count] for each in fit._standardised()[:2])
    if se.isna().any(axis=None):
        ax = predictors.loadings(table, ax)
        ax.set_xlabel(LOADING)
        return ax
    ax = predictors.loadings(table, ax, (table - 1.96 * se, table + 1.96 * se))
    ax.set_xlabel(f"{LOADING}\nwith its 95% interval")
    return ax


def scores(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    if fit.d == 0:
        return criterion(fit, d, ax)
    by_class = fit.classes is not None
    count = wanted_directions(min(1 + by_class, fit.d) if d is None else d, fit.d)
    shown = fit.scores[:, : integer("d", count, 1, 2)]
    ax = rows.scores(shown, fit.y, fit.y_name, by_class, fit.classes, ax)
    if count == 1:
        outputs = fit.link(fit.scores)
        fitted = np.c_[shown, softmax(outputs, axis=1) if by_class else outputs[:, :1]]
        parts = min(len(fitted), SLICES if fit.d > 1 else 200)
        slices = np.array_split(fitted[np.argsort(shown[:, 0])], parts)
        line = np.array([part.mean(axis=0) for part in slices])
        rows.link(ax, line[:, 0], line[:, 1:], by_class)
    return ax


PLOTS = {plot.__name__: plot for plot in (scores, loadings, criterion)}

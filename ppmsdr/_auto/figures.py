"""The three figures of ppm_auto."""

from typing import Any

import numpy as np
from scipy.special import softmax

from .._display.figures import curves, predictors, rows, style
from .._display.text import LOADING
from .._input.arguments import integer
from .._input.survival import kaplan_meier
from .._subspace.basis import wanted_directions
from .._types import Axes
from .report import PRINTED_DIRECTIONS

# Where there are further directions, the line joins the means of so many slices of the first.
SLICES = 15


def criterion(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    label = "Criterion G of the best predictors"
    return curves.sequences(fit.criterion.to_frame(), label, ax, mark=fit.d)


def loadings(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    style.require_selection(fit.d)
    count = wanted_directions(min(PRINTED_DIRECTIONS, fit.d) if d is None else d, fit.d)
    table, se = (each.iloc[:, :count] for each in fit._standardised())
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
    if fit.events is not None:
        return _by_thirds(fit, ax)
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
        if fit.borrowed:
            ax.set_xlabel(
                f"Dir1\nThe line is the directions' fit. "
                f"predict borrows {fit.borrowed:.0%} from the ridge."
            )
    return ax


def _by_thirds(fit: Any, ax: Axes | None) -> Axes:
    first = fit.scores[:, 0]
    thirds = np.quantile(first, [1 / 3, 2 / 3]).searchsorted(first)
    if len(values := np.unique(first)) <= 3:  # tied scores may have no thirds
        thirds = values.searchsorted(first) * (2 if len(values) == 2 else 1)
    steps = {}
    for k in np.unique(thirds)[::-1]:
        times, events = fit.y[thirds == k], fit.events[thirds == k]
        found, survival = kaplan_meier(times, events, np.ones(len(times)))
        name = f"{('Low', 'Middle', 'High')[k]} Dir1"
        steps[name] = np.r_[0, found, times.max()], np.r_[survival, survival[-1]]
    return curves.survival(steps, ax)


PLOTS = {plot.__name__: plot for plot in (scores, loadings, criterion)}

"""The figures of a principal machine."""

from typing import Any

import numpy as np
import pandas as pd

from .._display.figures import curves, predictors, rows
from .._display.figures.pairs import pairs as draw_pairs
from .._display.figures.style import require_selection
from .._display.text import LOADING
from .._input.arguments import integer
from .._subspace.basis import wanted_directions
from .._types import Axes, Floats

# This is a PPMResult, which cannot be imported here because its module imports this one.
Fit = Any


def scores(fit: Fit, d: int | None, ax: Axes | None) -> Axes:
    """Draw the rows' scores: by default the first against a continuous y, or two by class."""
    by_class = fit.ytype != "continuous"
    d = _n_directions(fit, d, default=2 if by_class else 1)
    d = integer("d", d, least=1, most=2)
    return rows.scores(fit.x @ fit._basis(d), fit.y, fit.y_name, by_class, fit.classes, ax)


def pairs(fit: Fit, d: int | None, ax: Any) -> Axes:
    """Draw the scores against each other and against y: by default those of three directions."""
    d = _n_directions(fit, d, default=3)
    classes = None
    if fit.ytype != "continuous":
        classes = (
            [f"{value:g}" for value in np.unique(fit.y)] if fit.classes is None else fit.classes
        )
    return draw_pairs(fit.x @ fit._basis(d), fit.y, fit.y_name, classes, ax)


def loadings(fit: Fit, d: int | None, ax: Axes | None) -> Axes:
    """Draw the selected predictors' entries in each direction.

    Under the exact solver x has any units, so both the predictors and the scores are standardised.
    """
    summary = fit.summary(_n_directions(fit, d, default=2))
    if fit.unit is None:
        return predictors.loadings(summary.basis.iloc[summary.selected], ax)
    is_selected = np.isin(range(fit.p), summary.selected)
    shown, column_spreads = fit.preparation.only(is_selected).loading_scale()
    score_spreads = fit._score_spreads(summary.basis.to_numpy())
    ax = predictors.loadings(summary.basis.iloc[shown] * column_spreads / score_spreads, ax)
    ax.set_xlabel(LOADING)
    return ax


def eigenvalues(fit: Fit, d: int | None, ax: Axes | None) -> Axes:
    """Draw as many eigenvalues of M as there are machines. All later ones are 0."""
    n_machines = fit.theta.shape[1]
    return curves.sequences(_numbered(fit.evalues[:n_machines], "Direction"), "Eigenvalue of M", ax)


def objective(fit: Fit, d: int | None, ax: Axes | None) -> Axes:
    """Draw Q against the iteration."""
    if fit.objective is None:
        cure = "" if fit.algorithm == "GCD" else "line_search=True or "
        raise ValueError(
            "This fit has no objective path: R's solver records one only in its line search. "
            f'Refit with {cure}solver="exact".'
        )
    return curves.sequences(_numbered(fit.objective, "Iteration"), "Objective Q", ax)


def _n_directions(fit: Fit, d: int | None, default: int) -> int:
    """Check the caller's d against the rank. None stands for the `default`, within the rank."""
    require_selection(fit.rank)
    if d is None:
        return min(default, fit.rank)
    return wanted_directions(d, fit.rank)


def _numbered(values: Floats, name: str) -> pd.DataFrame:
    """Return the values as a table whose index counts from 1, and is called `name`."""
    return pd.DataFrame({name: values}, index=pd.RangeIndex(1, len(values) + 1, name=name))


PLOTS = {plot.__name__: plot for plot in (scores, pairs, loadings, eigenvalues, objective)}

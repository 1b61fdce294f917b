"""The four figures of a principal machine."""

from typing import Any

import numpy as np
import pandas as pd

from .._display.figures import curves, predictors, rows
from .._display.figures.style import require_selection
from .._display.text import LOADING
from .._input.arguments import integer
from .._subspace.basis import wanted_directions
from .._types import Axes


def _directions(fit: Any, d: int | None, default: int) -> int:
    require_selection(fit.rank)
    return wanted_directions(min(default, fit.rank) if d is None else d, fit.rank)


def scores(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    by_class = fit.ytype != "continuous"
    d = integer("d", _directions(fit, d, 2 if by_class else 1), 1, 2)
    return rows.scores(fit.x @ fit._basis(d), fit.y, fit.y_name, by_class, fit.classes, ax)


def loadings(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    summary = fit.summary(_directions(fit, d, 2))
    if fit.unit is None:
        return predictors.loadings(summary.basis.iloc[summary.selected], ax)
    rows, scale = fit.preparation.only(np.isin(range(fit.p), summary.selected)).loading_scale()
    spreads = fit._score_spreads(summary.basis.to_numpy())
    ax = predictors.loadings(summary.basis.iloc[rows] * scale / spreads, ax)
    ax.set_xlabel(LOADING)
    return ax


def eigenvalues(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    # The others are 0, since M has no higher rank than there are machines.
    return curves.sequences(
        _numbered(fit.evalues[: fit.theta.shape[1]], "Direction"), "Eigenvalue of M", ax
    )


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

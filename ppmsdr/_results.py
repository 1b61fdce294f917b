"""What ppm, ppm_tune and summary return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _report
from ._arguments import choice, integer, number
from ._subspace import SELECTED, basis_frame, direction_names, require_rank
from ._types import Floats, Indices
from ._validation import matching_predictors

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class PPMResult:
    """A fitted principal machine. docs/api.md describes every field.

    ``theta`` is (1 + p) × (H − 1), with the intercepts in row 0. With B its other rows, ``M`` is
    BBᵀ, and the first ``rank`` columns of ``evectors`` are the estimated directions.
    """

    M: Floats
    evalues: Floats
    evectors: Floats
    theta: Floats
    x: Floats
    y: Floats
    loss: str
    penalty: str
    lambda_: float
    gamma: float
    C: float
    H: int
    max_iter: int
    algorithm: str
    line_search: bool
    max_halving: int
    iter: int
    status: str
    objective: Floats | None
    n_halving: Floats | None
    ytype: str
    n: int
    p: int
    call: str
    feature_names: list[str]
    named: bool
    classes: np.ndarray | None
    rank: int
    solver: str
    optimality: float | None

    def __repr__(self) -> str:
        return "\n".join(_report.fit_lines(self))

    def summary(self, d: int = 2, tol: float = SELECTED) -> PPMSummary:
        """The first `d` directions, or all if the rank is lower, and the predictors they use."""
        requested = integer("d", d, 1)
        basis = self.evectors[:, : min(requested, self.rank)]
        selected = np.flatnonzero(np.linalg.norm(basis, axis=1) > number("tol", tol, or_equal=True))
        return PPMSummary(
            d=basis.shape[1],
            basis=basis_frame(basis, self.feature_names),
            selected=selected,
            n_selected=len(selected),
            selected_names=[self.feature_names[j] for j in selected],
            heading=_report.summary_heading(self, basis.shape[1], requested),
        )

    def transform(self, x_new: Any, d: int = 2) -> Any:
        """Project rows on the first `d` directions: R's ``x %*% B``, with no centring.

        A DataFrame is matched by column name, and gives a DataFrame with the same index.
        """
        d = integer("d", d, 1)
        require_rank(d, self.rank)
        scores = matching_predictors(x_new, self.feature_names, self.named) @ self.evectors[:, :d]
        if isinstance(x_new, pd.DataFrame):
            return pd.DataFrame(scores, index=x_new.index, columns=direction_names(d))
        return scores

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw ``"scores"``, ``"loadings"``, ``"eigenvalues"`` or the ``"objective"`` path.

        `d` is how many directions the first two kinds show. Scores take 1 or 2: by default the
        first against a continuous y, and the first two by class.
        """
        from ._plotting.fit import PLOTS

        return PLOTS[choice("kind", kind, PLOTS)](self, d, ax)


@dataclass(frozen=True, eq=False, repr=False)
class PPMSummary:
    """The leading directions of a fit, and the predictors that they select."""

    d: int
    basis: pd.DataFrame
    selected: Indices
    n_selected: int
    selected_names: list[str]
    heading: list[str]

    def __repr__(self) -> str:
        return "\n".join(_report.summary_lines(self))

    def _repr_html_(self) -> str:
        selection = _report.selection_lines(self.selected_names, len(self.basis))
        return _report.table_html(self.heading, self.basis, [" ".join(selection)])


@dataclass(frozen=True, eq=False, repr=False)
class PPMTuneResult:
    """Cross-validated scores for a grid of λ, and the ``fit`` to all rows at the best one."""

    opt_lambda: float
    lambda_: Floats
    dcor: Floats
    fit: PPMResult
    d: int
    loss: str
    penalty: str
    n_fold: int
    line_search: bool
    max_halving: int
    call: str
    folds: np.ndarray
    fold_dcor: Floats
    dcor_se: Floats
    lambda_1se: float
    solver: str

    def __repr__(self) -> str:
        return "\n".join(_report.tune_lines(self))

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the mean score and its standard error against λ, and mark the chosen λ."""
        from ._plotting.curves import tuning

        return tuning(self, self.dcor, self.dcor_se, "Mean distance correlation", ax)


def summary(fit: Any, d: int = 2, tol: float = SELECTED) -> Any:
    """``fit.summary(d, tol)``, written as in R. A CODA fit has one direction and takes neither.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm
    >>> from ppmsdr.r import scale
    >>> boston = scale(load_boston())
    >>> fit = ppm(boston.drop(columns="medv"), boston["medv"], lambda_=0.008)
    >>> summary(fit, d=2).selected_names
    ['crim', 'nox', 'rm', 'age', 'dis', 'ptratio', 'b', 'lstat']
    """
    if isinstance(fit, PPMResult):
        return fit.summary(d, tol)
    if not hasattr(fit, "summary"):
        cure = " Pass its .fit." if hasattr(fit, "opt_lambda") else ""
        raise TypeError(f"fit must be a result of ppm() or coda(); got {type(fit).__name__}.{cure}")
    return fit.summary()

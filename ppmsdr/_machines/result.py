"""What ppm and summary return. Their text is R's, character for character."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.text import selection_lines, table_html, table_lines
from .._input.arguments import choice, integer, number
from .._input.table import matching_predictors
from .._types import Axes, Floats, Indices
from ..r._printing import format_numbers
from ..storage import Stored
from .subspace import SELECTED, basis_frame, direction_names, wanted_directions


@dataclass(frozen=True, eq=False, repr=False)
class PPMResult(Stored, home="ppmsdr"):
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
        return "\n".join(fit_lines(self))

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
            heading=summary_heading(self, basis.shape[1], requested),
        )

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Project rows on the first `d` directions: R's ``x %*% B``, with no centring.

        By default d is 2, or 1 if the fit has no more. A DataFrame is matched by column name,
        and gives a DataFrame with the same index.
        """
        d = wanted_directions(d, self.rank)
        scores = matching_predictors(x_new, self.feature_names, self.named) @ self.evectors[:, :d]
        if isinstance(x_new, pd.DataFrame):
            return pd.DataFrame(scores, index=x_new.index, columns=direction_names(d))
        return scores

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw ``"scores"``, ``"loadings"``, ``"eigenvalues"`` or the ``"objective"`` path.

        `d` is how many directions the first two kinds show. Scores take 1 or 2: by default the
        first against a continuous y, and the first two by class.
        """
        from .figures import PLOTS

        return PLOTS[choice("kind", kind, PLOTS)](self, d, ax)


@dataclass(frozen=True, eq=False, repr=False)
class PPMSummary(Stored, home="ppmsdr"):
    """The leading directions of a fit, and the predictors that they select."""

    d: int
    basis: pd.DataFrame
    selected: Indices
    n_selected: int
    selected_names: list[str]
    heading: list[str]

    def __repr__(self) -> str:
        table = ["Estimated basis of the central subspace:", *table_lines(self.basis), ""]
        selection = selection_lines(self.selected_names, len(self.basis))
        return "\n".join([*self.heading, "", *(table if self.d else []), *selection])

    def _repr_html_(self) -> str:
        selection = selection_lines(self.selected_names, len(self.basis))
        return table_html(self.heading, self.basis, [" ".join(selection)])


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


def on_or_off(flag: bool) -> str:
    return "on" if flag else "off"


def _algorithm_lines(fit: PPMResult) -> list[str]:
    if fit.optimality is not None:
        return [
            f"Algorithm: exact solver ({fit.algorithm})",
            f"Iterations: {fit.iter} ({fit.status}; optimality {fit.optimality:.1e})",
        ]
    if fit.algorithm == "GCD":
        return ["Algorithm: GCD (exact; no line search)"]
    search = "line search off"
    if fit.n_halving is not None:
        search = (
            f"step-halving line search on (max.halving = {fit.max_halving}; "
            f"{np.count_nonzero(fit.n_halving > 0)} of {fit.iter} updates damped)"
        )
    status = fit.status
    if status == "line.search.halted":
        status += f": no descent step at iteration {fit.iter}, last accepted iterate returned"
    return [f"Algorithm: {fit.algorithm}, {search}", f"Iterations: {fit.iter} ({status})"]


def fit_lines(fit: PPMResult) -> list[str]:
    leading = (format_numbers([round(value, 8)], 15)[0] for value in fit.evalues[:5].tolist())
    return [
        "Penalized Principal Machine (P2M) for Sufficient Dimension Reduction",
        "",
        "Call:",
        f"  {fit.call}",
        "",
        f"Loss: {fit.loss}   Penalty: {fit.penalty}   lambda = {fit.lambda_:g}   "
        f"gamma = {fit.gamma:g}   C = {fit.C:g}   H = {fit.H}",
        f"Data: n = {fit.n}, p = {fit.p} ({fit.ytype} response)",
        *_algorithm_lines(fit),
        "Leading eigenvalues of the working matrix M:",
        f"  {', '.join(leading)}",
    ]


def summary_heading(fit: PPMResult, d: int, requested: int) -> list[str]:
    lines = [
        "Penalized Principal Machine (P2M) summary",
        f"Loss: {fit.loss}   Penalty: {fit.penalty}   lambda = {fit.lambda_:g}",
    ]
    if fit.algorithm != "GCD":
        method = f"{fit.algorithm} (line search {on_or_off(fit.line_search)})"
        if fit.optimality is not None:
            method = f"exact solver ({fit.algorithm})"
        lines.append(f"Algorithm: {method}, {fit.iter} iterations, {fit.status}")
    lines.append(f"Working dimension d = {d}")
    if d < min(requested, fit.p):
        lines[-1] += f" (d = {requested} was requested, but the fit has rank {fit.rank})"
    return lines

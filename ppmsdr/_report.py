"""The printed forms of results. Those that R has match R's, character for character."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .r._printing import format_matrix, format_numbers, wrap

if TYPE_CHECKING:
    from ._results import PPMResult, PPMSummary, PPMTuneResult


@cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = list(inspect.signature(function).parameters.values())
    return {parameter.name: parameter.default for parameter in parameters[2:]}


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if np.isscalar(value) or value is None:
        return str(value)
    if isinstance(value, np.random.Generator | np.random.RandomState) or np.size(value) > 6:
        return "..."
    return str(np.asarray(value).tolist())


def call_text(function: Callable[..., Any], arguments: dict[str, Any]) -> str:
    """The call, with the arguments that differ from their defaults."""
    shown = ["x", "y"]
    for name, default in _defaults(function).items():
        value = arguments.get(name, default)
        if value is not default and not (np.isscalar(value) and value == default):
            shown.append(f"{name}={_literal(value)}")
    return f"{function.__name__}({', '.join(shown)})"


def selection_lines(names: list[str], p: int) -> list[str]:
    return wrap(f"Selected variables ({len(names)} of {p}): {', '.join(names) or 'none'}")


def table_lines(table: pd.DataFrame, decimals: int = 4) -> list[str]:
    columns = table.to_numpy().round(decimals).T
    return format_matrix(columns, list(map(str, table.index)), list(table.columns))


def table_html(
    before: list[str], table: pd.DataFrame, after: list[str], numbers: str = "{:.4f}"
) -> str:
    """A table between two paragraphs. All text is escaped."""
    paragraphs = [f"<p>{'<br>'.join(map(escape, lines))}</p>" for lines in (before, after)]
    body = "" if table.empty else table.to_html(float_format=numbers.format, escape=True)
    # Jupyter would read a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body.join(paragraphs)}</div>'


def _on(flag: bool) -> str:
    return "on" if flag else "off"


def _algorithm_lines(fit: PPMResult) -> list[str]:
    if fit.solver == "exact":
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
        method = f"{fit.algorithm} (line search {_on(fit.line_search)})"
        if fit.solver == "exact":
            method = f"exact solver ({fit.algorithm})"
        lines.append(f"Algorithm: {method}, {fit.iter} iterations, {fit.status}")
    lines.append(f"Working dimension d = {d}")
    if d < min(requested, fit.p):
        lines[-1] += f" (d = {requested} was requested, but the fit has rank {fit.rank})"
    return lines


def summary_lines(summary: PPMSummary) -> list[str]:
    table = ["Estimated basis of the central subspace:", *table_lines(summary.basis), ""]
    return [
        *summary.heading,
        "",
        *(table if summary.d else []),
        *selection_lines(summary.selected_names, len(summary.basis)),
    ]


def tune_lines(cv: PPMTuneResult) -> list[str]:
    best = cv.dcor[cv.lambda_ == cv.opt_lambda][0]
    return [
        "Cross-validation for the penalized principal machine",
        f"Loss: {cv.loss}   Penalty: {cv.penalty}   d = {cv.d}   folds = {cv.n_fold}",
        "Solver: exact" if cv.solver == "exact" else f"Line search: {_on(cv.line_search)}",
        grid_line(cv.lambda_),
        f"Selected lambda = {cv.opt_lambda:.5g}  (mean dCor = {best:.4f})",
    ]


def grid_line(grid: np.ndarray) -> str:
    return f"Grid: {len(grid)} candidates in [{grid[-1]:.4g}, {grid[0]:.4g}]"


def candidate_line(lambda_: float, dcor: float) -> str:
    return f"lambda = {lambda_:<10.5g}  mean dCor = {dcor:.4f}".replace("nan", "NaN")

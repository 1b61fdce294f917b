"""What ppm and summary return. Their text is R's, character for character."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Printed, Report
from .._display.text import r_table, selection_lines
from .._help import documented
from .._input.arguments import choice, integer, number
from .._input.names import names_checked
from .._input.preparation import Fitted, Preparation
from .._input.table import require_square_fits
from .._types import Axes, Floats, Indices
from ..r._dput import Matrix
from ..r._printing import format_numbers
from ..storage import TRANSIENT, Stored, derived
from .solvers.r import departures
from .subspace import (
    SELECTED,
    basis_frame,
    completed,
    scores_like,
    selection,
    wanted_directions,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparable(Printed):
    """A result that R has too. It records where it may differ from R's."""

    departures: dict[str, str]
    may_differ_from_r: bool = derived(lambda result: bool(result.departures))

    def _departure_line(self) -> list[str]:
        return [" ".join(self.departures.values())] if self.departures else []

    def _in_r(self, *names: str) -> dict[str, Any]:
        """Some fields under R's names, for `dput`."""
        return {name.strip("_").replace("_", "."): getattr(self, name) for name in names}


class _OnFirstUse:
    """A p × p field. Unless it is given, it is computed when first read, and never pickled."""

    def __init__(self, compute: Callable[[Any], Floats]) -> None:
        self.compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, fit: Any, value: Floats | None) -> None:
        vars(fit)[self.name] = value

    def __get__(self, fit: Any, owner: type) -> Floats:
        if fit is None or vars(fit)[self.name] is not None:
            return fit and vars(fit)[self.name]
        computed = vars(fit).setdefault(TRANSIENT, {})
        if self.name not in computed:
            require_square_fits(
                len(fit.leading), f"{self.name} is", "Use summary(d).basis for the directions."
            )
            computed[self.name] = self.compute(fit)
        return computed[self.name]


def _working_matrix(fit: PPMResult) -> Floats:
    factor = fit.leading * np.sqrt(fit.evalues[: fit.leading.shape[1]])
    return factor @ factor.T


def _eigenvectors(fit: PPMResult) -> Floats:
    return completed(fit.leading.T, np.any(fit.theta[1:], axis=1), len(fit.leading))


@documented
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMResult(Fitted, Comparable, home="ppmsdr"):
    """A fitted principal machine, as `ppm` returns it.

    The first `rank` columns of `evectors` are the estimated directions. There are h = H − 1
    machines, or one for each of three classes or more.

    Attributes
    ----------
    evectors : array, columns × columns
        The eigenvectors of M. Those past the rank only complete the basis. They are computed on
        first use, for up to 10,000 columns.
    evalues : array
        The eigenvalues of M, decreasing. Under the exact solver they are variances of scores.
    M : array, columns × columns
        The working matrix, which is computed on first use.
    rank
    leading : array
        The first columns of `evectors` alone, for any number of predictors.
    theta : array, (1 + columns) × h
        Each machine's intercept, for centred x, and then its slopes.
    status : str
        How the solver ended: "converged", "max.iter" or "line.search.halted".
    iter : int
        The number of iterations.
    objective : array or None
        Q after each iteration, or for the exact solver the lowest so far. It is None if R's solver
        ran without its line search.
    n_halving : array or None
        The halvings of each step of that search. NaN means that none was accepted.
    optimality : float or None
        The exact solver's distance from stationarity, relative to λ.
    algorithm : str
        The name of the algorithm.
    x : array, n × columns
        The predictors as floats.
    y : array of length n
        The response as floats. Under a weighted loss it is ±1.
    ytype : str
        How y was read: "continuous", "binary" or "classes".
    gamma : float
        The multiple of λ at which SCAD and MCP level off.
    max_iter : int
        The limit on iterations.
    standardize : bool
        Whether Q is that of standardised columns.
    l1_ratio : float
        The penalty's share of λ. A ridge has the rest.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> fit = ppm(x, y, lambda_=1, solver="exact")
    >>> fit.status, fit.summary().selected_names
    ('converged', ['rm', 'tax', 'ptratio', 'lstat'])
    >>> fit.transform(x, d=2).shape
    (506, 2)
    """

    M: _OnFirstUse = _OnFirstUse(_working_matrix)
    evectors: _OnFirstUse = _OnFirstUse(_eigenvectors)
    leading: Floats
    evalues: Floats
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
    y_name: str
    standardize: bool
    l1_ratio: float
    classes: np.ndarray | None
    rank: int
    solver: str
    optimality: float | None

    def _report(self) -> Report:
        return [*fit_lines(self), *self._departure_line()]

    def _as_r_list(self) -> dict[str, Any]:
        estimate = ("M", "evalues", "evectors", "theta", "x", "y", "ytype", "n", "p")
        settings = ("loss", "penalty", "lambda_", "gamma", "C", "H", "max_iter", "algorithm")
        run = ("line_search", "max_halving", "iter", "status", "objective", "n_halving")
        found = self._in_r(*estimate, *settings, *run)
        names = self.preparation.columns.coded_names if self.named else None
        return found | {"x": Matrix(self.x, None, names)}

    def _basis(self, d: int) -> Floats:
        given = vars(self)["evectors"]
        return (self.leading if given is None else given)[:, : min(d, self.rank)]

    def _score_spreads(self, basis: Floats) -> Floats:
        return (self.x @ basis).std(axis=0, ddof=1)

    def summary(self, d: int = 2, tol: float = SELECTED) -> PPMSummary:
        """Give the leading directions, and the predictors that they use.

        Parameters
        ----------
        d : int
            The number of directions. You get fewer if the rank is lower.
        tol.selection

        Returns
        -------
        summary
        """
        basis = self._basis(requested := integer("d", d, 1))
        heading, found = summary_heading(self, basis.shape[1]), dict(self.departures)
        if basis.shape[1] < min(requested, len(basis)):
            if self.solver == "r":
                found |= departures.of_summary(requested, self.rank)
            else:
                heading[-1] += f" (d = {requested} was requested, but the fit has rank {self.rank})"
        tol = number("tol", tol, or_equal=True)
        return replace(summarised(basis, self.preparation, heading, tol), departures=found)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Project rows on the directions, as R's ``x %*% B`` does, with no centring.

        Parameters
        ----------
        d.two

        Returns
        -------
        scores
        """
        basis, columns = self._basis(wanted_directions(d, self.rank)), self.preparation.columns
        return scores_like(
            x_new, columns.code(x_new, in_use=columns.total(basis.any(axis=1))) @ basis
        )

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the scores, the loadings, the eigenvalues or the path of the objective.

        Parameters
        ----------
        kind : {"scores", "loadings", "eigenvalues", "objective"}
            What to draw.
        d : int
            How many directions the first two kinds show. Scores take 1 or 2: if it is left out, the
            first against a continuous y, and the first two by class.

        Returns
        -------
        ax
        """
        from .figures import PLOTS

        return PLOTS[choice("kind", kind, PLOTS)](self, d, ax)


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMSummary(Stored, Comparable, home="ppmsdr"):
    """The leading directions of a fit, and the predictors that they select.

    Attributes
    ----------
    basis : DataFrame, columns × d
        The directions, in the units of x, as the columns Dir1, Dir2, and so on.
    d
    selected_names
    selected
    n_selected : int
        The number of predictors in use.
    printed : array of int or None
        The rows of the basis that are printed, if not all.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm, summary
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> result = summary(ppm(x, y, lambda_=1, solver="exact"), d=1)
    >>> result.n_selected, result.basis.shape
    (4, (12, 1))
    """

    d: int
    basis: pd.DataFrame
    selected: Indices
    n_selected: int
    selected_names: list[str]
    heading: list[str]
    p: int
    printed: Indices | None  # the rows of the basis that the text shows, if not all

    def _report(self) -> Report:
        basis = self.basis if self.printed is None else self.basis.iloc[self.printed]
        shown = [r_table(basis, self.printed is not None)] if basis.size else []
        table: Report = ["Estimated basis of the central subspace:", *shown, ""] if self.d else []
        selected = selection_lines(self.selected_names, self.p)
        return [*self.heading, "", *table, *selected, *self._departure_line()]

    def _as_r_list(self) -> dict[str, Any]:
        basis = Matrix(self.basis.to_numpy(), list(self.basis.index), list(self.basis.columns))
        return self._in_r("d", "n_selected") | {"basis": basis, "selected": self.selected + 1}


def summarised(
    basis: Floats, preparation: Preparation, heading: list[str], tol: float = SELECTED
) -> PPMSummary:
    """If the columns were not standardised, the text lists all of them, as R's does."""
    unit, columns = preparation.unit, preparation.columns
    chosen = selection(basis, unit, columns, tol)
    return PPMSummary(
        d=basis.shape[1],
        basis=basis_frame(basis, columns.coded_names),
        selected=np.flatnonzero(chosen),
        n_selected=int(chosen.sum()),
        selected_names=list(itertools.compress(columns.names, chosen)),
        heading=heading,
        departures={},
        p=len(chosen),
        printed=None if unit is None else np.flatnonzero(chosen[columns.owners]),
    )


@names_checked
@documented
def summary(fit: Any, d: int | None = None, tol: float | None = None) -> Any:
    """Call a result's ``summary`` method, written as in R.

    Parameters
    ----------
    fit : result
        That of `ppm`, `ppm_tune`, `ppm_auto`, `ppm_stream`, `coda` or `coda_tune`.
    d : int
        The number of directions. If it is left out, the result has its own default. CODA's
        results have one direction, and do not read it.
    tol : float
        A predictor is selected if its row of the basis is longer than this, or than 1e-6. The
        results of `ppm_auto` and CODA have made their own selection, and do not read it.

    Returns
    -------
    PPMSummary or CODASummary
        What is selected, with its coefficients.

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm, summary
    >>> from ppmsdr.r import scale
    >>> boston = scale(load_boston())
    >>> fit = ppm(boston.drop(columns="medv"), boston["medv"], lambda_=0.008)
    >>> summary(fit, d=2).selected_names
    ['crim', 'nox', 'rm', 'age', 'dis', 'ptratio', 'b', 'lstat']
    """
    if not hasattr(fit, "summary"):
        raise TypeError(
            f"fit must be a result with a summary, such as ppm's; got {type(fit).__name__}."
        )
    taken = inspect.signature(fit.summary).parameters
    given = {"d": d, "tol": tol}.items()
    return fit.summary(
        **{name: value for name, value in given if value is not None and name in taken}
    )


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
    values, kind = fit.evalues[:5].tolist(), fit.ytype.replace("classes", "categorical")
    leading = (
        format_numbers([round(v, 8)], 15)[0] if fit.unit is None else f"{v:.5g}" for v in values
    )
    return [
        "Penalized Principal Machine (P2M) for Sufficient Dimension Reduction",
        "",
        "Call:",
        f"  {fit.call}",
        "",
        f"Loss: {fit.loss}   Penalty: {fit.penalty}   lambda = {fit.lambda_:g}   "
        f"gamma = {fit.gamma:g}   C = {fit.C:g}   H = {fit.H}",
        f"Data: n = {fit.n}, p = {fit.p} ({kind} response)",
        *_algorithm_lines(fit),
        "Leading eigenvalues of the working matrix M:",
        f"  {', '.join(leading)}",
    ]


def summary_heading(fit: PPMResult, d: int) -> list[str]:
    lines = [
        "Penalized Principal Machine (P2M) summary",
        f"Loss: {fit.loss}   Penalty: {fit.penalty}   lambda = {fit.lambda_:g}",
    ]
    if fit.algorithm != "GCD":
        method = f"{fit.algorithm} (line search {on_or_off(fit.line_search)})"
        if fit.optimality is not None:
            method = f"exact solver ({fit.algorithm})"
        lines.append(f"Algorithm: {method}, {fit.iter} iterations, {fit.status}")
    return [*lines, f"Working dimension d = {d}"]

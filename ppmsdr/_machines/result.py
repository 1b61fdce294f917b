"""The result of ppm, and its printed text, which is R's character for character."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._display.report import Report
from .._input.arguments import choice, integer, number
from .._input.preparation import Fitted
from .._input.table import require_square_fits
from .._subspace.basis import SELECTED, scores_like, wanted_directions
from .._subspace.summary import Comparable, PPMSummary, summarise_basis
from .._types import Axes, Floats
from ..r._dput import Matrix
from ..r._printing import format_numbers
from ..storage import TRANSIENT
from .solvers.r import departures
from .subspace import completed_basis


class _OnFirstUse:
    """A p × p field. Unless it is given, it is computed when first read, and never pickled."""

    def __init__(self, compute: Callable[[Any], Floats]) -> None:
        self.compute = compute

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __set__(self, fit: Any, value: Floats | None) -> None:
        vars(fit)[self.name] = value

    def __get__(self, fit: Any, owner: type) -> Any:
        if fit is None:  # This is how the dataclass asks for the field's default.
            return None
        given = vars(fit)[self.name]
        if given is not None:
            return given
        computed = vars(fit).setdefault(TRANSIENT, {})
        if self.name not in computed:
            require_square_fits(
                len(fit.leading), f"{self.name} is", "Use summary(d).basis for the directions."
            )
            computed[self.name] = self.compute(fit)
        return computed[self.name]


def _working_matrix(fit: PPMResult) -> Floats:
    """Rebuild M from its leading eigenvectors. All its other eigenvalues are 0."""
    n_leading = fit.leading.shape[1]
    root = fit.leading * np.sqrt(fit.evalues[:n_leading])
    return root @ root.T


def _eigenvectors(fit: PPMResult) -> Floats:
    """Complete the leading eigenvectors of M to a whole orthonormal basis."""
    is_used = np.any(fit.theta[1:], axis=1)
    return completed_basis(fit.leading.T, is_used, count=len(is_used))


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
    rank : int
        How many directions the fit has.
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
    departures : dict
        The rules, from "D1" to "D6", by which this result may depart from R's, each with its
        reason. They are printed after R's text.
    may_differ_from_r : bool
        Whether one of the rules by which we depart from R may have changed this result. It is
        False under the exact solver, which R does not have.
    preparation : object
        How x was coded, ranked, capped and scaled. New rows go through the same.
    feature_names : list of str
        The names of the predictors.
    named : bool
        Whether x had names. If not, they are x1, x2, and so on.
    levels : dict
        The levels of each factor, by its position. A basis has a row for each level.
    unit : array or None
        The standard deviation by which each column was divided. It is None under R's solver.
    loss : str
        The loss.
    penalty : str
        The penalty.
    lambda_ : float
        The strength of the penalty.
    C : float
        The weight of the loss.
    H : int
        The number of slices of y.
    line_search : bool
        Whether R's solver halved its steps.
    max_halving : int
        The most halvings of one step.
    n : int
        The number of rows that were used.
    p : int
        The number of predictors. A factor counts once here, but has a column for each of its
        levels.
    call : str
        The call, as it might be typed.
    y_name : str
        The name of the response.
    classes : array or None
        The labels of y, if it has any.
    solver : str
        The solver, "r" or "exact".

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
        return [*_fit_lines(self), *self._departure_line()]

    def _as_r_list(self) -> dict[str, Any]:
        """Return the fields of R's result, under its names and in its order."""
        estimate = ("M", "evalues", "evectors", "theta", "x", "y", "ytype", "n", "p")
        settings = ("loss", "penalty", "lambda_", "gamma", "C", "H", "max_iter", "algorithm")
        run = ("line_search", "max_halving", "iter", "status", "objective", "n_halving")
        fields = self._in_r(*estimate, *settings, *run)
        column_names = self.preparation.columns.coded_names if self.named else None
        fields["x"] = Matrix(self.x, None, column_names)
        return fields

    def _basis(self, d: int) -> Floats:
        """Return the first d directions as columns, or fewer if the rank is lower.

        If `evectors` was given, as by ``dataclasses.replace``, it takes the place of `leading`.
        """
        given = vars(self)["evectors"]
        vectors = self.leading if given is None else given
        return vectors[:, : min(d, self.rank)]

    def _score_spreads(self, basis: Floats) -> Floats:
        """Return the standard deviation of the training rows' scores on each direction."""
        return (self.x @ basis).std(axis=0, ddof=1)

    def summary(self, d: int = 2, tol: float = SELECTED) -> PPMSummary:
        """Give the leading directions, and the predictors that they use.

        Parameters
        ----------
        d : int, default=2
            The number of directions. You get fewer if the rank is lower.
        tol : float, default=1e-06
            A predictor is selected if its row of the basis is longer than this.

        Returns
        -------
        PPMSummary
            The basis, and the predictors that it selects.
        """
        requested = integer("d", d, 1)
        tol = number("tol", tol, or_equal=True)
        basis = self._basis(requested)
        n_columns, n_directions = basis.shape
        heading = _summary_heading(self, n_directions)
        reasons = dict(self.departures)
        # As in R, a cap at the number of columns passes in silence.
        if n_directions < min(requested, n_columns):
            if self.solver == "r":
                reasons |= departures.of_summary(requested, self.rank)
            else:
                heading[-1] += f" (d = {requested} was requested, but the fit has rank {self.rank})"
        return replace(summarise_basis(basis, self.preparation, heading, tol), departures=reasons)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Project rows on the directions, as R's ``x %*% B`` does, with no centring.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        d : int, optional
            The number of directions. If it is left out there are two, or one if the fit has no
            more.

        Returns
        -------
        array or DataFrame
            A row for each new row and a column for each direction. A table gives a table.
        """
        basis = self._basis(wanted_directions(d, self.rank))
        columns = self.preparation.columns
        coded = columns.code(x_new, in_use=columns.total(basis.any(axis=1)))
        return scores_like(x_new, coded @ basis)

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the scores, the loadings, the eigenvalues or the path of the objective.

        Parameters
        ----------
        kind : {"scores", "pairs", "loadings", "eigenvalues", "objective"}, default="scores"
            What to draw. "pairs" draws the scores against each other and against y.
        d : int, optional
            How many directions the first three kinds show. Scores take 1 or 2: if it is left out,
            the first against a continuous y, and the first two by class. Pairs then show three.
        ax : matplotlib Axes, optional
            Where to draw. Without it a new figure is made. "pairs" takes an array of d × d.

        Returns
        -------
        matplotlib Axes
            Those that were drawn on, or the first of several.
        """
        from .figures import PLOTS  # It needs matplotlib, which is an extra.

        draw = PLOTS[choice("kind", kind, PLOTS)]
        return draw(self, d, ax)


def on_or_off(flag: bool) -> str:
    return "on" if flag else "off"


def _algorithm_lines(fit: PPMResult) -> list[str]:
    """Write which algorithm ran, and how it ended."""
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


def _eigenvalue_texts(fit: PPMResult) -> list[str]:
    """Format the first five eigenvalues.

    R rounds each to 8 decimals. Those of a fit in any units may be tiny, so they keep 5 digits.
    """
    values = fit.evalues[:5].tolist()
    if fit.unit is not None:
        return [f"{value:.5g}" for value in values]
    # Each is formatted alone, since R would pad the numbers of one vector to the same decimals.
    return [format_numbers([round(value, 8)], 15)[0] for value in values]


def _fit_lines(fit: PPMResult) -> list[str]:
    """Write what R prints for a fit."""
    kind = "categorical" if fit.ytype == "classes" else fit.ytype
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
        f"  {', '.join(_eigenvalue_texts(fit))}",
    ]


def _summary_heading(fit: PPMResult, d: int) -> list[str]:
    """Write what R prints above the basis of a summary with d directions."""
    lines = [
        "Penalized Principal Machine (P2M) summary",
        f"Loss: {fit.loss}   Penalty: {fit.penalty}   lambda = {fit.lambda_:g}",
    ]
    if fit.algorithm != "GCD":
        if fit.solver == "exact":
            method = f"exact solver ({fit.algorithm})"
        else:
            method = f"{fit.algorithm} (line search {on_or_off(fit.line_search)})"
        lines.append(f"Algorithm: {method}, {fit.iter} iterations, {fit.status}")
    return [*lines, f"Working dimension d = {d}"]

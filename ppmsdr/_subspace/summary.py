"""The summary of a fit, whose text is R's."""

import inspect
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Printed, Report, Table
from .._display.text import r_table, selection_lines
from .._help import documented
from .._input.names import names_checked
from .._input.preparation import Preparation
from .._types import Floats, Indices
from ..r._dput import Matrix
from ..storage import Stored, derived
from .basis import SELECTED, basis_frame, selection


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparable(Printed):
    """A result that R has too. It records where it may differ from R's."""

    departures: dict[str, str]
    may_differ_from_r: bool = derived(lambda result: bool(result.departures))

    def _departure_line(self) -> list[str]:
        """Return the reasons for any departures as one line of the printout, or no line."""
        return [" ".join(self.departures.values())] if self.departures else []

    def _in_r(self, *names: str) -> dict[str, Any]:
        """Return some fields for `dput`, under R's names, which have dots for underscores."""
        return {name.strip("_").replace("_", "."): getattr(self, name) for name in names}


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMSummary(Stored, Comparable, home="ppmsdr"):
    """The leading directions of a fit, and the predictors that they select.

    Attributes
    ----------
    basis : DataFrame, columns × d
        The directions, in the units of x, as the columns Dir1, Dir2, and so on.
    {fit.d} {fit.selected_names} {fit.selected}
    n_selected : int
        The number of predictors in use.
    tables : dict
        For `ppm_auto`, the effects and the loadings as they are printed, by their titles.
    printed : array of int or None
        The rows of the basis that are printed, if not all.
    departures : dict
        The rules, from "D1" to "D6", by which this result may depart from R's, each with its
        reason. They are printed after R's text.
    may_differ_from_r : bool
        Whether one of the rules by which we depart from R may have changed this result. It is
        False under the exact solver, which R does not have.
    {fit.heading} {fit.p}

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
    tables: dict[str, pd.DataFrame]

    def _report(self) -> Report:
        report: Report = [*self.heading]
        if self.tables:  # ppm_auto's tables take the place of R's text.
            for title, cells in self.tables.items():
                report += ["", title, Table(cells)]
            return report

        report.append("")
        if self.d > 0:
            report.append("Estimated basis of the central subspace:")
            basis = self.basis if self.printed is None else self.basis.iloc[self.printed]
            if not basis.empty:
                is_standardised = self.printed is not None  # Only such a fit leaves rows out.
                report.append(r_table(basis, any_units=is_standardised))
            report.append("")
        return [*report, *selection_lines(self.selected_names, self.p), *self._departure_line()]

    def _as_r_list(self) -> dict[str, Any]:
        """Return the fields of R's summary, for `dput`. R counts positions from 1."""
        basis = Matrix(self.basis.to_numpy(), list(self.basis.index), list(self.basis.columns))
        return self._in_r("d", "n_selected") | {"basis": basis, "selected": self.selected + 1}


def summarise_basis(
    basis: Floats, preparation: Preparation, heading: list[str], tol: float = SELECTED
) -> PPMSummary:
    """Build the summary of a basis, which is coded columns × directions in the units of x.

    If the fit standardised its columns, the printout has only the rows of the selected predictors.
    Otherwise it has all rows, as R's does.
    """
    unit = preparation.unit
    columns = preparation.columns
    is_selected = selection(basis, unit, columns, tol)
    return PPMSummary(
        d=basis.shape[1],
        basis=basis_frame(basis, columns.coded_names),
        selected=np.flatnonzero(is_selected),
        n_selected=int(is_selected.sum()),
        selected_names=list(itertools.compress(columns.names, is_selected)),
        heading=heading,
        departures={},
        tables={},
        p=len(is_selected),
        printed=None if unit is None else np.flatnonzero(is_selected[columns.owners]),
    )


@names_checked
def summary(fit: Any, d: int | None = None, tol: float | None = None) -> Any:
    """Call a result's ``summary`` method, written as in R.

    Parameters
    ----------
    fit : result
        That of `ppm`, `ppm_tune`, `ppm_auto`, `ppm_stream`, `coda` or `coda_tune`.
    d : int, optional
        The number of directions. If it is left out, the result has its own default. CODA's
        results have one direction, and do not read it.
    tol : float, optional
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
    accepted = inspect.signature(fit.summary).parameters
    given = {"d": d, "tol": tol}
    options = {
        name: value for name, value in given.items() if value is not None and name in accepted
    }
    return fit.summary(**options)

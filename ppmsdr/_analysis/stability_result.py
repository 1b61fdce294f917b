"""What ppm_stability returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._display.report import Printed, Report, Table
from .._display.text import LOADING, LOADINGS
from .._help import documented
from .._input.arguments import choice
from .._types import Axes, Floats, Indices
from ..storage import Stored

PRINTED_LOADINGS = 30


@documented
@dataclass(frozen=True, eq=False, repr=False)
class PPMStability(Stored, Printed, home="ppmsdr"):
    """What holds on half-samples, as `ppm_stability` returns it.

    Attributes
    ----------
    frequency : Series
        The share of the halves that select each predictor.
    loadings : DataFrame, columns × d
        The directions of the fit to all rows, in the units of x.
    lower : DataFrame, columns × d
        The lower ends of their intervals.
    upper : DataFrame, columns × d
        The upper ends.
    level : float
        The share of the halves that an interval covers.
    {fit.d}
    loss : str
        The loss, or "auto" if `ppm_auto` was repeated.
    penalty : str
        The penalty, or "auto".
    solver : str or None
        The solver, "r" or "exact". `ppm_auto` has none.
    lambda_ : float
        The strength of the penalty, or NaN under "auto".
    n_diverged : int
        On how many halves R's iteration diverged. They are left out.
    owners : array of int
        For each row of the loadings, the position of its predictor.
    scale : array or None
        What the printout and the plot multiply the loadings by, to standardise them.
    {fit.n_resamples} {fit.call} {fit.unit}

    Examples
    --------
    >>> from ppmsdr import load_boston, ppm_stability
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> result = ppm_stability(x, y, lambda_=1, solver="exact", random_state=1)
    >>> result.frequency.nlargest(2).index.tolist()
    ['lstat', 'rm']
    """

    frequency: pd.Series
    loadings: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    level: float
    lambda_: float
    d: int
    loss: str
    penalty: str
    solver: str | None
    n_resamples: int
    n_diverged: int
    call: str
    owners: Indices  # for each row of the loadings, its row of `frequency`
    unit: Floats | None
    scale: Floats | None  # what standardises the loadings; 0 for the first level of two

    def _standardised(self) -> list[pd.DataFrame]:
        """Return the loadings and their two bounds, standardised unless they are R's."""
        tables = [self.loadings, self.lower, self.upper]
        return tables if self.scale is None else [table * self.scale for table in tables]

    def _report(self) -> Report:
        frequency = self.frequency.iloc[self.owners].set_axis(self.loadings.index)
        rows = np.argsort(-frequency.to_numpy(), kind="stable")
        if self.scale is not None and self.scale.size:
            rows = rows[self.scale[rows, 0] > 0]
        printed = rows[:PRINTED_LOADINGS]

        table = frequency.iloc[printed].map("{:.2f}".format).to_frame()
        loadings, lower, upper = [part.iloc[printed] for part in self._standardised()]
        for name in loadings:
            table[name] = list(map(_interval, loadings[name], lower[name], upper[name]))
        report: Report = [*self._heading(), "", Table(table)]
        if len(rows) > len(printed):
            report.append(f"and {len(rows) - len(printed)} more, none selected more often")
        return report

    def _heading(self) -> list[str]:
        is_auto = self.loss == "auto"
        model = "sparse multi-index model" if is_auto else "penalized principal machine"
        lines = [f"Stability of the {model} on {self.n_resamples} half-samples"]
        if self.n_diverged:
            lines.append(
                f"R's iteration diverged on {self.n_diverged} of them, which are left out."
            )
        if is_auto:
            lines.append("The whole of ppm_auto is repeated on each.")
        else:
            lines.append(
                f"Loss: {self.loss}   Penalty: {self.penalty}   lambda = {self.lambda_:g}   "
                f"Solver: {self.solver}"
            )
        if len(self.loadings.columns):
            subject = "Loadings" if self.scale is None else f"{LOADINGS}\n "
            lines.append(f"{subject} of the fit to all rows, with {100 * self.level:g}% intervals:")
        else:
            lines.append("The fit to all rows has no direction.")
        return lines

    def plot(self, kind: str = "frequency", *, ax: Axes | None = None) -> Axes:
        """Draw how often each predictor is selected, or the loadings with their intervals.

        Parameters
        ----------
        kind : {"frequency", "loadings"}, default="frequency"
            What to draw.
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures.predictors import bars, loadings

        if choice("kind", kind, ("frequency", "loadings")) == "frequency":
            ax = bars(self.frequency, "Share of half-samples that select it", ax)
            ax.set_xlim(0, 1)
            return ax
        table, lower, upper = self._standardised()
        ax = loadings(table, ax, (lower.fillna(table), upper.fillna(table)))
        label = "Loading, " if self.scale is None else f"{LOADING}\n"
        ax.set_xlabel(f"{label}with its {100 * self.level:g}% interval")
        return ax


def _interval(estimate: float, lower: float, upper: float) -> str:
    # Adding 0 turns −0.000 into 0.000.
    estimate, lower, upper = np.round([estimate, lower, upper], 3) + 0.0
    if np.isnan(lower):
        return f"{estimate:6.3f} [ too few fits ]"
    return f"{estimate:6.3f} [{lower:6.3f}, {upper:6.3f}]"

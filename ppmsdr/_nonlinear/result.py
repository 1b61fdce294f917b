"""What ppm_kernel returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Printed, Report, Table
from .._display.text import selection_lines
from .._help import documented
from .._input.arguments import choice, integer
from .._input.arrays import chunks
from .._input.matrix import CodedMatrix
from .._input.preparation import Fitted
from .._smoothing.ridge import gaussian
from .._subspace.basis import scores_like, wanted_directions
from .._types import Axes, Floats, Indices
from ..storage import Stored


@dataclass(frozen=True)
class KernelMap(Stored, home="ppmsdr"):
    """The scores Σₖ coefficientsₖ·exp(−‖x·stretch − landmarkₖ‖²/2) − offset, of prepared rows x."""

    used: Indices  # the columns that the kernel sees
    stretch: Floats
    landmarks: Floats
    coefficients: Floats  # landmarks × scores
    offset: Floats | float = 0

    def __call__(self, values: Floats) -> Floats:
        points = values[:, self.used] * self.stretch
        blocks = chunks(len(points), len(self.landmarks))
        sums = [gaussian(points[rows], self.landmarks) @ self.coefficients for rows in blocks]
        return np.vstack(sums) - self.offset


@documented
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMKernel(Fitted, Printed, home="ppmsdr"):
    """Nonlinear directions, as `ppm_kernel` returns them.

    Attributes
    ----------
    {fit.selected_names}
    relevance : Series
        Each predictor's share of the fit's squared gradient.
    bandwidth : Series
        The kernel's width along each selected predictor.
    rank : int
        How many directions the fit has.
    evalues : array
        Their eigenvalues, decreasing.
    scores : array, n × rank
        Those of the training rows. They are uncorrelated and have variance 1.
    lambda_ : float
        The ridge.
    unit : array
        The standard deviation of each column.
    map : object
        The map behind `transform`.
    {fit.preparation} {fit.feature_names} {fit.named} {fit.levels}
    {fit.selected} {fit.loss}
    C : float
        The weight of the loss.
    H : int
        The number of slices of y.
    y : array of length n
        The response as floats. Classes are numbered.
    classes : array or None
        The labels of y, if it has any.
    y_name : str
        The name of the response.
    n : int
        The number of rows that were used.
    {fit.p} {fit.call}

    Examples
    --------
    >>> from ppmsdr import ppm_kernel
    >>> from ppmsdr.r import matrix, rnorm, set_seed
    >>> set_seed(1)
    >>> x = matrix(rnorm(300 * 5), 300, 5)
    >>> fit = ppm_kernel(x, x[:, 0] * x[:, 1] + 0.2 * rnorm(300))
    >>> fit.selected_names, fit.transform(x, d=1).shape
    (['x1', 'x2'], (300, 1))
    """

    rank: int
    evalues: Floats
    selected: Indices
    relevance: pd.Series
    bandwidth: pd.Series
    lambda_: float
    loss: str
    C: float
    H: int
    scores: Floats
    y: Floats
    classes: np.ndarray | None
    y_name: str
    n: int
    p: int
    call: str
    map: KernelMap

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    def _report(self) -> Report:
        ridge = "" if np.isnan(self.lambda_) else f"lambda = {self.lambda_:.3g}   "
        report: Report = [
            "Kernel principal machine",
            f"Loss: {self.loss}   {ridge}C = {self.C:g}   H = {self.H}",
            f"Data: n = {self.n}, p = {self.p}",
            *selection_lines(self.selected_names, self.p, 20),
        ]
        if self.rank == 0:
            return report
        shares = ", ".join(f"{share:.1%}" for share in self.evalues[:5] / self.evalues.sum())
        relevance = self.relevance.to_numpy()[self.selected]
        table = pd.DataFrame(
            {"relevance": relevance, "bandwidth": self.bandwidth.to_numpy()}, self.selected_names
        )
        leading = table.sort_values("relevance", ascending=False, kind="stable").head(15)
        return [
            *report,
            f"Shares of the leading eigenvalues: {shares}",
            "",
            Table(leading, "{:.3g}"),
        ]

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """Give the scores of new rows.

        Parameters
        ----------
        x_new : array or DataFrame
            New rows. A table is matched by column name, and an array by position.
        {d}

        Returns
        -------
        array or DataFrame
            A row for each new row and a column for each direction. A table gives a table.
        """
        count = wanted_directions(d, self.rank, "set select=False")
        in_use = self.relevance.to_numpy() > 0
        x = self.preparation.columns.code_matrix(x_new, "x_new", in_use=in_use)
        return scores_like(x_new, self._scores(x)[:, :count])

    def _scores(self, x: CodedMatrix) -> Floats:
        return self.map(self.preparation(x).dense)

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw the scores, or each predictor's relevance.

        Parameters
        ----------
        kind : {"scores", "relevance"}, default="scores"
            What to draw.
        d : int, optional
            Whether the scores are those on 1 or on 2 directions.
        {ax}

        Returns
        -------
        matplotlib Axes
            Those that were drawn on.
        """
        from .._display.figures import predictors, rows, style

        style.require_selection(self.rank)
        if choice("kind", kind, ("scores", "relevance")) == "relevance":
            return predictors.bars(self.relevance, "Share of the squared gradient", ax)
        by_class = self.classes is not None
        if d is None:
            d = min(2, self.rank) if by_class else 1
        count = wanted_directions(integer("d", d, least=1, most=2), self.rank)
        return rows.scores(self.scores[:, :count], self.y, self.y_name, by_class, self.classes, ax)

"""The directions that a search has found, as they are reported."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._input.data import Data
from ..._types import Floats, Indices
from .. import budgets
from ..model.forward import COLD, WARM, IndexFit
from .dimension import IndexSearch

# A score follows y clearly if its covariance with y is so many standard errors.
CLEAR_TREND = 3
# A loading is a ratio to its direction's length, and is near normal only if that length is sure.
# As for a weak instrument (Staiger and Stock, 1997), that takes so much χ² for each slope.
STRONG = 10


class Answer(NamedTuple):
    """What one search has found, for another to use."""

    d: int
    bases: dict[int, pd.DataFrame]  # its best for each number of directions, by `coded_labels`


class Directions(NamedTuple):
    columns: Indices
    B: Floats  # columns × directions, whose scores are white and in order of strength
    se: Floats
    gains: Floats  # what each direction adds to twice the log-likelihood
    criterion: Floats  # G for d = 0, 1, …
    method: str
    by_ranks: bool = True  # whether y was fitted on the scale of its normal scores
    weights: Floats | None = None  # what each row was worth in the forward model
    fit: IndexFit | None = None  # while a forward fit is not yet turned to its principal axes

    @property
    def strength(self) -> Floats:
        """Each direction's share of the gains."""
        return (self.gains + 1e-300) / (self.gains + 1e-300).sum()

    def scattered(self, values: Floats, unit: Floats) -> Floats:
        """From an array like B to one with a row for every coded column, in that column's unit."""
        whole = np.zeros((len(unit), values.shape[1]))
        whole[self.columns] = values / unit[self.columns, None]
        return whole

    def scores(self, data: Data) -> Floats:
        return data.x.values @ self.scattered(self.B, np.ones(data.x.values.shape[1]))

    def whitened(self, data: Data) -> "Directions":
        """The same, with white scores on all rows, since the search may have seen only some."""
        scores, weights = self.scores(data), data.target.weights_or_ones
        turn = np.linalg.inv(np.linalg.cholesky(scores.T * weights @ scores / weights.sum())).T
        return self._replace(B=self.B @ turn, se=self.se * turn.diagonal())

    def signed(self, data: Data) -> "Directions":
        """A score rises with y if it clearly follows it, and otherwise with its largest loading."""
        weights, target = data.target.effective_weights(), data.target
        y = target.winsorised if target.events is None else target.ordering
        terms = self.scores(data)
        terms *= ((y - np.average(y, weights=weights)) * weights)[:, None]
        trend, largest = terms.sum(axis=0), [b[np.abs(b).round(9).argmax()] for b in self.B.T]
        is_clear = trend**2 > CLEAR_TREND**2 * np.square(terms).sum(axis=0)
        # Variances are reported with the divisor n − 1.
        factor = np.sign(np.where(is_clear, trend, largest)) * math.sqrt(1 - 1 / data.n)
        return self._replace(B=self.B * factor, se=self.se * np.abs(factor))


def nothing(criterion: Floats | None = None) -> Directions:
    empty, criterion = np.zeros((0, 0)), np.zeros(1) if criterion is None else criterion
    return Directions(np.arange(0), empty, empty, np.zeros(0), criterion, "none")


def of_fit(search: IndexSearch, fit: IndexFit, criterion: Floats, with_se: bool) -> Directions:
    """Those along the principal axes of the link, with what each adds to those before it."""
    model, gains = search.model, [0.0]
    if fit.d > 1:
        turn, link = model.principal_axes(fit.link), model.empty.link
        z = turn.T @ fit.link.basis.z
        for k in range(1, fit.d):
            gains.append((link := model.link(z[:k], link, COLD)).gain)
        fit = replace(fit, B=fit.B @ turn, link=model.link(z, fit.link, WARM, fit.link.basis.rows))
    added = np.diff(np.maximum.accumulate([*gains, fit.link.gain]))
    # Without a free slope, the subspace is that of the columns, and no error says how sure it is.
    free, se = search.blocks.freedom[search.blocks.of(fit.columns)].sum() - fit.d, fit.B * np.nan
    if with_se and free > 0 and fit.B.size <= budgets.MANY_SLOPES:
        se = model.standard_errors(fit, search.data.target.clusters)
        se[:, added < STRONG * free] = np.nan
    return Directions(
        fit.columns,
        fit.B,
        se,
        added,
        criterion,
        "forward likelihood",
        search.by_ranks,
        model.weights,
    )

"""The directions that a search has found, as they are reported."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._input.data import Data
from ..._types import Floats, Indices
from .. import budgets
from ..model.forward import IndexFit
from ..model.link_fit import COLD, WARM, LinkModel
from ..model.sandwich import standard_errors
from .criterion import Criterion
from .dense import unclear_columns
from .growth import evidence_along

# A score follows y clearly if its covariance with y is so many standard errors.
CLEAR_TREND = 3
# A loading is a ratio to its direction's length, and is near normal only if that length is sure.
# As for a weak instrument (Staiger and Stock, 1997), that takes so much χ² for each slope.
STRONG_DIRECTION = 10
NO_COLUMNS = np.arange(0)


class Directions(NamedTuple):
    """Directions in some prepared columns, in order of strength."""

    columns: Indices
    B: Floats  # columns × directions, whose scores are uncorrelated and have variance 1
    se: Floats
    gains: Floats  # what each direction adds to twice the log-likelihood
    criterion: Floats  # the evidence for d = 0, 1, …
    method: str
    by_ranks: bool = True  # whether y was fitted on the scale of its normal scores
    row_weights: Floats | None = None  # those of the forward model, if it saw every row
    unclear: Indices = NO_COLUMNS  # the columns that are in only because they entered together
    trends: Indices = NO_COLUMNS  # the ordered factors that are in only as a trend

    @property
    def d(self) -> int:
        return self.B.shape[1]

    @property
    def strength(self) -> Floats:
        """Each direction's share of the gains."""
        gains = self.gains + 1e-300  # If none gains anything, their shares are equal.
        return gains / gains.sum()

    def in_units(self, slopes: Floats, unit: Floats) -> Floats:
        """Turn B or its errors into an array with a row for every coded column, in its own unit."""
        unscaled = np.zeros((len(unit), self.d))
        unscaled[self.columns] = slopes / unit[self.columns, None]
        return unscaled

    def scores(self, data: Data) -> Floats:
        """Return the scores of prepared data, as rows × directions."""
        x = data.x.matrix
        return x.times(self.in_units(self.B, unit=np.ones(x.n_columns)))

    def with_levels_centred(self, data: Data) -> "Directions":
        """Make the slopes of each factor's levels sum to 0, which changes no score.

        The prior sees to that, but a kept factor has none.
        """
        columns = data.x.columns
        occurs = data.x.matrix.select(self.columns).column_squares() > 0
        is_level = columns.is_level[self.columns] & occurs
        factors = columns.owners[self.columns]
        B = self.B.copy()
        for factor in np.unique(factors[is_level]):
            rows = is_level & (factors == factor)
            B[rows] -= B[rows].mean(axis=0)
        return self._replace(B=B)

    def whitened(self, data: Data) -> "Directions":
        """Make the scores uncorrelated on all rows, since the search may have seen only some."""
        scores = self.scores(data)
        weights = data.units.weights
        # Cholesky's factor mixes each direction only with the stronger ones before it.
        root = np.linalg.cholesky(scores.T * weights @ scores / weights.sum())
        whitening = np.linalg.inv(root).T
        return self._replace(B=self.B @ whitening, se=self.se * whitening.diagonal())

    def signed(self, data: Data) -> "Directions":
        """Make each score rise with y if it clearly follows y, or else with its largest loading.

        The scores also get the variance 1 under the divisor n − 1, with which users will check it.
        """
        weights = data.units.effective_weights
        y = data.target.winsorised if data.target.events is None else data.target.ordering
        terms = self.scores(data)
        terms *= ((y - np.average(y, weights=weights)) * weights)[:, None]
        trends = terms.sum(axis=0)
        is_clear = trends**2 > CLEAR_TREND**2 * np.square(terms).sum(axis=0)

        # Rounding makes the first of two equal loadings the largest, as for a factor of two levels.
        largest = [slopes[np.abs(slopes).round(9).argmax()] for slopes in self.B.T]
        signs = np.sign(np.where(is_clear, trends, largest))
        factors = signs * math.sqrt(1 - 1 / data.n)
        return self._replace(B=self.B * factors, se=self.se * np.abs(factors))


def no_directions(criterion: Floats | None = None) -> Directions:
    """Return the result d = 0, with the values of G that were tried, if any."""
    if criterion is None:
        criterion = np.zeros(1)
    empty = np.zeros((0, 0))
    return Directions(np.arange(0), empty, empty, np.zeros(0), criterion, "none")


def forward_directions(
    criterion: Criterion, path: list[IndexFit], d: int, with_se: bool
) -> Directions:
    """Report the fit with d directions on a path, along the principal axes of its link."""
    model = criterion.model
    fit, gains = _along_principal_axes(model.links, path[d])

    # Without a free slope the subspace is that of the columns, and no error says how sure it is.
    n_free_slopes = criterion.blocks.df[criterion.blocks.of(fit.columns)].sum() - d
    if with_se and n_free_slopes > 0 and fit.B.size <= budgets.MANY_SLOPES:
        se = standard_errors(model, fit, criterion.data.units)
        se[:, gains < STRONG_DIRECTION * n_free_slopes] = np.nan
    else:
        se = np.full(fit.B.shape, np.nan)
    return Directions(
        columns=fit.columns,
        B=fit.B,
        se=se,
        gains=gains,
        criterion=evidence_along(criterion, path),
        method="forward likelihood",
        by_ranks=criterion.by_ranks,
        row_weights=model.links.weights,
        unclear=unclear_columns(criterion, path[d]),
    )


def _along_principal_axes(links: LinkModel, fit: IndexFit) -> tuple[IndexFit, Floats]:
    """Turn a fit to the principal axes of its link, and find what each adds to those before it."""
    gains = [0.0]
    if fit.d > 1:
        rotation = links.principal_axes(fit.link)
        z = rotation.T @ fit.link.z
        link = links.constant
        for count in range(1, fit.d):
            link = links.fit(z[:count], link, COLD)
            gains.append(link.gain)
        link = links.fit(z, fit.link, WARM, fit.link.basis.knot_rows)
        fit = replace(fit, B=fit.B @ rotation, link=link)
    gains.append(fit.link.gain)
    # A further direction can lower a marginal likelihood, and is then said to add nothing.
    return fit, np.diff(np.maximum.accumulate(gains))

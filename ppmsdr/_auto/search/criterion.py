"""The criterion G by which fits are compared, with all that it needs to know of one set of rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._input.data import Data
from ..._input.matrix import CodedMatrix
from ..._types import Floats, Mask
from ..families.base import Family
from ..model.forward import ForwardModel, IndexFit
from ..model.likelihoods import Likelihood
from ..model.link_fit import LinkModel
from ..plan import Plan
from .design_effects import ExpectedDesignEffects, column_design_effects
from .linear import LinearFits
from .screening import discoveries, score_test_p_values
from .selection import Blocks, Thresholds
from .starts import Starts

# This share of a test's level goes to y's centre, and the rest to its spread.
CENTRE_SHARE = 0.8
# A further direction must raise G by so many standard errors.
DIRECTION_MARGIN = 2


class Screened(NamedTuple):
    """Prepared rows, with what they show before anything is fitted."""

    data: Data
    x: CodedMatrix  # its columns, centred and arranged for products
    blocks: Blocks
    is_associated: Mask  # whether each block is associated with y by itself
    expected_design_effects: ExpectedDesignEffects
    expected_of_columns: Floats


@dataclass(frozen=True)
class Criterion:
    """G: twice the gain in log marginal likelihood, less a threshold for each block of predictors.

    Weights, clusters and copies make the rows worth less than their number. So the likelihood is
    tempered: each row's weight is divided by one `design_effect`. A block whose own design effect
    differs from that has its threshold scaled to match.
    """

    screened: Screened
    plan: Plan
    by_ranks: bool  # whether y is fitted on the scale of its normal scores, or else on its own
    design_effect: float
    model: ForwardModel
    thresholds: Thresholds
    linear: LinearFits
    starts: Starts

    @property
    def data(self) -> Data:
        return self.screened.data

    @property
    def blocks(self) -> Blocks:
        return self.screened.blocks

    def __call__(self, fit: IndexFit) -> float:
        """Return G."""
        inside = self.blocks.of(fit.columns)
        value = fit.link.gain - self.thresholds.total(inside, max(fit.d, 1))
        if not self.data.units.is_clustered or fit.d == 0:
            return value
        # Where the scores lie more between the clusters than was assumed, the link gains more by
        # chance. So each of its degrees of freedom is charged for the excess, as in AIC.
        of_scores = self.screened.expected_design_effects(CodedMatrix(fit.link.z.T)).max()
        excess = max(of_scores / self.design_effect - 1, 0)
        return value - 2 * excess * sum(smooth.df - 1 for smooth in fit.link.smooths)

    def shows_signal(self, fit: IndexFit) -> bool:
        """Test a fit against chance.

        There is a signal if some block is associated with y by itself. A set can also be clear when
        none of its members is: then G must exceed 2·log(1/level), even without the row that adds
        most. A link can bend to one row far out in a long tail, which χ² does not allow for.
        """
        if self.screened.is_associated.any():
            return True
        of_best_row = self._row_gains(fit, self.model.empty).max()
        return bool(self(fit) - of_best_row > -2 * np.log(self.plan.level))

    def shortfall(self, larger: IndexFit, fit: IndexFit) -> float:
        """Return what G lacks for the further direction of a `larger` fit to count.

        G must rise by two standard errors, since another local optimum alone often gains one. A
        fold votes on what all the rows would show, so it needs less, by the root of its share.
        """
        gains = self._row_gains(larger, fit)
        deviations = self.data.units.total(gains - gains.sum() * self.model.links.shares)
        standard_error = float(np.linalg.norm(deviations))
        margin = DIRECTION_MARGIN * self.plan.share_of_rows**0.5 * standard_error
        return margin - (self(larger) - self(fit))

    def _row_gains(self, fit: IndexFit, other: IndexFit) -> Floats:
        """Return what each row adds to twice the log-likelihood of one fit over another's."""
        links = self.model.links
        differences = links.likelihood(fit.link.eta) - links.likelihood(other.link.eta)
        return 2 * links.weights * differences

    def on_own_scale(self, family: Family) -> "Criterion":
        """Return the same criterion, with y fitted on its own scale."""
        likelihood = family.likelihood(self.data.target, by_ranks=False)
        model = replace(self.model, links=LinkModel(likelihood, self.model.links.weights))
        return replace(self, model=model, by_ranks=False)

    def reweighted(self, fit: IndexFit) -> "Criterion":
        """Weigh the rows again by what a fit shows.

        What the fit explains no longer inflates the variance of a score within clusters. And a row
        with a filled gap is worth less, now that it is known how much its column matters.
        """
        links = self.model.links
        of_scores = self.screened.expected_design_effects(CodedMatrix(fit.link.z.T))
        return _tempered(
            self.screened,
            self.plan,
            self.by_ranks,
            links.likelihood,
            residuals=links.residuals(fit.link),
            expected_effect=of_scores.max(initial=0),
            weights=self.data.units.weights * self._worth_after_filling(fit),
        )

    def _worth_after_filling(self, fit: IndexFit) -> Floats | float:
        """Return what each row is worth, given the errors of its filled cells.

        Those errors raise the variance of y's noise by a factor, for which a weight of 1/factor
        would allow. But an error also follows the columns that its fill was made from, and could
        get those selected. So the weight is 1/factor², which is a precaution and is not derived.
        """
        variances = self.data.imputation_variance
        if variances is None:
            return 1
        links = self.model.links
        information = links.sensitivity(fit.link).information.sum(axis=2) / links.n
        per_unit_variance = np.einsum("jd,de,je->j", fit.B, information, fit.B)
        noise_factor = 1 + variances.select(fit.columns).times(per_unit_variance)
        return noise_factor**-2


def criterion_for(
    data: Data, blocks: Blocks, family: Family, plan: Plan, by_ranks: bool = True
) -> Criterion:
    """Screen the columns of prepared data, and set up G before anything is fitted."""
    units = data.units
    # Less its cluster's mean, the column of a level has more than two values.
    is_level = data.x.columns.is_level
    is_two_valued = np.zeros_like(is_level) if plan.within_clusters else is_level
    x = data.x.matrix.for_products(is_two_valued)
    x = x.centred(units.weights / units.weights.sum())

    likelihood = family.likelihood(data.target)
    residuals = likelihood.null_residuals()
    has_spread = len(likelihood.parts) == 2
    shares = np.array([CENTRE_SHARE, 1 - CENTRE_SHARE]) if has_spread else np.ones(len(residuals))
    p_values = score_test_p_values(x, blocks, residuals, units, shares / shares.sum())
    is_associated = discoveries(p_values, int(np.count_nonzero(blocks.df)), plan.level)

    expected_design_effects = ExpectedDesignEffects.of(residuals, units)
    expected_of_columns = expected_design_effects(x)
    screened = Screened(
        data, x, blocks, is_associated, expected_design_effects, expected_of_columns
    )
    # The first direction is most likely to resemble the block with the least p-value.
    of_likeliest = expected_of_columns[blocks.owners == p_values.argmin()].max()
    if not by_ranks:
        likelihood = family.likelihood(data.target, by_ranks=False)
    return _tempered(screened, plan, by_ranks, likelihood, residuals, of_likeliest, units.weights)


def _tempered(
    screened: Screened,
    plan: Plan,
    by_ranks: bool,
    likelihood: Likelihood,
    residuals: Floats,
    expected_effect: float,
    weights: Floats,
) -> Criterion:
    """Set up G, with the `weights` divided by the design effect that is expected of the scores."""
    x = screened.x
    blocks = screened.blocks
    units = screened.data.units
    of_weights_alone = float(units.weights @ units.weights / units.n_rows)
    design_effect = max(expected_effect, of_weights_alone)
    links = LinkModel(likelihood, weights / design_effect)

    of_columns = (
        column_design_effects(x, residuals, units, screened.expected_of_columns) / design_effect
    )
    of_blocks = np.bincount(blocks.owners, of_columns) / np.bincount(blocks.owners)
    thresholds = Thresholds(
        blocks, screened.is_associated, of_blocks, plan.level, links.n, units.n_rows
    )
    linear = LinearFits(x, links.shares, thresholds)
    return Criterion(
        screened=screened,
        plan=plan,
        by_ranks=by_ranks,
        design_effect=design_effect,
        model=ForwardModel(x, links, blocks.is_kept[blocks.owners]),
        thresholds=thresholds,
        linear=linear,
        starts=Starts(linear),
    )

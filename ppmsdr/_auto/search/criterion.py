"""The criterion G by which fits are compared, with all that it needs to know of one set of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, gammaln

from ..._input.data import Data
from ..._input.matrix import CodedMatrix
from ..._input.scaling import whitener
from ..._types import Floats, Indices, Mask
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
# All columns are tried together if they have at most so many free slopes.
MAX_JOINT_DF = 100
# That also takes so many effective rows for each of those slopes.
ROWS_PER_JOINT_DF = 2
# A joint test of many columns has this share of the level. It is small, since a false pass brings
# in all of them.
JOINT_SHARE = 0.1


class Screened(NamedTuple):
    """Prepared rows, with what they show before anything is fitted."""

    data: Data
    x: CodedMatrix  # its columns, centred and arranged for products
    blocks: Blocks
    is_associated: Mask  # whether each block is associated with y by itself
    expected_design_effects: ExpectedDesignEffects
    expected_of_columns: Floats
    centre_residuals: Floats  # those of y's centre or classes, without predictors


@dataclass(frozen=True)
class Criterion:
    """G: twice the gain in log marginal likelihood, less a threshold for each block of predictors.

    Weights, clusters and copies make the rows worth less than their number. So the likelihood is
    tempered: each row's weight is divided by one `design_effect`. A block whose own design effect
    differs from that has its threshold scaled to match.

    Blocks that have entered together pay one joint threshold in place of their own.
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
        n_single = len((fit.before_pooling or fit).columns)
        single = self.blocks.of(fit.columns[:n_single])
        value = fit.link.gain - self.thresholds.total(single, max(fit.d, 1))
        if fit.before_pooling is not None:
            value -= self.joint_threshold(single, self.blocks.of(fit.columns[n_single:]), fit.d)
        if not self.data.units.is_clustered or fit.d == 0:
            return value
        # Where the scores lie more between the clusters than was assumed, the link gains more by
        # chance. So each of its degrees of freedom is charged for the excess, as in AIC.
        of_scores = self.screened.expected_design_effects(CodedMatrix(fit.link.z.T)).max()
        excess = max(of_scores / self.design_effect - 1, 0)
        return value - 2 * excess * sum(smooth.df - 1 for smooth in fit.link.smooths)

    @cached_property
    def joint_blocks(self) -> Indices:
        """The blocks that can be tried all together. There are none if they are too many."""
        df = self.blocks.df
        blocks = np.flatnonzero((df > 0) & (df <= MAX_JOINT_DF))
        most = min(MAX_JOINT_DF, self.model.links.n / ROWS_PER_JOINT_DF)
        return blocks if 2 <= df[blocks].sum() <= most else blocks[:0]

    def joint_quantile(self, pooled: Indices, d: int, level: float | None = None) -> float:
        """Return the critical value of a joint test of some blocks' slopes in d directions."""
        if level is None:
            level = JOINT_SHARE * self.plan.level
        df = self.blocks.df[pooled]
        design_effect = np.average(self.thresholds.design_effects[pooled], weights=df)
        return chdtri(d * df.sum(), level) * design_effect

    def joint_threshold(self, single: Indices, pooled: Indices, d: int) -> float:
        """Return what fitting the `pooled` blocks must gain, beside some `single` ones."""
        return self.joint_quantile(pooled, d) / self.share_of_rows_left(np.r_[single, pooled], d)

    def share_of_rows_left(self, inside: Indices, d: int) -> float:
        """Return (n − slopes)/n, for a fit of some blocks in d directions.

        As in least squares, a fit understates the noise by this factor, and so overstates any χ².
        """
        n_slopes = d * (self.blocks.df[inside].sum() - d)
        return max(1 - n_slopes / self.model.links.n, 1e-3)  # None may be left.

    def log_bayes_factor(self, fit: IndexFit) -> float:
        """Return twice the log of the odds of a fit's columns against a constant, with B unknown.

        G takes a slope to gain χ² by chance, as it does in a direction that is really there. In one
        that is not, the link and many slopes bend to the noise together, and gain several times
        that. Integrating over B allows for this: whatever the search, noise gives odds of k with
        a chance of at most 1/k.
        """
        inside = self.blocks.of(fit.columns)
        df = self.blocks.df[inside]
        if not df.any():
            return fit.link.gain
        design_effect = np.average(self.thresholds.design_effects[inside], weights=df)
        return fit.link.gain - max(design_effect, 1) * self.model.occam_factor(fit, df.sum())

    def shows_signal(self, fit: IndexFit) -> bool:
        """Test for any signal: by the score tests of single blocks or of all, or else by a fit.

        A fit's G and its Bayes factor must both exceed 2·log(1/level), even without the row that
        adds most. A link can bend to one row far out in a long tail, which neither allows for.
        """
        if self.screened.is_associated.any() or self._passes_joint_test():
            return True
        # Each set of s among the p blocks is as likely a priori as any other of its size.
        is_optional = (self.blocks.df > 0) & ~self.blocks.is_kept
        p = np.count_nonzero(is_optional)
        s = np.count_nonzero(is_optional[self.blocks.of(fit.columns)])
        log_sets = gammaln(p + 1) - gammaln(s + 1) - gammaln(p - s + 1)

        evidence = min(self(fit), self.log_bayes_factor(fit) - 2 * log_sets)
        of_best_row = self._row_gains(fit, self.model.empty).max()
        return bool(evidence - of_best_row > -2 * np.log(self.plan.level))

    def _passes_joint_test(self) -> bool:
        """Test all the `joint_blocks` at once for a linear relation to y's centre.

        This is Bartlett's test of their canonical correlations with the residuals, which for one
        residual is nearly the F test. The largest design effect among them is allowed for.
        """
        blocks = self.joint_blocks
        if not len(blocks):
            return False
        linear = self.linear
        columns = self.blocks.columns(blocks)
        residuals = linear.centred(self.screened.centre_residuals)
        residuals = linear.whitening(residuals).T @ residuals
        whitening = whitener(linear.covariances(columns))
        correlations = whitening.T @ linear.x.products(columns, linear.shares, residuals)

        s, r = correlations.shape
        rho = np.linalg.svd(correlations, compute_uv=False)
        unexplained = (1 - rho**2).clip(min=1e-12)  # An exact fit leaves nothing.
        statistic = -(linear.n - (s + r + 3) / 2) * np.log(unexplained).sum()
        design_effect = max(self.thresholds.design_effects[blocks].max(), 1)
        return bool(statistic / design_effect > chdtri(s * r, JOINT_SHARE * self.plan.level))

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
        data,
        x,
        blocks,
        is_associated,
        expected_design_effects,
        expected_of_columns,
        residuals[likelihood.parts[0]],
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

"""The search over predictors and directions, for the highest criterion G."""

import itertools

import numpy as np

from ..._input.clusters import totals
from ..._input.data import Data
from ..._search.jobs import report
from ..._types import Floats, Indices
from .. import budgets
from ..families.base import Family
from ..model.design import ModelMatrix, design_of
from ..model.forward import COLD, TRIAL, WARM, Effort, Forward, IndexFit
from ..model.likelihoods import Likelihood
from ..plan import Plan
from .screen import Evidence, Screen
from .selection import Blocks, Thresholds
from .starts import Proposer

# In twice the log-likelihood, so much decides for another scale of y.
CLEARLY = 10
# The share of a test's level that goes to y's centre. The rest goes to its spread.
CENTRE_SHARE = 0.8
# Each round of refinement gains less than the last, so one that makes up less than this share of
# what a further direction lacks shows that it will not pass.
HOPEFUL = 0.25
# Refinement ends on a round that gains less than this, or than this share of what the slopes
# gain by chance, which is 1 each.
SMALL_ROUND, SMALL_SHARE = 3, 0.1


class IndexSearch:
    """`data` is prepared. y is fitted on the scale of its ranks, or else on its own."""

    def __init__(
        self, data: Data, blocks: Blocks, family: Family, plan: Plan, by_ranks: bool = True
    ) -> None:
        weights = data.target.weights_or_ones
        likelihood = family.likelihood(data.target)
        self.family = family
        self.data, self.blocks, self.level, self.by_ranks = data, blocks, plan.level, by_ranks
        self.standard_errors = 2 * plan.share_of_rows**0.5
        self.design = design_of(data.x.values, data.x.columns.is_level).centred(
            weights / weights.sum()
        )
        null = likelihood.null_residuals()
        self.evidence = Evidence(self.design, null, weights, data.target.clusters)
        has_spread = len(likelihood.parts) == 2
        shares = np.array([CENTRE_SHARE, 1 - CENTRE_SHARE]) if has_spread else np.ones(len(null))
        self.screen = Screen(self.evidence, blocks.owners, blocks.freedom, shares / shares.sum())
        likelihood = likelihood if by_ranks else family.likelihood(data.target, by_ranks=False)
        likeliest = np.flatnonzero(blocks.owners == self.screen.p_values.argmin())
        self._weigh(likelihood, null, self.evidence.column_effects[likeliest], 1)

    def _weigh(
        self, likelihood: Likelihood, residuals: Floats, expected: Floats, trust: Floats | float
    ) -> None:
        """The likelihood is tempered by the design effect that is `expected` of the scores."""
        evidence, owners = self.evidence, self.blocks.owners
        self.effect = max(
            expected.max(initial=0),
            evidence.weights @ evidence.weights / self.data.n,
        )
        of_columns = evidence.design_effects(residuals) / self.effect
        effects = np.bincount(owners, of_columns) / np.bincount(owners)
        weights = evidence.weights * trust / self.effect
        self.model = Forward(self.design, likelihood, weights, self.blocks.kept[owners])
        associated = self.screen.discoveries(self.level)
        self.thresholds = Thresholds(
            self.blocks, associated, effects, self.level, self.model.n, self.data.n
        )
        self.proposer = Proposer(self.design, self.model.shares, self.thresholds)

    def reweighted(self, fits: list[IndexFit]) -> list[IndexFit]:
        """Weigh the rows again by what the last fit shows, and return the fits under those weights.

        What it explains no longer inflates the variance of a score within clusters. A row
        with a filled gap loses what the fill's error adds to the noise in y. It loses that twice
        over, because the error is no mere noise: other columns predict it.
        """
        model, fit, trust = self.model, fits[-1], np.ones(1)
        if self.data.imputation_variance is not None:
            information = model.sensitivity(fit.link).information.sum(axis=2) / model.n
            each = np.einsum("jd,de,je->j", fit.B, information, fit.B)
            trust = (1 + self.data.imputation_variance[:, fit.columns] @ each) ** -2
        expected = self.evidence.expected_effects(ModelMatrix(fit.link.basis.z))
        self._weigh(model.likelihood, model.residuals(fit.link), expected, trust)
        return self.moved(fits)

    def criterion(self, fit: IndexFit) -> float:
        """G. Where the scores vary more between clusters than was assumed, the link costs more."""
        gain = fit.link.gain - self.thresholds.total(self.blocks.of(fit.columns), max(fit.d, 1))
        if self.evidence.clusters is None or fit.d == 0:
            return gain
        excess = (
            self.evidence.expected_effects(ModelMatrix(fit.link.basis.z)).max() / self.effect - 1
        )
        return gain - 2 * max(excess, 0) * sum(part.freedom - 1 for part in fit.link.smooths)

    def is_clear(self, fit: IndexFit) -> bool:
        """Whether the odds of a signal exceed 1/level without the row that adds most to them.

        A link can bend to one row far out in a long tail, which χ² does not allow for.
        """
        most = self.row_gains(fit, self.model.empty).max()
        return bool(self.criterion(fit) - most > -2 * np.log(self.level))

    def run(self, fits: list[IndexFit], wanted: int | None) -> list[IndexFit]:
        """Add to the fits for d = 0, 1, …, until one is no better or d is `wanted`."""
        while fits[-1].d < min(budgets.MAX_DIRECTIONS, wanted or budgets.MAX_DIRECTIONS):
            if wanted is None and self.best(fits) is not fits[-1]:
                break
            if (deeper := self.deepened(fits[-1], wanted is not None or len(fits) == 1)) is None:
                break
            fits = [*fits, deeper]
        return fits

    def best(self, fits: list[IndexFit]) -> IndexFit:
        """The last of the fits before one whose further direction does not count."""
        for fit, deeper in itertools.pairwise(fits[1:]):
            if self.shortfall(deeper, fit) >= 0:
                return fit
        return fits[-1]

    def shortfall(self, deeper: IndexFit, fit: IndexFit) -> float:
        """What G lacks for a further direction to count. It must rise by two standard errors.

        Another local optimum alone often gains about one. A fold votes on what all the rows would
        show, so it needs less, by the root of its share of them.
        """
        gains = self.row_gains(deeper, fit)
        deviations = totals(gains - gains.sum() * self.model.shares, self.evidence.clusters)
        rise = self.criterion(deeper) - self.criterion(fit)
        return self.standard_errors * float(np.linalg.norm(deviations)) - rise

    def row_gains(self, fit: IndexFit, other: IndexFit) -> Floats:
        """What each row adds to twice the log-likelihood of one fit over another's."""
        likelihood = self.model.likelihood
        return 2 * self.model.weights * (likelihood(fit.link.eta) - likelihood(other.link.eta))

    def moved(self, fits: list[IndexFit]) -> list[IndexFit]:
        """Another search's directions, on the rows and weights of this one."""
        moved = [self.model.empty]
        for fit in fits[1:]:
            if (new := self.model.at(fit.columns, fit.B, moved[-1].link, COLD)) is None:
                break
            moved.append(new)
        return moved

    def first_fits(self) -> list[IndexFit]:
        """For d = 0 and 1, on the ranks of y or, as suits additive noise, on its own scale."""
        ranked, fits = self.model, self.run([self.model.empty], 1)
        if len(ranked.likelihood.parts) < 2 or not self.family.has_own_scale or not fits[1:]:
            return fits
        likelihood = self.family.likelihood(self.data.target, by_ranks=False)
        own = Forward(self.design, likelihood, ranked.weights, ranked.kept)
        first = own.at(fits[1].columns, fits[1].B, own.empty.link, COLD)
        if (
            not first
            or own.evidence((first := own.climb(first, 2)).link)
            < ranked.evidence(fits[1].link) + CLEARLY
        ):
            return fits
        self.model, self.by_ranks = own, False
        return [own.empty, self.refine(first)]

    def deepened(self, fit: IndexFit, forced: bool) -> IndexFit | None:
        """The best fit with one more direction. Unless that is `forced`, a start must show one."""
        starts, tried = self.proposer.starts(self.leading_residuals(fit), fit.link.basis.z), []
        for start in [start for start in starts if forced or start.gain > 0][: budgets.STARTS]:
            B = np.zeros((len(self.design.all), fit.d + 1))
            B[fit.columns, :-1], B[start.columns, -1:] = fit.B, start.slopes
            tried.append(self.at(np.r_[fit.columns, start.columns], B, fit, TRIAL))
        if not (best := sorted(filter(None, tried), key=self.criterion, reverse=True)):
            return None
        is_large = best[0].B.size > budgets.MANY_SLOPES
        climbed = [
            self.model.climb(each, 2) for each in best[: 1 if is_large else budgets.STARTS // 2]
        ]
        deeper = max(climbed, key=self.criterion)
        # So many slopes can go on to fit the spread to the rows that the centre fits by chance.
        if is_large and not forced and self.criterion(deeper) < self.criterion(fit):
            return deeper
        return self.refine(deeper, None if forced else fit)

    def at(
        self, used: Indices, B: Floats, near: IndexFit, effort: Effort = WARM
    ) -> IndexFit | None:
        """The fit on some columns and the kept ones, where B has a row for every column."""
        inside = np.union1d(self.blocks.owners[used], np.flatnonzero(self.blocks.kept))
        columns = self.blocks.columns(inside)
        return self.model.at(columns, B[columns], near.link, effort)

    def leading_residuals(self, fit: IndexFit) -> Floats:
        """Among many classes, the two mixtures of their residuals that some columns follow most."""
        residuals = self.model.residuals(fit.link)
        if len(residuals) <= len(self.model.likelihood.parts):
            return residuals
        cross = self.design.times(residuals * self.model.shares)
        cross *= np.square(cross).sum(axis=1, keepdims=True)
        return np.linalg.eigh(cross.T @ cross)[1][:, :-3:-1].T @ residuals

    def refine(self, fit: IndexFit, rival: IndexFit | None = None) -> IndexFit:
        """Change the predictors and move the directions, for as long as either helps.

        With a `rival` of one direction less, small gains are not pursued while it is far ahead.
        """
        for _ in range(25):
            report(
                f"{self.data.n:,} rows, d = {fit.d}, {len(self.blocks.of(fit.columns))} selected"
            )
            small = 0 if rival is None else HOPEFUL * self.shortfall(fit, rival)
            new = self.reselected(fit)
            if new is fit or (small > 0 and self.criterion(new) < self.criterion(fit) + small):
                before = new.posterior
                new = self.model.climb(self.model.with_new_knots(new), small=HOPEFUL * small)
                if new.posterior < before + max(SMALL_ROUND, SMALL_SHARE * new.B.size, small):
                    return new
            fit = new
        return fit

    def reselected(self, fit: IndexFit) -> IndexFit:
        """Wald and score statistics propose changes, and a refit confirms all, half or one."""
        model, inside = self.model, self.blocks.of(fit.columns)
        sensitivity = model.sensitivity(fit.link)
        pool = self.proposer.pool(inside, sensitivity.score / model.weights.clip(1e-300))
        g, H, _ = model.quadratic(fit, self.blocks.columns(pool), sensitivity)
        C = g + H[:, : fit.B.size] @ fit.B.ravel()
        path = self.thresholds.stepwise(H, C[:, None], pool, len(inside)).improvements()
        for k in sorted({len(path) - 1, (len(path) - 1) // 2, 0}, reverse=True) if path else []:
            _, blocks, slopes = path[k]
            columns = self.blocks.columns(blocks)
            if (new := model.at(columns, slopes, fit.link, WARM, True)) is not None:
                new = model.climb(new, 1 if self.criterion(new) > self.criterion(fit) else 3)
                if self.criterion(new) > self.criterion(fit):
                    return new
        return fit

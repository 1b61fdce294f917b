"""The forward model: y follows a smooth function of the scores z = Bᵀx.

What such a function leaves over is unrelated to every column, however x is distributed. So unlike
inverse regression it invents no direction on skewed columns, and it sees a symmetric link.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs

from ..._input.matrix import CodedMatrix
from ..._types import Floats, Indices, Mask
from .link_fit import WARM, Effort, LinkFit, LinkModel, Sensitivity

# A climb ends on a step in B that gains less than this, in twice the log-likelihood.
SMALL_STEP = 0.3
# A step is tried at these shares of its full length.
STEP_SIZES = (1, 0.4)
# With more slopes than this, a climb keeps its first information matrix.
FEW_SLOPES = 100
# With so many rows for each slope, a climb does not overfit, and saves the work of checking.
SAFE_ROWS_PER_SLOPE = 20
# A step loses probability if twice its log falls by this much, which is by a factor of e.
NOTABLE_LOSS = 2
# A score that needs larger slopes than this is the rounding error between two twin columns.
LARGEST_SLOPE = 1e5


@dataclass(frozen=True)
class IndexFit:
    """Directions B in some standardised columns, with the link of their scores.

    Under the prior all directions are equally likely. For s columns its density is proportional to
    det(BᵀB)^(−s/2). It leaves out the kept columns, so that those are adjusted for in full.
    """

    columns: Indices
    B: Floats  # columns × directions, whose scores are uncorrelated and have variance 1
    link: LinkFit
    is_shrunk: Mask  # whether each of the columns is under the prior
    # If some columns have entered together on one test, this is the fit of those before them.
    before_pooling: "IndexFit | None" = None
    # `ForwardModel.occam_factor` remembers its answers here, since a path is compared many times.
    occam_factors: dict[int, float] = field(default_factory=dict, init=False)

    @property
    def d(self) -> int:
        return self.B.shape[1]

    @cached_property
    def _scatter(self) -> Floats:
        """BᵀB over the shrunk columns."""
        shrunk = self.B[self.is_shrunk]
        scatter = shrunk.T @ shrunk
        if not self.is_shrunk.all():
            # A direction may lie in the kept columns alone. One row's worth keeps this invertible.
            n_rows = self.link.eta.shape[1]
            scatter += np.eye(self.d) / n_rows
        return scatter

    @cached_property
    def prior_precision(self) -> Floats:
        """The precision of a normal prior for each shrunk row of B, with the same slope here."""
        return self.is_shrunk.sum() * np.linalg.inv(self._scatter)

    @cached_property
    def log_posterior(self) -> float:
        """Twice the log posterior of B, but for a constant."""
        _, log_determinant = np.linalg.slogdet(self._scatter)
        return self.link.gain - self.is_shrunk.sum() * log_determinant


class ProfileScore(NamedTuple):
    """The quadratic model of the log posterior in some rows of B, which are flattened."""

    score: Floats
    information: Floats
    link_shifts: list[Floats]  # how far each part's coefficients fall as each slope rises


class _Curvature(NamedTuple):
    """The likelihood's derivatives at a fit, for the slopes of some columns."""

    sensitivity: Sensitivity
    information: Floats  # with the link profiled out
    link_shifts: list[Floats]
    covariances: Floats  # of the columns with the scores


@dataclass(frozen=True)
class ForwardModel:
    """The centred columns x, and the likelihood of y that their scores are to explain."""

    x: CodedMatrix
    links: LinkModel
    is_kept: Mask  # for each column

    @cached_property
    def empty(self) -> IndexFit:
        """The fit without directions."""
        return IndexFit(np.arange(0), np.zeros((0, 0)), self.links.constant, np.zeros(0, bool))

    def fit_at(
        self, columns: Indices, B: Floats, near: LinkFit, effort: Effort, same_knots: bool = False
    ) -> IndexFit | None:
        """Whiten some directions and fit their link. Return None if they are not independent.

        With `same_knots`, the knots stay at the rows at which the link that is `near` has them.
        """
        z = self.x.scores(columns, B)
        variances, axes = np.linalg.eigh(z * self.links.shares @ z.T)
        # The 1e-100 catches scores that are all 0, and the negation catches NaN.
        if not variances[0] > 1e-10 * variances[-1] + 1e-100:
            return None
        # Of all whitenings the symmetric one turns z least, so the near link stays a good start.
        whitening = axes / np.sqrt(variances) @ axes.T
        B = B @ whitening
        if np.abs(B).max() > LARGEST_SLOPE:
            return None
        knot_rows = near.basis.knot_rows if same_knots else None
        link = self.links.fit(whitening @ z, near, effort, knot_rows)
        return IndexFit(columns, B, link, ~self.is_kept[columns])

    def with_new_knots(self, fit: IndexFit) -> IndexFit:
        """Return the better of a fit and the same with knots that suit its present scores."""
        link = self.links.fit(fit.link.z, fit.link, WARM)
        return replace(fit, link=link) if link.gain > fit.link.gain else fit

    def climb(self, fit: IndexFit, steps: int = 8, least_gain: float = 0) -> IndexFit:
        """Take Gauss–Newton steps in B, until the log posterior rises by under `least_gain`.

        With many slopes the posterior has needles: B can line up a few rows, for which the link
        then bends or the scale shrinks. Such a peak is high but holds almost no probability. So the
        climb also ends at a step that loses probability.
        """
        if len(fit.columns) <= fit.d:  # The directions already span their columns.
            return fit
        least_gain = max(least_gain, SMALL_STEP)
        has_needles = fit.B.size * SAFE_ROWS_PER_SLOPE > self.links.n
        curvature = self._own_curvature(fit)
        mass = self._log_mass(fit, curvature) if has_needles else -np.inf
        for count in range(steps):
            if count == 0 or fit.B.size <= FEW_SLOPES:
                if count and not has_needles:  # The check for needles has found it already.
                    curvature = self._own_curvature(fit)
                score, information, _ = self._with_prior(fit, fit.columns, curvature)
                factors, pivots, _ = dgetrf(information)
            else:
                score = self._score(fit, fit.columns, self.links.sensitivity(fit.link))
            step, _ = dgetrs(factors, pivots, score)

            promised_gain = score @ step
            moved = self._stepped(fit, step) if promised_gain > least_gain else None
            if moved is None:
                break
            if has_needles:
                curvature = self._own_curvature(moved)
                least_mass = mass - NOTABLE_LOSS
                mass = self._log_mass(moved, curvature)
                if mass < least_mass:
                    break
            gain = moved.log_posterior - fit.log_posterior
            fit = moved
            if gain < least_gain:
                break
        return fit

    def _log_mass(self, fit: IndexFit, curvature: _Curvature) -> float:
        """Return twice the log of the posterior probability around a fit, but for a constant."""
        return fit.link.gain - self.occam_factor(fit, len(fit.columns), curvature)

    def _stepped(self, fit: IndexFit, step: Floats) -> IndexFit | None:
        """Take the longest part of a flattened step that raises the posterior, if any does."""
        for size in STEP_SIZES:
            B = fit.B + size * step.reshape(fit.B.shape)
            moved = self.fit_at(fit.columns, B, fit.link, WARM, same_knots=True)
            if moved is not None and moved.log_posterior > fit.log_posterior:
                return moved
        return None

    def profile_score(
        self, fit: IndexFit, columns: Indices, sensitivity: Sensitivity
    ) -> ProfileScore:
        """Return the score and the information of some columns' slopes, with the link profiled out.

        The fit's own columns must come first, and the others have the slope 0.
        """
        return self._with_prior(fit, columns, self._curvature(fit, columns, sensitivity))

    def _with_prior(self, fit: IndexFit, columns: Indices, curvature: _Curvature) -> ProfileScore:
        """Add the prior to the likelihood's derivatives. Their information is overwritten."""
        n_columns = len(columns)
        d = fit.d
        sensitivity, information, link_shifts, covariances = curvature
        blocks = information.reshape(n_columns, d, n_columns, d)  # a view of the same numbers

        # Mixing the directions among themselves changes no fit, so the information is singular that
        # way. A large penalty bars such steps.
        size = abs(information.trace()) + 1
        penalty = 10 * size * covariances @ covariances.T
        for a in range(d):
            blocks[:, a, :, a] += penalty

        # Kept columns have no prior, and a trace of a ridge allows for those that are collinear.
        priors = np.where(self.is_kept[columns, None, None], 0, fit.prior_precision)
        diagonal = np.arange(n_columns)
        blocks[diagonal, :, diagonal] += priors + 1e-9 * size * np.eye(d)
        return ProfileScore(self._score(fit, columns, sensitivity), information, link_shifts)

    def _own_curvature(self, fit: IndexFit) -> _Curvature:
        return self._curvature(fit, fit.columns, self.links.sensitivity(fit.link))

    def _curvature(self, fit: IndexFit, columns: Indices, sensitivity: Sensitivity) -> _Curvature:
        """Find the likelihood's own information about some slopes.

        With the information H at a fixed link, the cross information C with the link's
        coefficients, and their covariance V, it is H − C·V·Cᵀ.
        """
        size = len(columns) * fit.d
        at_fixed_link = self._information_at_fixed_link(columns, sensitivity.information)
        information = at_fixed_link.reshape(size, size)
        link_shifts = []
        for by_row, smooth in zip(sensitivity.cross_information, fit.link.smooths, strict=True):
            cross = self._cross_information(columns, by_row, fit.link.basis.terms)
            shift = cross @ smooth.covariance
            information -= shift @ cross.T
            link_shifts.append(shift)
        covariances = self.x.products(columns, self.links.shares, fit.link.z)
        return _Curvature(sensitivity, information, link_shifts, covariances)

    def occam_factor(self, fit: IndexFit, df: int, curvature: _Curvature | None = None) -> float:
        """Return what integrating over B costs twice the log marginal likelihood.

        The columns have `df` free slopes in each direction, and all directions are equally likely a
        priori. That prior is nearly normal, with the covariance Σ = BᵀB/df for each row of B. With
        the information H, Laplace's approximation then costs log det(I + H·Σ) + d·(df − d).
        """
        if df <= fit.d:
            return 0.0
        if df in fit.occam_factors:
            return fit.occam_factors[df]
        if curvature is None:
            curvature = self._own_curvature(fit)
        d = fit.d
        # With a square root of Σ on each side of H, the determinant is the same.
        root = np.linalg.qr(fit.B).R.T / np.sqrt(df)
        one_sided = _times_prior_root(curvature.information, fit.B, curvature.covariances, root)
        ratio = _times_prior_root(one_sided.T, fit.B, curvature.covariances, root).T
        _, log_determinant = np.linalg.slogdet(np.eye(fit.B.size) + ratio)
        fit.occam_factors[df] = float(log_determinant) + d * (df - d)
        return fit.occam_factors[df]

    def _information_at_fixed_link(self, columns: Indices, of_z: Floats) -> Floats:
        """Return Σᵢ xᵢⱼ·xᵢₖ·of_z[a, b, i], as an array with the axes j, a, k and b."""
        d = len(of_z)
        blocks = np.empty((len(columns), d, len(columns), d))
        for a in range(d):
            blocks[:, a, :, a] = self.x.gram(columns, of_z[a, a].clip(min=0))
            for b in range(a):
                # A Gram matrix needs weights of one sign, which the sum of two directions has.
                of_sum = of_z[a, a] + of_z[b, b] + 2 * of_z[a, b]
                gram = self.x.gram(columns, of_sum.clip(min=0))
                mixed = (gram - blocks[:, a, :, a] - blocks[:, b, :, b]) / 2
                blocks[:, a, :, b] = mixed
                blocks[:, b, :, a] = mixed
        return blocks

    def _cross_information(self, columns: Indices, by_row: Floats, terms: Floats) -> Floats:
        """Return the information between the slopes and one part's coefficients, both flattened.

        `by_row` is that between η and z, as outputs × directions × rows.
        """
        n_outputs, d, _ = by_row.shape
        cross = np.empty((len(columns), d, len(terms), n_outputs))
        for output, a in np.ndindex(n_outputs, d):
            cross[:, a, :, output] = self.x.products(columns, by_row[output, a], terms)
        return cross.reshape(len(columns) * d, -1)

    def _score(self, fit: IndexFit, columns: Indices, sensitivity: Sensitivity) -> Floats:
        """Return the gradient of the log posterior in some columns' slopes, flattened."""
        score = self.x.products(columns, np.ones(self.x.n_rows), sensitivity.score)
        shrunk = np.where(fit.is_shrunk[:, None], fit.B, 0)
        score[: len(fit.columns)] -= shrunk @ fit.prior_precision
        return score.ravel()


def _times_prior_root(matrix: Floats, B: Floats, covariances: Floats, root: Floats) -> Floats:
    """Return ((I − B·covariancesᵀ) ⊗ root)ᵀ times a matrix with a row for each flattened slope.

    Only the span of B counts, so the first factor leaves out the mixing of the directions. It has
    a low rank beside I, and is not formed.
    """
    by_column = matrix.reshape(len(B), -1)
    by_column = by_column - covariances @ (B.T @ by_column)
    return (root.T @ by_column.reshape(*B.shape, -1)).reshape(matrix.shape)

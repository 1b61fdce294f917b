"""Fits the link: the outputs η of a likelihood, as smooth functions of given scores z."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Indices
from .likelihoods import Likelihood
from .spline import CHOOSE_ROUGHNESS, Basis, Prior, Smooth, scoring_step

# Fisher scoring ends on a sweep that gains less than this, in twice the log-likelihood.
SMALL_SWEEP = 2
# Classes may separate, and so get this many times the sweeps.
SEPARATION_SWEEPS = 2
# They are still separating if the slopes' precision falls to this share of the last, and below
# this.
SEPARATING_FALL = 0.7
SEPARATING_PRECISION = 0.02
# A step that overshoots is halved at most so often.
MAX_HALVINGS = 12

# A spline of one direction has 8 + ∛n knots, up to 28. Two directions get 2.5 times as many, and
# more get 4 times.
LEAST_KNOTS = 8
MOST_EXTRA_KNOTS = 20
KNOT_FACTORS = (1, 2.5, 4)
# A knot needs so many rows, and a part's outputs have at most so many knots in all.
ROWS_PER_KNOT = 3
MAX_SPLINE_TERMS = 200

# For the principal axes the log scale counts for this share of the centre, so that a direction
# which moves only the scale comes apart from the others.
SCALE_SHARE = 0.1


class Effort(NamedTuple):
    """The most sweeps that a link gets, and how many of the first ones choose its roughness."""

    sweeps: int
    choosing_sweeps: float


COLD = Effort(sweeps=12, choosing_sweeps=math.inf)  # from a constant
WARM = Effort(sweeps=5, choosing_sweeps=2)  # from a similar link
TRIAL = Effort(sweeps=3, choosing_sweeps=2)  # for a start that may be dropped


class LinkFit(NamedTuple):
    """The likelihood's outputs as smooth functions of some scores."""

    basis: Basis
    eta: Floats
    smooths: list[Smooth]  # one for each part of the likelihood
    gain: float  # twice the log marginal likelihood, less that of a constant

    @property
    def z(self) -> Floats:
        return self.basis.z


class Sensitivity(NamedTuple):
    """The derivatives of each row's weighted log-likelihood by its scores z."""

    score: Floats  # directions × rows
    information: Floats  # directions × directions × rows
    cross_information: list[Floats]  # with each part, as its outputs × directions × rows


class _Iterate(NamedTuple):
    coefficients: Floats
    eta: Floats
    log_likelihood: float  # times 2


class LinkModel:
    """A likelihood with weights.

    A row's weight is the share of an independent row that it is worth.
    """

    def __init__(self, likelihood: Likelihood, weights: Floats) -> None:
        self.likelihood = likelihood
        self.weights = weights
        self.n = float(weights.sum())
        self.shares = weights / self.n
        self._log_likelihood_at_start = self._log_likelihood(likelihood.start)

    @cached_property
    def _constant(self) -> LinkFit:
        no_scores = np.empty((0, len(self.weights)))
        return self._fit_to_basis(Basis(no_scores, 0), None, COLD)

    @property
    def constant(self) -> LinkFit:
        """The link of no scores."""
        return self._constant._replace(gain=0.0)

    def fit(
        self, z: Floats, near: LinkFit | None, effort: Effort, knot_rows: Indices | None = None
    ) -> LinkFit:
        """Fit the link of the scores z, starting from the outputs of a link that is `near`.

        The knots lie at the `knot_rows`, or else are placed anew.
        """
        basis = Basis(z, self._knot_count(len(z)) if knot_rows is None else knot_rows)
        link = self._fit_to_basis(basis, near, effort)
        return link._replace(gain=link.gain - self._constant.gain)

    def log_evidence(self, link: LinkFit) -> float:
        """Return twice the log marginal likelihood, in a form that compares between scales of y."""
        of_spacing = 2 * float(self.weights @ self.likelihood.log_spacing)
        return link.gain + self._constant.gain - of_spacing

    def _knot_count(self, d: int) -> int:
        likelihood = self.likelihood
        n_outputs = len(likelihood.start[likelihood.parts[0]])
        for_one_direction = LEAST_KNOTS + min(self.n ** (1 / 3), MOST_EXTRA_KNOTS)
        wanted = for_one_direction * KNOT_FACTORS[min(d, len(KNOT_FACTORS)) - 1]
        return int(min(wanted, self.n / ROWS_PER_KNOT, MAX_SPLINE_TERMS / n_outputs))

    def _log_likelihood(self, eta: Floats) -> float:
        """Return twice the weighted log-likelihood."""
        return 2 * float(self.weights @ self.likelihood(eta))

    def _fit_to_basis(self, basis: Basis, near: LinkFit | None, effort: Effort) -> LinkFit:
        """Fit the coefficients and their priors. The gain is not yet relative to a constant.

        By Laplace's approximation, twice the log marginal likelihood is twice the log-likelihood,
        less each part's penalty and its log volume.
        """
        eta = self.likelihood.start if near is None else near.eta
        if near is None or len(near.z) == 0:
            priors = [Prior(1.0, CHOOSE_ROUGHNESS) for _ in self.likelihood.parts]
        else:
            priors = [
                Prior(smooth.next_prior.of_slopes, CHOOSE_ROUGHNESS) for smooth in near.smooths
            ]

        if len(priors) == 1:
            smooths, eta, log_likelihood = self._fit_classes(basis, eta, priors[0], effort)
        else:
            smooths, eta, log_likelihood = self._fit_centre_and_scale(basis, eta, priors, effort)
        cost = sum(smooth.penalty(smooth.coefficients) + smooth.log_volume for smooth in smooths)
        return LinkFit(basis, eta, smooths, log_likelihood - cost)

    def _fit_centre_and_scale(
        self, basis: Basis, eta: Floats, priors: list[Prior], effort: Effort
    ) -> tuple[list[Smooth], Floats, float]:
        """Take steps of Fisher scoring for the centre and for the log scale in turn."""
        eta = eta.copy()
        leverage = None
        for sweep in range(effort.sweeps):
            smooths = []
            progress = 0.0
            for k, part in enumerate(self.likelihood.parts):
                smooth, information = self._step(basis, eta, k, priors[k], leverage)
                new_eta = smooth.coefficients.T @ basis.terms
                progress += self._progress(new_eta - eta[part], information, priors[k], smooth)
                eta[part] = new_eta
                priors[k] = _next_prior(smooth, sweep, effort)
                smooths.append(smooth)
                if leverage is None:
                    # A fitted centre leans towards each row, which makes the scale look too small.
                    # The correction is the leverage of a whole row, so it takes no weights. That of
                    # the centre's first step serves for all sweeps.
                    leverage = np.minimum(information[0] * basis.variances(smooth.covariance), 1)
            if progress < SMALL_SWEEP:
                break
        return smooths, eta, self._log_likelihood(eta)

    def _fit_classes(
        self, basis: Basis, eta: Floats, prior: Prior, effort: Effort
    ) -> tuple[list[Smooth], Floats, float]:
        """Take damped steps of Fisher scoring, for a likelihood with one part."""
        # The first step is damped towards a constant, since `eta` may have come from another basis.
        start = self.likelihood.start
        constant = np.zeros((len(basis.terms), len(start)))
        constant[0] = start[:, 0]
        last = _Iterate(constant, start, self._log_likelihood_at_start)

        for sweep in range(SEPARATION_SWEEPS * effort.sweeps):
            smooth, information = self._step(basis, eta, 0, prior)
            last = self._damped(smooth, basis, last)
            progress = self._progress(last.eta - eta, information, prior, smooth)
            eta = last.eta
            prior = _next_prior(smooth, sweep, effort)
            if progress < SMALL_SWEEP:
                break
        return [replace(smooth, coefficients=last.coefficients)], eta, last.log_likelihood

    def _step(
        self, basis: Basis, eta: Floats, k: int, prior: Prior, leverage: Floats | None = None
    ) -> tuple[Smooth, Floats]:
        """Return the step for part k, and each row's information before it is weighted."""
        likelihood = self.likelihood
        score, information = likelihood.derivatives(eta, k, leverage)
        smooth = scoring_step(
            basis,
            likelihood.axes,
            information * self.weights,
            score * self.weights,
            eta[likelihood.parts[k]],
            prior,
        )
        return smooth, information

    def _progress(self, change: Floats, information: Floats, prior: Prior, smooth: Smooth) -> float:
        """Estimate what a change in η has gained, from the information."""
        along_axes = np.dot(self.likelihood.axes, change)
        gain = np.vdot(np.square(along_axes), information * self.weights)
        # While classes separate, the slopes go on growing although little else moves.
        limit = min(SEPARATING_FALL * prior.of_slopes, SEPARATING_PRECISION)
        if smooth.next_prior.of_slopes < limit:
            gain += SMALL_SWEEP
        return float(gain)

    def _damped(self, smooth: Smooth, basis: Basis, last: _Iterate) -> _Iterate:
        """Halve a step until the posterior rises, since separated classes make it overshoot."""
        # The 1e-9 accepts a step that changes nothing but the rounding.
        to_beat = last.log_likelihood - smooth.penalty(last.coefficients) - 1e-9
        coefficients = smooth.coefficients
        for _ in range(1 + MAX_HALVINGS):
            eta = coefficients.T @ basis.terms
            tried = _Iterate(coefficients, eta, self._log_likelihood(eta))
            if tried.log_likelihood - smooth.penalty(coefficients) >= to_beat:
                break
            coefficients = (last.coefficients + coefficients) / 2
        return tried

    def derivatives(self, link: LinkFit) -> list[tuple[Floats, Floats]]:
        """List each part's unweighted score and information at a fitted link."""
        return [self.likelihood.derivatives(link.eta, k) for k in range(len(link.smooths))]

    def residuals(self, link: LinkFit) -> Floats:
        """Return Pearson residuals: the scores of the outputs, over their standard deviations."""
        squared_lengths = np.square(self.likelihood.axes).sum(axis=1)
        residuals = []
        for score, information in self.derivatives(link):
            variance = squared_lengths @ information / len(score)
            # The 0.01 stops a row whose class is nearly certain from dominating when it is wrong.
            residuals.append(score / np.sqrt(variance + 1e-2))
        return np.vstack(residuals)

    def sensitivity(self, link: LinkFit) -> Sensitivity:
        """Carry the derivatives by η over to z, by the chain rule.

        With the link's gradient J, and a row's score s and information I, they are Jᵀs and JᵀIJ.
        """
        d, n = link.z.shape
        axes = self.likelihood.axes
        score_of_z = np.zeros((d, n))
        information_of_z = np.zeros((d, d, n))
        cross_information = []
        for (score, information), smooth in zip(self.derivatives(link), link.smooths, strict=True):
            gradient = link.basis.gradient(smooth.coefficients)
            # IJ is axesᵀ·diag(information)·axes·J, for all directions and rows at once.
            along_axes = np.dot(axes, gradient.reshape(len(score), -1)).reshape(-1, d, n)
            along_axes *= (information * self.weights)[:, None]
            cross = np.dot(axes.T, along_axes.reshape(len(axes), -1)).reshape(gradient.shape)

            score_of_z += np.einsum("ai,adi->di", score * self.weights, gradient)
            information_of_z += np.einsum("adi,aei->dei", gradient, cross)
            cross_information.append(cross)
        return Sensitivity(score_of_z, information_of_z, cross_information)

    def principal_axes(self, link: LinkFit) -> Floats:
        """Return the rotation of the scores after which the link changes most along the first.

        Its columns are the eigenvectors of the mean outer product of the link's gradients.
        """
        first, *scale = [link.basis.gradient(smooth.coefficients) for smooth in link.smooths]
        gradients = np.vstack([first, *(SCALE_SHARE * gradient for gradient in scale)])
        outer_product = np.einsum("adi,aei,i->de", gradients, gradients, self.shares)
        _, vectors = np.linalg.eigh(outer_product)
        return vectors[:, ::-1]


def _next_prior(smooth: Smooth, sweep: int, effort: Effort) -> Prior:
    """Return the prior for the next sweep, which chooses its roughness anew only early on."""
    if sweep + 1 < effort.choosing_sweeps:
        return Prior(smooth.next_prior.of_slopes, CHOOSE_ROUGHNESS)
    return smooth.next_prior

"""Classes, with or without an order. The outputs are logits, and a forecast is their softmax."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from ..._input.arrays import group_sums
from ..._input.target import Target
from ..._search.rows import subsample
from ..._types import Floats, Indices, Mask
from .. import budgets
from ..model.likelihoods import FAR, Likelihood, Multinomial, interval_likelihood
from ..model.links import Linear, LinkFunction, Tempered, constant_link, fit_spline
from .base import ProbabilityFamily, Tempering

# Each row has an information matrix of classes × classes, so more classes allow fewer rows. The
# link sees FINISHING_ROWS · CELLS_PER_FINISHING_ROW / classes² of them, but at least
# LEAST_LINK_ROWS.
CELLS_PER_FINISHING_ROW = 20
LEAST_LINK_ROWS = 4000
# A logit rises 4 times as fast as its probability does at 1/2. So this is the prior guess for the
# factor from a least-squares fit to a logit.
LOGIT_SLOPE = 4
# The logarithm of that factor may move this far from the guess.
MAX_LOG_FACTOR = 5


class Classes(ProbabilityFamily):
    """Classes with these `labels`, for which y holds these increasing `values`."""

    measure = "log loss"
    is_loss = True
    null_prediction = "shares of the classes"
    has_own_scale = False

    def __init__(self, labels: np.ndarray, values: Floats, is_ordered: bool) -> None:
        self.labels = labels
        self.values = values
        self.response = "ordered" if is_ordered else "classes"
        self.unordered_classes = 0 if is_ordered else len(labels)

    def likelihood(self, target: Target, by_ranks: bool = True) -> Likelihood:
        """Two classes, or any in an order, are intervals of one latent variable."""
        if self.unordered_classes and not target.binary:
            _, codes = np.unique(target.values, return_inverse=True)
            return Multinomial(codes, target.units.weights)
        return interval_likelihood(target, by_ranks)

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> LinkFunction:
        """Fit a multinomial spline, or for very many classes Fisher's linear rule."""
        values, codes = np.unique(target.values, return_inverse=True)
        to_all, of_absent = self._embedding(target)
        if not scores.size:
            sizes = np.bincount(codes, weights)
            return constant_link(np.log(sizes / sizes.sum()) @ to_all + of_absent)
        if len(values) > budgets.LINK_CLASSES:
            rule = _linear_discriminant(scores, codes, weights)
            return Linear(rule.ends, rule.slopes @ to_all, rule.intercept @ to_all + of_absent)

        affordable = budgets.FINISHING_ROWS * CELLS_PER_FINISHING_ROW // len(values) ** 2
        n_rows = min(max(affordable, LEAST_LINK_ROWS), budgets.FINISHING_ROWS)
        # Ordered levels are sampled as classes too, so that a rare one keeps its rows.
        sample = subsample(replace(target, kind="classes"), n_rows)
        weights = sample.weigh(weights)
        likelihood = Multinomial(codes[sample.rows], weights)
        spline = fit_spline(scores[sample.rows], likelihood, weights, likelihood.contrasts @ to_all)
        return replace(spline, intercept=spline.intercept + of_absent)

    def _embedding(self, target: Target) -> tuple[Floats, Floats]:
        """Return the matrix from the logits of a fold's classes to those of all, and a shift.

        The shift gives the probability 0 to any class that the fold lacks.
        """
        to_all = np.equal.outer(np.unique(target.values), self.values).astype(float)
        return to_all, np.where(to_all.any(axis=0), 0, -FAR)

    def ridge_targets(self, target: Target) -> Floats:
        return np.equal.outer(target.values, np.unique(target.values)).astype(float)

    def calibration(self, left_out: Floats, target: Target) -> LinkFunction:
        """Fit each class's logit as log(share) + shift + factor·(fit − share)."""
        indicators = self.ridge_targets(target)
        weights = target.units.effective_weights
        # The floor keeps the logarithm finite for a class whose weight is next to nothing.
        shares = (weights @ indicators / weights.sum()).clip(min=1e-12)
        deviations = left_out - shares

        factor, shifts = _rescaled(LOGIT_SLOPE * deviations, np.log(shares), indicators, weights)
        factor *= LOGIT_SLOPE
        intercept = np.log(shares) + shifts - factor * shares
        to_all, of_absent = self._embedding(target)
        no_ends = np.array([[-np.inf], [np.inf]])
        return Linear(no_ends, factor * to_all, intercept @ to_all + of_absent)

    def tempering(self, held_out: Floats, target: Target) -> Tempering[Floats]:
        """Shrink the logits towards those of the classes' shares, as far as held-out rows ask.

        Many slopes, as for a factor of small levels, fit their own rows better than new ones.
        """
        indicators = np.equal.outer(target.values, self.values).astype(float)
        # A class that a fold lacked says nothing of how sure that fold was of the others.
        is_known = (held_out * indicators).sum(axis=1) > 0
        weights = target.units.weights * (target.units.effective_rows / target.units.weights.sum())
        log_shares = np.log((weights @ indicators / weights.sum()).clip(min=1e-12))
        logits = np.log(held_out.clip(min=1e-300))  # The floor is for such a class.

        factor, shifts = _rescaled(logits - log_shares, log_shares, indicators, weights * is_known)
        if factor >= 1:
            return Tempering.none(held_out)
        shifts = shifts + (1 - factor) * log_shares
        tempered = np.where(held_out > 0, softmax(factor * logits + shifts, axis=1), 0)
        return Tempering(partial(Tempered, factor=factor, shifts=shifts), tempered)

    def forecasts(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=1)

    def predictions(self, forecasts: Floats) -> np.ndarray:
        return self.labels[forecasts.argmax(axis=1)]

    def held_out(self, forecasts: Floats) -> np.ndarray:
        return forecasts

    @property
    def _outcome_classes(self) -> slice:
        """The classes whose probabilities are outcomes. Of two, the second says it all."""
        return slice(1, None) if len(self.labels) == 2 else slice(None)

    def means(self, forecasts: Floats) -> Floats:
        return forecasts[:, self._outcome_classes]

    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        values = self.values[self._outcome_classes]
        return lambda _, rows: np.equal.outer(target.values[rows], values).astype(float)

    def outcome_labels(self) -> list[Any]:
        return self.labels[self._outcome_classes].tolist()

    def outcome_text(self, name: str) -> str:
        if len(self.labels) == 2:
            return f"the probability of {name} = {self.labels[1]}"
        return "the probability of each class"

    def description(self, events: Mask | None, event_code: str | None) -> str:
        return f"{len(self.labels)} {'classes' if self.unordered_classes else 'ordered levels'}"

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        """Return minus the log of the probability of each row's class."""
        n = len(forecasts)
        of_observed = forecasts[np.arange(n), self.values.searchsorted(target.values)]
        # A class that the training rows lacked gets the chance of half a row. Any other has a
        # floor, so that one row cannot cost without limit.
        return -np.log(np.where(of_observed > 0, of_observed.clip(min=1e-15), 0.5 / n))

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        return np.equal.outer(target.values, self.values) - forecasts

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        return target.units.mean(self.losses(forecasts, target))


def _rescaled(
    deviations: Floats, offsets: Floats, indicators: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Fit the logits offsets + shifts + factor·deviations, and return the factor and the shifts.

    The factor is exp(θ₀), and the shifts are the other θ. Each θ has a standard normal prior.
    """

    def loss_and_gradient(theta: Floats) -> tuple[float, Floats]:
        factor = np.exp(theta[0])
        log_probabilities = log_softmax(offsets + theta[1:] + factor * deviations, axis=1)
        log_likelihood = weights @ (log_probabilities * indicators).sum(axis=1)
        residuals = weights[:, None] * (np.exp(log_probabilities) - indicators)
        gradient = np.r_[factor * np.vdot(residuals, deviations), residuals.sum(axis=0)]
        return theta @ theta / 2 - log_likelihood, gradient + theta

    bounds = [(-MAX_LOG_FACTOR, MAX_LOG_FACTOR), *[(None, None)] * len(offsets)]
    # SciPy loads `optimize` on this first use, which keeps it out of our own import.
    theta = scipy.optimize.minimize(
        loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds
    ).x
    return float(np.exp(theta[0])), theta[1:]


def _linear_discriminant(scores: Floats, codes: Indices, weights: Floats) -> Linear:
    """Fit Fisher's linear rule, which needs no iteration.

    With the covariance S within the classes, a class of mean m and share π has the logit
    zᵀS⁻¹m − mᵀS⁻¹m/2 + log π.
    """
    sizes = np.bincount(codes, weights)
    means = group_sums(scores.T * weights, codes) / sizes
    deviations = scores - means.T[codes]
    covariance = deviations.T * weights @ deviations / sizes.sum()
    # A score may be constant within the classes, hence the 1e-6.
    slopes = np.linalg.solve(covariance + 1e-6 * np.eye(len(covariance)), means)
    intercept = np.log(sizes / sizes.sum()) - (means * slopes).sum(axis=0) / 2
    return Linear(np.array([scores.min(axis=0), scores.max(axis=0)]), slopes, intercept)

"""Classes, with or without an order. A forecast is their probabilities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..._input.clusters import totals
from ..._input.target import Target
from ..._search.rows import search_rows
from ..._types import Floats, Indices
from .. import budgets
from ..model.likelihoods import FAR, Likelihood, Multinomial, interval_likelihood
from ..model.links import Linear, constant_link, fit_spline
from .base import Family, Map


class Classes(Family):
    """`values` are what stands in y for each of the `labels`."""

    measure, constant, has_own_scale = "log loss", "shares of the classes", False
    labels: np.ndarray

    def __init__(self, labels: np.ndarray, values: Floats, ordered: bool) -> None:
        self.labels, self.values = labels, values
        self.response = "ordered" if ordered else "classes"
        self.unordered_classes = 0 if ordered else len(labels)

    def likelihood(self, target: Target, by_ranks: bool = True) -> Likelihood:
        if self.unordered_classes and not target.binary:
            return Multinomial(
                np.unique(target.values, return_inverse=True)[1], target.units.weights
            )
        return interval_likelihood(target, by_ranks)

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> Map:
        """It gives log-probabilities, but for a shift."""
        values, codes = np.unique(target.values, return_inverse=True)
        sizes, (places, absent) = np.bincount(codes, weights), self._places(target)
        if not scores.size:
            return constant_link(np.log(sizes / sizes.sum()) @ places + absent)
        if len(values) > budgets.LINK_CLASSES:
            rule = _discriminant(scores, codes, weights)
            return replace(
                rule, slopes=rule.slopes @ places, intercept=rule.intercept @ places + absent
            )
        # Each row has an information matrix, so more classes allow fewer rows.
        most = max(budgets.FINISHING_ROWS * 20 // len(values) ** 2, budgets.SEARCH_ROWS)
        rows, raised = search_rows(
            replace(target, kind="classes"), min(most, budgets.FINISHING_ROWS)
        )
        # Each class gets back its share, which the sample has changed.
        codes, weights = codes[rows], weights[rows] * raised / raised.mean()
        likelihood = Multinomial(codes, weights)
        spline = fit_spline(scores[rows], likelihood, weights, likelihood.contrasts @ places)
        return replace(spline, intercept=spline.intercept + absent)

    def responses(self, target: Target) -> Floats:
        return 1.0 * np.equal.outer(target.values, np.unique(target.values))

    def calibration(self, left_out: Floats, target: Target) -> Map:
        """A softmax with one temperature, and a shift for each class."""
        wanted, weights = self.responses(target), target.effective_weights()
        shares = (weights @ wanted / weights.sum()).clip(min=1e-12)
        offsets = left_out - shares

        def loss(theta: Floats) -> tuple[float, Floats]:
            """The prior is that of a calibrated linear fit, in which the temperature is about 4."""
            logs = log_softmax(np.log(shares) + theta[1:] + 4 * np.exp(theta[0]) * offsets, axis=1)
            residuals = weights[:, None] * (np.exp(logs) - wanted)
            slopes = np.r_[
                4 * np.exp(theta[0]) * np.vdot(residuals, offsets), residuals.sum(axis=0)
            ]
            return theta @ theta / 2 - weights @ (logs * wanted).sum(axis=1), slopes + theta

        bounds = [(-5, 5)] + [(None, None)] * len(shares)
        theta = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        sharpness, (places, absent) = 4 * np.exp(theta[0]), self._places(target)
        intercept = np.log(shares) + theta[1:] - sharpness * shares
        return Linear(
            np.array([[-np.inf], [np.inf]]), sharpness * places, intercept @ places + absent
        )

    def _places(self, target: Target) -> tuple[Floats, Floats]:
        """From the classes of a fold's rows to all, and what gives the others the probability 0."""
        places = 1.0 * np.equal.outer(np.unique(target.values), self.values)
        return places, -FAR * (1 - places.sum(axis=0))

    def forecasts(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=1)

    def predictions(self, forecasts: Floats) -> np.ndarray:
        return self.labels[forecasts.argmax(axis=1)]

    def means(self, forecasts: Floats) -> Floats:
        return forecasts[:, -len(self.outcome_labels()) :]

    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        return lambda _, rows: self.means(1.0 * np.equal.outer(target.values[rows], self.values))

    def outcome_labels(self) -> list[Any]:
        """Of two classes, the second says it all."""
        return self.labels.tolist()[len(self.labels) == 2 :]

    def outcome_text(self, name: str) -> str:
        which = f"{name} = {self.labels[1]}" if len(self.labels) == 2 else "each class"
        return f"the probability of {which}"

    def held_out(self, forecasts: Floats) -> np.ndarray:
        return forecasts

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        own = forecasts[np.arange(len(forecasts)), self.values.searchsorted(target.values)]
        # A class that the training rows lacked gets the chance of half a row.
        return -np.log(np.where(own > 0, own.clip(min=1e-15), 0.5 / len(own)))

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        return np.equal.outer(target.values, self.values) - forecasts

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        return float(np.average(self.losses(forecasts, target), weights=target.weights))

    def description(self, fit: Any) -> str:
        return f"{len(self.labels)} {'classes' if self.unordered_classes else 'ordered levels'}"


def _discriminant(scores: Floats, codes: Indices, weights: Floats) -> Linear:
    """Fisher's linear rule, which needs no iteration."""
    sizes, d = np.bincount(codes, weights), scores.shape[1]
    means = totals(scores.T * weights, codes) / sizes
    within = scores - means.T[codes]
    slopes = np.linalg.solve(within.T * weights @ within / sizes.sum() + 1e-6 * np.eye(d), means)
    ends = np.array([scores.min(axis=0), scores.max(axis=0)])
    return Linear(ends, slopes, np.log(sizes / sizes.sum()) - (means * slopes).sum(axis=0) / 2)

"""Classes, with or without an order. A forecast is their probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from ..._input.clusters import totals
from ..._input.data import Data
from ..._input.preparation import Preparation
from ..._input.target import Target
from ..._search.rows import search_rows
from ..._types import Floats, Indices
from .. import budgets
from ..borrowing import logistic_ridge
from ..link import Linear, constant, fitted_spline
from ..model.likelihoods import FAR, Likelihood, Multinomial, interval_of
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
            return Multinomial(np.unique(target.values, return_inverse=True)[1], target.weights)
        return interval_of(target, by_ranks)

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> Map:
        """It gives log-probabilities, but for a shift."""
        values, codes = np.unique(target.values, return_inverse=True)
        # A fold's rows may lack a class, which then gets the probability 0.
        places = 1.0 * np.equal.outer(values, self.values)
        sizes, absent = np.bincount(codes, weights), -FAR * (1 - places.sum(axis=0))
        if not scores.size:
            return constant(np.log(sizes / sizes.sum()) @ places + absent)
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
        spline = fitted_spline(scores[rows], likelihood, weights, likelihood.contrasts @ places)
        return replace(spline, intercept=spline.intercept + absent)

    def ridge(self, preparation: Preparation, data: Data) -> Any:
        places = 1.0 * np.equal.outer(np.unique(data.y), self.values)
        return logistic_ridge(preparation, data, places, -FAR * (1 - places.sum(axis=0)))

    def forecasts(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=1)

    def predictions(self, forecasts: Floats) -> np.ndarray:
        return self.labels[forecasts.argmax(axis=1)]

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

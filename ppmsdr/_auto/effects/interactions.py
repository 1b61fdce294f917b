"""Chooses the products of two columns that the outcomes clearly follow."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._input.scaling import centred, standardised
from ..._input.units import SamplingUnits
from ..._types import Floats, Mask
from .least_squares import LeastSquares, rounding_variances
from .leverage import NEGLIGIBLE
from .variables import Variable

MAX_INTERACTIONS = 5
# This is the chance that noise shows any interaction.
INTERACTION_LEVEL = 0.05
# A factor interacts only if it has at most so many slopes.
MAX_INTERACTING_SLOPES = 4
# A number enters a product within so many standard deviations, or a few rows would decide it.
SIDE_LIMIT = 3
# So many pairs, the most promising by a rough test, get the exact one.
TESTED_PAIRS = 30


class Side(NamedTuple):
    """One of the two columns of a product: a number, or one level of a factor."""

    variable: int
    values: Floats  # standardised, and filled
    is_missing: Mask
    slopes: Floats  # how much those values rise with each of the variable's columns


class Interaction(NamedTuple):
    left: Side
    right: Side

    def product(self) -> Floats:
        """Return the product, with a gap wherever either side has one."""
        is_missing = self.left.is_missing | self.right.is_missing
        return np.where(is_missing, np.nan, self.left.values * self.right.values)


def sides_of(
    k: int, variable: Variable, given: Floats, lines: Floats, units: SamplingUnits
) -> list[Side]:
    """List the sides that a variable offers. The first level has one too, so no label has a say."""
    mixtures = np.eye(len(variable.value_slots), len(variable.slots))
    if len(mixtures) > 1:
        mixtures = np.vstack([mixtures, -mixtures.sum(axis=0)])

    weights = units.weights_or_none
    is_missing = np.isnan(given[:, variable.slots[0]])
    sides = []
    for mixture in mixtures:
        columns, _, (spread,) = standardised(lines[:, variable.slots] @ mixture[:, None], weights)
        values = columns[:, 0]
        if spread == 0:
            continue
        if variable.is_number and not has_two_values(given[:, variable.slots[0]]):
            values, _ = centred(values.clip(-SIDE_LIMIT, SIDE_LIMIT), weights)
        sides.append(Side(k, values, is_missing, mixture / spread))
    return sides


def has_two_values(column: Floats) -> bool:
    """Check whether a column has no value between its lowest and its highest."""
    return not ((column > np.fmin.reduce(column)) & (column < np.fmax.reduce(column))).any()


def clear_interactions(ols: LeastSquares, outcomes: Floats, sides: list[Side]) -> list[Interaction]:
    """Select products forwards, by score tests with Bonferroni's level over pairs and outcomes."""
    owners = np.array([side.variable for side in sides])
    pairs = np.argwhere(owners[:, None] < owners)
    if not len(pairs):
        return []
    threshold = chdtri(1, INTERACTION_LEVEL / len(pairs) / outcomes.shape[1])
    roots = ols.absorbed.roots
    Z = np.array([side.values for side in sides]).T
    residuals = ols.residuals(outcomes)
    least_variances = rounding_variances(outcomes)

    pairs = _most_promising(pairs, Z, roots, residuals / np.sqrt(residuals.var(axis=0) + 1e-300))
    products = ols.residuals(roots * Z[:, pairs[:, 0]] * Z[:, pairs[:, 1]])
    chosen = []
    for _ in range(MAX_INTERACTIONS):
        statistics = _score_statistics(products, residuals, least_variances, ols.absorbed.units)
        best = statistics.argmax()
        if not statistics[best] > threshold:
            break
        left, right = pairs[best]
        chosen.append(Interaction(sides[left], sides[right]))
        direction = products[:, [best]] / np.linalg.norm(products[:, best])
        residuals = residuals - direction @ (direction.T @ residuals)
        products = products - direction @ (direction.T @ products)
    return chosen


def _most_promising(pairs: np.ndarray, Z: Floats, roots: Floats, residuals: Floats) -> np.ndarray:
    """Keep the pairs whose plain products are most correlated with some column of residuals."""
    if len(pairs) <= TESTED_PAIRS:
        return pairs
    weighted = roots * Z
    squared_scores = np.zeros((Z.shape[1], Z.shape[1]))
    for column in residuals.T:
        squared_scores = np.maximum(squared_scores, np.square(weighted.T * column @ Z))
    sizes = np.square(weighted).T @ np.square(Z) + NEGLIGIBLE
    promise = (squared_scores / sizes)[pairs[:, 0], pairs[:, 1]]
    return pairs[np.argsort(-promise, kind="stable")[:TESTED_PAIRS]]


def _score_statistics(
    products: Floats, residuals: Floats, least_variances: Floats, units: SamplingUnits
) -> Floats:
    """Return each product's largest χ² over the outcomes, by the larger of two variances."""
    sizes = np.einsum("ij,ij->j", products, products)
    is_new = sizes > NEGLIGIBLE * len(products)
    statistics = np.zeros(len(sizes))
    for column, least in zip(residuals.T, least_variances, strict=True):
        terms = units.total(products.T * column)
        pooled = sizes * max(column @ column / len(column), least)
        variances = np.maximum(np.einsum("ju,ju->j", terms, terms), pooled)
        squared_scores = terms.sum(axis=1) ** 2
        statistics = np.maximum(statistics, squared_scores / np.where(is_new, variances, np.inf))
    return statistics

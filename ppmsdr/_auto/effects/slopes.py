"""One variable's rows of the table: its straight line or its levels, given the others' curves."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ..._input.units import SamplingUnits
from ..._types import Floats, Indices, Mask
from .design import Regressors
from .interactions import Side
from .robust import Contrasts, Regression


class Part(NamedTuple):
    """The columns of the design that hold one variable, in the order of their `slots`."""

    is_estimable: Mask  # for each of the variable's terms
    lines: Indices  # the estimable ones
    bends: Indices
    products: Indices
    partners: list[tuple[Side, Side]]  # for each product, this variable's side and the other

    @property
    def slots(self) -> Indices:
        return np.r_[self.lines, self.bends, self.products]

    @property
    def bend_positions(self) -> Indices:
        return len(self.lines) + np.arange(len(self.bends))


class Slopes(NamedTuple):
    """A variable's terms × outcomes. The `df` are for each term."""

    estimates: Floats
    se: Floats
    df: Floats
    joint: Floats


def part_of(design: Regressors, k: int) -> Part:
    """Find the columns that hold variable k."""
    slots = design.variables[k].slots
    is_estimable = design.ols.is_estimable
    products = []
    partners = []
    for slot, (left, right) in enumerate(design.interactions, design.first_interaction_slot):
        if k in (left.variable, right.variable) and is_estimable[slot]:
            products.append(slot)
            partners.append((left, right) if left.variable == k else (right, left))
    lines = slots[is_estimable[slots]]
    return Part(is_estimable[slots], lines, design.bend_slots(k), np.array(products, int), partners)


def aliased_slopes(n_terms: int, n_outcomes: int) -> Slopes:
    """Return the slopes of terms that the others determine."""
    unknown = np.full((n_terms, n_outcomes), np.nan)
    return Slopes(unknown, unknown.copy(), np.ones(n_terms), unknown.copy())


def slopes_of(fit: Regression, influence: Floats, part: Part, has_floor: bool) -> Slopes:
    """Estimate a variable's terms in a fit without its own bends.

    `influence` is that of the slopes of its part. `has_floor` is for the joint test.
    """
    if len(part.bends):
        bends = part.bend_positions
        fit, influence = fit.reduced(influence[:, bends], np.delete(influence, bends, axis=1))
    contrasts = Contrasts(fit, influence)
    n_outcomes = fit.outcomes.shape[1]
    q = len(part.lines)
    mixtures = np.eye(influence.shape[1], q)

    covariances = []
    for outcome in range(n_outcomes):
        terms = contrasts.terms(outcome)
        terms[:, :q] += _terms_of_means(contrasts, part, outcome)
        covariances.append(contrasts.covariance(terms, outcome))

    estimates, se = contrasts.estimates(mixtures, covariances)
    df = np.array([contrasts.df(mixture) for mixture in mixtures.T])
    if q == 1:
        joint = 2 * stdtr(df[0], -np.abs(estimates[0]) / se[0])
    else:
        joint = contrasts.p_values(mixtures, covariances, has_floor)

    slopes = aliased_slopes(len(part.is_estimable), n_outcomes)
    slopes.estimates[part.is_estimable] = estimates
    slopes.se[part.is_estimable] = se
    slopes.df[part.is_estimable] = df
    slopes.joint[:] = joint
    return slopes


def _terms_of_means(contrasts: Contrasts, part: Part, outcome: int) -> Floats | float:
    """Return each row's term in the error that comes from estimating the means of other columns.

    Where a product holds the variable, its effect is that at the other side's mean.
    """
    weights = contrasts.fit.units.weights
    terms: Floats | float = 0.0
    for position, (own, other) in enumerate(part.partners, len(part.lines)):
        rises = contrasts.slopes[position, outcome] * own.slopes[part.is_estimable]
        terms = terms + np.outer(other.values * weights / weights.sum(), rises)
    return terms


def is_repeated_measure(levels: Floats, units: SamplingUnits) -> bool:
    """Check whether most clusters have each level of a factor, given as all but its first."""
    is_present = units.total(np.c_[levels, 1 - levels.sum(axis=1)].T > 0.5) > 0
    return units.are_declared and bool(is_present.mean(axis=1).min() > 0.5)

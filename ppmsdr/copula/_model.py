"""CODA's checked input, and the way from rows of it to classification rules."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import number, one_of
from .._input.arrays import listing
from .._input.call import Call, option
from .._input.codes import warn_of_codes
from .._input.copies import find_copies
from .._input.leakage import warn_of_leak
from .._input.rows import labelled, per_row
from .._input.table import MIN_SPAN, Predictors, predictors, require_square_fits, steadied
from .._types import Floats, Indices, Mask
from ..storage import Stored
from ._correlation import METHODS
from ._direction import Direction
from ._margins import MARGINS, Margins
from ._moments import ClassMoments

MIN_CLASS_ROWS = 2
# βᵀS̃β is kept above this share of (βᵀΔ)², for a feature that is constant within both classes.
VARIANCE_FLOOR = 1e-12


@dataclass(frozen=True)
class TwoClasses:
    x: Predictors
    positive: Mask  # whether a row is of the later class
    classes: np.ndarray
    margins: str
    correlation: str
    projection: str
    nu: float | None
    priors: Floats
    copies: Indices | None  # the clusters of copied records, which must share a fold

    @property
    def distinct(self) -> Indices:
        """One row for each record."""
        if self.copies is None:
            return np.arange(len(self.positive))
        return np.unique(self.copies, return_index=True)[1]


def _balance(name: str, nu: Any) -> float:
    return math.inf if np.array_equal(nu, math.inf) else number(name, nu)


@dataclass
class _CodaOptions:
    x: Any
    y: Any
    margins: str = option("rank", one_of(*MARGINS))
    correlation: str = option("spearman", one_of(*METHODS, "pearson"))
    projection: str = option("clip", one_of("clip", "maxnorm"))
    nu: float | None = option(None, _balance)
    priors: Any = None


def check_problem(call: Call, min_class_rows: int) -> TwoClasses:
    given = call.options(_CodaOptions)
    margins, correlation = given.margins, given.correlation
    x = steadied(predictors(given.x), 0 if margins == "rank" else MIN_SPAN)
    if correlation != "pearson":
        cure = 'correlation="pearson" needs no such matrix.'
        require_square_fits(x.values.shape[1], f'correlation="{correlation}" needs', cure)
    y = per_row("y", given.y, given.x, len(x.values))
    codes, classes = labelled("y", y)
    if len(classes) != 2:
        raise ValueError(
            f"CODA needs exactly two classes, but y has {len(classes)}: "
            f"{listing(classes.tolist())}."
        )
    sizes = np.bincount(codes)
    if sizes.min() < min_class_rows:
        raise ValueError(
            f"Each class needs at least {min_class_rows} rows, but "
            f"{classes.tolist()[sizes.argmin()]!r} has {sizes.min()}."
        )
    warn_of_leak(x, codes.astype(float))
    warn_of_codes(x.values, x.columns.names)
    priors = _priors(given.priors, classes.tolist(), sizes)
    return TwoClasses(
        x,
        codes == 1,
        classes,
        margins,
        correlation,
        given.projection,
        given.nu,
        priors,
        find_copies(x.values, codes.astype(float)),
    )


def _priors(given: Any, classes: list[Any], sizes: Indices) -> Floats:
    if given is None:
        return sizes / sizes.sum()
    wanted = f"priors must be two probabilities that sum to 1, for {listing(classes)}"
    if isinstance(given, Mapping | pd.Series):
        by_class = dict(given)
        if set(by_class) != set(classes):
            raise ValueError(f"{wanted}; its labels are {listing(list(by_class))}.")
        given = [by_class[label] for label in classes]
    priors = np.array([number("priors", value, 0, 1) for value in np.ravel(given).tolist()])
    if len(priors) != 2 or abs(priors.sum() - 1) > 1e-6:
        raise ValueError(f"{wanted}; got {priors.tolist()}.")
    return priors


@dataclass(frozen=True)
class Rules(Stored, home="ppmsdr"):
    """Log-odds that are linear in f̂(x), one for each λ. Only the features in use are kept."""

    features: Indices
    margins: Margins
    midpoint: Floats
    weights: Floats  # candidates × features
    prior_log_odds: float

    def __call__(self, values: Floats) -> Floats:
        """Rows × candidates."""
        latent = self.margins(np.ascontiguousarray(values[:, self.features].T))
        return (latent.T - self.midpoint) @ self.weights.T + self.prior_log_odds


class Discriminant:
    """What the fits to one set of rows have in common."""

    def __init__(self, problem: TwoClasses, rows: Indices | slice = slice(None)) -> None:
        self.features = np.ascontiguousarray(problem.x.values[rows].T)
        self.positive = problem.positive[rows]
        self.margins = MARGINS[problem.margins]
        latent = self.margins.latent(self.features, self.positive)
        self.moments = ClassMoments(latent, self.positive, problem.correlation, problem.projection)
        # An order of the rows that neither their given order nor any increasing map changes.
        self.key = np.abs(
            (self.moments.difference / self.moments.unit)
            @ (latent - self.moments.midpoint[:, None])
        )
        self.direction = Direction(self.moments)

    @property
    def unfinished(self) -> Counter[str]:
        """The searches that reached their limit."""
        searches = {
            "The max-norm projection": self.moments.converged,
            "The lasso": self.direction.converged,
        }
        return Counter(name for name, converged in searches.items() if not converged)

    def rules(self, betas: Floats) -> tuple[Rules, Floats]:
        """Scores whose class means are 1 apart, and the model's slope of the log-odds on each."""
        used = np.flatnonzero(betas.any(axis=0))
        separation = betas @ self.moments.difference
        betas = betas / np.where(separation > 0, separation, 1)[:, None]
        rules = Rules(
            features=used,
            margins=self.margins.fit(self.features[used], self.positive),
            midpoint=self.moments.midpoint[used],
            weights=betas[:, used] / self.moments.unit[used],
            prior_log_odds=0,
        )
        return rules, 1 / np.maximum(self.direction.variances(betas), VARIANCE_FLOOR)

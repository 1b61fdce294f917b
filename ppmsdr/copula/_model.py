"""CODA's checked input, and the way from rows of it to classification rules."""

import math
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

# A class needs this many rows to have a variance.
MIN_CLASS_ROWS = 2
# βᵀSβ is kept above this share of (βᵀΔ)², for a feature that is constant within both classes.
VARIANCE_FLOOR = 1e-12
# The caller's priors may miss a sum of 1 by this much.
PRIOR_TOLERANCE = 1e-6


@dataclass(frozen=True)
class TwoClasses:
    """The checked data and options of a call to `coda` or `coda_tune`."""

    x: Predictors
    positive: Mask  # whether a row is of class 1
    classes: np.ndarray
    margins: str
    correlation: str
    projection: str
    nu: float | None
    priors: Floats
    copies: Indices | None  # the clusters of copied records, which must share a fold

    @property
    def labels(self) -> Indices:
        """The class of each row, as 0 or 1."""
        return self.positive.astype(np.intp)

    @property
    def distinct(self) -> Indices:
        """The first row of each record, without its copies."""
        if self.copies is None:
            return np.arange(len(self.positive))
        _, first_rows = np.unique(self.copies, return_index=True)
        return first_rows

    @property
    def smaller_class_size(self) -> int:
        """The number of distinct records in the class that has fewer."""
        return int(np.bincount(self.labels[self.distinct]).min())


def _check_nu(name: str, nu: Any) -> float:
    """Return a positive ν. Unlike other numbers it may be infinite, which gives ROAD."""
    return math.inf if np.array_equal(nu, math.inf) else number(name, nu)


@dataclass
class _CodaOptions:
    """The arguments that `coda`, `coda_tune` and the estimator share."""

    x: Any
    y: Any
    margins: str = option("rank", one_of(*MARGINS))
    correlation: str = option("spearman", one_of(*METHODS, "pearson"))
    projection: str = option("clip", one_of("clip", "maxnorm"))
    nu: float | None = option(None, _check_nu)
    priors: Any = None


def check_problem(call: Call, min_class_rows: int) -> TwoClasses:
    """Check the data and options of a call, in which each class needs `min_class_rows` rows."""
    given = call.options(_CodaOptions)
    # Ranks take columns of any scale. Raw values get squared, so they must not be too small.
    x = steadied(predictors(given.x), least_span=0 if given.margins == "rank" else MIN_SPAN)
    n, p = x.values.shape
    if given.correlation != "pearson":
        cure = 'correlation="pearson" needs no such matrix.'
        require_square_fits(p, f'correlation="{given.correlation}" needs', cure)

    codes, classes = labelled("y", per_row("y", given.y, given.x, n))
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
    y = codes.astype(float)
    warn_of_leak(x, y)
    warn_of_codes(x.values, x.columns.names)
    return TwoClasses(
        x=x,
        positive=codes == 1,
        classes=classes,
        margins=given.margins,
        correlation=given.correlation,
        projection=given.projection,
        nu=given.nu,
        priors=_check_priors(given.priors, classes.tolist(), sizes),
        copies=find_copies(x.values, y),
    )


def _check_priors(given: Any, classes: list[Any], sizes: Indices) -> Floats:
    """Return the caller's priors in the order of the classes, or else the classes' shares."""
    if given is None:
        return sizes / sizes.sum()
    wanted = f"priors must be two probabilities that sum to 1, for {listing(classes)}"
    if isinstance(given, Mapping | pd.Series):
        by_class = dict(given)
        if set(by_class) != set(classes):
            raise ValueError(f"{wanted}; its labels are {listing(list(by_class))}.")
        given = [by_class[label] for label in classes]
    priors = np.array([number("priors", value, 0, 1) for value in np.ravel(given).tolist()])
    if len(priors) != 2 or abs(priors.sum() - 1) > PRIOR_TOLERANCE:
        raise ValueError(f"{wanted}; got {priors.tolist()}.")
    return priors


@dataclass(frozen=True)
class Rules(Stored, home="ppmsdr"):
    """Classification rules weightsᵀ(f̂(x) − midpoint) + prior_log_odds, one for each λ.

    Only the features that some rule uses are kept.
    """

    features: Indices
    margins: Margins
    midpoint: Floats
    weights: Floats  # candidates × features
    prior_log_odds: float

    def __call__(self, values: Floats) -> Floats:
        """Apply the rules to rows of the caller's x, and return rows × candidates."""
        latent = self.margins(np.ascontiguousarray(values[:, self.features].T))
        return (latent.T - self.midpoint) @ self.weights.T + self.prior_log_odds


class Discriminant:
    """The work that all λ share on one set of rows: the class moments, and a solver for β."""

    def __init__(self, problem: TwoClasses, rows: Indices | slice = slice(None)) -> None:
        self.features = np.ascontiguousarray(problem.x.values[rows].T)
        self.positive = problem.positive[rows]
        self.margins = MARGINS[problem.margins]
        latent = self.margins.latent(self.features, self.positive)
        self.moments = ClassMoments(latent, self.positive, problem.correlation, problem.projection)
        self.direction = Direction(self.moments)
        # A row's key is its distance from the midpoint along Δ. It does not depend on the order of
        # the rows, or with rank margins on any increasing map of a feature.
        along = self.moments.difference / self.moments.unit
        self.row_keys = np.abs(along @ (latent - self.moments.midpoint[:, None]))

    @property
    def unconverged(self) -> list[str]:
        """The solvers that have reached their limit on iterations, as a warning names them."""
        names = []
        if not self.moments.converged:
            names.append("The max-norm projection")
        if not self.direction.converged:
            names.append("The lasso")
        return names

    def rules(self, betas: Floats) -> tuple[Rules, Floats]:
        """Return a rule for each row β, and the slope that turns its scores into log-odds.

        Each β is scaled to βᵀΔ = 1, so that the class means of its score u lie at ±½. Under the
        model, the log-odds are then u/(βᵀSβ) plus the log prior odds, which the rules leave at 0.
        """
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
        slopes = 1 / np.maximum(self.direction.variances(betas), VARIANCE_FLOOR)
        return rules, slopes

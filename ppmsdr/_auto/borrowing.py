"""A ridge on all columns, from which predictions borrow what a short list of predictors misses."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import log_softmax

from .._input.data import Data
from .._input.preparation import Preparation, Reduction
from .._input.survival import at_risk
from .._input.target import Target
from .._kernels.forward.products import dense_gram
from .._search.folds import dealt
from .._smoothing.ridge import ridge
from .._types import Floats, Mask
from ..storage import Stored

# The logistic ridge works on at most so many principal components.
MAX_COMPONENTS = 400
# Its ridge is a prior, which so many rows are enough to choose.
TUNING_ROWS = 3000
# Its ridges, as shares of the largest component's sum of squares, are tried until the loss rises.
# A ridge also flattens the log-odds, which one of these factors may undo.
SHARPENINGS = np.array([1, 1.4, 2])
LOGISTIC_RIDGES, INNER_FOLDS = 4.0 ** -np.arange(-1, 11), 4
COX_STEPS = 5


@dataclass(frozen=True)
class Dense(Stored, home="ppmsdr"):
    """Outputs that are linear in all columns, and mean what a link's outputs do."""

    reduction: Reduction
    intercept: Floats
    # For a numeric y: the spread of its errors, and the limits of its predictions.
    spread: float | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, values: Floats) -> Floats:
        outputs = self.reduction(values, capped=True) + self.intercept
        if self.spread is None:
            return outputs
        return np.c_[outputs.clip(*self.limits), np.full(len(outputs), self.spread)]


def logistic_ridge(preparation: Preparation, data: Data, places: Floats, absent: Floats) -> Dense:
    slopes, intercept = _logistic_ridge(data.x.values, data.target)
    reduction = Reduction(preparation, (slopes @ places).T / preparation.unit)
    return Dense(reduction, intercept @ places + absent)


def linear_ridge(preparation: Preparation, data: Data, limits: tuple[float, float]) -> Dense:
    """`data` is what the `preparation` has prepared."""
    x, target = data.x.values, data.target
    fit = ridge(x, data.y[:, None], data.weights, target.clusters)
    fitted = x @ fit.slopes[:, 0] + fit.intercept
    weights = target.effective_weights()
    # Clipping at 0 would move the mean of the predictions, which this factor restores.
    clipped = weights @ fitted.clip(*limits)
    factor = weights @ fitted / clipped if 0 in limits and clipped else 1
    reduction = Reduction(preparation, factor * fit.slopes.T / preparation.unit)
    return Dense(reduction, factor * fit.intercept, float(fit.errors.mean() ** 0.5), limits)


def _logistic_ridge(x: Floats, target: Target) -> tuple[Floats, Floats]:
    """The multinomial logistic regression on centred x, with a cross-validated ridge."""
    (n, p), codes = x.shape, np.unique(target.values, return_inverse=True)[1]
    if codes.max() == 0:
        return np.zeros((p, 1)), np.zeros(1)
    weights = target.effective_weights()
    rooted = x * np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(rooted.T @ rooted if p <= n else rooted @ rooted.T)
    kept = np.flatnonzero(values > 1e-10 * values[-1])[-MAX_COMPONENTS:]
    axes = vectors[:, kept] if p <= n else rooted.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    X, wanted = np.c_[np.ones(n), x @ axes].T.copy(), np.arange(codes.max() + 1)[:, None] == codes
    whole, step = (X, wanted, weights), (n - 1) // TUNING_ROWS + 1
    X, wanted, weights, codes = (
        X[:, ::step].copy(),
        wanted[:, ::step],
        weights[::step],
        codes[::step],
    )
    folds = dealt(X[1:].T, target.take(np.arange(0, n, step)), INNER_FOLDS)
    thetas = np.zeros((folds.max() + 1, len(wanted), len(X)))
    least, best = np.inf, (1.0, thetas[0].copy(), 1.0)
    for strength in (values[-1] + 1e-9) * LOGISTIC_RIDGES:
        outputs = np.empty((len(SHARPENINGS), *wanted.shape))
        for k, theta in enumerate(thetas):
            theta[:] = _newton(X, wanted, weights * (folds != k), strength, theta)
            outputs[..., folds == k] = SHARPENINGS[:, None, None] * (theta @ X)[:, folds == k]
        losses = -log_softmax(outputs, axis=1)[:, codes, np.arange(len(codes))].clip(-15) @ weights
        if losses.min() < least:
            least = losses.min()
            best = strength, thetas.mean(axis=0), SHARPENINGS[losses.argmin()]
        elif losses.min() > 1.01 * least:
            break
    theta = best[2] * _newton(*whole, *best[:2])
    return axes @ theta[:, 1:].T, theta[:, 0]


def _newton(X: Floats, wanted: Mask, weights: Floats, strength: float, theta: Floats) -> Floats:
    """Each step takes the classes one by one, with a curvature that is exact for two of them."""
    prior, count = np.r_[0.01, np.full(len(X) - 1, strength)], len(theta)

    def posterior(theta: Floats) -> tuple[float, Floats]:
        logs = log_softmax(theta @ X, axis=0)
        return (logs * wanted).sum(axis=0) @ weights - np.sum(prior * theta**2) / 2, logs

    value, logs = posterior(theta)
    step = max(X.shape[1] * count // (100 * TUNING_ROWS), 1)  # the curvature needs only a sample
    sample, columns = np.ascontiguousarray(X[:, ::step]), np.arange(len(X))
    for _ in range(30):
        probabilities = np.exp(logs)
        curvatures = (
            (probabilities * (1 - probabilities) * weights)[:, ::step] * step * count / (count - 1)
        )
        move, before = (wanted - probabilities) * weights @ X.T - prior * theta, value
        for k in range(count if count > 2 else 1):
            H = dense_gram(sample, columns, np.ascontiguousarray(curvatures[k])) + np.diag(prior)
            move[k] = dposv(H, move[k])[1]
        if count == 2:  # the second class mirrors the first
            move[1] = -move[0]
        move -= move.mean(axis=0)
        while (tried := posterior(theta + move))[0] < before - 1e-9:
            move /= 2
        theta, (value, logs) = theta + move, tried
        if value - before < -0.01 * value:
            break
    return theta


@dataclass(frozen=True)
class Cox(Stored, home="ppmsdr"):
    """Proportional hazards with a ridge on all columns."""

    reduction: Reduction
    hazard: Floats  # Breslow's cumulative baseline, on the grid

    def __call__(self, values: Floats) -> Floats:
        return np.exp(-self.hazard * np.exp(self.reduction(values, capped=True).clip(-30, 30)))


def cox_ridge(preparation: Preparation, data: Data, grid: Floats) -> Cox:
    """By reweighted least squares, in which each step chooses its ridge by leaving rows out."""
    x, target, weights = data.x.values, data.target, data.target.effective_weights()
    events, slopes = np.asarray(target.events), np.zeros(x.shape[1])
    for step in range(COX_STEPS + 1):
        risks = np.exp(eta := (x @ slopes).clip(-30, 30))
        times, counts, followed = at_risk(data.y, events, weights, risks)
        hazard = np.r_[0, (counts / followed).cumsum()]
        if step < COX_STEPS:
            expected = hazard[times.searchsorted(data.y, "right")] * risks
            # An event that was hardly expected has little curvature, and would send the step far.
            curvature = np.maximum(expected, 0.1 * events + 1e-6)
            working, working_weights = eta + (events - expected) / curvature, weights * curvature
            slopes = ridge(
                x, working[:, None], working_weights / working_weights.mean(), target.clusters
            ).slopes[:, 0]
    reduction = Reduction(preparation, slopes[None] / preparation.unit)
    return Cox(reduction, hazard[times.searchsorted(grid, "right")])

"""A kernel ridge on all columns: the average of the kernels that predict left-out rows best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.special import softmax

from .._input.arrays import chunks, group_sums
from .._input.data import Data
from .._search.rows import subsample
from .._types import Floats, Indices, Mask
from ..storage import Stored
from .kernel import VAGUE, Embedding, Kernel, Points, kernel_matrix
from .tuning import FIRST_RIDGE, KERNEL_REACH, TrainingRows, TunedKernel

# The kernels are tuned on so many rows.
TUNING_ROWS = 500
# Up to so many rows the ridge is solved exactly.
EXACT_ROWS = 2500
# With more, so many of the rows serve as centres.
CENTRES = 1000
# With fewer units for each predictor, a learnt metric would only flatter the left-out error.
UNITS_PER_PREDICTOR = 5
# Kernels are averaged by their left-out likelihood to this power, since it is noisy.
TEMPERING = 0.25
# A kernel with less than this share of the best one's weight is not worth its time.
LEAST_SUPPORT = 0.2


@dataclass(frozen=True)
class KernelRidge(Stored, home="ppmsdr"):
    """The fit mean + Σₖ kernelₖ(x, centres)·dual_coefficientsₖ. The centres are training rows."""

    embedding: Embedding
    centres: Floats
    kernels: list[Kernel]
    dual_coefficients: list[Floats]  # for each kernel, as centres × targets
    mean: Floats

    def __call__(self, x: Floats) -> Floats:
        """Predict the targets for standardised rows."""
        centres = self.embedding(self.centres)
        # BLAS is faster on blocks of four times the usual size.
        blocks = chunks(len(x), len(self.centres) // 4)
        return np.vstack([self.at(self.embedding(x[rows]), centres) for rows in blocks])

    def at(self, points: Points, centres: Points) -> Floats:
        """Predict the targets for rows that are already embedded, as the centres are."""
        terms = zip(self.kernels, self.dual_coefficients, strict=True)
        return self.mean + sum(kernel(points, centres) @ dual for kernel, dual in terms)


class RidgeFit(NamedTuple):
    ridge: KernelRidge
    left_out: Floats  # each row's fit from the tuning rows, less its own unit if it is one of them
    relevance: Floats  # each column's share of the squared gradient


def fit_kernel_ridge(data: Data, targets: Floats) -> RidgeFit:
    """Tune several kernels on a sample of standardised data, and solve for their average."""
    x = data.x.values
    mean = np.average(targets, axis=0, weights=data.units.weights)
    embedding = Embedding.of(x, data.x.columns.is_level)
    all_rows = TrainingRows(embedding(x), targets - mean, data.units)
    sample = subsample(data.target, TUNING_ROWS)
    tuning_rows = all_rows.take(sample)

    n_units = tuning_rows.units.effective_count
    n_predictors = int(np.count_nonzero(data.x.columns.total(x.any(axis=0))))
    learns_metric = n_units >= UNITS_PER_PREDICTOR * n_predictors
    candidates, squared_gradients = _candidates(tuning_rows, np.ptp(x, axis=0) > 0, learns_metric)
    relevance = squared_gradients / (squared_gradients.sum() or 1)
    mixture = _mixture(candidates, n_units, only_best=data.n > EXACT_ROWS)
    kernels = [tuned.kernel for _, tuned in mixture]

    duals = [share * tuned.dual_coefficients for share, tuned in mixture]
    on_sample = KernelRidge(embedding, x[sample.rows], kernels, duals, mean)
    left_out = np.empty(targets.shape)
    mixed = sum(share * tuned.left_out for share, tuned in mixture)
    left_out[sample.rows] = mean + mixed + _shift_of_mean(tuning_rows)
    others = np.delete(np.arange(data.n), sample.rows)
    if not len(others):
        return RidgeFit(on_sample, left_out, relevance)

    for part in chunks(len(others), len(sample.rows) // 4):
        rows = others[part]
        left_out[rows] = on_sample.at(all_rows.points.take(rows), tuning_rows.points)

    # A kernel over its ridge is a prior variance over that of the noise. Averaging those needs only
    # one solution, for the ridge 1.
    priors = [(share / tuned.ridge, tuned.kernel) for share, tuned in mixture]
    centres = np.arange(data.n) if data.n <= EXACT_ROWS else subsample(data.target, CENTRES).rows
    solution = solve_ridge(all_rows, centres, priors)
    duals = [factor * solution for factor, _ in priors]
    return RidgeFit(KernelRidge(embedding, x[centres], kernels, duals, mean), left_out, relevance)


def _candidates(
    rows: TrainingRows, varies: Mask, learns_metric: bool
) -> tuple[list[TunedKernel], Floats]:
    """Tune rough, smooth, linear and tree-like kernels. Also return the squared gradients."""
    equal_shares = varies.astype(float)
    if learns_metric:
        squared_gradients = rows.learn_metric(equal_shares)
        metrics = [equal_shares, squared_gradients**0.5]
    else:  # The gradients then only name columns, for which one mixture is enough.
        squared_gradients = rows.squared_gradients(equal_shares, n_mixtures=1)
        metrics = [equal_shares]
    rough = [rows.tune(Kernel(rows.laplace_scales(shares)), FIRST_RIDGE) for shares in metrics]

    # The other kernels take over the metric and the ridge of the better rough one.
    best = min(rough, key=lambda tuned: tuned.error)
    scales = best.kernel.scales
    assert scales is not None
    p = varies.sum() or 1
    with_trend = rows.tune(Kernel(scales, linear=VAGUE / p), best.ridge)
    # Under a tiny ridge a smooth kernel interpolates, and no step would lead away from there.
    gaussian = Kernel(KERNEL_REACH / 2 * scales, "sqeuclidean")
    smooth = rows.tune(gaussian, max(best.ridge, FIRST_RIDGE))

    if learns_metric:
        # A product of one kernel for each column makes steps along the axes, as trees do.
        typical_distance = 2 * scales**2 @ rows.points.radial.std(axis=0)
        last = rows.tune(Kernel(scales**2 / (typical_distance or 1), "cityblock"), best.ridge)
    else:
        last = rows.tune(Kernel(None, linear=1 / p), ridge=1)
    return [*rough, with_trend, smooth, last], squared_gradients


def _mixture(
    candidates: list[TunedKernel], n_units: float, only_best: bool
) -> list[tuple[float, TunedKernel]]:
    """Pair the kernels that are worth using with their shares, which sum to 1."""
    shares = softmax([-TEMPERING * n_units / 2 * np.log(tuned.error) for tuned in candidates])
    least = shares.max() if only_best else LEAST_SUPPORT * shares.max()
    shares[shares < least] = 0
    pairs = zip(shares / shares.sum(), candidates, strict=True)
    return [(share, tuned) for share, tuned in pairs if share > 0]


def _shift_of_mean(rows: TrainingRows) -> Floats:
    """Return how far leaving out each row's unit lowers the mean of the targets.

    That shift is added back, since it would look like a signal of the wrong sign.
    """
    weights = rows.units.weights
    clusters = rows.units.clusters
    weight_of_others = (weights.sum() - np.bincount(clusters, weights)).clip(min=1)
    return (group_sums(rows.targets.T, clusters, weights) / weight_of_others).T[clusters]


def solve_ridge(
    rows: TrainingRows, centres: Indices, mixture: Sequence[tuple[float, Kernel]]
) -> Floats:
    """Return the dual coefficients at some rows, for a sum of kernels and the ridge 1.

    Unless the centres are all the rows, this is Nyström's fit. With the Cholesky factor L of their
    kernel matrix, it is a linear ridge on the features L⁻¹·k(centres, x).
    """
    n, n_targets = rows.targets.shape
    centre_points = rows.points.take(centres)
    matrix = kernel_matrix(mixture, centre_points)
    if len(centres) == n:
        return rows.dual_coefficients(matrix)

    matrix[np.diag_indices_from(matrix)] *= 1 + 1e-9  # Equal centres would make it singular.
    root = cholesky(matrix.T, lower=True, overwrite_a=True)
    gram = np.eye(len(centres))
    moments = np.zeros((len(centres), n_targets))
    # BLAS is faster on blocks of eight times the usual size.
    for part in chunks(n, len(centres) // 8):
        roots = np.sqrt(rows.units.weights[part])
        similarities = kernel_matrix(mixture, rows.points.take(part), centre_points).T * roots
        features = solve_triangular(root, similarities, lower=True, check_finite=False)
        gram += features @ features.T
        moments += features @ (roots[:, None] * rows.targets[part])
    slopes = cho_solve(cho_factor(gram), moments)
    return solve_triangular(root, slopes, trans="T", lower=True)

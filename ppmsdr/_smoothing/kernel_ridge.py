"""A kernel ridge on all columns: the average of the kernels that predict left-out rows best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.special import softmax

from .._input.arrays import chunks
from .._input.clusters import effective_rows, totals
from .._input.data import Data
from .._search.rows import search_rows
from .._types import Floats, Indices, Mask
from ..storage import Stored
from .kernel import (
    FIRST_RIDGE,
    REACH,
    VAGUE,
    Embedding,
    Kernel,
    Points,
    TrainingRows,
    Tuned,
    mixture,
)

# With fewer rows for each column, a learnt metric would only flatter the leave-one-out error.
ROWS_PER_COLUMN = 5
# Kernels are averaged by their leave-one-out likelihood to this power, since it is noisy.
TEMPER = 0.25


@dataclass(frozen=True)
class KernelRidge(Stored, home="ppmsdr"):
    """It keeps some training rows as its centres."""

    embedding: Embedding
    centres: Floats
    kernels: list[Kernel]
    heights: list[Floats]
    mean: Floats

    def __call__(self, x: Floats) -> Floats:
        centres = self.embedding(self.centres)
        blocks = chunks(len(x), len(self.centres) // 4)
        return np.vstack([self.at(self.embedding(x[rows]), centres) for rows in blocks])

    def at(self, points: Points, centres: Points) -> Floats:
        parts = zip(self.kernels, self.heights, strict=True)
        return self.mean + sum(kernel(points, centres) @ heights for kernel, heights in parts)


class RidgeFit(NamedTuple):
    ridge: KernelRidge
    left_out: Floats  # each row's fit from the other tuning rows
    relevance: Floats  # each column's share of the squared slopes


def kernel_ridge(data: Data, targets: Floats, tuning_rows: int, exact_rows: int) -> RidgeFit:
    """x is standardised. Past `exact_rows`, twice the `tuning_rows` serve as centres."""
    x, weights, clusters = data.x.values, data.target.weights_or_ones, data.target.clusters
    mean, embedding = np.average(targets, 0, weights), Embedding.of(x, data.x.columns.is_level)
    whole = TrainingRows(embedding(x), targets - mean, weights, clusters)
    chosen, raised = search_rows(data.target, tuning_rows)
    some = whole.sample(chosen, raised)
    count = effective_rows(len(chosen), some.weights, some.clusters)
    predictors = int(np.count_nonzero(data.x.columns.total(x.any(axis=0))))
    fits, relevance = _candidates(
        some, np.ptp(x, axis=0) > 0, count >= ROWS_PER_COLUMN * predictors
    )
    shares = softmax([-TEMPER * count / 2 * np.log(fit.error) for fit in fits])
    # One that has little support is not worth its time, and among many rows only the best is.
    shares *= shares >= shares.max() * (0.2 if data.n <= exact_rows else 1)
    used = [(share / shares.sum(), fit) for share, fit in zip(shares, fits, strict=True) if share]
    kernels = [fit.kernel for _, fit in used]
    ridge = KernelRidge(
        embedding, x[chosen], kernels, [share * fit.heights for share, fit in used], mean
    )
    left_out, rest = np.empty(targets.shape), np.delete(np.arange(data.n), chosen)
    left_out[chosen] = (
        mean + sum(share * fit.left_out for share, fit in used) + _own_part_of_mean(some)
    )
    if len(rest):
        for part in chunks(len(rest), len(chosen) // 4):
            left_out[rest[part]] = ridge.at(whole.points.take(rest[part]), some.points)
        centres = (
            np.arange(data.n)
            if data.n <= exact_rows
            else search_rows(data.target, 2 * tuning_rows)[0]
        )
        # A kernel over its ridge is a prior variance over the noise's, so those are averaged.
        parts = [(share / fit.ridge, fit.kernel) for share, fit in used]
        heights = _solved(whole, centres, parts)
        ridge = KernelRidge(
            embedding, x[centres], kernels, [factor * heights for factor, _ in parts], mean
        )
    return RidgeFit(ridge, left_out, relevance / (relevance.sum() or 1))


def _candidates(rows: TrainingRows, varies: Mask, has_rows: bool) -> tuple[list[Tuned], Floats]:
    """Rough, smooth, linear and tree-like fits, and the squared slopes along each column."""
    even, p = varies.astype(float), varies.sum() or 1
    slopes = rows.learnt(even, 2 * has_rows)
    metrics = [even, slopes**0.5] if has_rows else [even]
    fits = [rows.tuned(rows.laplace(shares), FIRST_RIDGE) for shares in metrics]
    best = min(fits, key=lambda fit: fit.error)
    scales = np.asarray(best.kernel.scales)
    fits.append(rows.tuned(Kernel(scales, linear=VAGUE / p), best.ridge))
    # Under a tiny ridge a smooth kernel interpolates, and no slope would lead away from there.
    fits.append(rows.tuned(Kernel(REACH / 2 * scales, "sqeuclidean"), max(best.ridge, FIRST_RIDGE)))
    if has_rows:
        steps = scales**2 / (2 * scales**2 @ rows.points.near.std(axis=0) or 1)
        return [*fits, rows.tuned(Kernel(steps, "cityblock"), best.ridge)], slopes
    return [*fits, rows.tuned(Kernel(None, linear=1 / p), 1)], slopes


def _own_part_of_mean(rows: TrainingRows) -> Floats:
    """Leaving a row out moves the mean away from it, which would look like a signal."""
    units = np.arange(len(rows.weights)) if rows.clusters is None else rows.clusters
    others = (rows.weights.sum() - np.bincount(units, rows.weights)).clip(min=1)
    return (totals(rows.targets.T, units, rows.weights) / others).T[units]


def _solved(rows: TrainingRows, centres: Indices, parts: Sequence[tuple[float, Kernel]]) -> Floats:
    """The heights at some rows, for a ridge of 1. Unless they are all, that is Nyström's fit."""
    points = rows.points.take(centres)
    matrix = mixture(parts, points)
    if len(centres) == len(rows.weights):
        return rows.heights(matrix)
    matrix.flat[:: len(matrix) + 1] *= 1 + 1e-9
    root = cholesky(matrix.T, lower=True, overwrite_a=True)
    gram, moments = np.eye(len(root)), np.zeros((len(root), rows.targets.shape[1]))
    for part in chunks(len(rows.weights), len(root) // 8):
        roots = np.sqrt(rows.weights[part])
        features = solve_triangular(
            root,
            mixture(parts, rows.points.take(part), points).T * roots,
            lower=True,
            check_finite=False,
        )
        gram += features @ features.T
        moments += features @ (roots[:, None] * rows.targets[part])
    return solve_triangular(root, cho_solve(cho_factor(gram), moments), "T", lower=True)

"""Chooses a Gaussian kernel: which predictors it sees, and how far it reaches along each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._input.columns import Columns
from .._input.scaling import centred, standardised
from .._input.units import SamplingUnits
from .._search.search import Scores, Trial
from .._smoothing.kernel import Embedding
from .._smoothing.kernel_ridge import TUNING_ROWS
from .._smoothing.ridge import Ridge, evenly_ranked, gaussian, nystrom, ridge
from .._smoothing.tuning import TrainingRows
from .._types import Floats, Mask

# Typical distances between rows, in bandwidths, that are tried.
STRETCHES = (0.25, 0.5, 1.0, 2.0)
SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 30, 50)
# At most so many predictors, by their own association with y, are considered at all.
MAX_CONSIDERED = 50


class Trained(NamedTuple):
    stretch: Floats  # of each column, which is 0 for those left out
    landmarks: Floats
    whitener: Floats
    fit: Ridge


def landmarks_for(points: Floats) -> Floats:
    """Rows from the middle to the rim. More coordinates need more of them."""
    return points[evenly_ranked(np.square(points).sum(axis=1), min(30 + 30 * points.shape[1], 200))]


@dataclass(frozen=True)
class Metric:
    """`x` is standardised, and `targets` are what the least-squares machines would fit."""

    x: Floats
    targets: Floats
    weights: Floats | None
    columns: Columns

    def train(self, relevance: Floats, stretch: float) -> Trained:
        """`relevance` has an entry for each predictor."""
        share = self._by_column(relevance)
        scale = stretch * np.sqrt(share / share.sum())
        points = self.x[:, scale > 0] * scale[scale > 0]
        landmarks = landmarks_for(points)
        whitener = nystrom(landmarks)
        return Trained(
            scale,
            landmarks,
            whitener,
            ridge(gaussian(points, landmarks) @ whitener, self.targets, self.weights),
        )

    def relevance(self, known: Mask) -> Floats:
        """Each predictor's share of the squared gradient, as ppm_auto's smoother learns it."""
        start, rows = self._marginal(known), slice(None, None, (len(self.x) - 1) // TUNING_ROWS + 1)
        used, energy = np.flatnonzero(start[self.columns.owners]), np.zeros(self.x.shape[1])
        x, weights = (
            self.x[rows][:, used],
            np.ones(len(self.x)) if self.weights is None else self.weights,
        )
        points = Embedding.of(x, self.columns.is_level[used])(x)
        some = TrainingRows(
            points,
            centred(self.targets[rows], weights[rows])[0],
            SamplingUnits(len(x), weights[rows]),
        )
        energy[used] = some.learn_metric(self._by_column(start)[used])
        return self.columns.total(energy) / energy.sum() if energy.any() else start

    def _by_column(self, relevance: Floats) -> Floats:
        return (relevance / np.bincount(self.columns.owners))[self.columns.owners]

    def _marginal(self, known: Mask) -> Floats:
        """A start that favours `known` predictors, and those whose value or square follows y."""
        roots = 1 if self.weights is None else np.sqrt(self.weights)[:, None]
        targets = centred(self.targets, self.weights)[0] * roots
        terms = (
            standardised(term, self.weights)[0] * roots
            for term in (self.x, np.square(self.x.clip(-2.5, 2.5)))
        )
        shown = (
            sum(np.square(targets.T @ term).sum(axis=0) for term in terms)
            / np.square(targets).sum()
        )
        varies = self.columns.total(self.x.any(axis=0))
        shown = (self.columns.total(shown) / varies.clip(min=1) + 4) * (varies > 0)
        shown[known] = np.maximum(
            shown[known], np.sort(shown)[-min(MAX_CONSIDERED // 5, len(shown))]
        )
        shown[np.argsort(-shown, kind="stable")[MAX_CONSIDERED:]] = 0
        return shown / shown.sum()

    def best(self, relevance: Floats, stretches: Sequence[float]) -> Trained:
        return min(
            (self.train(relevance, s) for s in stretches),
            key=lambda trained: trained.fit.errors.sum(),
        )

    def selected(self, relevance: Floats, stretches: Sequence[float]) -> Floats:
        """The fewest of the most relevant predictors that fit about as well as the best set."""
        order, n = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)], len(self.x)
        nothing = np.square(centred(self.targets, self.weights)[0]).sum(axis=1) * (n / (n - 1)) ** 2
        errors = [nothing * (1 if self.weights is None else self.weights)]
        candidates = [0 * relevance]
        for size in sorted({min(size, len(order)) for size in SIZES}):
            # The root keeps the kernel from all but ignoring a weaker predictor that it is given.
            candidates.append(
                np.where(np.isin(np.arange(len(relevance)), order[:size]), np.sqrt(relevance), 0)
            )
            errors.append(self.best(candidates[-1], stretches).fit.errors)
            if np.argmin(np.sum(errors, axis=1)) < len(errors) - 2:
                break
        rows = [[Trial(-error) for error in row] for row in np.transpose(errors)]  # each is a fold
        return candidates[
            Scores(-np.arange(len(errors), dtype=float), rows, [], Counter()).contenders()[0]
        ]

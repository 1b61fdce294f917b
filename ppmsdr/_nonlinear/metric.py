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

# These typical distances between rows are tried, in bandwidths.
STRETCHES = (0.25, 0.5, 1.0, 2.0)
# These numbers of predictors are tried.
SET_SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 30, 50)
# At most so many predictors are considered at all, by their own association with y.
MAX_CONSIDERED = 50
# A predictor that is known to matter starts with at least the share of the one at this rank.
KNOWN_RANK = 10
# This is added to each predictor's χ², so that one which matters only with others keeps a share.
BASE_SHARE = 4
# A standardised column is clipped here before it is squared, so that no row decides alone.
SQUARE_LIMIT = 2.5
# A kernel has so many landmarks for each of its coordinates, and as many more, up to a limit.
LANDMARKS_PER_COORDINATE = 30
MAX_LANDMARKS = 200


class Trained(NamedTuple):
    """A Gaussian kernel, with the least-squares ridge by which it is judged."""

    stretch: Floats  # one over the bandwidth of each column, or 0 if the column is left out
    landmarks: Floats
    whitener: Floats  # from the bumps at the landmarks to features
    fit: Ridge


@dataclass(frozen=True)
class Metric:
    """Standardised columns x, with the `targets` that the least-squares machines would fit.

    A relevance is a share of the kernel's squared distances, with an entry for each predictor.
    """

    x: Floats
    targets: Floats
    units: SamplingUnits
    columns: Columns

    def train(self, relevance: Floats, stretch: float) -> Trained:
        """Fit the ridge on a kernel in which rows lie about `stretch` bandwidths apart."""
        shares = self._by_column(relevance)
        scales = stretch * np.sqrt(shares / shares.sum())
        points = self.x[:, scales > 0] * scales[scales > 0]
        landmarks = _landmarks(points)
        whitener = nystrom(landmarks)
        features = gaussian(points, landmarks) @ whitener
        fit = ridge(features, self.targets, self.units.weights)
        return Trained(scales, landmarks, whitener, fit)

    def best(self, relevance: Floats, stretches: Sequence[float]) -> Trained:
        """Return the kernel with the least left-out error among some stretches."""
        kernels = (self.train(relevance, stretch) for stretch in stretches)
        return min(kernels, key=lambda trained: trained.fit.errors.sum())

    def relevance(self, is_known: Mask) -> Floats:
        """Learn each predictor's share of the squared gradient, as ppm_auto's kernel ridge does."""
        start = self._first_relevance(is_known)
        used = np.flatnonzero(start[self.columns.owners])
        rows = slice(None, None, (len(self.x) - 1) // TUNING_ROWS + 1)
        x = self.x[rows][:, used]
        weights = self.units.weights[rows]
        targets, _ = centred(self.targets[rows], weights)
        points = Embedding.of(x, self.columns.is_level[used])(x)
        training = TrainingRows(points, targets, SamplingUnits(len(x), weights))

        squared_gradients = np.zeros(self.x.shape[1])
        squared_gradients[used] = training.learn_metric(self._by_column(start)[used])
        if not squared_gradients.any():
            return start
        return self.columns.total(squared_gradients) / squared_gradients.sum()

    def _by_column(self, relevance: Floats) -> Floats:
        """Divide each predictor's relevance equally among its columns."""
        return (relevance / np.bincount(self.columns.owners))[self.columns.owners]

    def _first_relevance(self, is_known: Mask) -> Floats:
        """Favour the predictors whose values or squares follow y, and those known to matter."""
        weights = self.units.weights_or_none
        roots = np.sqrt(self.units.weights)[:, None]
        targets = centred(self.targets, weights)[0] * roots

        def squared_products(values: Floats) -> Floats:
            scores, _, _ = standardised(values, weights)
            return np.square(targets.T @ (scores * roots)).sum(axis=0)

        squares = np.square(self.x.clip(-SQUARE_LIMIT, SQUARE_LIMIT))
        chi_squares = (squared_products(self.x) + squared_products(squares)) / np.square(
            targets
        ).sum()
        n_varying = self.columns.total(self.x.any(axis=0))
        shares = self.columns.total(chi_squares) / n_varying.clip(min=1) + BASE_SHARE
        shares[n_varying == 0] = 0

        of_leader = np.sort(shares)[-min(KNOWN_RANK, len(shares))]
        shares[is_known] = np.maximum(shares[is_known], of_leader)
        shares[np.argsort(-shares, kind="stable")[MAX_CONSIDERED:]] = 0
        return shares / shares.sum()

    def selected(self, relevance: Floats, stretches: Sequence[float]) -> Floats:
        """Keep the fewest of the most relevant predictors that fit about as well as the best set.

        Return their new relevance, with 0 for the others. It is all 0 if a constant fits as well.
        """
        ranking = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]
        candidates = [np.zeros(len(relevance))]
        errors = [self._errors_of_mean()]
        for size in sorted({min(size, len(ranking)) for size in SET_SIZES}):
            # The root keeps the kernel from all but ignoring a weaker predictor that it is given.
            candidate = np.zeros(len(relevance))
            candidate[ranking[:size]] = np.sqrt(relevance[ranking[:size]])
            candidates.append(candidate)
            errors.append(self.best(candidate, stretches).fit.errors)
            n_since_best = len(errors) - 1 - np.argmin(np.sum(errors, axis=1))
            if n_since_best >= 2:
                break

        # Each row is a fold of leave-one-out, and the candidates stand in for a falling grid of λ.
        trials = [[Trial(-error) for error in of_row] for of_row in np.transpose(errors)]
        scores = Scores(-np.arange(len(errors), dtype=float), trials, [], Counter())
        return candidates[scores.contenders()[0]]

    def _errors_of_mean(self) -> Floats:
        """Return each row's weighted squared error under the mean of the other rows."""
        n = len(self.x)
        deviations, _ = centred(self.targets, self.units.weights_or_none)
        return np.square(deviations).sum(axis=1) * (n / (n - 1)) ** 2 * self.units.weights


def _landmarks(points: Floats) -> Floats:
    """Choose rows from the middle of the points to their rim."""
    count = min(LANDMARKS_PER_COORDINATE * (1 + points.shape[1]), MAX_LANDMARKS)
    return points[evenly_ranked(np.square(points).sum(axis=1), count)]

"""The increasing maps f̂ that should make each feature normal within both classes.

Each kind of margins has three methods, which take features × rows. `latent` returns the training
values whose class moments the direction is fitted to. `fit` returns the map, and is given only the
selected features. Calling the map applies it to new rows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._input.knots import counts, ranks_among
from .._kernels.ranks.ranks import midranks, shift_quantiles
from .._types import Floats, Mask
from ..storage import Stored

# A feature separates the classes if its latent shift is above this. It then orders 98% of the pairs
# of rows from different classes.
SEPARATING_SHIFT = 3


@dataclass(frozen=True)
class RankMargins(Stored, home="ppmsdr"):
    """The maps that match the ranks of all rows to a mixture of N(0, 1) and N(shift, 1)."""

    ordered: Floats  # each feature's sorted training values
    shifts: Floats
    share: float  # of class 1
    gaps: Floats  # for each feature, the ends of a gap between the classes; equal if it has none

    @staticmethod
    def latent(features: Floats, positive: Mask) -> Floats:
        """Return f̂ of the training values."""
        ranks = midranks(features)
        shifts = _shifts(ranks, positive)
        return _mixture_scores(ranks, len(positive), shifts, float(positive.mean()))

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> RankMargins:
        ordered = np.sort(features)
        shifts = _shifts(midranks(features), positive)
        return cls(ordered, shifts, share=float(positive.mean()), gaps=_gaps(ordered, shifts))

    def __call__(self, features: Floats) -> Floats:
        ranks = ranks_among(self.ordered, features)
        # By its rank, a value in the gap between the classes would belong to neither. Half a rank
        # moves it to the nearer side.
        low = self.gaps[:, :1]
        high = self.gaps[:, 1:]
        in_gap = (low < features) & (features < high)
        ranks[in_gap] += np.sign(2 * features - low - high)[in_gap] / 2
        return _mixture_scores(ranks, self.ordered.shape[1], self.shifts, self.share)


def _shifts(ranks: Floats, positive: Mask) -> Floats:
    """Return the latent shift √2·Φ⁻¹(A) between the classes, for each feature.

    A is the share of pairs, one row from each class, in which class 1 has the larger value. Two
    unit normals that lie so far apart would have the same A.
    """
    n_1 = np.count_nonzero(positive)
    n_pairs = n_1 * (len(positive) - n_1)
    wins = ranks[:, positive].sum(axis=1) - n_1 * (n_1 + 1) / 2  # Mann and Whitney's U
    # Half a pair keeps the shift finite if the classes do not overlap.
    return math.sqrt(2) * ndtri(np.clip(wins, 0.5, n_pairs - 0.5) / n_pairs)


def _gaps(ordered: Floats, shifts: Floats) -> Floats:
    """Return the two ends of the gap between the classes for each feature, or zeros.

    A feature has such a gap if it separates the classes, and the widest step between its sorted
    values is more than half its range.
    """
    n = ordered.shape[1]
    below = np.diff(ordered).argmax(axis=1)
    above = below + 1
    ends = np.take_along_axis(ordered, np.column_stack([below, above]), axis=1)
    is_interior = (below > 0) & (above < n - 1)  # A single row beyond the gap is just an outlier.
    is_wide = 2 * np.ptp(ends, axis=1) > np.ptp(ordered, axis=1)
    has_gap = is_interior & is_wide & (np.abs(shifts) > SEPARATING_SHIFT)
    ends[~has_gap] = 0
    return ends


def _mixture_scores(ranks: Floats, n: int, shifts: Floats, share: float) -> Floats:
    """Return the z that solves (1 − share)·Φ(z) + share·Φ(z − shift) = (rank − ½)/n.

    A rank beyond those of the n training rows gets the end score.
    """
    levels = (np.clip(ranks, 1, n) - 0.5) / n
    scores = ndtri(levels)
    shift_quantiles(scores, levels, shifts, share)  # It works in place.
    return scores


@dataclass(frozen=True)
class NoMargins(Stored, home="ppmsdr"):
    """The identity map f̂(x) = x."""

    @staticmethod
    def latent(features: Floats, positive: Mask) -> Floats:
        return features

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> NoMargins:
        return cls()

    def __call__(self, features: Floats) -> Floats:
        return features


@dataclass(frozen=True)
class MomentMargins(NoMargins, home="ppmsdr"):
    """The maps of Han, Zhao and Liu (2013), which keep each feature's mean and variance.

    With p_k the share of class k and F_k its empirical distribution function,
    f̂(x) = mean + spread · Σ_k p_k Φ⁻¹(F_k(x)). The latent values are the raw ones.
    """

    ordered: tuple[Floats, ...]  # the sorted training values of each class
    mean: Floats
    spread: Floats  # the pooled standard deviation within the classes

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> MomentMargins:
        class_0 = np.sort(features[:, ~positive])
        class_1 = np.sort(features[:, positive])
        squares = class_0.shape[1] * class_0.var(axis=1) + class_1.shape[1] * class_1.var(axis=1)
        spread = np.sqrt(squares / len(positive))
        return cls(ordered=(class_0, class_1), mean=features.mean(axis=1), spread=spread)

    def __call__(self, features: Floats) -> Floats:
        class_0, class_1 = self.ordered
        n = class_0.shape[1] + class_1.shape[1]
        scores = np.zeros(features.shape)
        for values in self.ordered:
            n_k = values.shape[1]
            # Half a row keeps the scores finite at the ends.
            n_up_to = np.clip(counts(values, features, "right"), 0.5, n_k - 0.5)
            scores += n_k / n * ndtri(n_up_to / n_k)
        mapped = self.mean[:, None] + self.spread[:, None] * scores

        # A feature that is constant within both classes has no spread, so its two values would
        # merge. It is clipped to them instead.
        is_flat = (np.ptp(class_0, axis=1) == 0) & (np.ptp(class_1, axis=1) == 0)
        low, high = np.sort([class_0[is_flat, :1], class_1[is_flat, :1]], axis=0)
        mapped[is_flat] = np.clip(features[is_flat], low, high)
        return mapped


Margins = RankMargins | NoMargins
MARGINS: dict[str, type[Margins]] = {
    "rank": RankMargins,
    "moment": MomentMargins,
    "none": NoMargins,
}

"""The increasing maps f̂ that should make each feature normal within both classes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._input.knots import counts, ranks_among
from .._kernels.ranks.ranks import midranks, shift_quantiles
from .._types import Floats, Mask
from ..storage import Stored

# Classes that lie so far apart order 98% of their pairs.
SEPARATING_SHIFT = 3


@dataclass(frozen=True)
class RankMargins(Stored, home="ppmsdr"):
    """Matches the ranks of both classes together to a mixture of N(0, 1) and N(shift, 1)."""

    ordered: Floats
    shifts: Floats
    share: float  # of class 1
    gaps: Floats  # for each feature, the ends of a gap between the classes; equal if it has none

    @staticmethod
    def latent(features: Floats, positive: Mask) -> Floats:
        """Z, the values whose class moments are used."""
        ranks = midranks(features)
        shifts = _shifts(ranks, positive)
        return _mixture_scores(ranks, len(positive), shifts, float(positive.mean()))

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> RankMargins:
        ordered, shifts = np.sort(features), _shifts(midranks(features), positive)
        return cls(ordered, shifts, float(positive.mean()), _gaps(ordered, shifts))

    def __call__(self, features: Floats) -> Floats:
        ranks = ranks_among(self.ordered, features)
        # By its rank a value in such a gap would belong to neither side, so it takes the nearer.
        low, high = self.gaps.T[:, :, None]
        ranks += ((low < features) & (features < high)) * np.sign(2 * features - low - high) / 2
        return _mixture_scores(ranks, self.ordered.shape[1], self.shifts, self.share)


def _gaps(ordered: Floats, shifts: Floats) -> Floats:
    """In a feature that tells the classes apart, a gap that is wider than all else together."""
    places = np.diff(ordered).argmax(axis=1)[:, None] + np.arange(2)
    ends = np.take_along_axis(ordered, places, axis=1)
    parts_rows = (places[:, 0] > 0) & (places[:, 1] < ordered.shape[1] - 1)
    is_wide = 2 * np.ptp(ends, axis=1) > np.ptp(ordered, axis=1)
    return ends * (parts_rows & is_wide & (np.abs(shifts) > SEPARATING_SHIFT))[:, None]


def _shifts(ranks: Floats, positive: Mask) -> Floats:
    """The shift between two unit normals that would order as many pairs as the classes do."""
    ones = np.count_nonzero(positive)
    pairs = ones * (len(positive) - ones)
    wins = ranks[:, positive].sum(axis=1) - ones * (ones + 1) / 2
    return math.sqrt(2) * ndtri(np.clip(wins, 0.5, pairs - 0.5) / pairs)


def _mixture_scores(ranks: Floats, n: int, shifts: Floats, share: float) -> Floats:
    levels = (np.clip(ranks, 1, n) - 0.5) / n
    scores = ndtri(levels)
    shift_quantiles(scores, levels, shifts, share)
    return scores


@dataclass(frozen=True)
class NoMargins(Stored, home="ppmsdr"):
    """f̂(x) = x."""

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
    """The paper's: each class's normal scores, given the raw mean and pooled variance."""

    ordered: tuple[Floats, ...]  # for each class
    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> MomentMargins:
        ordered = tuple(np.sort(features[:, rows]) for rows in (~positive, positive))
        first, second = (part.shape[1] * part.var(axis=1) for part in ordered)
        variance: Floats = (first + second) / len(positive)
        return cls(ordered, features.mean(axis=1), np.sqrt(variance))

    def __call__(self, features: Floats) -> Floats:
        scores, n = np.zeros(features.shape), sum(part.shape[1] for part in self.ordered)
        for part in self.ordered:
            size = part.shape[1]
            below = np.clip(counts(part, features, "right"), 0.5, size - 0.5)
            scores += size / n * ndtri(below / size)
        mapped = self.mean[:, None] + self.spread[:, None] * scores
        # A feature that is constant within both classes would lose its two values. It keeps them.
        flat = ~np.any([np.ptp(part, axis=1) for part in self.ordered], axis=0)
        ends = np.sort([part[flat, :1] for part in self.ordered], axis=0)
        mapped[flat] = np.clip(features[flat], *ends)
        return mapped


Margins = RankMargins | NoMargins
MARGINS: dict[str, type[Margins]] = {
    "rank": RankMargins,
    "moment": MomentMargins,
    "none": NoMargins,
}

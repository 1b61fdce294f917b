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


@dataclass(frozen=True)
class RankMargins(Stored, home="ppmsdr"):
    """Matches the ranks of both classes together to a mixture of N(0, 1) and N(shift, 1)."""

    ordered: Floats
    shifts: Floats
    share: float  # of class 1

    @staticmethod
    def latent(features: Floats, positive: Mask) -> Floats:
        """Z, the values whose class moments are used."""
        ranks = midranks(features)
        shifts = _shifts(ranks, positive)
        return _mixture_scores(ranks, len(positive), shifts, float(positive.mean()))

    @classmethod
    def fit(cls, features: Floats, positive: Mask) -> RankMargins:
        return cls(np.sort(features), _shifts(midranks(features), positive), float(positive.mean()))

    def __call__(self, features: Floats) -> Floats:
        ranks = ranks_among(self.ordered, features)
        return _mixture_scores(ranks, self.ordered.shape[1], self.shifts, self.share)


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

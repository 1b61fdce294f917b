"""From the scores to predictions."""

from dataclasses import dataclass

import numpy as np

from .._input.target import Target
from .._machines.smoothing import gaussian
from .._types import Floats
from ..storage import Stored
from . import forward
from .forward import Forward
from .likelihoods import MAX_CLASSES, Multinomial, Normal
from .spline import distances


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear term plus radial ones, of scores that are clipped to their training range."""

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the radial terms × outputs
    intercept: Floats
    radial: str = "cubic"  # or "gaussian", in fits from release 0.2.0

    def __call__(self, scores: Floats) -> Floats:
        scores, d = scores.clip(*self.ends), scores.shape[1]
        outputs = self.intercept + scores @ self.slopes[:d]
        if not len(self.landmarks):
            return outputs
        if self.radial == "gaussian":
            return outputs + gaussian(scores * self.stretch, self.landmarks) @ self.slopes[d:]
        return (
            outputs
            + distances(self.landmarks.T, (scores * self.stretch).T).T ** 3 @ self.slopes[d:]
        )


def _stored(link: forward.Link, outputs: Floats, shift: float = 0) -> Link:
    """`outputs` turns those of the likelihood into the ones that are kept."""
    basis, d = link.basis, len(link.basis.z)
    a = np.hstack([part.coefficients for part in link.smooths]) @ outputs
    ends = np.array([basis.z.min(axis=1), basis.z.max(axis=1)])
    slopes = np.vstack([a[1 : d + 1], basis.mix.T @ a[d + 1 :]])
    return Link(ends, np.ones(d), basis.knots.T, slopes, a[0] + shift)


def fitted_link(scores: Floats, target: Target) -> Link:
    """Its outputs are the mean of y, or but for a shift the log-probabilities of its labels."""
    z, weights = scores.T, target.worth()
    if target.labels is None:
        y = target.winsorised if len(z) else target.values
        mean = np.average(y, weights=weights)
        unit = np.abs(y - mean).max() or 1
        link = Forward(z, Normal((y - mean) / unit), weights).link(z, None, sweeps=10)
        return _stored(link, np.array([[unit], [0]]), mean)
    codes = np.unique(target.values, return_inverse=True)[1]
    if codes.max() >= MAX_CLASSES or not len(z):
        return _discriminant(scores, codes, weights)
    likelihood = Multinomial(codes, weights)
    return _stored(Forward(z, likelihood, weights).link(z, None, sweeps=40), likelihood.contrasts)


def _discriminant(scores: Floats, codes: np.ndarray, weights: Floats) -> Link:
    """Fisher's linear rule, which needs no iteration."""
    sizes, d = np.bincount(codes, weights), scores.shape[1]
    means = (
        np.array([np.bincount(codes, weights * z) for z in scores.T]).reshape(d, len(sizes)) / sizes
    )
    within = scores - means.T[codes]
    slopes = np.linalg.solve(within.T * weights @ within / sizes.sum() + 1e-6 * np.eye(d), means)
    intercept = np.log(sizes / sizes.sum()) - (means * slopes).sum(axis=0) / 2
    ends = np.array([scores.min(axis=0), scores.max(axis=0)])
    return Link(ends, np.ones(d), np.zeros((0, d)), slopes, intercept)

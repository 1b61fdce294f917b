"""Parts that only fits from earlier releases have. They predict as they did, and are never made."""

from dataclasses import dataclass

from ._smoothing.ridge import gaussian
from ._types import Floats
from .storage import Stored


@dataclass(frozen=True)
class Link(Stored, home="ppmsdr"):
    """A linear function of clipped scores, and in release 0.2.0 Gaussian bumps at landmarks."""

    ends: Floats
    stretch: Floats
    landmarks: Floats
    slopes: Floats  # the scores and then the bumps × outputs
    intercept: Floats

    def __call__(self, scores: Floats) -> Floats:
        scores, d = scores.clip(*self.ends), scores.shape[1]
        bumps = gaussian(scores * self.stretch, self.landmarks)
        return self.intercept + scores @ self.slopes[:d] + bumps @ self.slopes[d:]

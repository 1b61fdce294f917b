"""The ten losses. Each is a shape of the residual, and a way to set machines their tasks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Terms(NamedTuple):
    """What one row asks of one machine."""

    target: float
    under: float  # the weight of the loss where f is below the target
    over: float  # and where it is above


class Machine(NamedTuple):
    """Rows with lower ≤ y < upper get the terms `inside`, and the others `outside`."""

    lower: float
    upper: float
    follows: bool  # whether y is added to the target
    inside: Terms
    outside: Terms

    def flat(self) -> tuple[float, ...]:
        """The layout of the kernels' ``Machine`` struct."""
        return (self.lower, self.upper, self.follows, *self.inside, *self.outside)


@dataclass(frozen=True)
class Loss:
    name: str
    shape: Literal["quadratic", "logistic", "linear"]
    # What varies over the machines: where y is cut, two classes' weights, or the level aimed at.
    varies: Literal["cutoff", "weights", "level"]
    # Whether a score beyond its ±1 target is charged too.
    two_sided: bool = False

    def _labelled(self, sign: int, weight: float) -> Terms:
        beyond = weight if self.two_sided else 0.0
        return Terms(1, weight, beyond) if sign > 0 else Terms(-1, beyond, weight)

    def separating(self, ranges: Iterable[tuple[float, float]]) -> list[Machine]:
        """For each range, the machine that tells lower ≤ y < upper (+1) from the rest (−1)."""
        inside, outside = self._labelled(1, 1), self._labelled(-1, 1)
        return [Machine(lower, upper, False, inside, outside) for lower, upper in ranges]

    def at_level(self, level: float) -> Machine:
        """The machine of a loss that needs no cutoff."""
        if self.varies == "weights":
            return Machine(
                0, math.inf, False, self._labelled(1, 1 - level), self._labelled(-1, level)
            )
        terms = Terms(0, level, 1 - level)
        return Machine(-math.inf, math.inf, True, terms, terms)


LOSSES = {
    loss.name: loss
    for loss in [
        Loss("lssvm", "quadratic", "cutoff", two_sided=True),
        Loss("wlssvm", "quadratic", "weights", two_sided=True),
        Loss("logit", "logistic", "cutoff"),
        Loss("wlogit", "logistic", "weights"),
        Loss("asls", "quadratic", "level"),
        Loss("l2svm", "quadratic", "cutoff"),
        Loss("wl2svm", "quadratic", "weights"),
        Loss("svm", "linear", "cutoff"),
        Loss("wsvm", "linear", "weights"),
        Loss("qr", "linear", "level"),
    ]
}
WEIGHTED = [name for name, loss in LOSSES.items() if loss.varies == "weights"]


def levels(H: int) -> list[float]:
    """τ_k, in the order of operations of R's ``seq``: the last bit can move a row past a cutoff."""
    return [min(1 / H + k * (1 / H), 1 - 1 / H) for k in range(H - 1)]

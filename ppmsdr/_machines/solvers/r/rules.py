"""What ppmSDR 3.0.1 does for each loss, beyond the loss itself.

An iteration gives each machine a least-squares model, with row weights v and row targets u:

    A = s·S + Xᵀ diag(v) X + ρI,    t = φ(A) Xᵀ(v∘u)

A sweep then replaces each row j of Θ by the θ that minimises

    κ‖θ‖²/2 − zᵀθ + P(‖θ‖),    where z = (C/n)(t − Aθ)_j + c·Θ_j.

The constants s, ρ, φ, κ and c do not follow from the objective Q. They are here because R's numbers
depend on them, so none may be tidied. docs/method.md has v and u.
"""

from dataclasses import dataclass
from typing import Literal

# R adds this ρ to A so that its square root can be inverted.
TINY_RIDGE = 1e-10
# The weight v of the hinge and the check loss is a multiple of 1/|residual|, so R puts a floor,
# `eps`, on the residual. These are its defaults. That of the check loss is in units of sd(y).
HINGE_RESIDUAL_FLOOR = 1e-6
CHECK_RESIDUAL_FLOOR = 0.05
# R's thresholds assume the first curvature κ, except for two pairs of a loss and a penalty.
USUAL_KAPPA = 3
LOW_KAPPA = 2


@dataclass(frozen=True, kw_only=True)
class RRule:
    """R's constants for one loss."""

    algorithm: str
    # The default, or None where R has no line search.
    line_search: bool | None
    # φ. R recasts the model as a regression on √A, and for most losses a root is left over.
    # "inverse root" is 1/√A, and "damped" is √A/(√A + ρ).
    phi: Literal["identity", "inverse root", "damped"]
    # s, or None for n/C, which alone matches Q.
    covariance_weight: float | None
    # The default ρ, or None where R adds none.
    ridge: float | None = TINY_RIDGE
    # c, the weight of the old row in z.
    inertia: float = 1
    # The penalty, if any, under which κ is LOW_KAPPA.
    low_kappa_under: str | None = None
    # The penalty, if any, under which s is n/C after all.
    matches_q_under: str | None = None
    # Whether R multiplies the targets u by C.
    scales_targets: bool = False

    def kappa(self, penalty: str) -> float:
        return LOW_KAPPA if penalty == self.low_kappa_under else USUAL_KAPPA

    def s(self, penalty: str, n: int, C: float) -> float:
        """Return the weight of the covariance S in A, for n rows."""
        if self.covariance_weight is None or penalty == self.matches_q_under:
            return n / C
        return self.covariance_weight


# The three losses with a kink are majorised by a quadratic, all with the same constants.
_MAJORISED = RRule(algorithm="MM-GCD", line_search=False, phi="inverse root", covariance_weight=1)

R_RULES = {
    "lssvm": RRule(
        algorithm="GCD",
        line_search=None,
        phi="inverse root",
        covariance_weight=None,
        scales_targets=True,
    ),
    "wlssvm": RRule(
        algorithm="GCD",
        line_search=None,
        phi="identity",
        covariance_weight=None,
    ),
    "logit": RRule(
        algorithm="iterative GCD",
        line_search=True,
        phi="inverse root",
        covariance_weight=1,
    ),
    "wlogit": RRule(
        algorithm="iterative GCD",
        line_search=True,
        phi="inverse root",
        covariance_weight=1,
        low_kappa_under="grMCP",
        matches_q_under="grSCAD",
    ),
    "asls": RRule(
        algorithm="iterative GCD",
        line_search=False,
        phi="identity",
        covariance_weight=None,
        ridge=None,
        inertia=2,
        low_kappa_under="grSCAD",
    ),
    "l2svm": RRule(
        algorithm="iterative GCD",
        line_search=True,
        phi="identity",
        covariance_weight=0.5,
        ridge=None,
    ),
    "wl2svm": RRule(
        algorithm="iterative GCD",
        line_search=True,
        phi="damped",
        covariance_weight=0.5,
        ridge=1e-4,
    ),
    "svm": _MAJORISED,
    "wsvm": _MAJORISED,
    "qr": _MAJORISED,
}

"""What ppmSDR 3.0.1 does for each loss, beyond the loss itself.

These constants do not follow from the objective Q. They are here because R's numbers depend on
them, so none may be tidied. docs/method.md shows where each one enters.
"""

from dataclasses import dataclass
from typing import Literal

# R adds this to A so that its square root can be inverted.
TINY_RIDGE = 1e-10
# The floor on |residual| in the majoriser of the hinge, and of the check loss in units of sd(y).
HINGE_FLOOR = 1e-6
CHECK_FLOOR = 0.05


@dataclass(frozen=True)
class RRule:
    algorithm: str
    # The default; None where R has no line search.
    line_search: bool | None
    # φ in t = φ(A)b. R recasts the model as a regression on √A, and a root is left over.
    function: Literal["identity", "inverse root", "damped"]
    # s, the weight of the covariance in A, or None for n/C, which alone matches Q.
    variance: float | None
    # The default ρ; None where R adds none.
    ridge: float | None = TINY_RIDGE
    # c, the weight of the old row in z.
    inertia: float = 1
    # The penalty, if any, for which R's threshold assumes a curvature κ of 2 instead of 3.
    curvature_2_for: str | None = None
    # The penalty, if any, for which s is n/C after all.
    matches_q_for: str | None = None
    # Whether R multiplies the targets by C.
    scales_targets: bool = False


R_RULES = {
    "lssvm": RRule("GCD", None, "inverse root", None, scales_targets=True),
    "wlssvm": RRule("GCD", None, "identity", None),
    "logit": RRule("iterative GCD", True, "inverse root", 1),
    "wlogit": RRule(
        "iterative GCD", True, "inverse root", 1, curvature_2_for="grMCP", matches_q_for="grSCAD"
    ),
    "asls": RRule(
        "iterative GCD", False, "identity", None, None, inertia=2, curvature_2_for="grSCAD"
    ),
    "l2svm": RRule("iterative GCD", True, "identity", 0.5, None),
    "wl2svm": RRule("iterative GCD", True, "damped", 0.5, 1e-4),
    "svm": RRule("MM-GCD", False, "inverse root", 1),
    "wsvm": RRule("MM-GCD", False, "inverse root", 1),
    "qr": RRule("MM-GCD", False, "inverse root", 1),
}

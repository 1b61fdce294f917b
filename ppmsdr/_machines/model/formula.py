"""A user's own loss: its checks, and the search for its kinks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._input.arguments import choice
from ..._types import Floats, Mask
from ...storage import Stored

Function = Callable[[Floats], Any]
# A loss is checked at these points. Formulas tend to change at round numbers, so none is round.
PROBES = np.linspace(-12, 12, 4801) + 1e-3 / math.pi
# The step of the finite difference that stands in for a second derivative.
DIFFERENCE_STEP = 1e-6
# This many bisections narrow the interval between two probes down to rounding.
KINK_BISECTIONS = 45


@dataclass(frozen=True, repr=False)
class Loss(Stored, home="ppmsdr"):
    """A convex loss of your own, for ``loss=`` with the exact solver.

    Parameters
    ----------
    value : function of an array
        The loss L(u), entry by entry.
    derivative : function of an array
        Its derivative L′(u).
    curvature : function of an array, optional
        Its second derivative. Without it, differences of the first stand in.
    of : {"margin", "residual"}, default="margin"
        A margin is u = ỹf, where ỹ is ±1 on the two sides of a machine's cutoff, as for "logit". A
        residual is u = y − f, for the standardised y. As for "asls", the machine at level τ then
        weighs L by τ where u > 0 and by 1 − τ elsewhere, so L must be least at 0.

    Raises
    ------
    ValueError
        If the loss is not finite or not convex, or the three functions disagree.

    Examples
    --------
    >>> import numpy as np
    >>> from ppmsdr import Loss, load_boston, ppm
    >>> x = load_boston()
    >>> y = x.pop("medv")
    >>> exponential = Loss(lambda u: np.exp(-u), lambda u: -np.exp(-u))
    >>> ppm(x, y, exponential, lambda_=0.6, solver="exact").summary().selected_names
    ['crim', 'rm', 'tax', 'ptratio', 'lstat']
    """

    value: Function
    derivative: Function
    curvature: Function | None = None
    of: str = "margin"

    def __post_init__(self) -> None:
        """Check, at the probes, that the functions describe one convex loss."""
        object.__setattr__(self, "of", choice("of", self.of, ("margin", "residual")))
        values = _probed("value", self.value)
        slopes = _probed("derivative", self.derivative)

        # The chords of a convex function get steeper, and each lies between the slopes at its ends.
        chords = np.diff(values) / np.diff(PROBES)
        slack = 1e-7 * (np.abs(chords) + np.abs(values[1:]) + np.median(np.abs(chords)))
        is_convex = np.diff(chords) > -slack[1:] - 1e-300  # The slack is 0 where the loss is.
        _require(is_convex, "The loss is not convex: its slope falls")
        is_between = (slopes[:-1] <= chords + slack) & (chords - slack <= slopes[1:])
        _require(is_between, "derivative is at odds with the slope of value")

        if self.curvature is not None:
            self._check_curvature(slopes, slack)
        self._check_shape(slopes)

    def __repr__(self) -> str:
        return f'Loss(..., of="{self.of}")'

    def _check_curvature(self, slopes: Floats, slack: Floats) -> None:
        """Compare the given curvature with the rise of the `slopes` from probe to probe."""
        curvatures = _probed("curvature", self.curvature)
        rises = np.diff(slopes) / np.diff(PROBES)
        gaps = np.abs(rises - (curvatures[1:] + curvatures[:-1]) / 2)
        # Between two probes, the derivative may rise as the curvature at either of them says.
        agrees = gaps <= np.abs(np.diff(curvatures)) + 0.01 * rises + 1e3 * slack
        kink_places, _, _ = self.kinks.T
        has_kink = np.isin(np.arange(len(agrees)), PROBES.searchsorted(kink_places) - 1)
        _require(agrees | has_kink, "curvature is at odds with the slope of derivative")

    def _check_shape(self, slopes: Floats) -> None:
        """Check that the loss rewards a small residual, or a margin of the right sign."""
        left_of_0, right_of_0, far_right = self._derivative_at(np.array([-1e-9, 1e-9, 500]))
        if self.of == "residual":
            if not (left_of_0 <= 0 <= right_of_0 and slopes[0] < 0 < slopes[-1]):
                raise ValueError(
                    "A loss of the residual must be least at 0, and rise on both sides."
                )
        elif not (right_of_0 < 0 and far_right > 1e-3 * left_of_0):
            raise ValueError("A loss of the margin must fall at 0, and then level off or rise.")

    @cached_property
    def kinks(self) -> Floats:
        """The jumps in the derivative, as rows of their place and the derivative before and after.

        At most one is found between two probes.
        """
        derivative = self._derivative_at
        low = PROBES[:-1]
        high = PROBES[1:]
        interval_rise = derivative(high) - derivative(low)
        # Follow the half of each interval in which the derivative rises more.
        for _ in range(KINK_BISECTIONS):
            middle = (low + high) / 2
            goes_left = 2 * derivative(middle) > derivative(low) + derivative(high)
            low = np.where(goes_left, low, middle)
            high = np.where(goes_left, middle, high)

        before = derivative(low - 1e-14)
        after = derivative(high + 1e-14)
        rise = after - before
        rounding = 1e-7 * (np.abs(before) + np.abs(after))
        is_large = rise > np.maximum(1e-3 * interval_rise, rounding)

        # Compare the rise over ±1e-14 with that over ±1e-10. Their ratio is 1 at a true jump, and
        # 1e-4^(a − 1) for the loss |u|^a at 0. Newton's method copes with a = 1.2, which gives
        # 0.16, so only a higher ratio counts as a kink.
        wider_rise = derivative(high + 1e-10) - derivative(low - 1e-10)
        is_true_jump = rise > 0.999 * wider_rise
        is_too_steep = rise > 0.17 * wider_rise
        # A kink that is no true jump, as in |u|^1.1, is taken as one across four difference steps.
        before = np.where(is_true_jump, before, derivative(high - 2 * DIFFERENCE_STEP))
        after = np.where(is_true_jump, after, derivative(high + 2 * DIFFERENCE_STEP))
        return np.c_[high.round(13), before, after][is_large & is_too_steep]

    # The user's functions get copies, since they may write to their argument.
    def _value_at(self, u: Floats) -> Floats:
        return self.value(u.copy())

    def _derivative_at(self, u: Floats) -> Floats:
        return self.derivative(u.copy())

    def _curvature_at(self, u: Floats, derivative: Floats) -> Floats:
        """Return L″(u), by a forward difference from the `derivative` L′(u) if it is not given."""
        if self.curvature is not None:
            return self.curvature(u.copy())
        rise = self._derivative_at(u + DIFFERENCE_STEP) - derivative
        return np.maximum(rise, 0) / DIFFERENCE_STEP


def _probed(name: str, function: Any) -> Floats:
    """Evaluate a user's function at the probes, and check that it gives a finite value for each.

    The probes are passed as a matrix, because the solver passes matrices.
    """
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(function(PROBES[None].copy()), dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must be a function that works on a whole array: {error}"
        ) from error
    if values.shape != (1, len(PROBES)):
        raise ValueError(
            f"{name} must return an array like its argument; it gave the shape {values.shape}."
        )
    _require(np.isfinite(values[0]), f"{name} is not finite")
    return values[0]


def _require(holds: Mask, fault: str) -> None:
    """Raise an error unless a condition `holds` at every probe. Name the failure nearest to 0."""
    if not holds.all():
        places = PROBES[: len(holds)][~holds]
        raise ValueError(f"{fault} near u = {places[np.abs(places).argmin()]:.2g}.")

"""A user's own loss."""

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
# A loss is checked at these points. None is round, as the places where a formula changes are.
PROBES = np.linspace(-12, 12, 4801) + 1e-3 / math.pi
STEP = 1e-6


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
        object.__setattr__(self, "of", choice("of", self.of, ("margin", "residual")))
        values, slopes = _probed("value", self.value), _probed("derivative", self.derivative)
        chords = np.diff(values) / np.diff(PROBES)
        slack = 1e-7 * (np.abs(chords) + np.abs(values[1:]) + np.median(np.abs(chords)))
        _require(np.diff(chords) > -slack[1:] - 1e-300, "The loss is not convex: its slope falls")
        within = (slopes[:-1] <= chords + slack) & (chords - slack <= slopes[1:])
        _require(within, "derivative is at odds with the slope of value")
        if self.curvature is not None:
            # Between two probes the derivative may rise as the curvature at either says.
            bends, rises = _probed("curvature", self.curvature), np.diff(slopes) / np.diff(PROBES)
            gap = np.abs(rises - (bends[1:] + bends[:-1]) / 2)
            fits = gap <= np.abs(np.diff(bends)) + 0.01 * rises + 1e3 * slack
            _require(
                fits | np.isin(np.arange(len(fits)), PROBES.searchsorted(self.kinks[:, 0]) - 1),
                "curvature is at odds with the slope of derivative",
            )
        before, after, far = self._slope(np.array([-1e-9, 1e-9, 500]))
        if self.of == "residual" and not (before <= 0 <= after and slopes[0] < 0 < slopes[-1]):
            raise ValueError("A loss of the residual must be least at 0, and rise on both sides.")
        if self.of == "margin" and not (after < 0 and far > 1e-3 * before):
            raise ValueError("A loss of the margin must fall at 0, and then level off or rise.")

    def __repr__(self) -> str:
        return f'Loss(..., of="{self.of}")'

    @cached_property
    def kinks(self) -> Floats:
        """For each jump in the derivative: where it is, and the derivative before and after."""
        low, high = PROBES[:-1], PROBES[1:]
        whole = self._slope(high) - self._slope(low)
        for _ in range(45):  # follow the half of each interval in which the derivative rises more
            middle = (low + high) / 2
            left = 2 * self._slope(middle) > self._slope(low) + self._slope(high)
            low, high = np.where(left, low, middle), np.where(left, middle, high)
        before, after = self._slope(low - 1e-14), self._slope(high + 1e-14)
        # A jump is as high however closely it is seen, and the steep rise of |u|^1.2 at 0 is not.
        # That of |u|^1.1 is too steep for Newton's method, and is solved as a jump across ±2·STEP.
        wider = self._slope(high + 1e-10) - self._slope(low - 1e-10)
        is_step, is_sheer = after - before > 0.17 * wider, after - before > 0.999 * wider
        jumps = after - before > np.maximum(1e-3 * whole, 1e-7 * (np.abs(before) + np.abs(after)))
        before = np.where(is_sheer, before, self._slope(high - 2 * STEP))
        after = np.where(is_sheer, after, self._slope(high + 2 * STEP))
        return np.c_[high.round(13), before, after][jumps & is_step]

    # The user's functions get copies, since they may write to their argument.
    def _at(self, u: Floats) -> Floats:
        return self.value(u.copy())

    def _slope(self, u: Floats) -> Floats:
        return self.derivative(u.copy())

    def _bend(self, u: Floats, slope: Floats) -> Floats:
        """L″, given L′."""
        if self.curvature is not None:
            return self.curvature(u.copy())
        return np.maximum(self._slope(u + STEP) - slope, 0) / STEP


def _probed(name: str, function: Any) -> Floats:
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
    if not holds.all():
        places = PROBES[: len(holds)][~holds]
        raise ValueError(f"{fault} near u = {places[np.abs(places).argmin()]:.2g}.")

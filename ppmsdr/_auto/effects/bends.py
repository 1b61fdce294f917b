"""The bends of a number: what a natural cubic spline adds to a straight line."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats

# These quantiles are the knots, as in R's ns(x, df = 4), so a spline has a line and up to three
# bends. Outer knots further in would leave straight tails, which miss a part of even a square.
KNOT_LEVELS = np.linspace(0, 1, 5)


class Bends(NamedTuple):
    """Columns of variance 1, uncorrelated with each other and with the number. The first is a U."""

    knots: Floats
    mixtures: Floats  # from the `_spline_basis` to the bends

    @property
    def size(self) -> int:
        return self.mixtures.shape[1]

    def first(self, count: int) -> "Bends":
        return Bends(self.knots, self.mixtures[:, :count])

    def at(self, values: Floats) -> Floats:
        """Return the bends at some values, as values × bends. A gap stays a gap."""
        return _spline_basis(values, self.knots) @ self.mixtures


def bends_of(values: Floats) -> Bends | None:
    """Place the knots of a number, or return None if it has too few different values to bend."""
    observed = values[~np.isnan(values)]
    if not len(observed):
        return None
    knots = np.unique(np.quantile(observed, KNOT_LEVELS, method="nearest"))
    if len(knots) < 3:  # One value has most of the rows, so it is counted only once.
        knots = np.unique(np.quantile(np.unique(observed), KNOT_LEVELS, method="nearest"))
    if len(knots) < 3:
        return None
    triangle = np.linalg.qr(_spline_basis(observed, knots), mode="r")
    return Bends(knots, np.linalg.inv(triangle)[:, 2:] * len(observed) ** 0.5)


def _spline_basis(values: Floats, knots: Floats) -> Floats:
    """Return 1, x and the curved columns of a natural cubic spline.

    With the knots t₁, …, t_K and d_k(x) = ((x − t_k)₊³ − (x − t_K)₊³)/(t_K − t_k), those are
    d_k − d_(K−1) for k up to K − 2.
    """
    span = knots[-1] - knots[0]
    x = (values - knots[0]) / span
    t = (knots - knots[0]) / span
    # Beyond the last knot the cubes cancel. They are continued as lines, which loses no digits.
    inside = np.minimum(x, 1)[:, None]
    excess = np.maximum(inside - t[:-1], 0)
    d = excess * excess * (excess + 3 * (x[:, None] - inside)) / (1 - t[:-1])
    return np.column_stack([np.ones(len(x)), x, d[:, :-1] - d[:, -1:]])

"""Least squares with errors that hold under any spread, weights and clusters.

The variance is Bell and McCaffrey's (2002), which corrects each cluster for its leverage. The
degrees of freedom are Satterthwaite's, as Pustejovsky and Tipton (2018) extend them to joint tests.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, hstack
from scipy.special import fdtrc

from ..._input.factors import indicators
from ..._input.scaling import standardised, whitener
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices

# A share of variance below this is rounding.
NOTHING = 1e-8


class Absorbed:
    """Factors that are projected out of weighted rows, and get no slopes."""

    def __init__(self, factors: Sequence[Indices], roots: Floats, units: SamplingUnits) -> None:
        self.room = np.ones(len(roots))  # about 1 − their leverage
        parts = [csr_array((len(roots), 1))]
        for codes in factors:
            parts.append(indicators(codes, codes.max() + 1) * roots[:, None])
            # A level within one cluster takes nothing from that cluster's sum of errors.
            crosses = pd.Series(units.clusters).groupby(codes).transform("nunique").to_numpy() > 1
            self.room *= 1 - crosses * roots**2 / np.bincount(codes, roots**2)[codes]
        self.design = csr_array(hstack(parts))
        gram = (self.design.T @ self.design).toarray()
        # Two factors share a constant, which a trace of a ridge divides between them.
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + NOTHING / 100) + 1e-100
        self.root = cho_factor(gram.T, overwrite_a=True, check_finite=False)

    def residuals(self, columns: Floats) -> Floats:
        if not self.design.nnz:
            return columns
        return columns - self.design @ cho_solve(
            self.root, self.design.T @ columns, check_finite=False
        )


class LeastSquares:
    """An intercept is added to the columns of x, and so are the levels of some `factors`."""

    def __init__(self, x: Floats, units: SamplingUnits, factors: Sequence[Indices] = ()) -> None:
        self.units = units
        self.roots = np.sqrt(units.weights / units.weights.mean())[:, None]
        self.absorbed = Absorbed(factors, self.roots[:, 0], units)
        scaled, _, spread = standardised(x, self.roots[:, 0] ** 2)
        design = np.c_[self.absorbed.residuals(scaled * self.roots), self.roots]
        white = whitener(gram := design.T @ design, NOTHING / 100)
        self.basis = design @ white
        self.is_estimable = (white * (gram @ white)).sum(axis=1)[:-1] > 1 - NOTHING**0.5
        # A slope is the sum of the weighted responses times its column here.
        self.influence = self.basis @ (white[:-1].T / np.where(spread > 0, spread, 1))
        self.corrected, self.has_error = self._corrected()

    def _corrected(self) -> tuple[Floats, np.ndarray]:
        """The influences over √(1 − leverage), and which have no part where the leverage is 1.

        There the residuals are 0 whatever the errors were, as for the effect of a single cluster.
        """
        room = 1 - np.square(self.basis).sum(axis=1, keepdims=True)
        is_alone = np.bincount(self.units.clusters)[self.units.clusters] == 1
        corrected = self.influence / np.sqrt(np.where(room > NOTHING, room, np.inf))
        lost = np.square(self.influence[is_alone & (room[:, 0] <= NOTHING)]).sum(axis=0)
        for rows in self.units.clusters_by_size():
            axes, sizes, _ = np.linalg.svd(self.basis[rows], full_matrices=False)
            room, parts = 1 - sizes[:, :, None] ** 2, axes.swapaxes(1, 2) @ self.influence[rows]
            corrected[rows] = axes @ (parts / np.sqrt(np.where(room > NOTHING, room, np.inf)))
            lost += np.square(parts * (room <= NOTHING)).sum(axis=(0, 1))
        corrected /= np.sqrt(self.absorbed.room.clip(min=NOTHING))[:, None]
        return corrected, lost <= NOTHING**0.5 * np.square(self.influence).sum(axis=0)

    def residuals(self, responses: Floats) -> Floats:
        """They are multiplied by the roots of the weights."""
        weighted = self.absorbed.residuals(self.roots * responses)
        return weighted - self.basis @ (self.basis.T @ weighted)

    def unexplained(self, columns: Indices) -> Floats:
        """What the other columns leave of these."""
        own = self.influence[:, columns]
        return (
            own
            @ np.linalg.pinv(own.T @ own, NOTHING / 100, hermitian=True)
            / self.roots.clip(min=1e-100)
        )

    def slopes(
        self, columns: Indices, responses: Floats, residuals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """For one predictor's columns × responses, with standard errors and joint p-values."""
        own, has_error = self.influence[:, columns], (self.has_error & self.is_estimable)[columns]
        slopes = np.where(
            self.is_estimable[columns, None], own.T @ (self.roots * responses), np.nan
        )
        se = np.empty(slopes.shape)
        p_values = np.full(slopes.shape[1], np.nan)
        count = has_error.sum()
        freedom = (
            self._freedom(own[:, has_error] @ whitener(own[:, has_error].T @ own[:, has_error]))
            - count
            + 1
        )
        for k, each in enumerate(residuals.T):
            terms = self.units.total(self.corrected[:, columns].T * each)
            se[:, k] = np.where(has_error, np.linalg.norm(terms, axis=1), np.nan)
            if count and freedom >= 1:
                tested = whitener(terms[has_error] @ terms[has_error].T).T @ slopes[has_error, k]
                p_values[k] = fdtrc(
                    count, freedom, tested @ tested / count * freedom / (freedom + count - 1)
                )
        return slopes, se, p_values

    def freedom(self) -> Floats:
        """That of each slope's Student distribution."""
        return np.array(
            [self._freedom(own[:, None] / (np.linalg.norm(own) or 1)) for own in self.influence.T]
        )

    def _freedom(self, white: Floats) -> float:
        shares, count = self.units.total(np.square(white).sum(axis=1)), white.shape[1]
        return max(count * (count + 1) / (2 * shares @ shares + 1e-300) - 1, 1)

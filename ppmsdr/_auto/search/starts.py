"""Linear fits that propose predictors and directions to the forward model."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf
from scipy.special import chdtri

from ..._input.scaling import whitener
from ..._kernels.forward.stepwise import WIDE
from ..._kernels.ranks.ranks import midranks
from ..._types import Floats, Indices
from .. import budgets
from ..model.design import ModelMatrix
from .selection import Thresholds

SLICES = 12
# Columns and scores are clipped here before they are multiplied, so that no row decides alone.
REACH = 3


class Start(NamedTuple):
    gain: float  # in twice the log-likelihood of a linear fit, less its thresholds
    columns: Indices
    slopes: Floats  # columns × new directions


class Proposer:
    """The columns are centred under the `shares` of the rows. Scores z are white."""

    def __init__(self, design: ModelMatrix, shares: Floats, thresholds: Thresholds) -> None:
        self.design = design
        self.shares = shares
        self.thresholds = thresholds
        self.blocks = thresholds.blocks
        self.variances = design.squared.times(shares)
        self.p = p = int(np.count_nonzero(self.variances)) or 1
        # All columns are tried in pairs if that is cheap.
        self._paired = p if p**2 * max(design.n, 1000) <= 1e8 else 2 * budgets.POOL

    @cached_property
    def _gram(self) -> Floats:
        return self.design.gram(self.design.all, self.shares)

    def covariances(self, columns: Indices, others: Indices) -> Floats:
        design = self.design
        if self.p <= design.n and len(design.X) <= budgets.MAX_SQUARE:
            return self._gram.take(columns, 0).take(others, 1)
        if others is columns:
            return design.gram(columns, self.shares)
        return design.times(design.rows(columns) * self.shares)[others].T

    def white(self, rows: Floats, tolerance: float = 1e-10) -> Floats:
        return whitener(rows * self.shares @ rows.T, tolerance)

    def residualise(self, rows: Floats, z: Floats) -> Floats:
        """What a linear function of z leaves of some rows."""
        rows = rows - (rows @ self.shares)[:, None]
        return rows - rows @ (z * self.shares).T @ z

    def pool(self, inside: Indices, residuals: Floats) -> Indices:
        """Some blocks, and then those that would add most to them in explaining the residuals."""
        columns, everything = self.blocks.columns(inside), np.arange(len(self.blocks.kept))
        residuals = residuals - (residuals @ self.shares)[:, None]
        others = np.delete(self.design.all, columns)
        products = self.design.times(residuals * self.shares).T
        own = np.c_[self.covariances(columns, others), products[:, columns].T]
        if len(columns):
            root = dpotrf(self.covariances(columns, columns) + 1e-9 * np.eye(len(columns)))[0]
            own = dtrsm(1, root, own.T, side=1).T
        own, fitted, products = own[:, : len(others)], own[:, len(others) :], products[:, others]
        white = whitener(residuals * self.shares @ residuals.T - fitted.T @ fitted)
        rest, d = self.variances[others] - np.einsum("kj,kj->j", own, own), max(white.shape[1], 1)
        squares = np.square(white.T @ (products - fitted.T @ own)).sum(axis=0)
        shown = self.thresholds.n * squares * (rest > 1e-7) / rest.clip(1e-7)
        shown = np.bincount(self.blocks.owners[others], shown, len(everything))
        thresholds = self.thresholds.costs(d).of_entry(inside)
        ratios = shown / (thresholds + 1e-9)
        # A wide block is costly to try, so it must get half way from chance to its threshold.
        is_idle = shown < (d * self.blocks.freedom + thresholds) / 2
        ratios[(self.blocks.widths(everything) > WIDE) & is_idle] = 0
        # Where more blocks pass than a pool holds, the selection may double in each round.
        count = max(budgets.POOL, min(np.count_nonzero(ratios > 1), len(inside)))
        top = np.argsort(-ratios, kind="stable")[:count]
        return np.r_[inside, top[ratios[top] > 0]]

    def regression(self, responses: Floats, z: Floats, inside: Indices) -> Start | None:
        """A sparse least-squares fit to some responses, beside z. It starts from these blocks."""
        responses, n, start = self.residualise(responses, z), self.thresholds.n, None
        responses = residuals = self.white(responses).T @ responses
        for _ in range(10 * bool(len(responses))):
            if not len(pool := self.pool(inside, residuals)):
                break
            columns = self.blocks.columns(pool)
            along, C = np.split(
                self.design.products(columns, self.shares, np.vstack([z, responses])), [len(z)], 1
            )
            spread = np.sqrt((np.square(residuals) @ self.shares).clip(min=1e-4))
            H = self.covariances(columns, columns) - along @ along.T
            H.flat[:: len(H) + 1] += 1e-6
            stepwise = self.thresholds.stepwise(n * H, n * C / spread, pool, len(inside))
            if not len(inside):
                stepwise.move(0)
            subsets = [stepwise.subset(), *stepwise.improvements()]
            _, inside, slopes = subsets[-1]
            slopes = slopes * spread
            columns = self.blocks.columns(inside)
            residuals = responses - self.residualise(self.design.scores(columns, slopes), z)
            gain = -n * np.log(np.square(residuals) @ self.shares + 1e-12).sum()
            first = start is None
            start = Start(gain - self.thresholds.total(inside, len(spread)), columns, slopes)
            if len(subsets) == 1 and not (first and gain > 0 and len(responses) > 1):
                break
        return start

    @cached_property
    def _squares(self) -> tuple[ModelMatrix, Floats]:
        squares = self.design.squared.mapped(lambda values, _: np.minimum(values, REACH**2))
        fourths = squares.mapped(lambda values, _: np.square(values)).times(self.shares)
        return squares, fourths - np.square(squares.times(self.shares)) + 1e-6

    def _along_squares(self, terms: Floats) -> Floats:
        """The squared product of some terms, which sum to 0, with each standardised square."""
        squares, variances = self._squares
        return np.square(squares.times(terms)) / variances

    def curvature(self, residual: Floats, z: Floats) -> Iterator[Start]:
        """Principal Hessian directions, around the product that the residual follows most."""
        shares, residual = self.shares, residual - residual @ self.shares
        terms = residual * shares * np.sqrt(self.thresholds.n / (residual**2 @ shares + 1e-300))
        alone = self._along_squares(terms) - (self.variances == 0)
        top = np.argsort(-alone, kind="stable")[: self._paired]
        X = self.residualise(self.design.rows(top), z)
        X = (X / np.sqrt(np.square(X) @ shares + 1e-3)[:, None]).clip(-REACH, REACH)
        variances = np.square(X) * shares @ np.square(X).T - np.square(X * shares @ X.T)
        products = np.square(X * terms @ X.T) / (variances + 1e-3)
        a, b = np.unravel_index(products.argmax(), products.shape)
        gain = products[a, b] - 2 * np.log(
            (self.p + products.size / 2) / self.thresholds.level**0.5
        )
        partners = np.argsort(-np.maximum(products[a], products[b]), kind="stable")[:4]
        for places in ([a, b], [a, b, *partners, *range(min(2, len(top)))]):
            columns = np.unique(top[places])
            X = self.residualise(self.design.rows(columns), z)
            if (white := self.white(X, 1e-3)).size:
                values, vectors = np.linalg.eigh(white.T @ (X * terms @ X.T) @ white)
                yield Start(gain, columns, white @ vectors[:, [np.abs(values).argmax()]])

    def profile(self, residual: Floats) -> Start:
        """The column along whose slices the residual's mean varies most, whatever the shape."""
        residual = (residual - residual @ self.shares) * self.shares
        top = np.argsort(
            -np.square(self.design.times(residual))
            - self._along_squares(residual)
            + (self.variances == 0),
            kind="stable",
        )[: self._paired]
        # Tied rows share a slice, and the middle rank leans to neither end, so no sign matters.
        places = (
            (2 * midranks(self.design.rows(top)) - len(residual) - 1) * SLICES / (2 * len(residual))
        )
        slices = (np.sign(places) * np.ceil(np.abs(places))).astype(np.intp) + SLICES // 2
        slices += (SLICES + 1) * np.arange(len(top))[:, None]
        sums, sizes = (
            np.bincount(slices.ravel(), np.tile(each, len(top)), len(top) * (SLICES + 1)).reshape(
                len(top), -1
            )
            for each in (residual, np.ones(len(residual)))
        )
        statistics = (sums**2 / sizes.clip(min=1)).sum(axis=1) / (np.mean(residual**2) + 1e-300)
        j = top[statistics.argmax()]
        gain = statistics.max() - chdtri(SLICES - 1, self.thresholds.level / self.p)
        return Start(gain, np.array([j]), np.ones((1, 1)))

    def starts(self, residuals: Floats, z: Floats) -> list[Start]:
        """For one more direction: what the residuals follow of x, x·z, x·x and slices of x."""
        kept = np.flatnonzero(self.blocks.kept & (self.blocks.freedom > 0) & (len(z) == 0))
        linear = [*residuals, *residuals[0] * z.clip(-REACH, REACH)]
        found = [self.regression(response[None], z, kept) for response in linear]
        if len(z) == 0 and self.p <= min(budgets.FEW_COLUMNS, 2 * self.thresholds.n / 3):
            # Contrasts of near copies show only together, so a fit to all columns is pruned too.
            whole = self.regression(residuals[:1], z, np.flatnonzero(self.blocks.freedom))
            found[0] = max(
                filter(None, [found[0], whole]), key=lambda s: round(s.gain, 6), default=None
            )
        found += [start for residual in residuals for start in self.curvature(residual, z)]
        found.append(self.profile(residuals[0]))
        return sorted(filter(None, found), key=lambda start: -start.gain)

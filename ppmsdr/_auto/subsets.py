"""Chooses the predictors and d together. A set A of predictors scores

    G(A, d) = −(n − 1 − (s + r + 1)/2) Σ_{i ≤ d} log(1 − ρ_i²) − its price

where ρ are the canonical correlations of its s columns with r functions of y. That is the
likelihood behind the least-squares machine. docs/auto.md gives the prices.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import chdtri

from .._types import Floats, Indices

# On the diagonal of XᵀX, so that collinear columns can be factorised, and add nothing.
JITTER = 1e-9
# Candidates are ranked by two bounds on their gain, and so many from each are scored exactly.
SHORTLIST = 2
# Steps past the best set at which a walk ends. Looking past a fall finds contrasts of columns.
LOOK_AHEAD = 6
# Each d has its own try at fitting noise, so a direction after the first costs this much more.
LATER_DIRECTION = 5
# Long tails raise a price by at most this multiple of it.
MAX_SURCHARGE = 2
# Taken from the G of a set that has fewer columns than d, or too many for the rows.
UNFIT = 1e12


class Choice(NamedTuple):
    gain: float
    blocks: list[int]


class Subsets:
    """X and F have orthonormal rows within each block, or rows of 0. A block enters whole."""

    def __init__(
        self, X: Floats, F: Floats, starts: Indices, n: float, level: float, kept: list[int]
    ) -> None:
        self.X, self.starts, self.n, self.kept = X, starts, n, kept
        self.cross, self.r = X @ F.T, len(F)
        self.norms = np.einsum("ji,ji->j", X, X)
        self.freedom = np.add.reduceat(self.norms > 0.5, starts[:-1], dtype=np.intp)
        self.widest = max(int(n / 2), self.freedom[kept].sum() + 1)
        self.gram = X @ X.T if len(X) <= min(X.shape[1], 1000) else None
        self.gram_rows: dict[int, Floats] = {}
        # The levels of Benjamini and Gavrilov's multiple-stage test, for the k-th to enter.
        k = np.arange(1, min(p := np.count_nonzero(self.freedom), self.widest) + 2)
        self.levels = (level * k / (p + 1 - (1 - level) * k).clip(min=1e-9)).clip(max=0.5)
        self.sizes, self.size_of = np.unique(self.freedom.clip(min=1), return_inverse=True)
        self.tails = _tails(X, F, starts, self.freedom)
        self.tables: dict[int, Floats] = {}

    def prices(self, blocks: Any, s: int, d: int) -> Floats:
        """Of each of these blocks, in a set of s that are priced."""
        if d not in self.tables:
            k = np.arange(1, len(self.levels) + 1)
            lost_rows = np.maximum(self.n - k / 2, 1) / np.maximum(self.n - k, 1)
            quantiles = chdtri(d * self.sizes[:, None], self.levels) * lost_rows
            self.tables[d] = quantiles.cumsum(axis=1) / k
        price = self.tables[d][:, max(s, 1) - 1][self.size_of[blocks]]
        surcharge = self.tails[blocks] * price / self.freedom[blocks].clip(min=1)
        return price * (1 + np.minimum(surcharge, MAX_SURCHARGE))

    def gains(self, sets: list[list[int]], explained: Any, d: int) -> Floats:
        """G for each set, given the part of F Fᵀ that it explains."""
        fits = -np.log((1 - np.linalg.eigvalsh(explained)[:, -d:]).clip(1e-10, 1)).sum(axis=1)
        gains, entry = np.empty(len(sets)), self.entry(d)
        for i, blocks in enumerate(sets):
            s, priced = self.freedom[blocks].sum(), blocks[len(self.kept) :]
            price = entry + self.prices(priced, len(priced), d).sum()
            gains[i] = self.bartlett(s) * fits[i] - price
            gains[i] -= 0 if d <= s <= self.widest else UNFIT
        return gains

    def entry(self, d: int) -> float:
        """The price of d directions."""
        tests = chdtri(self.r - np.arange(1, min(d + 1, self.r)), 0.05)
        return tests.sum() + LATER_DIRECTION * (d - 1)

    def bartlett(self, s: Any) -> Any:
        return np.maximum(self.n - 1 - (s + self.r + 1) / 2, 0)

    def rows(self, blocks: list[int]) -> Indices:
        return np.array(
            [j for g in blocks for j in range(self.starts[g], self.starts[g + 1])], dtype=np.intp
        )

    def products(self, g: int) -> Floats:
        """Block g's rows of XᵀX."""
        first, last = self.starts[g], self.starts[g + 1]
        if g not in self.gram_rows:
            self.gram_rows[g] = (
                self.X[first:last] @ self.X.T if self.gram is None else self.gram[first:last]
            )
            self.gram_rows[g][:, first:last] += JITTER * np.eye(last - first)
        return self.gram_rows[g]

    def by_dimension(self, wanted: int | None) -> list[Choice]:
        """The best set for d = 0, 1, …, up to `wanted`, or until two in a row are no better."""
        choices = [Choice(0, self.kept)]
        most = min(self.r, self.freedom.sum(), self.r if wanted is None else wanted)
        for d in range(1, most + 1):
            if (choice := self.best(d, choices[-1].blocks)).gain < -UNFIT / 2:
                break
            choices.append(choice)
            if wanted is None and max(choices) not in choices[-2:]:
                break
        return choices

    def best(self, d: int, start: list[int]) -> Choice:
        """Walk up and down from a set until G stops rising."""
        best = Choice(-math.inf, start)
        while True:
            found, reached = self._forward(best.blocks, d)
            found = max(found, self._backward(reached, d, len(found.blocks)))
            if not found.gain > best.gain + 1e-6 or set(found.blocks) == set(best.blocks):
                return max(best, found)
            best = found

    def _forward(self, start: list[int], d: int) -> tuple[Choice, list[int]]:
        """The best set on the way up, and the last."""
        fit = _Projection(self)
        for g in start:
            fit.add(g)
        best = Choice(self.gains([start], [fit.explained], d)[0], start)
        while len(fit.blocks) - len(best.blocks) < max(LOOK_AHEAD, len(best.blocks) / 4):
            options = fit.shortlist(d)
            if not options:
                break
            sets = [[*fit.blocks, g] for g in options]
            gains = self.gains(
                sets, [fit.explained + (z := fit.news(g)[1]).T @ z for g in options], d
            )
            if gains.max() < -UNFIT / 2 and fit.size >= d:
                break
            fit.add(options[gains.argmax()])
            best = max(best, Choice(gains.max(), sets[gains.argmax()]))
        return best, fit.blocks

    def _backward(self, blocks: list[int], d: int, size: int) -> Choice:
        """The best set on the way down, which ends a little below the best `size` so far."""
        best, rows = Choice(-math.inf, blocks), self.rows(blocks)
        if len(blocks) <= max(len(self.kept), 1):
            return best
        inverse = np.linalg.inv(np.vstack([self.products(g)[:, rows] for g in blocks]))
        slopes = inverse @ self.cross[rows]
        explained = self.cross[rows].T @ slopes
        while len(blocks) > max(len(self.kept), 1, size - LOOK_AHEAD):
            ends = np.concatenate([[0], np.diff(self.starts)[blocks].cumsum()])
            values, vectors = np.linalg.eigh(explained)
            shares = (
                np.square(slopes @ vectors[:, -d:])
                @ (1 / (1 - values[-d:]).clip(min=1e-10))
                / np.diag(inverse)
            )
            cost = self.bartlett(len(slopes)) * np.log1p(np.add.reduceat(shares, ends[:-1]))
            cost -= self.prices(blocks, len(blocks) - len(self.kept), d)
            options = (
                len(self.kept) + np.argsort(cost[len(self.kept) :], kind="stable")[: SHORTLIST + 1]
            ).tolist()
            parts = [slice(ends[i], ends[i + 1]) for i in options]
            solved = [_solve(inverse[part, part], slopes[part]) for part in parts]
            left = [explained - slopes[part].T @ z for part, z in zip(parts, solved, strict=True)]
            sets = [blocks[:i] + blocks[i + 1 :] for i in options]
            k = (gains := self.gains(sets, left, d)).argmax()
            blocks, explained, part = sets[k], left[k], parts[k]
            if gains[k] > best.gain:
                best, size = Choice(gains[k], blocks), min(size, len(blocks))
            stay = np.r_[: part.start, part.stop : len(slopes)]
            beside = inverse[stay, part]
            slopes = slopes[stay] - beside @ solved[k]
            inverse = inverse.take(stay, 0).take(stay, 1) - beside @ _solve(
                inverse[part, part], beside.T
            )
        return best


def _solve(matrix: Floats, values: Floats) -> Floats:
    return values / matrix if len(matrix) == 1 else cast(Floats, np.linalg.solve(matrix, values))


class _Projection:
    """What is left of every column and of its products with F, beside the blocks added so far."""

    def __init__(self, subsets: Subsets) -> None:
        self.subsets, self.blocks, self.size = subsets, list[int](), 0
        self.factor = np.empty((32, len(subsets.X)))  # the added rows of the Cholesky factor of XᵀX
        self.norms, self.cross = subsets.norms + JITTER, subsets.cross.copy()
        self.explained = np.zeros((subsets.r, subsets.r))

    def news(self, g: int) -> tuple[Floats, Floats]:
        """What makes the rest of block g orthonormal, and its products with F then."""
        part = slice(*self.subsets.starts[g : g + 2])
        if part.stop - part.start == 1:
            whitener = self.norms[part, None].clip(min=JITTER) ** -0.5
        else:
            known = self.factor[: self.size, part]
            values, vectors = np.linalg.eigh(
                np.diag(self.subsets.norms[part] + JITTER) - known.T @ known
            )
            whitener = vectors.T / np.sqrt(values.clip(min=JITTER))[:, None]
        return whitener, whitener @ self.cross[part]

    def add(self, g: int) -> None:
        (whitener, z), known = self.news(g), self.factor[: self.size]
        new = whitener @ (
            self.subsets.products(g) - known[:, slice(*self.subsets.starts[g : g + 2])].T @ known
        )
        if self.size + len(new) > len(self.factor):
            self.factor = np.vstack([known, np.empty((self.size + len(new), new.shape[1]))])
        self.factor[self.size : self.size + len(new)] = new
        self.norms -= np.square(new).sum(axis=0)
        self.cross -= new.T @ z
        self.explained = self.explained + z.T @ z
        self.blocks = [*self.blocks, g]
        self.size = self.size + len(new)

    def shortlist(self, d: int) -> list[int]:
        """By their gain along the present d directions, and along all."""
        subsets = self.subsets
        values, vectors = np.linalg.eigh(self.explained)
        parts = np.square(self.cross @ (vectors / np.sqrt((1 - values).clip(min=1e-10))))
        bounds = np.array([np.arange(subsets.r) >= subsets.r - d, np.ones(subsets.r)]) @ parts.T
        fresh = self.norms > 10 * JITTER
        bounds *= fresh / self.norms.clip(min=JITTER)
        if len(fresh) > len(subsets.freedom):
            bounds = np.add.reduceat(bounds, subsets.starts[:-1], 1)
            fresh = np.logical_or.reduceat(fresh, subsets.starts[:-1])
        fresh[self.blocks] = False
        count = len(self.blocks) - len(subsets.kept) + 1
        prices = subsets.prices(slice(None), min(count, len(subsets.levels)), d)
        worth = np.where(fresh, subsets.bartlett(self.size) * bounds / prices, -1)
        leading = np.argpartition(-worth, min(SHORTLIST, len(fresh)) - 1)[:, :SHORTLIST]
        return sorted({g for g in leading.ravel().tolist() if fresh[g]})


def _tails(X: Floats, F: Floats, starts: Indices, freedom: Indices) -> Floats:
    """How much heavier than χ² the tail of each block's statistic is.

    It is the first term of a Cornish–Fisher expansion, from the kurtosis of the block and of F.
    """
    n, squares = X.shape[1], np.square(X)
    excess = np.maximum(n * np.einsum("ji,ji->j", squares, squares) - 3, 0)
    of_f = np.maximum(n * np.square(np.square(F)).sum(axis=1) - 3, 0).mean()
    return np.add.reduceat(excess, starts[:-1]) / freedom.clip(min=1) * of_f / (12 * n)

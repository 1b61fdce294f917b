"""Fills a missing number with its regression on the columns that are most like its own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._kernels.neighbours import keep_largest
from .._types import Floats, Indices
from ..storage import Stored
from .clusters import effective_rows
from .coded import elementwise, narrow
from .scaling import tail_caps

NEIGHBOURS = 16
# Covariances are estimated so many times, each from the last fill, as in the EM algorithm.
ROUNDS = 2
# The ridge of each regression is worth so many rows.
RIDGE_ROWS = 3
# Columns and cells are taken so many at a time, which bounds the memory.
COLUMN_BLOCK, CELL_BLOCK = 64, 20_000


@dataclass(frozen=True)
class Filler(Stored, home="ppmsdr"):
    """A column without a regression of its own is filled with its mean."""

    ends: Floats  # of each column, without its outliers
    mean: Floats
    unit: Floats
    targets: Indices  # the columns with a regression, in increasing order
    neighbours: Indices  # for each of those, itself and then the others
    covariances: Floats  # among them, standardised

    def __call__(self, values: Floats) -> tuple[Floats, Floats]:
        """The filled values, and the variance of each cell's error, in standard units."""
        filled, variances = self._standard_fill(self._standard(values))
        filled = (self.mean + self.unit * filled).clip(*self.ends)
        return elementwise(np.where, np.isnan(values), filled, values), variances

    def _standard(self, values: Floats) -> Floats:
        return (values.clip(*self.ends) - self.mean) / self.unit

    def _standard_fill(self, Z: Floats) -> tuple[Floats, Any]:
        missing = np.isnan(Z)
        known, variances = elementwise(np.where, missing, 0, Z), missing.astype(np.float32)
        filled, k = known.copy(), self.neighbours.shape[1] - 1
        all_rows, all_slots = np.nonzero(missing[:, self.targets])
        for start in range(0, len(all_rows) * bool(k), CELL_BLOCK):
            block = slice(start, start + CELL_BLOCK)
            rows, slots = all_rows[block], all_slots[block]
            cells = rows[:, None], self.neighbours[slots, 1:]
            # Cells of one column that lack the same neighbours share a regression.
            patterns = (slots << k) + missing[cells] @ (1 << np.arange(k))
            _, first, which = np.unique(patterns, return_index=True, return_inverse=True)
            seen, covariance = ~missing[cells][first], self.covariances[slots[first]]
            among = np.where(seen[:, :, None] & seen[:, None], covariance[:, 1:, 1:], np.eye(k))
            cross = covariance[:, 0, 1:] * seen
            slopes = np.linalg.solve(among, cross[..., None])[..., 0]
            columns = self.targets[slots]
            filled[rows, columns] = np.einsum("ck,ck->c", slopes[which], known[cells])
            variances[rows, columns] = (1 - np.einsum("ck,ck->c", slopes, cross)).clip(0, 1)[which]
        return filled, variances


def fitted_filler(values: Floats, weights: Floats | None, targets: Indices) -> Filler:
    """It has a regression for the `targets`. Its time grows with their number times p."""
    n, missing = len(values), np.isnan(values)
    # A gap takes an observed value of its column, so that it has no say in what is an outlier.
    plain = elementwise(np.where, missing, _middles(values, missing), values)
    plain = plain.clip(*tail_caps(plain, weights))
    weights = np.ones(n) if weights is None else weights
    seen = (weights @ ~missing).clip(min=1e-300)
    mean = weights @ elementwise(np.where, missing, 0, plain) / seen
    spread = np.sqrt(weights @ np.square(elementwise(np.where, missing, 0, plain - mean)) / seen)
    ends, unit = np.array([plain.min(axis=0), plain.max(axis=0)]), np.where(spread > 0, spread, 1)
    filler = Filler(ends, mean, unit, targets, targets[:, None], np.ones((len(targets), 1, 1)))
    Z, roots = filler._standard(values), np.sqrt(weights / weights.sum())[:, None]
    rows = effective_rows(n, weights, None)
    filled, variances = elementwise(np.where, missing, 0, Z), missing
    known, places = narrow(filled)  # a level among very many says little of any other column
    neighbours, useful = _neighbours(known * roots, places.searchsorted(targets), rows)
    for rounds_left in range(ROUNDS if missing.any(axis=0).any() else 1, 0, -1):
        covariances = _covariances(narrow(filled)[0] * roots, neighbours)
        covariances *= useful[:, :, None] & useful[:, None]
        diagonal = np.arange(neighbours.shape[1])
        unexplained = roots[:, 0] ** 2 @ variances + RIDGE_ROWS / rows
        covariances[:, diagonal, diagonal] += unexplained[places[neighbours]]
        filler = replace(filler, neighbours=places[neighbours], covariances=covariances)
        if rounds_left > 1:
            filled, variances = filler._standard_fill(Z)
    return filler


def _middles(values: Floats, missing: np.ndarray) -> Floats:
    """Each column's median, or 0 if it is empty."""
    middles, gaps = np.zeros(values.shape[1]), np.flatnonzero(missing.any(axis=0))
    places = (len(values) - missing[:, gaps].sum(axis=0)) // 2
    middles[gaps] = np.sort(values[:, gaps], axis=0)[places, np.arange(len(gaps))]
    return np.nan_to_num(middles)


def _neighbours(Z: Floats, targets: Indices, rows: float) -> tuple[Indices, np.ndarray]:
    """Each target, then the columns most correlated with it; and whether each is beyond chance."""
    p, count = Z.shape[1], len(targets)
    order = np.r_[targets, np.delete(np.arange(p), targets)]
    single = Z.T[order].astype(np.float32)
    chance = -ndtri(0.05 / max(p, 1)) / rows**0.5 * (p > NEIGHBOURS + 1)
    sizes = np.full((count, NEIGHBOURS), chance, np.float32)
    others = np.repeat(np.arange(count)[:, None], NEIGHBOURS, axis=1)
    least = np.r_[sizes[:, 0], np.full(p - count, np.inf, np.float32)]
    for start in range(0, count, 4 * COLUMN_BLOCK):
        block = single[start : min(start + 4 * COLUMN_BLOCK, count)] @ single[start:].T
        keep_largest(block, start, sizes, others, least)
    found = np.c_[targets, order[others]]
    useful = (found != targets[:, None]) | (np.arange(NEIGHBOURS + 1) == 0)
    width = useful.sum(axis=1).max(initial=1)
    return found[:, :width], useful[:, :width]


def _covariances(Z: Floats, neighbours: Indices) -> Floats:
    found = np.empty(neighbours.shape + neighbours.shape[1:])
    for start in range(0, len(neighbours), COLUMN_BLOCK):
        block = neighbours[start : start + COLUMN_BLOCK]
        columns, places = np.unique(block, return_inverse=True)
        places, part = places.reshape(block.shape), Z[:, columns]
        found[start : start + COLUMN_BLOCK] = (part.T @ part)[places[:, :, None], places[:, None]]
    return found

"""Fills a gap with its regression on the columns that are most like its own."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._kernels.neighbours import keep_largest
from .._types import Floats, Indices, Mask
from ..storage import Stored
from .arrays import chunks
from .columns import Columns
from .matrix import CodedMatrix
from .outliers import median_filled, tail_caps
from .units import SamplingUnits

# A column is regressed on at most so many others.
NEIGHBOURS = 16
# Among more columns than that, a neighbour's correlation must be significant at this level.
NEIGHBOUR_LEVEL = 0.05
# The ridge of each regression is worth so many rows.
RIDGE_ROWS = 3
# Correlations, covariances and cells are taken for so many at a time, which bounds the memory.
CORRELATION_BLOCK = 256
COVARIANCE_BLOCK = 64
CELL_BLOCK = 20_000


class Filled(NamedTuple):
    values: CodedMatrix
    variances: CodedMatrix  # of each cell's error, in standard units; 0 where it was observed


@dataclass(frozen=True)
class Filler(Stored, home="ppmsdr"):
    """A regression for each of some columns. Any other column is filled with its mean."""

    ends: Floats  # the lowest and the highest value of each column, without its outliers
    mean: Floats
    unit: Floats
    targets: Indices  # the columns that are regressed on others, in increasing order
    neighbours: Indices  # for each target, itself and then the columns that it is regressed on
    # These are the moments of the standardised neighbours, in the rows that have the target.
    centres: Floats  # targets × neighbours
    covariances: Floats  # targets × neighbours × neighbours

    def __call__(self, x: CodedMatrix, columns: Columns) -> Filled:
        """Fill the gaps of some rows. No fill lies outside the training range.

        A factor gets a share of each level, and those sum to 1.
        """
        filler = self._for_dense_columns(x)
        standard, variances = filler._fill_standard(filler._standardised(x.dense))
        fills = (filler.mean + filler.unit * standard).clip(*filler.ends)
        is_missing = np.isnan(x.dense)
        values = np.where(is_missing, fills, x.dense)

        has_gaps = x.for_all(is_missing.any(axis=0))
        for factor in np.unique(columns.owners[has_gaps & columns.is_level]):
            slots = x.slots(columns.levels_of(factor))
            cells = np.ix_(is_missing[:, slots[0]], slots)
            shares = values[cells] + 1e-12  # Each level's regression may have given 0.
            values[cells] = shares / shares.sum(axis=1, keepdims=True)
        return Filled(x.with_dense(values), x.zeros_beside(variances))

    def _for_dense_columns(self, x: CodedMatrix) -> "Filler":
        """Number the columns as `x.dense` does."""
        return Filler(
            ends=x.of_dense(self.ends),
            mean=x.of_dense(self.mean),
            unit=x.of_dense(self.unit),
            targets=x.slots(self.targets),
            neighbours=x.slots(self.neighbours),
            centres=self.centres,
            covariances=self.covariances,
        )

    def _standardised(self, values: Floats) -> Floats:
        return (values.clip(*self.ends) - self.mean) / self.unit

    def _fill_standard(self, Z: Floats) -> tuple[Floats, np.ndarray]:
        """Fill standardised rows, and return the variance of each cell's error too.

        A cell is regressed on those of its neighbours that its row has. With their covariances S,
        and their covariances c with its column, the slopes are S⁻¹c and the variance is 1 − cᵀS⁻¹c.
        The line passes through the means of the rows in which the column is observed.
        """
        is_missing = np.isnan(Z)
        observed = np.where(is_missing, 0, Z)
        filled = observed.copy()
        variances = is_missing.astype(np.float32)
        if self.neighbours.shape[1] == 1:  # No column has a neighbour but itself.
            return filled, variances

        all_rows, all_regressions = np.nonzero(is_missing[:, self.targets])
        for start in range(0, len(all_rows), CELL_BLOCK):
            rows = all_rows[start : start + CELL_BLOCK]
            regressions = all_regressions[start : start + CELL_BLOCK]
            neighbour_cells = (rows[:, None], self.neighbours[regressions, 1:])
            slopes, explained = self._slopes(regressions, ~is_missing[neighbour_cells])
            columns = self.targets[regressions]
            deviations = observed[neighbour_cells] - self.centres[regressions, 1:]
            filled[rows, columns] = np.einsum("ck,ck->c", slopes, deviations)
            variances[rows, columns] = (1 - explained).clip(0, 1)
        return filled, variances

    def _slopes(self, regressions: Indices, is_observed: Mask) -> tuple[np.ndarray, Floats]:
        """Return each cell's slopes on its neighbours, and the variance that they explain.

        `is_observed` is cells × neighbours. Cells of one column that have the same neighbours share
        their slopes, so each such pattern is solved once.
        """
        k = is_observed.shape[1]
        patterns = (regressions << k) + ~is_observed @ (1 << np.arange(k))
        _, first_cells, pattern_codes = np.unique(patterns, return_index=True, return_inverse=True)
        is_observed = is_observed[first_cells]
        covariances = self.covariances[regressions[first_cells]]

        # A missing neighbour gets a row of the identity and no covariance, and so the slope 0.
        is_pair_observed = is_observed[:, :, None] & is_observed[:, None]
        among_neighbours = np.where(is_pair_observed, covariances[:, 1:, 1:], np.eye(k))
        with_target = covariances[:, 0, 1:] * is_observed
        slopes = np.linalg.solve(among_neighbours, with_target[..., None])[..., 0]
        explained = np.einsum("ck,ck->c", slopes, with_target)
        return slopes[pattern_codes], explained[pattern_codes]


def fit_filler(x: CodedMatrix, units: SamplingUnits, targets: Indices) -> Filler:
    """Learn a regression for each of the `targets`. The time grows with their number times p.

    Each is fitted to the rows that have its target, so the gaps may depend on the neighbours. Those
    have their own gaps at their means at first, and then once more as filled. A sparse level says
    too little of any column to be a neighbour.
    """
    of_means = _mean_filler(x.dense, units, x.slots(targets))
    Z = of_means._standardised(x.dense)
    is_missing = np.isnan(Z)
    filled = np.where(is_missing, 0, Z)
    shares = units.weights / units.weights.sum()
    n = units.effective_rows
    neighbours, is_neighbour = _neighbours(filled * np.sqrt(shares)[:, None], of_means.targets, n)

    def regressions(filled: Floats, variances: np.ndarray) -> Filler:
        moments = _observed_moments(filled, variances, is_missing, shares, neighbours)
        covariances = moments.covariances * (is_neighbour[:, :, None] & is_neighbour[:, None])
        # A fill varies less than the true value, by the variance of its error.
        ridges = RIDGE_ROWS / (n * moments.shares[:, None])
        diagonal = np.arange(neighbours.shape[1])
        covariances[:, diagonal, diagonal] += moments.error_variances + ridges
        return replace(
            of_means, neighbours=neighbours, centres=moments.means, covariances=covariances
        )

    filler = regressions(filled, is_missing)
    if is_missing.any():
        filled, variances = filler._fill_standard(Z)
        filler = regressions(filled, variances)
    return Filler(
        ends=x.for_all(filler.ends),
        mean=x.for_all(filler.mean),
        unit=x.for_all(filler.unit, fill=1),
        targets=targets,
        neighbours=x.dense_columns[neighbours],
        centres=filler.centres,
        covariances=filler.covariances,
    )


def _mean_filler(values: Floats, units: SamplingUnits, targets: Indices) -> Filler:
    """Learn each column's range, mean and spread from its observed cells, with outliers capped."""
    is_missing = np.isnan(values)
    capped = median_filled(values)
    capped = capped.clip(*tail_caps(capped, units.weights_or_none))

    weights = units.weights
    observed_weight = (weights @ ~is_missing).clip(min=1e-300)  # A column may be empty.
    mean = weights @ np.where(is_missing, 0, capped) / observed_weight
    spread = np.sqrt(weights @ np.square(np.where(is_missing, 0, capped - mean)) / observed_weight)
    return Filler(
        ends=np.array([capped.min(axis=0), capped.max(axis=0)]),
        mean=mean,
        unit=np.where(spread > 0, spread, 1),
        targets=targets,
        neighbours=targets[:, None],
        centres=np.zeros((len(targets), 1)),
        covariances=np.ones((len(targets), 1, 1)),
    )


def _neighbours(Z: Floats, targets: Indices, n: float) -> tuple[Indices, Mask]:
    """List each target, and then the columns most correlated with it. ZᵀZ are the correlations.

    A short list is padded with the target. The mask that is returned is False for such padding.
    """
    p = Z.shape[1]
    n_targets = len(targets)
    by_chance = -ndtri(NEIGHBOUR_LEVEL / p) / n**0.5 if p > NEIGHBOURS + 1 else 0

    # With the targets first, each block is compared only with itself and with what follows it.
    order = np.r_[targets, np.delete(np.arange(p), targets)]
    columns = Z.T[order].astype(np.float32)
    largest = np.full((n_targets, NEIGHBOURS), by_chance, np.float32)
    partners = np.repeat(np.arange(n_targets)[:, None], NEIGHBOURS, axis=1)
    to_beat = np.full(p, np.inf, np.float32)  # A column that is no target keeps no list.
    to_beat[:n_targets] = by_chance
    for start in range(0, n_targets, CORRELATION_BLOCK):
        stop = min(start + CORRELATION_BLOCK, n_targets)
        correlations = columns[start:stop] @ columns[start:].T
        keep_largest(correlations, start, largest, partners, to_beat)

    neighbours = np.c_[targets, order[partners]]
    is_neighbour = neighbours != targets[:, None]
    is_neighbour[:, 0] = True
    longest = is_neighbour.sum(axis=1).max(initial=1)
    return neighbours[:, :longest], is_neighbour[:, :longest]


class _Moments(NamedTuple):
    """For each target, those of its neighbours in the rows that have the target."""

    shares: Floats  # of those rows
    means: Floats
    covariances: Floats
    error_variances: Floats  # the mean variance of the errors of their fills


def _observed_moments(
    Z: Floats, variances: np.ndarray, is_missing: Mask, shares: Floats, neighbours: Indices
) -> _Moments:
    """Take the sums over all rows, and subtract those over the few in which a target is missing."""
    observed = np.ones(len(neighbours))
    sums = (shares @ Z)[neighbours]
    errors = (shares @ variances)[neighbours]
    products = _covariances(Z * np.sqrt(shares)[:, None], neighbours)

    all_targets, all_rows = np.nonzero(is_missing.T[neighbours[:, 0]])
    counts = np.bincount(all_targets, minlength=len(neighbours))
    starts = counts.cumsum() - counts
    for count in np.unique(counts[counts > 0]):  # Targets with equally many gaps form one array.
        alike = np.flatnonzero(counts == count)
        for part in chunks(len(alike), count * neighbours.shape[1]):
            targets = alike[part]
            rows = all_rows[starts[targets, None] + np.arange(count)]
            cells = (rows[:, :, None], neighbours[targets, None])
            values = Z[cells]
            weighted = values * shares[rows, None]
            observed[targets] -= shares[rows].sum(axis=1)
            sums[targets] -= weighted.sum(axis=1)
            errors[targets] -= np.einsum("tr,trk->tk", shares[rows], variances[cells])
            products[targets] -= weighted.swapaxes(1, 2) @ values

    observed = observed.clip(min=1e-6)  # A column may be empty.
    means = sums / observed[:, None]
    covariances = products / observed[:, None, None] - means[:, :, None] * means[:, None]
    return _Moments(observed, means, covariances, errors / observed[:, None])


def _covariances(Z: Floats, neighbours: Indices) -> Floats:
    """Return the part of ZᵀZ that belongs to each list of neighbours."""
    n_targets, k = neighbours.shape
    covariances = np.empty((n_targets, k, k))
    for start in range(0, n_targets, COVARIANCE_BLOCK):
        block = slice(start, start + COVARIANCE_BLOCK)
        # The lists of a block overlap, so one product of their distinct columns serves them all.
        columns, positions = np.unique(neighbours[block], return_inverse=True)
        positions = positions.reshape(-1, k)
        distinct = Z[:, columns]
        covariances[block] = (distinct.T @ distinct)[positions[:, :, None], positions[:, None]]
    return covariances

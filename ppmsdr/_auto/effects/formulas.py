"""Finds the columns that the user has computed from others, such as a square, a log or a product.

Such a column says which curve the user wants. It cannot be held fixed while its source moves, and
beside a spline of that source it would have no effect left.
"""

from typing import NamedTuple

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._input.scaling import standardised
from ..._types import Floats, Indices, Mask

# Formulas are looked for on so many rows, and only if there are so many for each column.
FORMULA_ROWS = 1000
ROWS_PER_FORMULA_COLUMN = 2
# A product may be off by this share of its size, since the user may have rounded it.
FORMULA_TOLERANCE = 1e-3
# So many random vectors must all be orthogonal to a product.
FORMULA_PROBES = 3
# Two columns with fewer different values than this could have the same order by chance.
LEAST_ORDERED_VALUES = 5


class Product(NamedTuple):
    """A column that is linear in 1, a, b and a·b. For a square, a and b are the same."""

    column: int
    sources: tuple[int, ...]
    centres: Floats  # of a and b
    slopes: Floats

    def at(self, points: Floats) -> Floats:
        return _bilinear(points[:, self.sources] - self.centres) @ self.slopes


class Transform(NamedTuple):
    """A column that rises or falls strictly with one other."""

    column: int
    sources: tuple[int, ...]
    inputs: Floats  # increasing
    outputs: Floats

    def at(self, points: Floats) -> Floats:
        return np.interp(points[:, self.sources[0]], self.inputs, self.outputs)


Formula = Product | Transform


def find_formulas(values: Floats, columns: Indices, is_number: Mask) -> list[Formula]:
    """Find the numbers among some `columns` of a table that follow from others of them."""
    sample, columns = _complete_part(evenly_spaced(values, FORMULA_ROWS), columns)
    if len(columns) < 2:
        return []
    formulas: list[Formula] = [*_products(sample, columns, is_number)]
    is_free = is_number[columns] & ~np.isin(columns, [formula.column for formula in formulas])
    return formulas + _transforms(sample, columns[is_free])


def with_formulas(points: Floats, formulas: list[Formula]) -> Floats:
    """Compute the formulas' columns anew. Several passes let one formula build on another."""
    points = points.copy()
    for _ in formulas:
        before = points.copy()
        for formula in formulas:
            points[:, formula.column] = formula.at(points)
        if np.array_equal(before, points):
            break
    return points


def _complete_part(sample: Floats, columns: Indices) -> tuple[Floats, Indices]:
    """Keep complete rows, for as many columns as leave enough of them. Drop constant columns."""
    is_missing = np.isnan(sample[:, columns])
    order = np.argsort(is_missing.sum(axis=0), kind="stable")
    is_complete = ~np.logical_or.accumulate(is_missing[:, order], axis=1)
    needed = ROWS_PER_FORMULA_COLUMN * (np.arange(len(order)) + FORMULA_PROBES)
    count = np.count_nonzero(is_complete.sum(axis=0) >= needed)
    if count == 0:
        return sample, columns[:0]
    sample = sample[is_complete[:, count - 1]]
    columns = np.sort(columns[order[:count]])
    return sample, columns[np.ptp(sample[:, columns], axis=0) > 0]


def _bilinear(pairs: Floats) -> Floats:
    return np.column_stack([np.ones(len(pairs)), pairs, pairs.prod(axis=1)])


def _products(sample: Floats, columns: Indices, is_number: Mask) -> list[Product]:
    """Find the numbers that are products of two of the columns."""
    Z, mean, spread = standardised(sample[:, columns])
    products: dict[int, Product] = {}
    for pair in _pairs_in_span(Z):
        # A column is the product if the pair's lines leave the same of both.
        terms = _bilinear(Z[:, pair])
        lines = terms[:, :3]
        both = np.c_[Z, terms[:, 3]]
        left = both - lines @ np.linalg.lstsq(lines, both, rcond=None)[0]
        lengths = np.linalg.norm(left, axis=0)
        is_left = lengths > FORMULA_TOLERANCE**2 * len(Z) ** 0.5
        if not is_left[-1]:
            continue
        cosines = left[:, -1] @ left / np.where(is_left, lengths * lengths[-1], np.inf)
        matches = (cosines[:-1] ** 2 > 1 - FORMULA_TOLERANCE) & is_number[columns]
        sources = tuple(columns[pair].tolist())
        for column in columns[matches].tolist():
            builds_on_it = any(column in products[s].sources for s in sources if s in products)
            if column not in products and not builds_on_it:
                slopes = np.linalg.pinv(terms) @ sample[:, column]
                slopes = slopes / _bilinear(spread[None, pair])[0]
                products[column] = Product(column, sources, mean[pair], slopes)
    return list(products.values())


def _pairs_in_span(Z: Floats) -> Indices:
    """List the pairs of columns whose product is a linear function of all columns.

    Such a product is orthogonal to whatever is orthogonal to the columns. Any other is almost
    surely not orthogonal to a random such vector. That tests all pairs in one matrix product.
    """
    lines = np.c_[np.ones(len(Z)), Z]
    probes = np.random.default_rng(0).standard_normal((len(Z), FORMULA_PROBES))
    probes -= lines @ np.linalg.lstsq(lines, probes, rcond=None)[0]
    sizes = np.sqrt(np.square(Z).T @ np.square(Z))
    is_in_span = np.ones(sizes.shape, bool)
    for probe in probes.T:
        is_in_span &= np.abs(Z.T * probe @ Z) <= FORMULA_TOLERANCE * sizes

    # Two yes/no columns that lack one of their four combinations have a product in their own span.
    is_high = np.equal(Z, Z.max(axis=0)).astype(float)
    is_low = np.equal(Z, Z.min(axis=0)).astype(float)
    counts = np.array([a.T @ b for a in (is_low, is_high) for b in (is_low, is_high)])
    is_trivial = (counts.sum(axis=0) == len(Z)) & (counts.min(axis=0) == 0)
    return np.argwhere(np.triu(is_in_span & ~is_trivial))


def _transforms(sample: Floats, columns: Indices) -> list[Formula]:
    """Find the numbers that put the rows in the same order as an earlier one, or in its reverse."""
    transforms: list[Formula] = []
    first_with_ranks: dict[bytes, int] = {}
    for column in columns.tolist():
        distinct, ranks = np.unique(sample[:, column], return_inverse=True)
        if len(distinct) < LEAST_ORDERED_VALUES:
            continue
        key = min(ranks.tobytes(), (len(distinct) - 1 - ranks).tobytes())
        source = first_with_ranks.setdefault(key, column)
        if source != column:
            inputs, rows = np.unique(sample[:, source], return_index=True)
            transforms.append(Transform(column, (source,), inputs, sample[rows, column]))
    return transforms

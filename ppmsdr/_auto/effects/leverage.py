"""The leverage of each cluster in a least-squares fit, and Bell and McCaffrey's correction for it.

A fit follows a cluster's own errors by the block H_cc of its hat matrix, so the residuals there are
too small. Multiplying them by (I − H_cc)^(−1/2) undoes that. A row outside any cluster is a cluster
of one. All vectors here have their rows multiplied by the roots of the weights.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, hstack

from ..._input.factors import indicators
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices

# A share of a variance below this is rounding.
NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Layer:
    """The leverage that some orthonormal columns add: H_cc = axes·diag(leverages)·axesᵀ.

    A fit has a layer for each absorbed factor, one for its other columns, and one for any that are
    added or taken out later. Each is found after the corrections for those before it. That keeps
    the variance unbiased, and needs no matrix that is as large as a cluster.
    """

    basis: Floats | csr_array  # rows × columns
    axes: csc_array  # rows × axes; each has length 1, and lies within one cluster
    leverages: Floats
    sign: int = 1  # It is −1 for columns that are taken out, whose leverages are negative.

    def corrected(self, vectors: Floats) -> Floats:
        """Multiply by (I − H_cc)^(−1/2). An axis of leverage 1 has no residual, and gets 0."""
        room = 1 - self.leverages
        factors = np.where(room > NEGLIGIBLE, room, np.inf) ** -0.5
        return vectors + self.axes @ ((factors - 1)[:, None] * (self.axes.T @ vectors))

    def unseen(self, vectors: Floats) -> Floats:
        """Return the coordinates of some vectors on the axes that have no residual."""
        is_unseen = self.leverages >= 1 - NEGLIGIBLE
        if not is_unseen.any():
            return vectors[:0]
        return self.axes[:, is_unseen].T @ vectors


def layer_of_factor(codes: Indices, roots: Floats, units: SamplingUnits) -> Layer:
    """Make the layer of a factor. A cluster's leverage on a level is its share of that level."""
    weights = roots**2
    level_weights = np.bincount(codes, weights)
    cells = pd.factorize(units.clusters * len(level_weights) + codes)[0]
    cell_weights = np.bincount(cells, weights)
    levels_of_cells = np.empty(len(cell_weights), np.intp)
    levels_of_cells[cells] = codes

    basis = indicators(codes, len(level_weights)) * (roots / level_weights[codes] ** 0.5)[:, None]
    axes = indicators(cells, len(cell_weights)) * (roots / cell_weights[cells] ** 0.5)[:, None]
    return Layer(csr_array(basis), csc_array(axes), cell_weights / level_weights[levels_of_cells])


def layer_of_columns(
    basis: Floats, earlier: tuple[Layer, ...], units: SamplingUnits, sign: int = 1
) -> Layer:
    """Make the layer of some orthonormal columns that `earlier` layers lack, or with −1 hold."""
    corrected = basis
    for layer in earlier:
        corrected = layer.corrected(corrected)

    n = len(basis)
    alone = np.flatnonzero(np.bincount(units.clusters)[units.clusters] == 1)
    axes = [_as_sparse(np.ones((len(alone), 1, 1)), alone[:, None], n)]
    leverages = [np.einsum("ij,ij->i", corrected, corrected)[alone]]
    for rows in units.clusters_by_size():
        values, vectors = _principal_axes(corrected[rows])
        axes.append(_as_sparse(vectors, rows, n))
        leverages.append(values.ravel())
    all_axes = axes[0] if len(axes) == 1 else csc_array(hstack(axes, format="csc"))
    return Layer(basis, all_axes, sign * np.concatenate(leverages), sign)


def _principal_axes(blocks: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues and eigenvectors of U·Uᵀ for each block U, from its smaller side."""
    _, n_rows, n_columns = blocks.shape
    transposed = blocks.swapaxes(1, 2)
    if n_rows <= n_columns:
        return np.linalg.eigh(blocks @ transposed)
    values, mixtures = np.linalg.eigh(transposed @ blocks)
    lengths = np.sqrt(np.where(values > NEGLIGIBLE, values, np.inf))
    return values, blocks @ (mixtures / lengths[:, None])


def _as_sparse(vectors: Floats, rows: Indices, n: int) -> csc_array:
    """Lay out vectors, given as clusters × their `rows` × axes, as columns over all n rows."""
    n_clusters, size, n_axes = vectors.shape
    entries = vectors.swapaxes(1, 2).ravel()
    entry_rows = rows.repeat(n_axes, axis=0).ravel()
    starts = size * np.arange(n_clusters * n_axes + 1)
    return csc_array((entries, entry_rows, starts), (n, n_clusters * n_axes))

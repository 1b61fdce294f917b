"""Errors and tests of least squares that hold under any spread, weights and clusters.

The variance is Bell and McCaffrey's (2002), known as HC2 and CR2. The degrees of freedom are
Satterthwaite's, and the joint test is Pustejovsky and Tipton's (2018) approximate Hotelling test.

An estimate is wᵀy, for a vector w over the rows that is called its influence.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import fdtrc

from ..._input.scaling import whitener
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices, Mask
from .least_squares import ALIASED_SHARE, LeastSquares, rounding_variances
from .leverage import NEGLIGIBLE, Layer, layer_of_columns, layer_of_factor

# The degrees of freedom allow for the dependence among the residuals of so many units, those with
# the most influence. Where more units matter, the freedom is so large that it hardly does.
DEPENDENT_UNITS = 100
# For a joint test, those units times its terms are at most so many.
DEPENDENT_SUMS = 1000


class Estimates(NamedTuple):
    """The first two are contrasts × outcomes."""

    values: Floats
    se: Floats


class FillError(NamedTuple):
    """The error of one variable's fills. It adds v·|R·Qᵀw|² to the variance of an estimate wᵀy."""

    sensitivity: Floats  # R, which has a column for each one of the design's orthonormal basis Q
    variances: Floats  # v, for each outcome


@dataclass(frozen=True)
class Regression:
    """A least-squares fit of some outcomes. All its rows are multiplied by the weights' roots."""

    ols: LeastSquares
    added: Floats  # orthonormal columns that are fitted too, beside those of `ols`
    layers: tuple[Layer, ...]
    outcomes: Floats  # rows × outcomes
    residuals: Floats
    rounding: Floats  # the variance of each outcome that even an exact fit may leave
    fill_errors: tuple[FillError, ...] = ()

    @classmethod
    def of(cls, ols: LeastSquares, outcomes: Floats) -> "Regression":
        absorbed = ols.absorbed
        roots = absorbed.roots[:, 0]
        layers = tuple(layer_of_factor(codes, roots, absorbed.units) for codes in absorbed.factors)
        layers += (layer_of_columns(ols.basis, layers, absorbed.units),)
        nothing_added = np.empty((len(roots), 0))
        residuals = ols.residuals(outcomes)
        return cls(ols, nothing_added, layers, outcomes, residuals, rounding_variances(outcomes))

    @property
    def units(self) -> SamplingUnits:
        return self.ols.absorbed.units

    def unexplained(self, columns: Floats) -> Floats:
        """Return the residuals of any other columns in this regression."""
        residuals = self.ols.residuals(columns)
        return residuals - self.added @ (self.added.T @ residuals)

    def with_outcomes(self, outcomes: Floats) -> "Regression":
        residuals = self.unexplained(outcomes)
        return replace(self, outcomes=outcomes, residuals=residuals, fill_errors=())

    def fill_covariances(self, influence: Floats) -> Floats:
        """Return what the errors of the fills add, as outcomes × slopes × slopes."""
        n_slopes = influence.shape[1]
        covariances = np.zeros((self.outcomes.shape[1], n_slopes, n_slopes))
        if self.fill_errors:
            coordinates = self.ols.basis.T @ influence
            for sensitivity, variances in self.fill_errors:
                root = sensitivity @ coordinates
                covariances += variances[:, None, None] * (root.T @ root)
        return covariances

    def extended(self, columns: Floats, unexplained: Floats) -> "Extension":
        """Fit some more columns, whose `unexplained` parts must be linearly independent."""
        basis, triangle = np.linalg.qr(unexplained)
        larger = replace(
            self,
            added=np.c_[self.added, basis],
            layers=(*self.layers, layer_of_columns(basis, self.layers, self.units)),
            residuals=self.residuals - basis @ (basis.T @ self.residuals),
        )
        return Extension(larger, columns, basis @ np.linalg.inv(triangle).T)

    def reduced(self, left_out: Floats, influence: Floats) -> tuple["Regression", Floats]:
        """Leave out the slopes with the influences `left_out`, for the errors of some others.

        Return the smaller fit, and the `influence` of those others in it.
        """
        basis, _ = np.linalg.qr(left_out)
        smaller = replace(
            self,
            layers=(*self.layers, layer_of_columns(basis, self.layers, self.units, sign=-1)),
            residuals=self.residuals + basis @ (basis.T @ self.outcomes),
        )
        return smaller, influence - basis @ (basis.T @ influence)

    @cached_property
    def is_lone(self) -> Mask:
        """Whether each row is fitted exactly whatever its y, as the only row of a level is."""
        of_factors = np.zeros(len(self.residuals))
        of_columns = np.zeros(len(self.residuals))
        for layer in self.layers:
            if layer.sign < 0:  # The layers before it have already given up those rows.
                continue
            if isinstance(layer.basis, np.ndarray):
                of_columns += np.einsum("ij,ij->i", layer.basis, layer.basis)
            else:  # Each row has one entry. Two factors may be nested, so theirs are not summed.
                of_factors = np.maximum(of_factors, layer.basis.data**2)
        return of_factors + of_columns > 1 - NEGLIGIBLE

    @property
    def residual_df(self) -> int:
        rank = sum(layer.sign * layer.basis.shape[1] for layer in self.layers)
        return max(len(self.residuals) - rank, 1)

    @cached_property
    def variances(self) -> Floats:
        """The variance of each outcome's errors, as if all rows were alike."""
        return np.maximum(np.square(self.residuals).sum(axis=0) / self.residual_df, self.rounding)

    @cached_property
    def least_variances(self) -> Floats:
        """The same within clusters, which leaves out the part that a contrast may cancel."""
        units = self.units
        df = units.n_rows - units.count
        if not units.are_declared or df == 0:
            return self.variances
        roots = self.ols.absorbed.roots[:, 0]
        between = np.square(units.total(self.residuals.T * roots)) / units.total(roots**2)
        within = np.square(self.residuals).sum(axis=0) - between.sum(axis=1)
        return (within / df).clip(self.rounding, self.variances)


class Extension(NamedTuple):
    """A regression with some more columns, by the theorem of Frisch, Waugh and Lovell."""

    fit: Regression
    columns: Floats
    influence: Floats  # of their slopes

    def adjusted(self, influence: Floats) -> Floats:
        """Turn the influence of some slopes in the smaller regression into that in this one."""
        return influence - self.influence @ (self.columns.T @ influence)


class Contrasts:
    """Some slopes of a regression, and the errors and tests of any mixtures of them.

    A mixture is given by its weights on these slopes, so several are a matrix of slopes × mixtures.
    """

    def __init__(self, fit: Regression, influence: Floats) -> None:
        self.fit = fit
        self.influence = influence
        self.slopes = influence.T @ fit.outcomes
        self.gram = influence.T @ influence
        self._of_fills = fit.fill_covariances(influence)

        # A lone row has no residual, so its error is taken to be as large as the others' are.
        lone = influence[fit.is_lone]
        self._lone_gram = lone.T @ lone
        self._seen = np.where(fit.is_lone[:, None], 0, influence)

        # A cluster has none along some axes either, as for its own level. There the error is
        # unknown, since the cluster's own effect is in it.
        self._unseen_gram = np.zeros_like(self.gram)
        if fit.units.is_clustered:
            vectors = self._seen
            for layer in fit.layers:
                unseen = layer.unseen(vectors)
                self._unseen_gram += unseen.T @ unseen
                if layer is not fit.layers[-1]:
                    vectors = layer.corrected(vectors)

        self._corrected = self._seen
        for layer in reversed(fit.layers):
            self._corrected = layer.corrected(self._corrected)

    def terms(self, outcome: int) -> Floats:
        """Return each row's term in the slopes' errors. Their sums in units are independent."""
        return self._corrected * self.fit.residuals[:, outcome, None]

    def covariance(self, terms: Floats, outcome: int) -> Floats:
        """Return the sandwich covariance of some `terms`, which are rows × slopes."""
        sums = self.fit.units.total(terms.T)
        of_lone_rows = self.fit.variances[outcome] * self._lone_gram
        return sums @ sums.T + of_lone_rows + self._of_fills[outcome]

    @cached_property
    def covariances(self) -> list[Floats]:
        """The sandwich covariance of the slopes, for each outcome."""
        return [self.covariance(self.terms(k), k) for k in range(self.slopes.shape[1])]

    def estimates(self, mixtures: Floats, covariances: list[Floats]) -> Estimates:
        """Estimate some mixtures, given the covariance of the slopes for each outcome.

        A small group can miss the rare large errors, and then seems certain. So no variance is
        taken to be less than it is where all rows are alike.
        """

        def quadratic(matrix: Floats) -> Floats:
            return np.einsum("sm,sm->m", mixtures, matrix @ mixtures)

        sizes = quadratic(self.gram)
        robust = np.transpose([quadratic(covariance) for covariance in covariances])
        variances = np.maximum(robust, np.outer(sizes, self.fit.least_variances))
        variances[quadratic(self._unseen_gram) > ALIASED_SHARE * sizes] = np.nan
        return Estimates(mixtures.T @ self.slopes, np.sqrt(variances.clip(min=0)))

    def df(self, mixture: Floats) -> float:
        """Return the degrees of freedom for the standard error of one mixture."""
        size = mixture @ self.gram @ mixture
        if not size > 0:
            return 1.0
        mixture = mixture / size**0.5
        lone_share = mixture @ self._lone_gram @ mixture
        of_lone_rows = 2 * lone_share**2 / self.fit.residual_df
        variance = float(self._sandwich_variance(mixture[:, None]) + of_lone_rows)
        return max(2 / (variance + 1e-300), 1.0)  # All of the mixture may be unseen.

    def p_values(self, mixtures: Floats, covariances: list[Floats], has_floor: bool) -> Floats:
        """Test for each outcome that some mixtures are all 0, as far as they have residuals.

        With q mixtures, Wald's statistic Q and η degrees of freedom, Q·(η − q + 1)/(η·q) has about
        the distribution F(q, η − q + 1). With a floor, the usual F test must reject too.
        """
        mixtures = _whitened(mixtures, self.gram)
        without_residuals = mixtures.T @ (self._lone_gram + self._unseen_gram) @ mixtures
        shares, axes = np.linalg.eigh(without_residuals)
        mixtures = mixtures @ axes[:, shares < ALIASED_SHARE]

        q = mixtures.shape[1]
        p_values = np.full(len(covariances), np.nan)
        if q == 0:
            return p_values
        eta = q * (q + 1) / self._sandwich_variance(mixtures)
        df = eta - q + 1
        if df < 1 - NEGLIGIBLE:
            return p_values

        values = mixtures.T @ self.slopes
        for k, covariance in enumerate(covariances):
            standard = whitener(mixtures.T @ covariance @ mixtures).T @ values[:, k]
            p_values[k] = fdtrc(q, df, standard @ standard * df / (eta * q))
        if has_floor:
            statistics = np.square(values).mean(axis=0) / self.fit.least_variances
            p_values = np.maximum(p_values, fdtrc(q, self.fit.residual_df, statistics))
        return p_values

    def _sandwich_variance(self, mixtures: Floats) -> float:
        """Sum the variances of the sandwich's entries, if the errors are independent and normal.

        The mixtures must have orthonormal influences. Let a_i be unit i's corrected influences, and
        P_ij = a_iᵀ·(I − H)_ij·a_j. The sum is Σ_ij tr(P_ij)² + tr(P_ij²).
        """
        units = self.fit.units
        seen = self._seen @ mixtures
        q = seen.shape[1]

        # The correction makes P_ii the cross-product of the unit's own influences.
        traces = units.total(np.einsum("iq,iq->i", seen, seen))
        is_alone = np.bincount(units.clusters) == 1
        total = traces @ traces + traces[is_alone] @ traces[is_alone]
        for rows in units.clusters_by_size():
            total += np.square(seen[rows].swapaxes(1, 2) @ seen[rows]).sum()

        count = min(DEPENDENT_UNITS, DEPENDENT_SUMS // q, len(traces))
        leading = np.argpartition(-traces, count - 1)[:count]
        P = self._between_units(mixtures, leading)
        P[np.arange(count), :, np.arange(count)] = 0
        total += np.square(np.einsum("isjs->ij", P)).sum() + np.einsum("isjt,itjs->", P, P)
        return float(total)

    def _between_units(self, mixtures: Floats, chosen: Indices) -> Floats:
        """Return a_iᵀ·H_ij·a_j for some units, as units × mixtures × units × mixtures."""
        units = self.fit.units
        q = mixtures.shape[1]
        places = np.full(units.count, -1)
        places[chosen] = np.arange(len(chosen))
        rows = np.flatnonzero(places[units.clusters] >= 0)

        # Each row of this matrix is one column of some a_i.
        entries = (self._corrected[rows] @ mixtures).ravel()
        positions = (q * places[units.clusters[rows], None] + np.arange(q)).ravel()
        a = csr_array((entries, (positions, rows.repeat(q))), (q * len(chosen), units.n_rows))

        products = np.zeros((a.shape[0], a.shape[0]))
        for layer in self.fit.layers:
            sums = a @ layer.basis
            of_layer = sums @ sums.T
            products += layer.sign * (of_layer.toarray() if issparse(of_layer) else of_layer)
        return products.reshape(len(chosen), q, len(chosen), q)


def _whitened(mixtures: Floats, gram: Floats) -> Floats:
    """Return mixtures with the same span, whose influences are orthonormal."""
    products = mixtures.T @ gram @ mixtures
    lengths = np.sqrt(products.diagonal())  # The slopes may be in very different units.
    return mixtures / lengths @ whitener(products / np.outer(lengths, lengths))

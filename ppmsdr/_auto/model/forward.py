"""The forward model: y follows a smooth function of the scores z = Bᵀx.

What such a function leaves over is unrelated to every column, however x is distributed. So unlike
inverse regression it invents no direction on skewed columns, and it sees a symmetric link.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dgetrf, dgetrs

from ..._input.clusters import totals
from ..._input.scaling import whitener
from ..._types import Floats, Indices, Mask
from .design import ModelMatrix
from .likelihoods import Likelihood
from .spline import Basis, Smooth, smooth

# In twice the log-likelihood: a step in B that gains less is the last, and so is such a sweep.
SMALL_STEP, SMALL_SWEEP = 0.3, 2
# Classes may separate, and so get this many times the sweeps.
SEPARATION = 2
# With more slopes than this, a climb keeps its first information matrix.
FEW_SLOPES = 100
# The sandwich sums over so many rows or clusters at a time.
UNITS = 2000
# Knots for each of 8 + ∛n up to 28, with one, two or more directions; and the most terms in a part.
KNOTS, MAX_TERMS = (1, 2.5, 4), 200


class Effort(NamedTuple):
    """The most sweeps that a link gets, and how many of the first ones choose its roughness."""

    sweeps: int
    choosing: int


# From a constant; from another link; and for a start that may be dropped.
COLD, WARM, TRIAL = Effort(12, 24), Effort(5, 2), Effort(3, 2)


class LinkFit(NamedTuple):
    """The likelihood's outputs as smooth functions of some scores."""

    basis: Basis
    eta: Floats
    smooths: list[Smooth]
    gain: float  # twice the log marginal likelihood, over that of a constant


class DampedStep(NamedTuple):
    coefficients: Floats
    eta: Floats
    fit: float  # twice the log-likelihood


class Sensitivity(NamedTuple):
    """How each row's weighted log-likelihood depends on its z."""

    score: Floats  # directions × rows
    information: Floats  # directions × directions × rows
    shared: list[Floats]  # between z and the outputs of each part


class ProfileScore(NamedTuple):
    score: Floats
    information: Floats
    shifts: list[Floats]  # how each part's coefficients follow a change in B


@dataclass(frozen=True)
class IndexFit:
    """B has a prior under which all directions in its standardised columns are equally likely.

    The prior leaves out the columns that are kept, so that those are adjusted for in full.
    """

    columns: Indices
    B: Floats  # columns × directions, with white scores
    link: LinkFit
    is_shrunk: Mask  # for each of the columns

    @property
    def d(self) -> int:
        return self.B.shape[1]

    @cached_property
    def _scatter(self) -> Floats:
        """A direction may lie in the kept columns alone, so with those one row's worth is added."""
        shrunk, rows = self.B[self.is_shrunk], self.link.eta.shape[1]
        return shrunk.T @ shrunk + (not self.is_shrunk.all()) / rows * np.eye(self.d)

    @cached_property
    def prior(self) -> Floats:
        """The precision of each shrunk row of B."""
        return self.is_shrunk.sum() * np.linalg.inv(self._scatter)

    @cached_property
    def posterior(self) -> float:
        return self.link.gain - self.is_shrunk.sum() * np.linalg.slogdet(self._scatter)[1]


class Forward:
    """A row's weight is the share of a row that it is worth."""

    def __init__(
        self, design: ModelMatrix, likelihood: Likelihood, weights: Floats, kept: Mask | None = None
    ) -> None:
        self.kept = np.zeros(len(design.all), bool) if kept is None else kept
        self.design, self.likelihood, self.weights = design, likelihood, weights
        self.n = float(weights.sum())
        self.shares = weights / self.n

    @cached_property
    def _constant(self) -> LinkFit:
        return self._link(Basis(np.empty((0, self.design.n)), 0), None, COLD)

    def evidence(self, link: LinkFit) -> float:
        """Twice the log marginal likelihood, which can be compared between scales of y."""
        return link.gain + self._constant.gain - 2 * float(self.weights @ self.likelihood.spacing)

    @cached_property
    def empty(self) -> IndexFit:
        return IndexFit(
            np.arange(0), np.zeros((0, 0)), self._constant._replace(gain=0.0), np.zeros(0, bool)
        )

    def link(
        self, z: Floats, near: LinkFit | None, effort: Effort, rows: Indices | None = None
    ) -> LinkFit:
        """Its knots lie at these `rows`, or else at new ones."""
        outputs = len(self.likelihood.start[self.likelihood.parts[0]])
        count = min(
            (8 + min(self.n ** (1 / 3), 20)) * KNOTS[min(len(z), len(KNOTS)) - 1],
            self.n / 3,
            MAX_TERMS / outputs,
        )
        link = self._link(Basis(z, int(count) if rows is None else rows), near, effort)
        return link._replace(gain=link.gain - self._constant.gain)

    def _link(self, basis: Basis, near: LinkFit | None, effort: Effort) -> LinkFit:
        """Fisher scoring on each part in turn, from the outputs of a link that is `near`."""
        likelihood, weights = self.likelihood, self.weights
        parts, axes = likelihood.parts, likelihood.axes
        eta = (likelihood.start if near is None else near.eta).copy()
        precisions, roughness = [1.0] * len(parts), [0.0] * len(parts)
        leverage, last = None, None
        if near is not None and len(near.basis.z):
            precisions = [found.precision for found in near.smooths]
        for sweep in range(effort.sweeps * (1 if len(parts) > 1 else SEPARATION)):
            smooths, moved = [], 0.0
            for k, part in enumerate(parts):
                score, information = likelihood.derivatives(eta, k, leverage)
                weighted, before = information * weights, eta[part].copy()
                found = smooth(
                    basis, axes, weighted, score * weights, before, precisions[k], roughness[k]
                )
                if len(parts) > 1:
                    eta[part] = found.coefficients.T @ basis.values
                else:
                    found.coefficients, eta, _ = last = self._damped(found, basis, last)
                smooths.append(found)
                moved += np.vdot(np.square(np.dot(axes, eta[part] - before)), weighted)
                # While classes separate, the slopes go on growing although little else moves.
                moved += SMALL_SWEEP * (found.precision < min(0.7 * precisions[k], 0.02))
                precisions[k] = found.precision
                roughness[k] = found.prior[-1] * (sweep + 1 >= effort.choosing)
                if leverage is None and k + 1 < len(parts):
                    leverage = np.minimum(information[0] * basis.variances(found.covariance), 1)
            if moved < SMALL_SWEEP:
                break
        fit = self._fit(eta) if last is None else last.fit
        costs = sum(found.penalty(found.coefficients) + found.volume for found in smooths)
        return LinkFit(basis, eta, smooths, fit - costs)

    def _fit(self, eta: Floats) -> float:
        return 2 * float(self.weights @ self.likelihood(eta))

    @cached_property
    def _fit_at_start(self) -> float:
        return self._fit(self.likelihood.start)

    def _damped(self, found: Smooth, basis: Basis, last: DampedStep | None) -> DampedStep:
        """Halve a step until the posterior rises, since separated classes make it overshoot."""
        new, start = found.coefficients, self.likelihood.start
        if last is None:
            last = DampedStep(np.zeros_like(new), start, self._fit_at_start)
            last.coefficients[0] = start[:, 0]
        least = last.fit - found.penalty(last.coefficients) - 1e-9
        for tries_left in range(12, -1, -1):
            fit = self._fit(eta := new.T @ basis.values)
            if fit - found.penalty(new) >= least or not tries_left:
                break
            new = (last.coefficients + new) / 2
        return DampedStep(new, eta, fit)

    def at(
        self, columns: Indices, B: Floats, near: LinkFit, effort: Effort, same_knots: bool = False
    ) -> IndexFit | None:
        """The fit with these directions, or None if they are not independent."""
        z = self.design.scores(columns, B)
        values, vectors = np.linalg.eigh(z * self.shares @ z.T)
        if not values[0] > 1e-10 * values[-1] + 1e-100:
            return None
        white = vectors / np.sqrt(values) @ vectors.T  # of all whitenings, it turns z least
        link = self.link(white @ z, near, effort, near.basis.rows if same_knots else None)
        return IndexFit(columns, B @ white, link, ~self.kept[columns])

    def with_new_knots(self, fit: IndexFit) -> IndexFit:
        """The better of a fit and the same with knots that suit its present scores."""
        new = replace(fit, link=self.link(fit.link.basis.z, fit.link, WARM))
        return new if new.link.gain > fit.link.gain else fit

    def principal_axes(self, link: LinkFit) -> Floats:
        """The rotation of the scores after which the link changes most along the first."""
        # The spread counts for little, so that the directions which move only it come apart.
        parts = zip((1, 0.1), link.smooths, strict=False)
        gradients = np.vstack(
            [share * link.basis.gradient(part.coefficients) for share, part in parts]
        )
        return np.linalg.eigh(np.einsum("adi,aei,i->de", gradients, gradients, self.shares))[1][
            :, ::-1
        ]

    def _derivatives(self, link: LinkFit) -> list[tuple[Floats, Floats]]:
        return [self.likelihood.derivatives(link.eta, k) for k in range(len(link.smooths))]

    def residuals(self, link: LinkFit) -> Floats:
        """The scores of the outputs, over their standard deviations unless those are tiny."""
        lengths = np.square(self.likelihood.axes).sum(axis=1)
        return np.vstack(
            [
                score / np.sqrt(lengths @ information / len(score) + 1e-2)
                for score, information in self._derivatives(link)
            ]
        )

    def sensitivity(self, link: LinkFit) -> Sensitivity:
        (d, n), axes = link.basis.z.shape, self.likelihood.axes
        found = Sensitivity(np.zeros((d, n)), np.zeros((d, d, n)), [])
        for (score, information), part in zip(self._derivatives(link), link.smooths, strict=True):
            gradient = link.basis.gradient(part.coefficients)
            along = np.dot(axes, gradient.reshape(len(score), -1)).reshape(-1, d, n)
            along *= (information * self.weights)[:, None]
            found.shared.append(
                np.dot(axes.T, along.reshape(len(axes), -1)).reshape(gradient.shape)
            )
            found.score[:] += np.einsum("ai,adi->di", score * self.weights, gradient)
            found.information[:] += np.einsum("adi,aei->dei", gradient, found.shared[-1])
        return found

    def quadratic(self, fit: IndexFit, columns: Indices, sensitivity: Sensitivity) -> ProfileScore:
        """The score and information of some rows of B, with the link profiled out.

        The fit's own columns come first.
        """
        design, link, s, d = self.design, fit.link, len(columns), fit.d
        score, information, shared = sensitivity
        H = np.empty((s, d, s, d))
        for a in range(d):
            H[:, a, :, a] = design.gram(columns, information[a, a].clip(min=0))
            for b in range(a):
                # The products for two directions come from those of their sum, a semidefinite one.
                both = information[a, a] + information[b, b] + 2 * information[a, b]
                gram = design.gram(columns, both.clip(min=0)) - H[:, a, :, a] - H[:, b, :, b]
                H[:, a, :, b] = H[:, b, :, a] = gram / 2
        flat, shifts = H.reshape(s * d, s * d), []
        for part, found in zip(shared, link.smooths, strict=True):
            each = [[design.products(columns, w, link.basis.values) for w in row] for row in part]
            cross = np.transpose(each, (2, 1, 3, 0)).reshape(s * d, -1)
            shifts.append(cross @ found.covariance)
            flat -= shifts[-1] @ cross.T
        # Mixing the directions among themselves changes nothing, so steps that way are barred.
        along, size = design.products(columns, self.shares, link.basis.z), abs(flat.trace()) + 1
        for a in range(d):
            H[:, a, :, a] += 10 * size * along @ along.T
        H[range(s), :, range(s)] += ~self.kept[
            columns, None, None
        ] * fit.prior + 1e-9 * size * np.eye(d)
        return ProfileScore(self._gradient(fit, columns, score), flat, shifts)

    def _gradient(self, fit: IndexFit, columns: Indices, score: Floats) -> Floats:
        gradient = self.design.products(columns, np.ones(self.design.n), score)
        gradient[: len(fit.B)] -= fit.is_shrunk[:, None] * fit.B @ fit.prior
        return gradient.ravel()

    def standard_errors(self, fit: IndexFit, clusters: Indices | None) -> Floats:
        """Of B: the larger of the model's own and the sandwich's, which counts clusters."""
        link, sensitivity = fit.link, self.sensitivity(fit.link)
        (_, H, shifts), own = self.quadratic(fit, fit.columns, sensitivity), sensitivity.score
        of_link = [score * self.weights for score, _ in self._derivatives(link)]
        units = np.arange(self.design.n) if clusters is None else clusters
        starts = np.flatnonzero(np.diff(units, prepend=-1))
        scatter, count = np.zeros_like(H), float(len(starts))
        for rows in map(slice, starts[::UNITS], [*starts[UNITS::UNITS], None]):
            terms = (self.design.rows(fit.columns, rows)[:, None] * own[:, rows]).reshape(
                len(H), -1
            )
            for shift, score in zip(shifts, of_link, strict=True):
                products = link.basis.values[:, None, rows] * score[:, rows]
                terms -= shift @ products.reshape(shift.shape[1], -1)
            sums = totals(terms, None if clusters is None else pd.factorize(clusters[rows])[0])
            scatter += sums @ sums.T
        # Only the prior holds the sum of a factor's slopes, which no score depends on.
        white = whitener(gram := self.design.gram(fit.columns, self.shares))
        estimable = np.kron(white @ white.T @ gram, np.eye(fit.d))
        covariance = np.linalg.solve(H, estimable).T
        variances = (covariance @ scatter * covariance).sum(axis=1).clip(min=0)
        if clusters is not None:  # a few clusters have leverage, and Student's tails
            variances *= (count / max(count - 2, 1)) ** 2
        variances = np.maximum(variances, (covariance * estimable).sum(axis=1))
        count = self.n if clusters is None else len(clusters)
        used = len(H) + sum(found.freedom for found in link.smooths)
        return np.sqrt(variances * count / max(count - used, 1)).reshape(fit.B.shape)

    def climb(self, fit: IndexFit, steps: int = 8, small: float = 0) -> IndexFit:
        """Gauss–Newton steps in B, until one gains less than a `small` amount."""
        factors, small = None, max(small, SMALL_STEP)
        for _ in range(steps if len(fit.columns) > fit.d else 0):
            sensitivity = self.sensitivity(fit.link)
            if factors is None or fit.B.size <= FEW_SLOPES:
                g, H, _ = self.quadratic(fit, fit.columns, sensitivity)
                factors = dgetrf(H)[:2]
            else:
                g = self._gradient(fit, fit.columns, sensitivity.score)
            step, before = dgetrs(*factors, g)[0], fit.posterior
            for size in (1, 0.4) if g @ step > small else ():
                new = self.at(
                    fit.columns, fit.B + size * step.reshape(-1, fit.d), fit.link, WARM, True
                )
                if new is not None and new.posterior > before:
                    fit = new
                    break
            if fit.posterior < before + small:
                break
        return fit

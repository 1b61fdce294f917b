"""The least-squares machines on a stream's sums: their solvers, and their cross-validation."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce

import numpy as np

from .._input.grouping import Grouping
from .._input.outliers import TAIL
from .._input.preparation import Preparation
from .._machines.model.losses import TARGET, UNDER, UPPER, Ranges, levels, row_terms
from .._machines.model.problem import class_ranges, splitting_ranges
from .._machines.model.settings import Settings
from .._machines.solvers.diagnostics import outcomes_of
from .._machines.solvers.exact.coordinates import Coordinates
from .._machines.solvers.exact.smooth import Quadratic
from .._machines.solvers.exact.solver import ExactSolver
from .._search.folds import Split
from .._search.search import Trial
from .._types import Floats, Indices
from ..r._arrays import quantile
from .moments import STREAM_FOLDS, Moments, midranks

# A fold's variance is put down to an outlier if it is so many standard errors above the median.
OUTLYING_FOLD_ERRORS = 10


class StreamMachines:
    """The machines on a stream's bins, as a model that the search can tune.

    A bin acts as a row whose y is the bin's key. The search's splits divide the stream's folds, and
    not its rows. `cutoffs` are the caller's, or None for the quantiles of the bins.
    """

    warm_starts = True
    shape: tuple[int, ...]

    def __init__(
        self,
        moments: Moments,
        settings: Settings,
        grouping: Grouping | None,
        cutoffs: Floats | None,
    ) -> None:
        n_bins = len(moments.keys)
        if n_bins < 2:
            raise ValueError(
                "y has one class or value so far, or lies on one side of every cutoff."
            )
        self.moments = moments
        self.settings = settings
        self.grouping = grouping
        self.given_cutoffs = cutoffs
        self.shape = (moments.n, len(moments.origin) - 2)  # The origin is that of (1, x, y).

        if not moments.is_classes:
            self.y = moments.keys
        elif n_bins == 2:
            self.y = np.array([-1.0, 1.0])
        else:
            self.y = np.arange(n_bins, dtype=float)
        self.machines = settings.loss.machines(settings.H, self._ranges)
        self._solvers: dict[tuple[int, ...], ExactSolver] = {}

    @property
    def cutoffs(self) -> Floats | None:
        """The values at which the machines cut a numeric y."""
        return None if self.moments.is_classes else self.machines[:, UPPER].copy()

    def solver(self, folds: Indices | None = None) -> ExactSolver:
        """Return the solver for some folds, or for all. It is kept, so that a path can resume."""
        if folds is None:
            folds = np.arange(STREAM_FOLDS)
        key = tuple(folds.tolist())
        if key not in self._solvers:
            self._solvers[key] = self._new_solver(folds)
        return self._solvers[key]

    def lambda_max(self) -> float:
        return self.solver().lambda_max()

    def splits(self) -> list[Split]:
        """Return a split for each fold that can be held out.

        Up to two are skipped if an outlier inflates a column's variance in them. Its one squared
        error would decide that fold's score, and with it the choice of λ.
        """
        sums = self.moments.sums.sum(axis=1)  # folds × z
        folds = np.flatnonzero(sums[:, 0] >= 2)
        if len(folds) == STREAM_FOLDS:
            excess = self._excess_variance(sums)
            folds = folds[(excess < OUTLYING_FOLD_ERRORS) | (excess <= np.median(excess))]
        return [Split(held_out=np.array([k]), n=STREAM_FOLDS) for k in folds]

    def path(self, split: Split, grid: Floats, outcomes: Counter[str]) -> Iterator[Trial]:
        """Fit each λ without one fold, and score it by the share of Q that it saves on that fold.

        Q leaves out the penalty, and the saving is against the null fit.
        """
        solver = self.solver(split.train)
        held_out = self.moments.of_fold(split.held_out[0])
        # The intercepts are those for x centred at the training mean.
        origin = np.r_[0, solver.coordinates.preparation.mean]

        def held_out_value(theta: Floats) -> float:
            used = np.r_[0, 1 + np.flatnonzero(theta[:, 1:].any(axis=0))]
            part = held_out.of_entries(used).about(origin[used], in_place=True)
            return self._quadratic(part, np.ones(len(used))).at(theta[:, used]).unpenalised

        null_value = held_out_value(solver.coordinates.restore(solver.null.theta))
        for lambda_ in grid.tolist():
            solution = solver.solve(lambda_)
            outcomes.update(outcomes_of(solution))
            saved = null_value - held_out_value(solution.theta)
            yield Trial(score=saved / (null_value or 1), size=solution.size)

    def _ranges(self) -> Ranges:
        """Return a range for each of three classes or more, or else one below each cutoff."""
        if self.moments.is_classes and len(self.y) > 2:
            return class_ranges(len(self.y))
        if self.given_cutoffs is None:
            cutoffs = quantile(self.y, levels(self.settings.H), self.moments.bin_counts)
        else:
            cutoffs = self.given_cutoffs.tolist()
        return splitting_ranges(cutoffs, second_lowest=self.y[1], highest=self.y[-1])

    def _new_solver(self, folds: Indices) -> ExactSolver:
        """Set up the exact solver on the sums of some folds."""
        part = self.moments.of_folds(folds)
        gram = _added_strata(part.grams)
        n = gram[0, 0]
        spread = np.sqrt(np.diag(gram)[1:-1].clip(min=0) / (n - 1))
        preparation = Preparation.from_moments(part.columns, part.origin[1:-1], spread)
        trend = self._trend(part, gram)
        coordinates = Coordinates(preparation, self.grouping, self.settings.standardize, trend)

        # The solver's columns are z without its y. A slice drops that without a copy.
        part = part.of_entries(coordinates.order if coordinates.is_reordered else slice(-1))
        scale = np.r_[1, coordinates.scale][coordinates.order]
        return ExactSolver(self._quadratic(part, scale), coordinates, self.settings)

    def _quadratic(self, part: Moments, scale: Floats) -> Quadratic:
        """Return Q without its penalty, for the columns of a `part` times their `scale`.

        The `part` has no axis of folds and no entry for y. Its Gram matrices are overwritten.
        """
        sums = part.sums * scale
        grams = part.grams
        grams *= scale
        grams *= scale[:, None]
        targets = row_terms(self.machines, self.y, TARGET)  # machines × bins, all ±1
        class_weights = row_terms(self.machines, self.y, UNDER)
        return Quadratic(
            plain_gram=_added_strata(grams),
            grams=np.tensordot(class_weights, grams, axes=1) if part.by_class else grams,
            moments=(targets * class_weights) @ sums,
            target_squares=(class_weights @ sums[:, 0]).sum(),
            C=self.settings.C,
        )

    def _trend(self, part: Moments, gram: Floats) -> Floats:
        """Return each column's sum of products with y, or with y's rank if it has gross outliers.

        The `part` is centred, and `gram` is its Gram matrix over all strata.
        """
        x_sums = part.sums[:, 1:-1]  # bins × columns
        if part.is_classes:
            return self.y @ x_sums
        ranks = midranks(part.sums[:, 0])
        # With the caller's cutoffs, the key of the first bin is −∞.
        bulk = self.y[(np.abs(ranks - 0.5) < 0.5 - TAIL) & np.isfinite(self.y)]
        y_variance = gram[-1, -1] / gram[0, 0]
        if len(bulk) > 1 and y_variance < np.ptp(bulk) ** 2:
            return gram[-1, 1:-1]
        return ranks @ x_sums

    def _excess_variance(self, sums: Floats) -> Floats:
        """Return for each fold how far a numeric column's variance exceeds the folds' median.

        It is the largest such excess, in the standard errors √(2/n) of a normal column. `sums` is
        Σ z in each fold.
        """
        counts = sums[:, :1]
        squares = np.einsum("ksjj->kj", self.moments.grams)
        variances = (squares / counts - (sums / counts) ** 2)[:, 1:-1]
        ratios = variances / (np.median(variances, axis=0) + 1e-300)  # A column may be constant.
        ratios[:, self.moments.columns.is_level] = 0
        return (ratios.max(axis=1) - 1) / np.sqrt(2 / counts[:, 0])


def _added_strata(grams: Floats) -> Floats:
    """Add up the Gram matrices of the strata. Unlike ``sum``, this does not copy a single one."""
    return reduce(np.add, grams)

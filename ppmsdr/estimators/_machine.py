"""Principal machines as transformers."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._arguments import choice, flag, integer, job_count, number
from .._cross_validation import MIN_FOLD_ROWS, cross_validate, data_lambda_max
from .._diagnostics import Tally, warn_if_empty
from .._fit import solve
from .._model.problem import Data, check_data, most_directions, standardised
from .._model.settings import Settings, check_settings
from .._subspace import SELECTED, directions
from .._types import Floats, RandomState
from .._validation import Predictors, require_measurable
from ..copula._scores import knots_of, scores_among
from ..exceptions import warn
from . import _search
from ._input import new_rows, training_data
from ._response import choose_loss


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Everything but the choice of alpha."""

    n_components: int
    loss: str
    response: str
    margins: str

    def fit(self, X: Any, y: Any) -> Any:
        """Estimate the directions from X, n × p, and a vector y of numbers or class labels."""
        return self._fit(X, y, None)

    def transform(self, X: Any) -> Floats:
        """Project rows on the directions, giving n × ``n_components_`` scores."""
        used = new_rows(self, X)[:, self.support_]
        if self.knots_ is not None:
            used = scores_among(self.knots_, used.T).T
        return (used - self.mean_[self.support_]) @ self.components_[:, self.support_].T

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the selected features, or their indices."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _choose_alpha(
        self, data: Data, settings: Settings, d: int, y: np.ndarray, groups: Any
    ) -> tuple[float, Tally]:
        raise NotImplementedError

    def _fit(self, X: Any, declared: Any, groups: Any) -> Any:
        wanted = integer("n_components", self.n_components, 1)
        ranked = choice("margins", self.margins, ("none", "rank")) == "rank"
        X, y = training_data(self, X, declared)
        loss, classes = choose_loss(self.loss, self.response, y, declared)
        settings = check_settings(self.get_params() | {"loss": loss})
        data = check_data(X, y, settings.loss, one_against_rest=classes)

        knots = knots_of(X.T) if ranked else None
        X = require_measurable(data.x).values if knots is None else scores_among(knots, X.T).T
        scaled, mean, scale = standardised(X)
        data = replace(data, x=Predictors(scaled, None))
        if settings.loss.varies == "level":  # the only losses that see the units of y
            data = replace(data, y=standardised(data.y[:, None])[0][:, 0])

        d = min(wanted, most_directions(data, settings))
        alpha, tally = self._choose_alpha(data, settings, d, y, groups)
        solution = solve(data, settings, alpha)
        vectors, values, rank = directions(solution.theta, settings.solver)
        tally.count(solution).warn(settings)
        warn_if_empty(solution, alpha, "alpha")
        found = min(d, rank)
        if 0 < found < min(wanted, data.p):
            cause = f"at alpha = {alpha:g}" if rank < d else f'for this y and loss="{loss}"'
            warn(f"n_components is {wanted}, but the fit has only {found} {cause}.")

        self.support_ = np.linalg.norm(vectors[:found], axis=0) > SELECTED
        self.components_ = np.where(self.support_, vectors[:found] / scale, 0)
        self.eigenvalues_ = values[:found]
        self.n_components_ = self._n_features_out = found
        self.mean_, self.scale_ = mean, scale
        self.knots_ = None if knots is None else knots[self.support_]
        self.loss_, self.n_iter_ = loss, solution.iter
        self.response_ = "continuous" if data.classes is None else "classes"
        return self


class PrincipalMachine(_Transformer):
    """Sparse supervised dimension reduction at one strength of the penalty.

    X is standardised inside. Parameters not listed here are those of `ppmsdr.ppm`.

    Parameters
    ----------
    n_components : int
        The number of directions. If the fit has fewer, so has the output, with a warning.
    alpha : float
        λ, for standardised X. `PrincipalMachineCV` chooses it from the data.
    loss : str
        ``"auto"`` is ``"wlogit"`` for two classes and ``"lssvm"`` otherwise. Three classes or
        more get one machine each, against the rest.
    response : {"auto", "classes", "continuous"}
        What y holds. ``"auto"`` reads as classes any text, any categorical, two values, and up
        to 30 numbers that each occur at least three times.
    margins : {"none", "rank"}
        ``"rank"`` fits on normal scores, so that no increasing transform of a feature matters.

    Attributes
    ----------
    components_ : array, n_components_ × p
        The directions in the units of X: the output is ``(X - mean_) @ components_.T``. With rank
        margins, X stands for its normal scores. ``components_ * scale_`` has orthonormal rows.
    mean_, scale_ : arrays of length p
    eigenvalues_ : array of length n_components_
    support_ : mask of length p
    knots_ : array or None
        With rank margins, at most 1000 quantiles of each selected feature.
    loss_, response_ : str
        What ``"auto"`` stood for.
    n_components_, n_iter_ : int

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> X = load_boston()
    >>> y = X.pop("medv")
    >>> machine = PrincipalMachine(n_components=2, alpha=1.0).fit(X, y)
    >>> list(X.columns[machine.get_support()]), machine.transform(X).shape
    (['rm', 'tax', 'ptratio', 'lstat'], (506, 2))
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        alpha: float = 0.05,
        loss: str = "auto",
        response: str = "auto",
        margins: str = "none",
        penalty: str = "grSCAD",
        H: int = 10,
        C: float = 1.0,
        gamma: float = 3.7,
        solver: str = "exact",
        max_iter: int = 100,
        tol: float | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.loss = loss
        self.response = response
        self.margins = margins
        self.penalty = penalty
        self.H = H
        self.C = C
        self.gamma = gamma
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol

    def _choose_alpha(
        self, data: Data, settings: Settings, d: int, y: np.ndarray, groups: Any
    ) -> tuple[float, Tally]:
        return number("alpha", self.alpha), Tally()


class PrincipalMachineCV(_Transformer):
    """`PrincipalMachine` with the alpha that has the best held-out distance correlation.

    Classes are scored as one-hot labels. Other parameters and attributes are as there.

    Parameters
    ----------
    alphas : int or vector
        The candidates, or how many to space down from the smallest alpha that selects nothing.
    alpha_min_ratio : float, optional
        The last of those over the first: 0.001 by default, or 0.01 if p ≥ n.
    cv : int, splitter or iterable of (train, test) indices
        A number gives shuffled folds, stratified for classes, and fewer if rows are scarce.
    rule : {"best", "1se"}
        ``"1se"`` takes the largest alpha within one standard error of the best score.
    random_state : int, NumPy generator or None
        Shuffles the folds.
    n_jobs : int, optional
    verbose : bool

    Attributes
    ----------
    alpha_ : float
    alphas_ : array
    cv_results_ : dict
        As in ``GridSearchCV``, with the standard error in ``sem_test_score``. A candidate with
        too few directions in a fold scores NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> machine = PrincipalMachineCV(n_components=2).fit(X, y)
    >>> machine.response_, machine.transform(X).shape
    ('classes', (178, 2))
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        alphas: Any = 20,
        alpha_min_ratio: float | None = None,
        cv: Any = 5,
        rule: str = "best",
        loss: str = "auto",
        response: str = "auto",
        margins: str = "none",
        penalty: str = "grSCAD",
        H: int = 10,
        C: float = 1.0,
        gamma: float = 3.7,
        solver: str = "exact",
        max_iter: int = 100,
        tol: float | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alphas = alphas
        self.alpha_min_ratio = alpha_min_ratio
        self.cv = cv
        self.rule = rule
        self.loss = loss
        self.response = response
        self.margins = margins
        self.penalty = penalty
        self.H = H
        self.C = C
        self.gamma = gamma
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Choose alpha, then fit all rows. `groups` goes to the splitter."""
        return self._fit(X, y, groups)

    def _choose_alpha(
        self, data: Data, settings: Settings, d: int, y: np.ndarray, groups: Any
    ) -> tuple[float, Tally]:
        n_jobs, verbose = job_count(self.n_jobs), flag("verbose", self.verbose)
        leeway = _search.standard_errors(self)
        grid, relative = _search.candidates(self, (data.n, data.p))
        codes = None if data.classes is None else np.unique(data.y, return_inverse=True)[1]
        splits = _search.splits_for(self, data.x.values, y, groups, codes, data.n // MIN_FOLD_ROWS)
        if grid is None:
            grid = relative * data_lambda_max(data, settings)
        scores = cross_validate(data, settings, splits, grid, d, n_jobs, verbose)
        self.alphas_, self.alpha_ = grid, float(grid[scores.choose(leeway)])
        self.cv_results_ = _search.cv_results(grid, scores)
        return self.alpha_, scores.tally

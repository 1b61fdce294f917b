"""Principal machines as transformers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._machines.reduction import reduction
from .._ranks.scores import scores_among
from .._types import Floats, Mask, RandomState
from ..storage import Stored
from ._input import new_rows, training_data
from ._search import cv_results, search_of


class _Transformer(Stored, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Everything but the choice of alpha."""

    support_: Mask
    knots_: Floats | None
    mean_: Floats
    components_: Floats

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

    def _fit(self, X: Any, declared: Any, groups: Any) -> Any:
        X, y = training_data(self, X, declared)
        column = declared.iloc[:, 0] if isinstance(declared, pd.DataFrame) else declared
        categorical = isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)
        tuning = search_of(self, X, y, groups) if hasattr(self, "cv") else None
        attributes, scores = reduction(X, y, categorical, self.get_params(), tuning)
        vars(self).update(attributes)
        if tuning and scores:
            self.alphas_, self.alpha_ = scores.grid, scores.choose(tuning[1])
            self.cv_results_ = cv_results(scores)
        return self


@dataclass(eq=False, repr=False)
class PrincipalMachine(_Transformer, home="ppmsdr.estimators"):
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

    n_components: int = 2
    _: KW_ONLY
    alpha: float = 0.05
    loss: str = "auto"
    response: str = "auto"
    margins: str = "none"
    penalty: str = "grSCAD"
    H: int = 10
    C: float = 1.0
    gamma: float = 3.7
    solver: str = "exact"
    max_iter: int = 100
    tol: float | None = None


@dataclass(eq=False, repr=False)
class PrincipalMachineCV(_Transformer, home="ppmsdr.estimators"):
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

    n_components: int = 2
    _: KW_ONLY
    alphas: Any = 20
    alpha_min_ratio: float | None = None
    cv: Any = 5
    rule: str = "best"
    loss: str = "auto"
    response: str = "auto"
    margins: str = "none"
    penalty: str = "grSCAD"
    H: int = 10
    C: float = 1.0
    gamma: float = 3.7
    solver: str = "exact"
    max_iter: int = 100
    tol: float | None = None
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Choose alpha, then fit all rows. `groups` goes to the splitter."""
        return self._fit(X, y, groups)

"""CODA as a classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import Tags

from .._help import documented
from .._input.arguments import choice
from .._search.jobs import one_blas_thread
from .._search.search import RULES
from .._types import Floats, RandomState
from ..copula._model import Discriminant, check_problem
from ..copula._search import MEASURES, MIN_TUNING_ROWS, fit_result, tuned
from ..copula._tune import coda_tune
from ._base import Classifying, Searching


@documented
@dataclass(eq=False, repr=False)
class CopulaDiscriminant(Classifying, Searching, home="ppmsdr.estimators"):
    """Copula discriminant analysis for two classes, with a cross-validated λ.

    This is `ppmsdr.coda_tune` as a classifier.

    Parameters
    ----------
    alphas : int or vector, default=40
        The candidates for λ, or how many to space down from the smallest that selects nothing.
    {alpha_min_ratio}
    cv : int, splitter or iterable of (train, test) indices, default=10
        A number gives shuffled folds, stratified for classes, and fewer if rows are scarce.
    {rule} {measure}
    margins : {"rank", "moment", "none"}, default="rank"
        How the maps are estimated. "moment" is the published estimator. "none" with Pearson's
        correlation is sparse LDA on x itself.
    {correlation} {projection} {nu} {priors} {random_state} {n_jobs} {verbose}

    Attributes
    ----------
    {fit.classes_}
    coef_ : array, 1 × p
        The direction β, which multiplies the mapped features.
    {fit.alpha_} {fit.alphas_} {fit.cv_results_}
    rule_ : object
        The map from rows to log-odds. It holds the sorted training values of the selected features.
    {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Han, Zhao and Liu (2013). Copula discriminant analysis. JMLR 14, 629–671.

    Examples
    --------
    >>> from ppmsdr import load_wdbc
    >>> from ppmsdr.estimators import CopulaDiscriminant
    >>> X = load_wdbc()
    >>> y = X.pop("diagnosis")
    >>> CopulaDiscriminant().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    _: KW_ONLY
    alphas: Any = 40
    alpha_min_ratio: float | None = None
    cv: Any = 10
    rule: str = "best"
    measure: str = "brier"
    margins: str = "rank"
    correlation: str = "spearman"
    projection: str = "clip"
    nu: float | None = None
    priors: Any = None
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    _function = coda_tune

    def fit(self, X: Any, y: Any, groups: Any = None, **params: Any) -> "CopulaDiscriminant":
        """Choose alpha, and then fit all rows.

        Parameters
        ----------
        {X}
        y : vector of length n
            Any two labels.
        groups : vector of length n, optional
            The labels that a splitter such as ``GroupKFold`` needs.
        {params}

        Returns
        -------
        object
            The fitted estimator.
        """
        with self._fitting(X, y) as call, one_blas_thread():
            measure = choice("measure", self.measure, MEASURES)
            rule = choice("rule", self.rule, RULES)
            if len(self.classes_) > 2:
                raise ValueError(
                    f"Only binary classification is supported. y has {len(self.classes_)} classes."
                )
            problem = check_problem(call, MIN_TUNING_ROWS)
            model = Discriminant(problem)
            scores = tuned(problem, model, self._search(call, groups, params), measure)
            lambda_ = scores.choose(standard_errors=1 if rule == "1se" else 0)
            fit = fit_result(problem, model, lambda_, scores, call="")
            self._record(scores)
            self._columns = problem.x.columns
            self.alpha_ = fit.lambda_
            self.coef_ = fit.coef[None]
            self.rule_ = fit.rule
        return self

    def decision_function(self, X: Any) -> Floats:
        """Give the log-odds of the second class.

        Parameters
        ----------
        {X}

        Returns
        -------
        array
            A number for each row. A positive one favours the second class.
        """
        rows = self._new_rows(X).dense
        return self.rule_(rows)[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        """Classify rows.

        Parameters
        ----------
        {X}

        Returns
        -------
        array
            The most probable class of each row.
        """
        is_second = self.decision_function(X) > 0
        return self.classes_[np.where(is_second, 1, 0)]

    def predict_proba(self, X: Any) -> Floats:
        """Give the probability of each of ``classes_``.

        Parameters
        ----------
        {X}

        Returns
        -------
        array, rows × classes
            Each row sums to 1.
        """
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

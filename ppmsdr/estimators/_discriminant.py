"""CODA as a classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from .._input.arguments import choice
from .._types import Floats, RandomState
from ..copula._model import check_problem
from ..copula._tune import MEASURES, MIN_TUNING_ROWS, tuned
from ..storage import Stored
from ._input import new_rows, training_data
from ._search import cv_results, search_of


@dataclass(eq=False, repr=False)
class CopulaDiscriminant(Stored, ClassifierMixin, BaseEstimator, home="ppmsdr.estimators"):
    """Copula discriminant analysis for two classes, with λ chosen by cross-validation.

    `alphas`, `alpha_min_ratio`, `cv` and `rule` are as in `PrincipalMachineCV`. The other
    parameters are those of `ppmsdr.coda_tune`.

    Attributes
    ----------
    classes_ : array of length 2
    coef_ : array, 1 × p
        β, which multiplies the mapped features.
    alpha_ : float
    alphas_ : array
    cv_results_ : dict
        The scores are the errors negated, so that higher is better.
    rule_ : callable
        The log-odds. It holds the sorted training values of the selected features.

    Examples
    --------
    >>> from ppmsdr import load_wdbc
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
    measure: str = "misclassification"
    margins: str = "rank"
    correlation: str = "spearman"
    projection: str = "clip"
    nu: float | None = None
    priors: Any = None
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, groups: Any = None) -> "CopulaDiscriminant":
        """Choose alpha, then fit all rows. `groups` goes to the splitter."""
        measure = choice("measure", self.measure, MEASURES)
        X, y = training_data(self, X, y)
        check_classification_targets(y)
        if (count := len(np.unique(y))) > 2:
            raise ValueError(f"Only binary classification is supported. y has {count} classes.")
        problem = check_problem(self.get_params() | {"x": X, "y": y}, MIN_TUNING_ROWS)
        scores, fit = tuned(problem, measure, *search_of(self, X, y, groups))
        self.alphas_, self.alpha_, self.cv_results_ = scores.grid, fit.lambda_, cv_results(scores)
        self.classes_, self.coef_, self.rule_ = fit.classes, fit.coef[None], fit.rule
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``."""
        rows = new_rows(self, X)
        return self.rule_(rows)[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class of each row."""
        later = self.decision_function(X) > 0
        return self.classes_[later.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of ``classes_``, n × 2. With p > n they are overconfident."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

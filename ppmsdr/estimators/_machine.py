"""Principal machines as transformers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

from .._machines.fit import ppm
from .._machines.model.formula import Loss
from .._machines.reduction import Reduced, reduce_dimension
from .._search.search import Scores
from .._types import RandomState
from ._base import Projector, Searching


@dataclass(eq=False, repr=False)
class _Machine(Projector):
    n_components: int = 2
    _: KW_ONLY
    loss: str | Loss = "auto"
    response: str = "auto"
    margins: str = "none"
    penalty: str = "grSCAD"
    H: int = 10
    C: float = 1.0
    gamma: float = 3.7
    solver: str = "exact"
    max_iter: int = 100
    tol: float | None = None
    group: Any = None
    penalty_factor: Any = None
    l1_ratio: float = 1.0

    _function = ppm

    def _keep_fit(self, fit: Reduced) -> None:
        self._keep(fit.reduction, fit.eigenvalues)
        self.loss_, self.response_, self.n_iter_ = fit.loss, fit.response, fit.n_iter


@dataclass(eq=False, repr=False)
class PrincipalMachine(_Machine, home="ppmsdr.estimators"):
    """Sparse supervised dimension reduction at one strength of the penalty.

    X is standardised inside, and its outliers are capped while fitting. A DataFrame may have
    factors. Parameters not listed here are those of `ppmsdr.ppm`.

    Parameters
    ----------
    n_components : int
        The number of directions. If the fit has fewer, so has the output, with a warning.
    alpha : float
        λ, for standardised X. `PrincipalMachineCV` chooses it from the data.
    loss : str
        ``"auto"`` is ``"wlogit"`` for two classes and ``"lssvm"`` otherwise. Three classes or
        more get one machine each, against the rest.
    margins : {"none", "rank"}
        ``"rank"`` fits on normal scores, so that no increasing transform of a feature matters.

    Attributes
    ----------
    components_ : array, n_components_ × p
        The directions in the units of X: the output is ``(X - mean_) @ components_.T``. With rank
        margins, X stands for its normal scores. ``components_ * scale_`` has orthonormal rows.
    mean_, scale_ : arrays of length p
    eigenvalues_ : array of length n_components_
    support_, feature_importances_ : arrays of length p
    knots_ : array or None
        With rank margins, at most 1000 values of each selected feature.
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

    _: KW_ONLY
    alpha: float = 0.05

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Estimate the directions from X, n × p, and a vector y of numbers or class labels."""
        with self._fitting(X, y, weights=sample_weight) as call:
            self._keep_fit(reduce_dimension(call))
        return self


@dataclass(eq=False, repr=False)
class PrincipalMachineCV(_Machine, Searching, home="ppmsdr.estimators"):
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
        ``"best"`` chooses as `ppmsdr.ppm_tune` does. ``"1se"`` is its ``lambda_1se``.
    random_state : int, NumPy generator or None
        Shuffles the folds.
    n_jobs : int, optional
    verbose : bool

    Attributes
    ----------
    alpha_ : float
    alphas_ : array
    cv_results_ : dict
        As in ``GridSearchCV``, with the standard error in ``sem_test_score``. A candidate that is
        empty in a fold scores NaN.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> machine = PrincipalMachineCV(n_components=2).fit(X, y)
    >>> machine.response_, machine.transform(X).shape
    ('classes', (178, 2))
    """

    _: KW_ONLY
    alphas: Any = 20
    alpha_min_ratio: float | None = None
    cv: Any = 5
    rule: str = "best"
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    def fit(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Any:
        """Choose alpha, then fit all rows. `groups` and `params` go to the splitter."""
        with self._fitting(X, y, weights=sample_weight) as call:
            fit = reduce_dimension(call, self._search(call, groups, params))
            self._keep_fit(fit)
            self._record(cast(Scores, fit.scores))
            self.alpha_ = fit.alpha
        return self

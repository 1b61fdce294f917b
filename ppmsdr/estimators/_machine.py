"""Principal machines as transformers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

from .._help import documented
from .._machines.fit import ppm
from .._machines.model.formula import Loss
from .._search.search import Scores
from .._types import RandomState
from ._base import Projector, Searching
from ._reduction import Reduced, reduce_dimension


@dataclass(eq=False, repr=False)
class _Machine(Projector):
    """The parameters of the machines, other than the strength of the penalty."""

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
        self.loss_ = fit.loss
        self.response_ = fit.response
        self.n_iter_ = fit.n_iter


@documented
@dataclass(eq=False, repr=False)
class PrincipalMachine(_Machine, home="ppmsdr.estimators"):
    """Sparse supervised dimension reduction at one strength of the penalty.

    This is `ppmsdr.ppm` as a transformer. X is standardised inside, and its outliers are capped
    while fitting. A DataFrame may have factors. ``components_ * scale_`` has orthonormal rows.

    Parameters
    ----------
    n_components : int, default=2
        The number of directions. If the fit has fewer, so has the output, with a warning.
    loss : str or Loss, default="auto"
        Any that `ppmsdr.ppm` takes. "auto" is "wlogit" for two classes and "lssvm" otherwise. Three
        classes or more get one machine each, against the rest.
    {response} {margins} {penalty} {H} {C} {gamma} {solver} {max_iter} {tol}
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    {penalty_factor} {l1_ratio}
    alpha : float, default=0.05
        The strength λ of the penalty, for standardised X. `PrincipalMachineCV` chooses it.

    Attributes
    ----------
    {fit.components_} {fit.n_components_}
    eigenvalues_ : array
        The variance of the machines' scores along each direction. Under R's solver, the
        eigenvalues of its working matrix.
    {fit.support_} {fit.feature_importances_} {fit.mean_} {fit.scale_}
    {fit.knots_} {fit.loss_} {fit.response_} {fit.n_iter_}
    {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Li, Artemiou and Li (2011). Principal support vector machines. doi:10.1214/11-AOS932.

    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.

    Shin, Wu, Zhang and Liu (2017). Weighted principal machines. doi:10.1093/biomet/asw057.

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> from ppmsdr.estimators import PrincipalMachine
    >>> X = load_boston()
    >>> y = X.pop("medv")
    >>> machine = PrincipalMachine(n_components=2, alpha=1.0).fit(X, y)
    >>> list(X.columns[machine.get_support()]), machine.transform(X).shape
    (['rm', 'tax', 'ptratio', 'lstat'], (506, 2))
    """

    _: KW_ONLY
    alpha: float = 0.05

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Estimate the directions.

        Parameters
        ----------
        {X} {y}
        sample_weight : vector of length n, optional
            How many rows each one stands for.

        Returns
        -------
        object
            The fitted estimator.
        """
        with self._fitting(X, y, weights=sample_weight) as call:
            self._keep_fit(reduce_dimension(call))
        return self


@documented
@dataclass(eq=False, repr=False)
class PrincipalMachineCV(_Machine, Searching, home="ppmsdr.estimators"):
    """A `PrincipalMachine` whose alpha is chosen by held-out distance correlation.

    This is `ppmsdr.ppm_tune` as a transformer. Classes are scored as one-hot labels, and a
    candidate that is empty in a fold scores NaN.

    Parameters
    ----------
    n_components : int, default=2
        The number of directions. If the fit has fewer, so has the output, with a warning.
    loss : str or Loss, default="auto"
        Any that `ppmsdr.ppm` takes. "auto" is "wlogit" for two classes and "lssvm" otherwise. Three
        classes or more get one machine each, against the rest.
    {response} {margins} {penalty} {H} {C} {gamma} {solver} {max_iter} {tol}
    group : a label for each column, or a mapping from some names, optional
        Columns with the same label enter or leave together.
        R's solver does not take it.
    {penalty_factor} {l1_ratio}
    alphas : int or vector, default=20
        The candidates for λ, or how many to space down from the smallest that selects nothing.
    {alpha_min_ratio}
    cv : int, splitter or iterable of (train, test) indices, default=5
        A number gives shuffled folds, stratified for classes, and fewer if rows are scarce.
    {rule} {random_state} {n_jobs} {verbose}

    Attributes
    ----------
    {fit.alpha_} {fit.alphas_} {fit.cv_results_} {fit.components_}
    {fit.n_components_}
    eigenvalues_ : array
        The variance of the machines' scores along each direction. Under R's solver, the
        eigenvalues of its working matrix.
    {fit.support_} {fit.feature_importances_} {fit.mean_} {fit.scale_}
    {fit.knots_} {fit.loss_} {fit.response_} {fit.n_iter_}
    {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Shin and Artemiou (2017). Penalised principal machines. doi:10.1016/j.csda.2016.12.003.

    Székely, Rizzo and Bakirov (2007). Distance correlation. doi:10.1214/009053607000000505.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from ppmsdr.estimators import PrincipalMachineCV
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
        """Choose alpha, and then fit all rows.

        Parameters
        ----------
        {X} {y}
        groups : vector of length n, optional
            The labels that a splitter such as ``GroupKFold`` needs.
        sample_weight : vector of length n, optional
            How many rows each one stands for.
        {params}

        Returns
        -------
        object
            The fitted estimator.
        """
        with self._fitting(X, y, weights=sample_weight) as call:
            fit = reduce_dimension(call, self._search(call, groups, params))
            self._keep_fit(fit)
            self._record(cast(Scores, fit.scores))
            self.alpha_ = fit.alpha
        return self

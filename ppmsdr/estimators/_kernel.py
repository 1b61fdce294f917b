"""ppm_kernel as a transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._help import documented
from .._input.arguments import integer
from .._machines.model.formula import Loss
from .._nonlinear.fit import kernel_result, ppm_kernel
from .._types import Floats, RandomState
from ._base import Selecting


@documented
@dataclass(eq=False, repr=False)
class KernelPrincipalMachine(Selecting, home="ppmsdr.estimators"):
    """Nonlinear supervised dimension reduction.

    This is `ppmsdr.ppm_kernel` as a transformer.

    Parameters
    ----------
    {n_components} {loss}
    alpha : float, optional
        The ridge. If it is left out, cross-validation chooses it.
    {bandwidth} {select} {response} {H} {C} {random_state} {n_jobs} {verbose}

    Attributes
    ----------
    result_ : PPMKernel
        The whole result.
    {fit.n_components_} {fit.support_}
    feature_importances_ : array of length p
        Each feature's share of the fit's squared gradient.
    {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Li, Artemiou and Li (2011). Principal support vector machines. doi:10.1214/11-AOS932.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from ppmsdr.estimators import KernelPrincipalMachine
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> scores = KernelPrincipalMachine(1).fit_transform(X, y)[:, 0]
    >>> bool(((scores > 0) == y).all())
    True
    """

    n_components: int = 2
    _: KW_ONLY
    loss: str | Loss = "lssvm"
    alpha: float | None = None
    bandwidth: float | None = None
    select: bool = True
    response: str = "auto"
    H: int = 10
    C: float = 1.0
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    _function = ppm_kernel

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Choose the kernel, and estimate the directions.

        Parameters
        ----------
        {X} {y} {sample_weight}

        Returns
        -------
        object
            The fitted estimator.
        """
        with self._fitting(X, y, weights=sample_weight, lambda_=self.alpha) as call:
            wanted = integer("n_components", self.n_components, 1)
            fit = kernel_result(call)
            self.result_ = fit
            self._columns = fit.preparation.columns
            self.feature_importances_ = fit.relevance.to_numpy()
            self.support_ = self.feature_importances_ > 0
            self.n_components_ = min(wanted, fit.rank)
            self._n_features_out = self.n_components_
        return self

    def transform(self, X: Any) -> Floats:
        """Map rows to their nonlinear scores.

        Parameters
        ----------
        {X}

        Returns
        -------
        array, rows × directions
            The scores.
        """
        x = self._new_rows(X)
        return self.result_._scores(x)[:, : self.n_components_]

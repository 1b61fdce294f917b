"""ppm_auto as a regressor and as a classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from .._auto.fit import auto_result, ppm_auto
from .._help import documented
from .._input.arrays import as_floats
from .._input.censoring import concordance
from .._input.matrix import CodedMatrix
from .._input.rows import require_same_rows
from .._input.survival import as_surv
from .._types import Floats, RandomState
from ._base import Classifying, Projector


@documented
@dataclass(eq=False, repr=False)
class _Automatic(Projector):
    """The parameters of ppm_auto, and what the regressor and the classifier share."""

    n_components: int | None = None
    _: KW_ONLY
    level: float = 0.05
    keep: Any = None
    group: Any = None
    margins: str = "none"
    n_fold: int = 5
    borrow: bool = True
    random_state: RandomState = 0
    n_jobs: int | None = None
    verbose: bool = False

    _function = ppm_auto
    _takes_gaps = True
    # As for a splitter of groups, they are wanted whenever they are there.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _new_rows(self, X: Any) -> CodedMatrix:
        check_is_fitted(self)
        return self.result_._read(self._validated(X, reset=False), "X")

    def _fit(self, X: Any, y: Any, response: str, **rows: Any) -> Any:
        """Run ppm_auto. `rows` are its arguments that have a value for each row."""
        with self._fitting(X, y, d=self.n_components, response=response, **rows) as call:
            self.result_ = auto_result(call)
            if response == "continuous" and self.result_.classes is not None:
                raise TypeError("y must be numeric. PrincipalMachineClassifier takes categories.")
            self._keep(self.result_._reduction, self.result_.strength.to_numpy())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict y.

        Parameters
        ----------
        {X}

        Returns
        -------
        array of length n
            The classifier's most probable class, or the regressor's mean of y or survival time.
        """
        x = self._new_rows(X)
        return self.result_._predict(x)


@documented
class PrincipalMachineRegressor(RegressorMixin, _Automatic, home="ppmsdr.estimators"):
    """Regression on a few predictors and directions that it chooses itself.

    This is `ppmsdr.ppm_auto` for a numeric y or censored times. It also transforms, to scores with
    variance 1. X may have factors and missing values.

    Parameters
    ----------
    n_components : int, optional
        The number of directions, if you know it.
    {level} {keep} {group} {margins} {n_fold} {borrow} {random_state} {n_jobs} {verbose}

    Attributes
    ----------
    {fit.result_} {fit.components_} {fit.n_components_} {fit.eigenvalues_}
    {fit.support_} {fit.feature_importances_} {fit.mean_} {fit.scale_}
    {fit.knots_} {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Benjamini and Gavrilov (2009). Forward selection that controls the false discovery rate.
    Annals of Applied Statistics 3, 179–198.

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> from ppmsdr.estimators import PrincipalMachineRegressor
    >>> X = load_boston()
    >>> y = X.pop("medv")
    >>> PrincipalMachineRegressor().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.75
    True
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, counts: Any = None
    ) -> Any:
        """Choose the predictors and the dimension, and fit the link.

        Parameters
        ----------
        {X}
        y : vector of length n
            Numbers, or ``Surv(time, event)``. Rows with none are left out.
        {sample_weight} {groups} {counts}

        Returns
        -------
        object
            The fitted estimator.
        """
        return self._fit(X, y, "continuous", weights=sample_weight, clusters=groups, counts=counts)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """Give the survival curves, if y was ``Surv(time, event)``.

        Parameters
        ----------
        {X}
        times : vector
            The times at which the survival curves are read.

        Returns
        -------
        array, rows × times
            The chance of outliving each time.
        """
        x = self._new_rows(X)
        return self.result_._survival(x, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the predictions.

        Parameters
        ----------
        {X}
        y : vector of length n
            Numbers, or ``Surv(time, event)``. Rows with none are left out.
        sample_weight : vector of length n, optional
            How many rows each one stands for.

        Returns
        -------
        float
            R², or the concordance for censored times.
        """
        times = as_surv(y)
        predicted = self.predict(X)
        require_same_rows("y", y, len(np.asarray(y)), X, len(predicted))
        y = as_floats("y", np.ravel(y), cure="") if times is None else times["time"]
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        rows = np.flatnonzero(~np.isnan(y))
        if times is None:
            return r2_score(y[rows], predicted[rows], sample_weight=weights[rows])
        return concordance(predicted[rows], y[rows], times["event"][rows], weights[rows])

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Give prediction intervals.

        Parameters
        ----------
        {X}
        level : float, default=0.9
            The share of new values of y that the intervals should hold.

        Returns
        -------
        array, rows × 2
            The lower and the upper bound.
        """
        x = self._new_rows(X)
        return self.result_._interval(x, level)


@documented
class PrincipalMachineClassifier(Classifying, _Automatic, home="ppmsdr.estimators"):
    """Classification by a few predictors and directions that it chooses itself.

    This is `ppmsdr.ppm_auto` for classes. It also transforms, to scores with variance 1. X may have
    factors and missing values.

    Parameters
    ----------
    n_components : int, optional
        The number of directions, if you know it.
    {level} {keep} {group} {margins} {n_fold} {borrow} {random_state} {n_jobs} {verbose}

    Attributes
    ----------
    {fit.result_} {fit.classes_} {fit.components_} {fit.n_components_}
    {fit.eigenvalues_} {fit.support_} {fit.feature_importances_} {fit.mean_}
    {fit.scale_} {fit.knots_} {fit.n_features_in_} {fit.feature_names_in_}

    References
    ----------
    Benjamini and Gavrilov (2009). Forward selection that controls the false discovery rate.
    Annals of Applied Statistics 3, 179–198.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from ppmsdr.estimators import PrincipalMachineClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PrincipalMachineClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, counts: Any = None
    ) -> Any:
        """Choose the predictors and the dimension, and fit the link.

        Parameters
        ----------
        {X}
        y : vector of length n
            Class labels. Rows with none are left out.
        {sample_weight} {groups} {counts}

        Returns
        -------
        object
            The fitted estimator.
        """
        return self._fit(X, y, "classes", weights=sample_weight, clusters=groups, counts=counts)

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
        x = self._new_rows(X)
        # The fit has not seen a class whose rows all have the weight 0.
        is_fitted_class = np.isin(self.classes_, np.asarray(self.result_.classes))
        probabilities = np.zeros((x.n_rows, len(self.classes_)))
        probabilities[:, is_fitted_class] = self.result_._predictor(x)
        return probabilities

"""What all the estimators share: scikit-learn's conventions for input, state and searches."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .._help import documented
from .._input.arguments import integer
from .._input.call import Call
from .._input.columns import Columns
from .._input.data import Inputs
from .._input.frames import as_pandas
from .._input.matrix import CodedMatrix
from .._input.preparation import Reduction
from .._input.rows import labelled, per_row
from .._input.survival import as_surv
from .._search.folds import Folds, Split
from .._search.grid import check_grid
from .._search.jobs import Jobs
from .._search.search import Scores, Search
from .._types import Floats
from ..storage import Stored

WHOLE_RESPONSES = (
    pd.Series,
    pd.DataFrame,
    pd.api.extensions.ExtensionArray,
    np.ma.MaskedArray,
    list,
)


class Estimator(Stored, BaseEstimator):
    """Turns scikit-learn's parameters and data into a `Call` of one of our functions."""

    _columns: Columns  # of the training data
    _takes_gaps: ClassVar[bool] = False
    _function: ClassVar[Any]  # the public function whose arguments the parameters are

    @contextmanager
    def _fitting(self, X: Any, y: Any, min_rows: int = 2, **arguments: Any) -> Iterator[Call]:
        """Yield the call for a fit. If the fit fails, the estimator is left unfitted."""
        try:
            X = self._validated(X, reset=True, min_rows=min_rows)
            yield self._call(X, y, **arguments)
        except BaseException:
            fitted_attributes = [name for name in vars(self) if name.endswith("_")]
            for name in fitted_attributes:
                delattr(self, name)
            raise

    def _call(self, X: Any, y: Any, **arguments: Any) -> Call:
        """Join the parameters, the data and any further arguments."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = as_pandas(y)
        # scikit-learn's conversion would lose the labels, categories or gaps that these have.
        is_kept_whole = isinstance(y, WHOLE_RESPONSES) or as_surv(y) is not None
        if not is_kept_whole:
            y = column_or_1d(np.asarray(y), warn=True)

        arguments = self.get_params(deep=False) | {"x": X, "y": self._response(X, y)} | arguments
        if "random_state" in arguments and arguments["random_state"] is None:
            # For our functions None means R's stream, and for scikit-learn NumPy's.
            arguments["random_state"] = check_random_state(None)
        return Call(type(self)._function, arguments)

    def _response(self, X: Any, y: Any) -> Any:
        """Return y as the function is to get it."""
        return y

    def _new_rows(self, X: Any) -> CodedMatrix:
        """Check and code the rows that are to be transformed or predicted."""
        check_is_fitted(self)
        in_use = getattr(self, "support_", True)
        return self._columns.code_matrix(self._validated(X, reset=False), "X", in_use=in_use)

    def _validated(self, X: Any, reset: bool, min_rows: int = 1) -> Any:
        """Record or compare the features, as scikit-learn asks, and check an array in its way.

        A table gets our checks alone, which name the column at fault and let factors in.
        """
        X = as_pandas(X)
        has_factors = not reset and bool(self._columns.levels)
        has_our_checks = isinstance(X, pd.DataFrame | np.ma.MaskedArray) or has_factors
        if not has_our_checks and _holds_text(X):
            raise TypeError(
                "X is an array that holds text, and only a DataFrame can have factors. In a "
                'pipeline, call set_output(transform="pandas").'
            )
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=has_our_checks,
            dtype=np.float64,
            ensure_min_samples=min_rows,
            ensure_all_finite="allow-nan" if self._takes_gaps else True,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self._takes_gaps
        return tags


def _holds_text(X: Any) -> bool:
    is_objects = getattr(X, "dtype", None) == np.dtype(object)
    return is_objects and any(isinstance(value, str) for value in X.flat)


class Searching(Estimator):
    """An estimator that cross-validates, with `alphas`, `alpha_min_ratio`, `cv` and `rule`."""

    alphas: Any
    alpha_min_ratio: float | None
    cv: Any
    # It is the splitter, and not `fit`, that asks for groups.
    __metadata_request__fit: ClassVar = {"groups": UNUSED}

    def _search(self, call: Call, groups: Any, params: dict[str, Any]) -> Search:
        """Set up the grid, the folds and the jobs. `params` are further metadata of the fit."""
        names = ("alphas", "alphas", "alpha_min_ratio")
        if isinstance(self.alphas, Real):  # A single number is how many candidates there are.
            grid = check_grid(None, self.alphas, self.alpha_min_ratio, names=names)
        else:
            grid = check_grid(self.alphas, 1, self.alpha_min_ratio, names=names)

        if groups is not None:
            params = params | {"groups": groups}
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).splitter.split
        return Search(grid, self._folds(call, params), call.options(Jobs))

    def _folds(self, call: Call, split_params: dict[str, Any]) -> Folds:
        """Let a splitter make the folds, or else leave it to the search to draw so many."""
        cv = 5 if self.cv is None else self.cv
        if not isinstance(cv, Real):
            inputs = call.options(Inputs)
            rows = np.arange(len(inputs.x))
            pairs = check_cv(cv).split(inputs.x, np.ravel(inputs.y), **split_params)
            return Folds(given=[Split(rows[test], len(rows), rows[train]) for train, test in pairs])
        if split_params:
            names = ", ".join(split_params)
            raise ValueError(f"{names} needs a splitter that uses it. Set cv=GroupKFold(), say.")
        return call.options(Folds, count=integer("cv", cv, 2))

    def _record(self, scores: Scores) -> None:
        """Keep the scores of the candidates, under the names that ``GridSearchCV`` uses."""
        self.alphas_ = scores.grid
        self.cv_results_ = {
            "param_alpha": scores.grid,
            **{f"split{k}_test_score": column for k, column in enumerate(scores.by_fold.T)},
            "mean_test_score": scores.mean,
            "std_test_score": scores.by_fold.std(axis=1),
            "sem_test_score": scores.standard_error,
        }

    def get_metadata_routing(self) -> MetadataRouter:
        """Send ``groups`` to the splitter, as ``LassoCV`` does.

        Returns
        -------
        MetadataRouter
            The routing that scikit-learn follows.
        """
        to_split = MethodMapping().add(caller="fit", callee="split")
        # Before scikit-learn 1.9, a pipeline asks for this method and not for `fit`.
        to_split.add(caller="fit_transform", callee="split")
        splitter = check_cv(self.cv if hasattr(self.cv, "split") else None)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(splitter=splitter, method_mapping=to_split)


class Classifying(ClassifierMixin):
    """A classifier whose y may be categorical, and may have missing labels."""

    def _response(self, X: Any, y: Any) -> Any:
        """Set ``classes_`` to the sorted labels, and return y with its categories in that order.

        Labels that are fractions raise an error, since scikit-learn reads them as a regression.
        """
        labels = per_row("y", y, X, len(X))
        if isinstance(labels.dtype, pd.CategoricalDtype):
            unordered = pd.Series(labels).cat.as_unordered()
            # Unlike a plain sort, this can order labels of mixed types.
            _, categories = pd.factorize(unordered.cat.categories.to_numpy(), sort=True)
            labels = unordered.cat.reorder_categories(np.asarray(categories))
            y = labels
        _, self.classes_ = labelled("y", labels[~np.asarray(pd.isna(labels))])
        if self.classes_.dtype.kind == "f":
            check_classification_targets(self.classes_)
        return y

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the predictions.

        Parameters
        ----------
        X : array or DataFrame, n × p
            The features.
        y : vector of length n
            Class labels. Rows with none are left out.
        sample_weight : vector of length n, optional
            The weight of each row.

        Returns
        -------
        float
            The share of the rows that are classified rightly.
        """
        predicted = self.predict(X)
        labels = np.asarray(per_row("y", y, X, len(predicted), missing=True), object)
        is_known = ~pd.isna(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_known]
        return float(np.average(predicted[is_known] == labels[is_known], weights=weights))


class Selecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A transformer that uses only some features."""

    support_: Any

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Say which features are selected.

        Parameters
        ----------
        indices : bool, default=False
            Whether to give their positions, and not a mask.

        Returns
        -------
        array
            The mask or the positions.
        """
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()


@documented
class Projector(Selecting):
    """A transformer whose scores come from a Reduction."""

    def _keep(self, reduction: Reduction, eigenvalues: Floats) -> None:
        """Keep a reduction, and show its parts as fitted attributes."""
        preparation = reduction.preparation
        self._reduction = reduction
        self._columns = preparation.columns
        self.support_ = preparation.support
        self.mean_ = preparation.mean
        self.scale_ = preparation.unit
        self.knots_ = None if preparation.knots is None else preparation.knots.values
        self.components_ = reduction.components
        self.eigenvalues_ = eigenvalues
        self.n_components_ = len(reduction.components)
        self._n_features_out = self.n_components_

    def transform(self, X: Any) -> Floats:
        """Project rows on the directions.

        Parameters
        ----------
        {X}

        Returns
        -------
        array, rows × directions
            The scores.
        """
        x = self._new_rows(X)
        return self._reduction(x)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the squared standardised loadings, weighted by eigenvalue."""
        check_is_fitted(self)
        shares = self._columns.total(self.eigenvalues_ @ np.square(self.components_ * self.scale_))
        return shares / (shares.sum() or 1)

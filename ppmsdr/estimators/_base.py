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


class Estimator(Stored, BaseEstimator):
    _columns: Columns  # of the training data
    _fills: ClassVar = False  # whether it takes missing values
    _function: ClassVar[Any]  # the public function whose arguments the parameters are

    @contextmanager
    def _fitting(self, X: Any, y: Any, least: int = 2, **more: Any) -> Iterator[Call]:
        """The call that does the fit. If it fails, the estimator is left unfitted."""
        try:
            yield self._call(self._validated(X, True, least), y, **more)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    def _call(self, X: Any, y: Any, **more: Any) -> Call:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = as_pandas(y)
        if (
            not isinstance(
                y,
                pd.Series
                | pd.DataFrame
                | pd.api.extensions.ExtensionArray
                | np.ma.MaskedArray
                | list,
            )
            and as_surv(y) is None
        ):
            y = column_or_1d(np.asarray(y), warn=True)
        arguments = self.get_params(deep=False) | {"x": X, "y": self._response(X, y)} | more
        if arguments.get("random_state", 0) is None:
            arguments["random_state"] = check_random_state(None)
        return Call(type(self)._function, arguments)

    def _response(self, X: Any, y: Any) -> Any:
        return y

    def _new_rows(self, X: Any) -> CodedMatrix:
        check_is_fitted(self)
        in_use = getattr(self, "support_", True)
        return self._columns.code_matrix(self._validated(X, reset=False), "X", in_use=in_use)

    def _validated(self, X: Any, reset: bool, least: int = 2) -> Any:
        """A table gets our checks alone, which name the column at fault and let factors in."""
        X = as_pandas(X)
        ours = isinstance(X, pd.DataFrame | np.ma.MaskedArray) or (
            not reset and self._columns.levels
        )
        if (
            not ours
            and getattr(X, "dtype", None) == np.dtype(object)
            and any(isinstance(v, str) for v in X.flat)
        ):
            raise TypeError(
                "X is an array that holds text, and only a DataFrame can have factors. In a "
                'pipeline, call set_output(transform="pandas").'
            )
        finite = "allow-nan" if self._fills else True
        options = {
            "dtype": np.float64,
            "ensure_min_samples": least if reset else 1,
            "ensure_all_finite": finite,
        }
        return validate_data(self, X, reset=reset, skip_check_array=bool(ours), **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.allow_nan = True, self._fills
        return tags


class Searching(Estimator):
    """An estimator with `alphas`, `alpha_min_ratio`, `cv` and `rule`."""

    alphas: Any
    alpha_min_ratio: float | None
    cv: Any
    # It is the splitter, and not `fit`, that asks for groups.
    __metadata_request__fit: ClassVar = {"groups": UNUSED}

    def _search(self, call: Call, groups: Any, params: dict[str, Any]) -> Search:
        inputs, alphas, cv = call.options(Inputs), self.alphas, 5 if self.cv is None else self.cv
        given, count = (None, alphas) if isinstance(alphas, Real) else (alphas, 1)
        grid = check_grid(
            given,
            count,
            self.alpha_min_ratio,
            names=("alphas", "alphas", "alpha_min_ratio"),
        )
        params = params if groups is None else params | {"groups": groups}
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).splitter.split
        if not isinstance(cv, Real):
            rows = np.arange(len(inputs.x))
            splits = check_cv(cv).split(inputs.x, np.ravel(inputs.y), **params)
            folds = Folds(
                given=[Split(rows[test], len(rows), rows[train]) for train, test in splits]
            )
        elif params:
            raise ValueError(
                f"{', '.join(params)} needs a splitter that uses it. Set cv=GroupKFold(), say."
            )
        else:
            folds = call.options(Folds, count=integer("cv", cv, 2))
        return Search(grid, folds, call.options(Jobs))

    def _record(self, scores: Scores) -> None:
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
    def _response(self, X: Any, y: Any) -> Any:
        """scikit-learn takes ``classes_`` to be sorted, and refuses fractions."""
        labels = per_row("y", y, X, len(X))
        if isinstance(labels.dtype, pd.CategoricalDtype):
            labels = pd.Series(labels).cat.as_unordered()
            y = labels = labels.cat.reorder_categories(
                np.asarray(pd.factorize(labels.cat.categories.to_numpy(), sort=True)[1])
            )
        self.classes_ = labelled("y", labels[~np.asarray(pd.isna(labels))])[1]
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
        known = ~pd.isna(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == labels[known], weights=weights))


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
        self._reduction, self.eigenvalues_, prepared = reduction, eigenvalues, reduction.preparation
        self._columns, self.support_ = prepared.columns, prepared.support
        self.mean_ = prepared.mean
        self.scale_ = prepared.unit
        self.components_ = reduction.components
        self.knots_ = None if prepared.knots is None else prepared.knots.values
        self.n_components_ = self._n_features_out = len(reduction.components)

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
        values = self._new_rows(X)
        return self._reduction(values)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the squared standardised loadings, weighted by eigenvalue."""
        check_is_fitted(self)
        shares = self._columns.total(self.eigenvalues_ @ np.square(self.components_ * self.scale_))
        return shares / (shares.sum() or 1)

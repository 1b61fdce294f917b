"""What all the estimators share: scikit-learn's conventions for input, state and searches."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from .._input.arguments import integer
from .._input.frames import as_pandas
from .._input.rows import labelled, per_row
from .._input.table import Columns
from .._machines.reduction import Reduction, importances
from .._ranks.knots import Knots
from .._search.folds import Folds, Split
from .._search.grid import check_grid
from .._search.jobs import check_jobs
from .._search.search import Scores, Search
from .._types import Floats
from ..storage import Stored


class Estimator(Stored, BaseEstimator):
    _layout: tuple[Any, ...]  # the Columns of the training data

    @contextmanager
    def _fitting(self, X: Any, y: Any, least: int = 2, **more: Any) -> Iterator[dict[str, Any]]:
        """The arguments of a public function. If the fit fails, the estimator is left unfitted."""
        try:
            yield self._arguments(self._validated(X, True, least), y) | more
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    def _arguments(self, X: Any, y: Any) -> dict[str, Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = as_pandas(y)
        if not isinstance(y, pd.Series | pd.DataFrame | pd.Categorical | np.ma.MaskedArray | list):
            y = column_or_1d(np.asarray(y), warn=True)
        arguments = self.get_params(deep=False) | {"x": X, "y": y}
        if arguments.get("random_state", 0) is None:
            arguments["random_state"] = check_random_state(None)
        return arguments

    def _new_rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return Columns(*self._layout).code(self._validated(X, reset=False), "X")

    def _validated(self, X: Any, reset: bool, least: int = 2) -> Any:
        """A table gets our checks alone, which name the column at fault and let factors in."""
        X = as_pandas(X)
        ours = isinstance(X, pd.DataFrame | np.ma.MaskedArray) or (not reset and self._layout[2])
        options = {"dtype": np.float64, "ensure_min_samples": least if reset else 1}
        return validate_data(self, X, reset=reset, skip_check_array=bool(ours), **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Searching(Estimator):
    """An estimator with `alphas`, `alpha_min_ratio`, `cv` and `rule`."""

    cv: Any
    # It is the splitter, and not `fit`, that asks for groups.
    __metadata_request__fit: ClassVar = {"groups": UNUSED}

    def _search(self, arguments: dict[str, Any], groups: Any, params: dict[str, Any]) -> Search:
        X, alphas, cv = arguments["x"], arguments["alphas"], 5 if self.cv is None else self.cv
        given, count = (None, alphas) if isinstance(alphas, Real) else (alphas, 1)
        grid = check_grid(
            given,
            count,
            arguments["alpha_min_ratio"],
            names=("alphas", "alphas", "alpha_min_ratio"),
        )
        params = params if groups is None else params | {"groups": groups}
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).splitter.split
        if not isinstance(cv, Real):
            rows = np.arange(len(X))
            splits = check_cv(cv).split(X, np.ravel(arguments["y"]), **params)
            folds = Folds(given=[Split(rows[test], len(X), rows[train]) for train, test in splits])
        elif params:
            raise ValueError(
                f"{', '.join(params)} needs a splitter that uses it. Set cv=GroupKFold(), say."
            )
        else:
            folds = Folds(integer("cv", cv, 2), arguments["random_state"])
        return Search(grid, folds, check_jobs(arguments["n_jobs"], arguments["verbose"]))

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
        """`groups` goes to the splitter, as in ``LassoCV``."""
        to_split = MethodMapping().add(caller="fit", callee="split")
        splitter = check_cv(self.cv if hasattr(self.cv, "split") else None)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(splitter=splitter, method_mapping=to_split)


def class_labels(arguments: dict[str, Any]) -> np.ndarray:
    """The classes in y. As in scikit-learn, fractions are refused."""
    classes = labelled("y", per_row("y", arguments["y"], arguments["x"], len(arguments["x"])))[1]
    if classes.dtype.kind == "f":
        check_classification_targets(classes)
    return classes


class Selecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A transformer that uses only some features."""

    support_: Any

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the selected features, or their indices."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()


class Projector(Selecting):
    """A transformer whose scores come from a Reduction."""

    scale_: Floats
    knots_: Any
    _knot_scores: Any
    eigenvalues_: Floats

    def _keep(self, reduction: Reduction) -> None:
        self._layout, self.support_ = tuple(reduction.columns), reduction.support
        self.mean_, self.components_ = reduction.mean, reduction.components
        self.knots_, self._knot_scores = reduction.knots or (None, None)
        self.n_components_ = self._n_features_out = len(reduction.components)

    def transform(self, X: Any) -> Floats:
        """Project rows on the directions, giving n × ``n_components_`` scores."""
        values = self._new_rows(X)
        knots = None if self.knots_ is None else Knots(self.knots_, self._knot_scores)
        return Reduction(
            Columns(*self._layout), self.support_, self.mean_, self.components_, knots
        )(values)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the squared standardised loadings, weighted by eigenvalue."""
        check_is_fitted(self)
        return importances(
            self.components_ * self.scale_, self.eigenvalues_, Columns(*self._layout)
        )

"""What the estimators that tune themselves share: candidates, folds and `cv_results_`."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._arguments import choice, given_grid, integer, relative_grid
from .._cross_validation import Scores
from .._folds import Split, drawn_folds, splits_of, stratified_folds
from .._types import Floats, Indices

RULES = {"best": 0, "1se": 1}


def candidates(estimator: Any, shape: tuple[int, ...]) -> tuple[Floats | None, Floats]:
    """The grid if it was given, and else its values relative to the largest useful one."""
    if isinstance(estimator.alphas, Real):
        names = ("alphas", "alpha_min_ratio")
        return None, relative_grid(estimator.alphas, estimator.alpha_min_ratio, shape, names)
    return given_grid("alphas", estimator.alphas), np.empty(0)


def splits_for(
    estimator: Any, X: Floats, y: Any, groups: Any, classes: Indices | None, most_folds: int
) -> list[Split]:
    """A number of folds is drawn here, so that the folds do not depend on the classes' names."""
    if estimator.cv is not None and not isinstance(estimator.cv, Real):
        rows = np.arange(len(X))
        splitter = check_cv(estimator.cv)
        return [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if groups is not None:
        raise ValueError("groups needs a splitter that uses them. Set cv=GroupKFold(), say.")
    count = max(min(integer("cv", 5 if estimator.cv is None else estimator.cv, 2), most_folds), 2)
    if classes is None:
        return splits_of(drawn_folds(len(X), count, estimator.random_state))
    return splits_of(stratified_folds(classes, count, estimator.random_state))


def standard_errors(estimator: Any) -> int:
    """How far below the best score the chosen candidate may be."""
    return RULES[choice("rule", estimator.rule, RULES)]


def cv_results(grid: Floats, scores: Scores) -> dict[str, Floats]:
    return {
        "param_alpha": grid,
        **{f"split{k}_test_score": column for k, column in enumerate(scores.by_fold.T)},
        "mean_test_score": scores.mean,
        "std_test_score": scores.by_fold.std(axis=1),
        "sem_test_score": scores.standard_error,
    }

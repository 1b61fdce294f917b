"""scikit-learn's `alphas`, `cv` and `cv_results_`, to and from the search."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._input.arguments import choice, integer
from .._search.folds import Folds, Split
from .._search.grid import check_grid
from .._search.jobs import check_jobs
from .._search.search import Scores, Search
from .._types import Floats

RULES = {"best": 0, "1se": 1}


def search_of(estimator: Any, X: Floats, y: Any, groups: Any) -> tuple[Search, int]:
    """The search, and how many standard errors below the best its choice may be."""
    alphas, cv = estimator.alphas, 5 if estimator.cv is None else estimator.cv
    given, count = (None, alphas) if isinstance(alphas, Real) else (alphas, 1)
    grid = check_grid(
        given, count, estimator.alpha_min_ratio, names=("alphas", "alphas", "alpha_min_ratio")
    )
    if not isinstance(cv, Real):
        rows, splits = np.arange(len(X)), check_cv(cv).split(X, y, groups)
        folds = Folds(given=[Split(rows[test], len(X), rows[train]) for train, test in splits])
    elif groups is None:
        folds = Folds(integer("cv", cv, 2), estimator.random_state)
    else:
        raise ValueError("groups needs a splitter that uses them. Set cv=GroupKFold(), say.")
    search = Search(grid, folds, check_jobs(estimator.n_jobs, estimator.verbose))
    return search, RULES[choice("rule", estimator.rule, RULES)]


def cv_results(scores: Scores) -> dict[str, Floats]:
    return {
        "param_alpha": scores.grid,
        **{f"split{k}_test_score": column for k, column in enumerate(scores.by_fold.T)},
        "mean_test_score": scores.mean,
        "std_test_score": scores.by_fold.std(axis=1),
        "sem_test_score": scores.standard_error,
    }

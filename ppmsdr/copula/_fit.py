"""coda: one fit."""

from typing import Any

import numpy as np

from .._input.arguments import number
from .._input.call import Call
from .._input.names import names_checked
from .._search.grid import Grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Scores, Search
from ._model import MIN_CLASS_ROWS, Discriminant, TwoClasses, check_problem
from ._results import CODAResult
from ._search import MIN_TUNING_ROWS, dealt_folds, fit_result, tuned

# With this many rows for each feature, the training rows give a fair slope for the log-odds.
ROWS_PER_FEATURE = 5
# With fewer rows, so many folds calibrate the fit at a given λ.
CALIBRATION_FOLDS = 5
# Without a λ, the search has the size of coda_tune's default one.
TUNING_FOLDS = 10
TUNING_CANDIDATES = 40


@names_checked
def coda(
    x: Any,
    y: Any,
    lambda_: float | None = None,
    margins: str = "rank",
    correlation: str = "spearman",
    projection: str = "clip",
    nu: float | None = None,
    priors: Any = None,
) -> CODAResult:
    """Fit copula discriminant analysis: sparse LDA after an increasing map of each feature.

    With Δ the difference of the mapped class means and S their pooled covariance, β minimises::

        ½ βᵀSβ + (ν/2)(βᵀΔ − 1)² + λ Σ_j sd_j |β_j|

    The log-odds are calibrated on held-out rows. With a given λ that is needed only below five rows
    for each feature, and is possible only with three rows of each class.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The features, which are numbers in any units.
    y : vector of length n
        Any two labels.
    lambda_ : float, optional
        The strength of the penalty. If it is left out, 10-fold cross-validation chooses it, which
        `coda_tune` shows and controls.
    margins : {"rank", "moment", "none"}, default="rank"
        How the maps are estimated. "moment" is the published estimator. "none" with Pearson's
        correlation is sparse LDA on x itself.
    correlation : {"spearman", "kendall", "pearson"}, default="spearman"
        The correlation within each class. Only Pearson's takes more than 10,000 features.
    projection : {"clip", "maxnorm"}, default="clip"
        How a matrix of rank correlations is made semidefinite.
    nu : float, optional
        The weight ν. If it is left out it is the product of the two classes' shares. Infinity gives
        ROAD, where βᵀΔ = 1.
    priors : pair or mapping, optional
        The class probabilities in prediction. If they are left out they are the shares in y.

    Returns
    -------
    CODAResult
        The classifier.

    References
    ----------
    Han, Zhao and Liu (2013). Copula discriminant analysis. JMLR 14, 629–671.

    Examples
    --------
    >>> from ppmsdr import coda, load_wdbc
    >>> wdbc = load_wdbc()
    >>> fit = coda(wdbc.drop(columns="diagnosis"), wdbc["diagnosis"], lambda_=0.2)
    >>> fit.selected_names
    ['concave_points_mean', 'perimeter_worst', 'concave_points_worst']
    >>> fit.predict(wdbc.tail(2)).tolist()
    ['M', 'B']
    """
    call = Call(coda, locals())
    lambda_ = None if lambda_ is None else number("lambda_", lambda_)
    problem = check_problem(call, MIN_CLASS_ROWS)
    can_hold_out = problem.smaller_class_size >= MIN_TUNING_ROWS
    if lambda_ is None and not can_hold_out:
        raise ValueError(
            f"Choosing lambda_ takes {MIN_TUNING_ROWS} rows of each class. Give a lambda_."
        )
    needs_calibration = len(problem.distinct) < ROWS_PER_FEATURE * problem.x.values.shape[1]
    with one_blas_thread():
        model = Discriminant(problem)
        if lambda_ is None:
            scores = _cross_validate(problem, model, Grid(count=TUNING_CANDIDATES), TUNING_FOLDS)
            lambda_ = scores.choose()
        elif needs_calibration and can_hold_out:
            grid = Grid(given=np.array([lambda_]))
            scores = _cross_validate(problem, model, grid, CALIBRATION_FOLDS)
        else:
            scores = None
        return fit_result(problem, model, lambda_, scores, call.text())


def _cross_validate(problem: TwoClasses, model: Discriminant, grid: Grid, n_folds: int) -> Scores:
    """Score a grid by the Brier score, on folds that need no random numbers."""
    search = Search(grid, dealt_folds(problem, model, n_folds), Jobs())
    return tuned(problem, model, search, measure="brier")

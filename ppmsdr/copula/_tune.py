"""coda_tune: choose λ by cross-validation."""

from typing import Any

from .._help import documented
from .._input.arguments import choice
from .._input.call import Call
from .._input.names import names_checked
from .._search.folds import check_folds, fold_labels
from .._search.grid import check_grid
from .._search.jobs import Jobs, one_blas_thread
from .._search.search import Search
from .._types import RandomState
from ._fit import coda
from ._model import Discriminant, check_problem
from ._results import CODATuneResult
from ._search import MEASURES, MIN_TUNING_ROWS, fit_result, tuned


@names_checked
@documented
def coda_tune(
    x: Any,
    y: Any,
    lambda_: Any = None,
    margins: str = "rank",
    correlation: str = "spearman",
    projection: str = "clip",
    nu: float | None = None,
    priors: Any = None,
    *,
    n_fold: int = 10,
    nlambda: int = 40,
    lambda_min_ratio: float | None = None,
    measure: str = "brier",
    folds: Any = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> CODATuneResult:
    """Choose the λ of `coda` by stratified cross-validation.

    Each fold estimates its own maps and covariance, and `priors` enter the final fit only. Ties go
    to the largest λ.

    Parameters
    ----------
    x : array or DataFrame, n × p
        The features, which are numbers in any units.
    y : vector of length n
        Any two labels.
    lambda_ : vector, optional
        The candidates. Without them a grid runs down from the smallest λ that selects nothing. With
        `nu` that grid has the same fits, under the λ that give them for that ν.
    margins : {"rank", "moment", "none"}, default="rank"
        How the maps are estimated. "moment" is the published estimator. "none" with Pearson's
        correlation is sparse LDA on x itself.
    {correlation} {projection} {nu} {priors}
    n_fold : int, default=10
        The number of folds. It is lowered to the size of the smaller class, which needs 3 rows.
    nlambda : int, default=40
        How many values of λ are tried if none is given. They are evenly spaced in log λ.
    {lambda_min_ratio} {measure}
    folds : vector of length n, optional
        Each row's fold, in place of `n_fold` random ones.
    random_state : int or NumPy generator, optional
        An integer acts as R's ``set.seed``, for this call alone. None continues the stream of
        `ppmsdr.r`, or in an estimator that of NumPy.
    {n_jobs} {verbose}

    Returns
    -------
    CODATuneResult
        The errors, the chosen λ and the fit there.

    References
    ----------
    Han, Zhao and Liu (2013). Copula discriminant analysis. JMLR 14, 629–671.

    Examples
    --------
    >>> from ppmsdr import coda_tune, load_wdbc
    >>> wdbc = load_wdbc()
    >>> cv = coda_tune(wdbc.drop(columns="diagnosis"), wdbc["diagnosis"], random_state=1)
    >>> round(float(cv.error.min()), 2)
    0.02
    """
    call = Call(coda_tune, locals())
    measure = choice("measure", measure, MEASURES)
    jobs = call.options(Jobs)
    problem = check_problem(call, MIN_TUNING_ROWS)
    search = Search(
        grid=check_grid(lambda_, nlambda, lambda_min_ratio),
        folds=check_folds(n_fold, folds, random_state, x, len(problem.positive), min_rows=1),
        jobs=jobs,
    )
    with one_blas_thread():
        model = Discriminant(problem)
        scores = tuned(problem, model, search, measure)
        opt_lambda = scores.choose()
        fit = fit_result(problem, model, opt_lambda, scores, call.text_of_fit(coda, opt_lambda))
        lambda_1se = scores.choose(standard_errors=1)
        call_1se = call.text_of_fit(coda, lambda_1se)
        fit_1se = fit_result(problem, model, lambda_1se, scores, call_1se, warns=False)
    return CODATuneResult(
        opt_lambda=opt_lambda,
        lambda_=scores.grid,
        error=0 - scores.mean,  # Unlike negation, this gives no −0.
        error_se=scores.standard_error,
        lambda_1se=lambda_1se,
        fit=fit,
        fit_1se=fit_1se,
        measure=measure,
        n_fold=len(scores.splits),
        folds=fold_labels(folds, scores.splits),
        fold_error=-scores.by_fold,
        call=call.text(),
    )

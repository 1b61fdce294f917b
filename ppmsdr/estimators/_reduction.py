"""Dimension reduction from raw columns, as the transformers offer it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import choice, integer, number, one_of
from .._input.call import Call, option
from .._input.data import Data
from .._input.preparation import COLUMN_MARGINS, Preparation, Reduction, prepare
from .._machines.arguments import check_settings
from .._machines.fit import solve
from .._machines.model.data import check_data, with_robust_y
from .._machines.model.losses import LOSSES
from .._machines.model.problem import most_directions
from .._machines.model.settings import Settings
from .._machines.solvers.diagnostics import warn_of_fit
from .._machines.solvers.scoring import sparser_lambda
from .._search.search import RULES, Scores, Search
from .._subspace.basis import selection
from .._types import Floats
from ..exceptions import warn


@dataclass
class _ReductionOptions:
    n_components: int = option(2, partial(integer, least=1))
    margins: str = option("none", one_of(*COLUMN_MARGINS))
    alpha: float = option(0.05, number)
    rule: str = option("best", one_of(*RULES))
    loss: Any = "auto"


class Reduced(NamedTuple):
    """A fitted reduction, with what a transformer shows of it."""

    reduction: Reduction
    eigenvalues: Floats
    alpha: float
    loss: str
    response: str
    n_iter: int
    scores: Scores | None  # of the candidates, if a search chose alpha


def reduce_dimension(call: Call, search: Search | None = None) -> Reduced:
    """Standardise the columns, and fit the machines at alpha or at what a search finds."""
    options = call.options(_ReductionOptions)
    data, settings = _checked(call, options.loss)
    preparation, data = prepare(data, options.margins)
    data = with_robust_y(data, settings.loss)
    d = min(options.n_components, most_directions(data, settings))

    alpha = options.alpha
    scores = None
    if search is not None:
        scores = settings.solver.cross_validate(data, settings, d, search, data.target.is_classes)
        choose = sparser_lambda if options.rule == "1se" else settings.solver.best_lambda
        alpha = choose(scores, settings)
    solution = solve(data, settings, alpha)
    warn_of_fit(solution, settings, alpha, None if scores is None else scores.outcomes, "alpha")

    vectors, eigenvalues, rank = solution.directions()
    n_found = min(d, rank)
    if 0 < n_found < min(options.n_components, data.p):
        cause = (
            f"at alpha = {alpha:g}" if rank < d else f'for this y and loss="{settings.loss.name}"'
        )
        warn(f"n_components is {options.n_components}, but the fit has only {n_found} {cause}.")
    return Reduced(
        reduction=_reduction(vectors[:n_found], preparation),
        eigenvalues=eigenvalues[:n_found],
        alpha=alpha,
        loss=settings.loss.name,
        response="classes" if data.target.is_classes else "continuous",
        n_iter=solution.iter,
        scores=scores,
    )


def _checked(call: Call, loss: Any) -> tuple[Data, Settings]:
    """Check the data and the settings. The loss "auto" is lssvm, or for two classes wlogit."""
    is_automatic = isinstance(loss, str) and choice("loss", loss, ["auto", *LOSSES]) == "auto"
    inputs, settings = check_settings(call, LOSSES["lssvm"] if is_automatic else None)
    data = check_data(inputs, settings.loss, any_table=True)
    if data.x.columns.levels and not settings.solver.takes_any_table:
        raise TypeError('R\'s solver takes only numbers: use solver="exact", which takes factors.')
    if is_automatic and data.target.is_classes and data.target.binary:
        # Weighted machines can find more directions in two classes than the one that a cutoff can.
        _, settings = check_settings(call, LOSSES["wlogit"])
        data = Data(data.x, data.target.as_signs(), data.grouping)
    return data, settings


def _reduction(vectors: Floats, preparation: Preparation) -> Reduction:
    """Turn standardised directions into slopes of the predictors that they select."""
    selected = preparation.only(selection(vectors.T, None, preparation.columns))
    return Reduction(selected, np.where(selected.used, vectors / selected.unit, 0))

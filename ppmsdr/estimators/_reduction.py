"""Dimension reduction from raw columns, as the transformers offer it."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import choice, integer, number, one_of
from .._input.call import Call, option
from .._input.data import Data
from .._input.preparation import MARGINS, Reduction, prepare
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


def _is_automatic(name: str, loss: Any) -> bool:
    return isinstance(loss, str) and choice(name, loss, ["auto", *LOSSES]) == "auto"


@dataclass
class _ReductionOptions:
    n_components: int = option(2, partial(integer, least=1))
    margins: str = option("none", one_of(*MARGINS))
    alpha: float = option(0.05, number)
    rule: str = option("best", one_of(*RULES))
    loss: Any = "auto"


class Reduced(NamedTuple):
    reduction: Reduction
    eigenvalues: Floats
    alpha: float
    loss: str
    response: str
    n_iter: int
    scores: Scores | None  # of the candidates, if a search chose alpha


def _checked(call: Call, automatic: bool) -> tuple[Data, Settings]:
    """The `automatic` loss is lssvm, but for two classes."""
    inputs, settings = check_settings(call, LOSSES["lssvm"] if automatic else None)
    data = check_data(inputs, settings.loss, any_table=True)
    if data.x.columns.levels and not settings.solver.takes_any_table:
        raise TypeError('R\'s solver takes only numbers: use solver="exact", which takes factors.')
    if automatic and data.target.is_classes and data.target.binary:
        # Weights give two classes more than the one direction that a cutoff can find.
        signs = Data(data.x, data.target.as_signs(), data.grouping)
        return signs, check_settings(call, LOSSES["wlogit"])[1]
    return data, settings


def reduce_dimension(call: Call, search: Search | None = None) -> Reduced:
    options = call.options(_ReductionOptions)
    data, settings = _checked(call, _is_automatic("loss", options.loss))
    preparation, data = prepare(data, options.margins)
    data, wanted, alpha = with_robust_y(data, settings.loss), options.n_components, options.alpha

    d, scores = min(wanted, most_directions(data, settings)), None
    if search is not None:
        scores = settings.solver.cross_validate(data, settings, d, search, data.target.is_classes)
        choose = sparser_lambda if options.rule == "1se" else settings.solver.best_lambda
        alpha = choose(scores, settings)
    earlier = None if scores is None else scores.outcomes
    solution = warn_of_fit(solve(data, settings, alpha), settings, alpha, earlier, "alpha")
    vectors, values, rank = solution.directions()
    found = min(d, rank)
    if 0 < found < min(wanted, data.p):
        cause = (
            f"at alpha = {alpha:g}" if rank < d else f'for this y and loss="{settings.loss.name}"'
        )
        warn(f"n_components is {wanted}, but the fit has only {found} {cause}.")
    preparation = preparation.only(selection(vectors[:found].T, None, data.x.columns))
    components = np.where(preparation.used, vectors[:found] / preparation.unit, 0)
    response = "classes" if data.target.is_classes else "continuous"
    reduction, loss = Reduction(preparation, components), settings.loss.name
    return Reduced(reduction, values[:found], alpha, loss, response, solution.iter, scores)

"""Dimension reduction from raw columns, as the transformers offer it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import choice, integer, number
from .._input.scaling import standardised
from .._input.table import Columns, steadied
from .._ranks.knots import Knots, knots_of
from .._search.search import RULES, Search
from .._types import Floats, Mask
from ..exceptions import warn
from .arguments import check_settings
from .diagnostics import reported
from .fit import solve
from .model.data import Data, check_data
from .model.losses import LOSSES
from .model.problem import most_directions
from .model.settings import Settings
from .scoring import best_lambda, cross_validate
from .subspace import selection


def checked_for_reduction(arguments: Mapping[str, Any]) -> tuple[Data, Settings]:
    """The loss "auto" is lssvm, but for two classes."""
    loss = arguments["loss"]
    automatic = isinstance(loss, str) and choice("loss", loss, ["auto", *LOSSES]) == "auto"
    settings = check_settings({**arguments, "loss": "lssvm" if automatic else loss})
    data = check_data(arguments, settings.loss, any_table=True)
    if data.x.columns.levels and not settings.solver.minimises_q:
        raise TypeError('R\'s solver takes only numbers: use solver="exact", which takes factors.')
    if automatic and data.is_classes and data.binary:
        # Weights give two classes more than the one direction that a cutoff can find.
        return data.as_signs(), check_settings({**arguments, "loss": "wlogit"})
    return data, settings


def ranked(data: Data) -> tuple[Data, Knots]:
    """With normal scores in place of the numeric columns."""
    values, numeric = np.array(steadied(data.x, 0).values), ~data.x.columns.is_level
    knots = knots_of(values[:, numeric], data.weights)
    values[:, numeric] = knots(values[:, numeric])
    return data.with_values(values), knots


class Reduction(NamedTuple):
    """Scores that are linear in the coded columns, or in the normal scores of the numeric ones."""

    columns: Columns
    support: Mask  # of each predictor
    mean: Floats
    components: Floats  # directions × coded columns
    knots: Knots | None  # of the numeric predictors in the support

    def __call__(self, values: Floats, bounds: Floats | None = None) -> Floats:
        """With `bounds`, each column is capped first."""
        used = self.support[self.columns.owners]
        values = values[:, used]
        if self.knots is not None:
            numeric = ~self.columns.is_level[used]
            values[:, numeric] = self.knots(values[:, numeric])
        values = values if bounds is None else values.clip(*bounds[:, used])
        return (values - self.mean[used]) @ self.components[:, used].T


def knots_among(knots: Knots | None, support: Mask, columns: Columns) -> Knots | None:
    used = support[columns.owners][~columns.is_level]
    return None if knots is None else Knots(knots.values[used], knots.scores[used])


def reduce_dimension(
    arguments: Mapping[str, Any], search: Search | None = None
) -> tuple[Reduction, dict[str, Any], Any]:
    """The map, a transformer's other attributes, and the scores if a `search` chose its alpha."""
    wanted = integer("n_components", arguments["n_components"], 1)
    by_ranks = choice("margins", arguments["margins"], ("none", "rank")) == "rank"
    data, settings = checked_for_reduction(arguments)
    data, knots = ranked(data) if by_ranks else (data, None)
    data, columns = data.tamed(), data.x.columns
    scaled, mean, scale = standardised(data.x.values, data.weights, columns)
    data = data.with_values(scaled).with_standard_y(settings.loss)

    d, scores = min(wanted, most_directions(data, settings)), None
    if search is None:
        alpha = number("alpha", arguments["alpha"])
    else:
        sparser = choice("rule", arguments["rule"], RULES) == "1se"
        scores = cross_validate(data, settings, d, search, stratify=data.is_classes)
        alpha = best_lambda(scores, settings, sparser)
    earlier = None if scores is None else scores.outcomes
    solution = reported(solve(data, settings, alpha), settings, alpha, earlier, "alpha")
    vectors, values, rank = solution.directions()
    found = min(d, rank)
    if 0 < found < min(wanted, data.p):
        cause = (
            f"at alpha = {alpha:g}" if rank < d else f'for this y and loss="{settings.loss.name}"'
        )
        warn(f"n_components is {wanted}, but the fit has only {found} {cause}.")
    support = selection(vectors[:found].T, None, columns)
    components = np.where(support[columns.owners], vectors[:found] / scale, 0)
    attributes = {
        "eigenvalues_": values[:found],
        "scale_": scale,
        "loss_": settings.loss.name,
        "n_iter_": solution.iter,
        "response_": "classes" if data.is_classes else "continuous",
    } | ({} if scores is None else {"alpha_": alpha})
    reduction = Reduction(columns, support, mean, components, knots_among(knots, support, columns))
    return reduction, attributes, scores


def importances(loadings: Floats, eigenvalues: Floats, columns: Columns) -> Floats:
    shares = columns.total(eigenvalues @ np.square(loadings))
    return shares / (shares.sum() or 1)

"""Dimension reduction from raw columns, as the transformers offer it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._input.arguments import choice, integer, number
from .._input.scaling import standardised
from .._input.table import Predictors, labelled, require_measurable
from .._ranks.scores import knots_of, scores_among
from .._search.search import Scores, Search
from .._types import Floats, Indices
from ..exceptions import warn
from .arguments import MAX_H, check_settings
from .diagnostics import outcomes_of, warn_if_empty, warn_of
from .fit import solve
from .model.losses import LOSSES, Loss
from .model.problem import check_data, most_directions
from .scoring import cross_validate
from .subspace import SELECTED, directions

# Numbers count as class labels if there are at most so many, and each has at least so many rows.
MAX_NUMBERED_CLASSES, MIN_CLASS_ROWS = 30, 3


def holds_classes(y: np.ndarray, sizes: Indices, categorical: bool, fits_y: bool) -> bool:
    numeric = pd.api.types.infer_dtype(y) in ("floating", "integer", "mixed-integer-float")
    if fits_y:
        return not numeric and len(sizes) > 2
    repeated = len(sizes) <= MAX_NUMBERED_CLASSES and sizes.min() >= MIN_CLASS_ROWS
    return categorical or not numeric or len(sizes) <= 2 or bool(repeated)


def choose_loss(name: Any, response: Any, y: np.ndarray, categorical: bool) -> tuple[str, bool]:
    """The loss, and whether y holds classes."""
    name = choice("loss", name, ["auto", *LOSSES])
    response = choice("response", response, ("auto", "classes", "continuous"))
    loss, sizes = LOSSES.get(name, LOSSES["lssvm"]), np.bincount(labelled("y", y)[0])
    classes = (
        holds_classes(y, sizes, categorical, loss.fits_y)
        if response == "auto"
        else response == "classes"
    )
    _require_suitable(loss, classes, len(sizes), len(y))
    # Weights give two classes more than the one direction that a cutoff can find.
    return "wlogit" if name == "auto" and classes and len(sizes) == 2 else loss.name, classes


def _require_suitable(loss: Loss, classes: bool, count: int, n: int) -> None:
    if classes and count > MAX_H:
        raise ValueError(f"y has {count:,} classes; the limit is {MAX_H:,}.")
    if classes and count > max(2, n / 2):
        raise ValueError(
            f"y is read as class labels, but has {count:,} of them in {n:,} rows. "
            "If it holds measurements, convert it to numbers."
        )
    if (classes and loss.fits_y) or (loss.needs_two_classes and count > 2):
        needs = "a numeric y" if loss.fits_y else "exactly two classes"
        raise ValueError(
            f'loss="{loss.name}" needs {needs}, but y has {count} '
            f'{"classes" if classes else "values"}. Use "auto", or one of lssvm, logit, l2svm, svm.'
        )


def reduction(
    X: Floats,
    y: np.ndarray,
    categorical: bool,
    arguments: Mapping[str, Any],
    tuning: tuple[Search, int] | None,
) -> tuple[dict[str, Any], Scores | None]:
    """A transformer's attributes, and the scores behind its alpha if `tuning` chose it."""
    wanted = integer("n_components", arguments["n_components"], 1)
    ranked = choice("margins", arguments["margins"], ("none", "rank")) == "rank"
    loss, classes = choose_loss(arguments["loss"], arguments["response"], y, categorical)
    settings = check_settings({**arguments, "loss": loss})
    data = check_data(X, y, settings.loss, one_against_rest=classes)
    knots = knots_of(X.T) if ranked else None
    X = require_measurable(data.x).values if knots is None else scores_among(knots, X.T).T
    scaled, mean, scale = standardised(X)
    data = replace(data, x=Predictors(scaled, None))
    if settings.loss.fits_y:
        data = replace(data, y=standardised(data.y[:, None])[0][:, 0])

    d, scores = min(wanted, most_directions(data, settings)), None
    if tuning is None:
        alpha, outcomes = number("alpha", arguments["alpha"]), Counter[str]()
    else:
        scores = cross_validate(data, settings, d, tuning[0], data.classes is not None)
        alpha, outcomes = scores.choose(tuning[1]), scores.outcomes
    solution = solve(data, settings, alpha)
    vectors, values, rank = directions(solution.theta, settings.solver)
    warn_of(outcomes + outcomes_of(solution), settings)
    warn_if_empty(solution, alpha, "alpha")
    found = min(d, rank)
    if 0 < found < min(wanted, data.p):
        cause = f"at alpha = {alpha:g}" if rank < d else f'for this y and loss="{loss}"'
        warn(f"n_components is {wanted}, but the fit has only {found} {cause}.")
    support = np.linalg.norm(vectors[:found], axis=0) > SELECTED
    return {
        "support_": support,
        "components_": np.where(support, vectors[:found] / scale, 0),
        "eigenvalues_": values[:found],
        "n_components_": found,
        "_n_features_out": found,
        "mean_": mean,
        "scale_": scale,
        "knots_": None if knots is None else knots[support],
        "loss_": loss,
        "n_iter_": solution.iter,
        "response_": "continuous" if data.classes is None else "classes",
    }, scores

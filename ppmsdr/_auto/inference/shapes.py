"""How the predictions change along one predictor, or along one direction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._input.matrix import CodedMatrix
from ..._input.outliers import TAIL
from ..._kernels.forward.logistic import CENTRE_INFORMATION, SCALE_INFORMATION
from ..._types import Floats
from .. import budgets
from ..model.links import Exceedance, with_each_score_swapped
from ..pipeline import MultiIndexModel
from ..prediction.predictor import Predictor

# A straight line, or one part of a direction, describes the whole if it has this share of it.
MOST = 0.8
# So many of the leading predictors get a shape, each from so many steps.
SHAPED_PREDICTORS = 20
SHAPE_STEPS = 10


class LocalEffects(NamedTuple):
    """Apley and Zhu's (2020). Each row moves only across its own step, and stays possible."""

    ends: Floats  # of the steps
    curves: Floats  # ends × outputs, with mean 0 over the rows
    changes: Floats  # rows × outputs


def local_effects(
    predict: Callable[[Floats], Floats], values: Floats, column: int, steps: int
) -> LocalEffects:
    """The steps hold about equally many rows. The outermost rows are left out."""
    x = values[:, column]
    ends = np.unique(
        np.nanquantile(x, np.linspace(TAIL / 4, 1 - TAIL / 4, steps + 1), method="nearest")
    )
    ends = ends if len(ends) > 1 else np.array([np.nanmin(x), np.nanmax(x)])
    values = values[(ends[0] <= x) & (x <= ends[-1])]
    step = (ends.searchsorted(values[:, column]) - 1).clip(min=0)
    both = np.vstack([values, values])
    both[:, column] = ends[np.r_[step + 1, step]]
    changes = np.subtract(*np.split(predict(both), 2))
    sizes = np.bincount(step, minlength=len(ends) - 1)
    means = (
        np.array([np.bincount(step, each, len(sizes)) for each in changes.T]).T
        / sizes.clip(min=1)[:, None]
    )
    curves = np.vstack([0 * means[0], means.cumsum(axis=0)])
    return LocalEffects(
        ends, curves - sizes @ (curves[1:] + curves[:-1]) / (2 * sizes.sum()), changes
    )


def shapes_of(model: MultiIndexModel, predictor: Predictor) -> dict[str, str]:
    """The selected numbers whose slope does not describe them: "bent", or in the "spread"."""
    family, columns, found = model.family, model.training.preparation.columns, {}
    values = model.training.given.x.matrix.take(
        evenly_spaced(model.training.order, budgets.SUMMARY_ROWS)
    ).to_dense()

    def outputs(rows: Floats) -> Floats:
        forecasts = predictor.of_link(CodedMatrix(rows))
        return np.c_[family.means(forecasts), family.spreads(forecasts)]

    sizes = (
        np.square(model.reduction.components * model.training.preparation.unit).sum(axis=0)
        * ~columns.is_level
    )
    for j in np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), SHAPED_PREDICTORS)]:
        if not np.fmax.reduce(values[:, j]) > np.fmin.reduce(values[:, j]):
            continue
        ends, curves, changes = local_effects(outputs, values, j, SHAPE_STEPS)
        moves = np.abs(changes).sum(axis=0)
        k = moves[:-1].argmax()
        line = np.polyval(np.polyfit(ends - ends.mean(), curves[:, k], 1), ends - ends.mean())
        if moves[-1] > moves[k]:
            found[columns.coded_names[j]] = "spread"
        elif len(ends) > 2 and (
            abs(changes[:, k].sum()) < MOST**2 * moves[k] or line.var() < MOST * curves[:, k].var()
        ):
            found[columns.coded_names[j]] = "bent"
    return found


def roles(link: Any, scores: Floats) -> list[str]:
    """Whether each direction moves y's centre or its spread, by the information in each."""
    if not isinstance(link := getattr(link, "above", link), Exceedance):
        return []
    outputs, found = link.latent(scores := evenly_spaced(scores, budgets.SUMMARY_ROWS)), []
    for other in map(link.latent, with_each_score_swapped(scores)):
        centre = (
            CENTRE_INFORMATION
            * np.square(other[:, 0] - outputs[:, 0])
            / np.exp(other[:, 1] + outputs[:, 1])
        )
        spread = SCALE_INFORMATION * np.square(other[:, 1] - outputs[:, 1])
        share = np.log1p(centre).sum() / (np.log1p(centre).sum() + np.log1p(spread).sum() + 1e-300)
        found.append(
            "centre" if share > MOST else "spread" if share < 1 - MOST else "centre and spread"
        )
    return found

"""Effects in y's units, by Robinson's (1988) estimator on the validation folds.

For each predictor, the folds predict y with that predictor replaced by its linear regression on the
others. What they leave of y is then regressed on all columns. That is right if either regression
is, and it does not matter what was selected or shrunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri, stdtr, stdtrit

from .._input.arrays import chunks
from .._input.clusters import totals
from .._input.coded import narrow
from .._input.data import Data
from .._input.filling import NEIGHBOURS
from .._search.jobs import report
from .._search.rows import search_rows, weighted_sample
from .._types import Floats, Indices, Mask
from ..storage import Stored
from . import budgets
from .gaps import filled_within_levels
from .pipeline import MultiIndexModel, Predictor
from .regression import LeastSquares

# With fewer rows than this for each column, only the selected and kept predictors get an effect.
ROWS_PER_TERM = 3


@dataclass(frozen=True)
class Effects(Stored, home="ppmsdr"):
    """The arrays are terms × outcomes."""

    terms: list[str]
    owners: Indices  # each term's predictor
    estimates: Floats
    se: Floats
    freedom: Floats  # for each term
    joint: Floats  # the p-value of all of a predictor's terms together
    is_whole: bool  # whether every predictor is there
    absorbed: list[str]  # the wide factors, which are adjusted for but have no terms

    def table(self, outcomes: list[object]) -> pd.DataFrame:
        freedom = self.freedom[:, None]
        margin = stdtrit(freedom, 0.975) * self.se
        ratios = np.abs(self.estimates) / (self.se + 1e-300)
        columns = {
            "estimate": self.estimates,
            "se": self.se,
            "lower": self.estimates - margin,
            "upper": self.estimates + margin,
            "p_value": 2 * stdtr(freedom, -ratios),
            "joint_p_value": self.joint,
        }
        index = pd.MultiIndex.from_product([outcomes, self.terms], names=["class", "term"])
        values = {name: each.T.ravel() for name, each in columns.items()}
        return pd.DataFrame(values, index if len(outcomes) > 1 else index.droplevel("class"))


def estimated_effects(
    model: MultiIndexModel, data: Data, folds: Indices, predictors: Sequence[Predictor]
) -> Effects:
    """`data` has the model's rows, and each of the `predictors` has not seen one of the `folds`."""
    rows, raised = search_rows(data.target, budgets.FINISHING_ROWS)
    data, folds = data if len(rows) == data.n else weighted_sample(data, rows, raised), folds[rows]
    columns, target = data.x.columns, data.target
    # The first level that occurs is the reference, and has no term.
    is_first = columns.is_level & (np.diff(columns.owners, prepend=-1) > 0)
    # A factor such as the subject of a panel needs only to leave some rows over.
    units = [j for j, levels in columns.levels.items() if len(levels) > NEIGHBOURS]
    is_unit = np.isin(columns.owners, units)
    is_whole = (
        ROWS_PER_TERM * np.count_nonzero(~is_first & ~is_unit) + is_unit.sum()
        <= data.n - ROWS_PER_TERM * len(units)
        and np.count_nonzero(~columns.is_wide) <= budgets.MAX_SQUARE
    )
    is_shown = np.ones(data.p, bool) if is_whole else model.reduction.preparation.support
    is_used = is_shown if is_whole else is_shown | _confounders(model)
    terms = np.flatnonzero(is_used[columns.owners] & ~is_first & ~columns.is_wide)
    # A slope on capped values would not be that for one unit.
    values = filled_within_levels(
        data, model.preparation.filler, terms, [j for j in units if is_used[j]]
    )
    absorbed = [j for j in columns.wide if is_used[j]]
    factors = list(map(data.x.level_numbers, absorbed))
    fit = LeastSquares(values[:, terms], target.weights_or_ones, target.clusters, factors)
    owners = columns.owners[terms]
    means, outcomes = _held_out(model, data, values, folds, predictors)
    rest, found = fit.residuals(outcomes), np.full((3, len(terms), outcomes.shape[1]), np.nan)
    plain, is_leading = (means, fit.residuals(means)), _leading(model)
    for j in np.unique(owners[is_shown[owners]]):
        report(f"effect {j + 1} of {data.p}")
        own, (blind, bends) = np.flatnonzero(owners == j), plain
        users = [k for k, each in enumerate(predictors) if each.reduction.preparation.support[j]]
        if users and not is_leading[j]:
            blind, bends = 0 * means, 0 * means
        elif users:
            change, blind = np.zeros((data.n, np.sum(columns.owners == j))), means.copy()
            change[:, -len(own) :] = -fit.unexplained(own)
            change[:, 0] -= change.sum(axis=1) * (j in columns.levels)
            for k in users:
                blind[folds == k] = _means(
                    predictors[k], model, values, np.flatnonzero(folds == k), j, change
                )
            bends = fit.residuals(blind)
        share = _helpful_share(bends, rest, target.clusters)
        found[0, own], found[1, own], found[2, own] = fit.slopes(
            own, outcomes - share * blind, rest - share * bends
        )
    shown = is_shown[owners]
    names = np.array(columns.coded_names, object)[terms[shown]].tolist()
    return Effects(
        names,
        owners[shown],
        found[0, shown],
        found[1, shown],
        fit.freedom()[shown],
        found[2, shown],
        bool(is_whole),
        [columns.names[j] for j in absorbed],
    )


def _leading(model: MultiIndexModel) -> Mask:
    """The predictors that are worth a pass over all rows. The others get least squares."""
    whole, found = model.preparation, np.zeros(model.data.p, bool)
    sizes = whole.columns.total(np.square(model.reduction.components * whole.spread).sum(axis=0))
    found[np.argsort(-sizes, kind="stable")[: budgets.ADJUSTED]] = True
    found[list(model.plan.keep)] = True
    return found


def _helpful_share(bends: Floats, rest: Floats, clusters: Indices | None) -> float:
    """How much of the folds' predictions to take, from what a line leaves of them and of y.

    It is the slope of one on the other, and 0 within two standard errors of that. So a fit widens
    no interval, and where y is linear the effects are those of least squares. Classes share it, so
    that their effects sum to 0.
    """
    terms = totals((bends * rest).sum(axis=1), clusters)
    clear = 1 - 4 * (terms @ terms) / (terms.sum() ** 2 + 1e-300)
    return np.clip(terms.sum() / (np.square(bends).sum() + 1e-300), 0, 1) * max(clear, 0)


def _held_out(
    model: MultiIndexModel,
    data: Data,
    values: Floats,
    folds: Indices,
    predictors: Sequence[Predictor],
) -> tuple[Floats, Floats]:
    """The held-out mean of each outcome, and the outcomes themselves."""
    family, parts, order = model.family, [], np.argsort(folds, kind="stable")
    outcomes_of = family.outcomes(data.target)
    for k, predictor in enumerate(predictors):
        for block in chunks(
            len(rows := np.flatnonzero(folds == k)),
            narrow(values)[0].shape[1] + budgets.FEW_COLUMNS // 3,
        ):
            forecasts = predictor.of_directions(values[rows[block]], model.preparation.columns)
            parts.append((family.means(forecasts), outcomes_of(forecasts, rows[block])))
    means, outcomes = (np.vstack(each)[np.argsort(order)] for each in zip(*parts, strict=True))
    return means, outcomes


def _means(
    predictor: Predictor,
    model: MultiIndexModel,
    values: Floats,
    rows: Indices,
    j: int,
    change: Floats,
) -> Floats:
    """For some rows, with a `change` to the columns of predictor j."""
    found, columns = [], model.preparation.columns
    for block in chunks(len(rows), narrow(values)[0].shape[1] + budgets.FEW_COLUMNS // 3):
        moved = values[rows[block]]
        moved[:, columns.owners == j] += change[rows[block]]
        found.append(model.family.means(predictor.of_directions(moved, columns)))
    return np.vstack(found)


def _confounders(model: MultiIndexModel) -> Mask:
    """The predictors that predict a kept one, by forward selection.

    Without them, one that is too weak to be selected for y could still bias a kept effect (Belloni,
    Chernozhukov and Hansen, 2014).
    """
    x, columns = model.prepared.x.values, model.preparation.columns
    found, threshold = np.zeros(model.data.p, bool), chdtri(1, min(1 / x.shape[1], 0.5))
    for kept in np.flatnonzero(np.isin(columns.owners, model.plan.keep))[: budgets.POOL]:
        chosen: list[int] = []
        while ROWS_PER_TERM * 2 * len(chosen) < len(x):
            rest = (
                x[:, kept] - x[:, chosen] @ np.linalg.lstsq(x[:, chosen], x[:, kept], rcond=None)[0]
            )
            shown = (
                np.square(rest @ x)
                / (rest @ rest + 1e-9)
                * (columns.owners != columns.owners[kept])
            )
            if shown.max() < threshold:
                break
            chosen.append(int(shown.argmax()))
        found[columns.owners[chosen]] = True
    return found

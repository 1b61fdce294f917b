"""Effects in y's units, by Robinson's (1988) estimator on the validation folds.

For each predictor, the folds predict y with that predictor replaced by its linear regression on the
others. What they leave of y is then regressed on all columns. That is right if either regression
is, and it does not matter what was selected or shrunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, stdtr, stdtrit

from ..._input.arrays import chunks
from ..._input.columns import Columns
from ..._input.data import Data
from ..._input.filling import Filler, fit_filler
from ..._input.matrix import CodedMatrix
from ..._input.units import SamplingUnits
from ..._search.jobs import report_progress
from ..._search.rows import subsample
from ..._types import Floats, Indices, Mask
from ...storage import Stored
from .. import budgets
from ..pipeline import MultiIndexModel
from ..prediction.predictor import Predictor
from .regression import LeastSquares

# With fewer rows than this for each column, only the selected and kept predictors get an effect.
ROWS_PER_TERM = 3
# A factor with more levels than this is treated as the subject of a panel.
PANEL_LEVELS = 16
# Confounders are looked for for so many of the kept columns.
KEPT_COLUMNS = 20
# Beside its dense columns, a row takes about so many cells while a link forecasts it.
LINK_CELLS = 100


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


class _EffectTerms(NamedTuple):
    """What the regression for the effects holds."""

    columns: Indices  # the coded columns that get a slope
    is_reported: Mask  # for each predictor; the others are only adjusted for
    panel_factors: list[int]  # the factors in use that have many levels, such as subjects
    absorbed: list[int]  # the wide factors in use, which are projected out
    has_every_predictor: bool


def estimate_effects(
    model: MultiIndexModel, folds: Indices, predictors: Sequence[Predictor]
) -> Effects:
    """Estimate each predictor's effect on the mean of y, with its standard error.

    Let m(x) be the held-out prediction, and m_j(x) the same with predictor j replaced by its
    linear regression on the others. The effect of j is its coefficient in the least-squares fit
    of y − s·m_j(x) on all terms, where `_helpful_share` gives s in [0, 1].

    Row i of the model's data lies in fold ``folds[i]``, which ``predictors[folds[i]]`` has not
    seen.
    """
    data = model.data
    sample = subsample(data.target, budgets.FINISHING_ROWS)
    data = sample.of(data)
    folds = folds[sample.rows]
    columns = data.x.columns

    terms = _choose_terms(model, data)
    owners = columns.owners[terms.columns]
    # x is not capped here, since a slope on capped values would not be that for one unit.
    x = _filled_within_levels(data, model.training.preparation.filler, terms)
    level_codes = [data.x.level_numbers(j) for j in terms.absorbed]
    ols = LeastSquares(x.select(terms.columns).dense, data.units, level_codes)

    predicted, y = _held_out(model, data, x, folds, predictors)
    y_residuals = ols.residuals(y)
    predicted_residuals = ols.residuals(predicted)
    is_leading = _leading(model)

    estimates = np.full((len(owners), y.shape[1]), np.nan)
    se = estimates.copy()
    joint_p_values = estimates.copy()
    is_reported = terms.is_reported[owners]
    for j in np.unique(owners[is_reported]):
        report_progress(f"effect {j + 1} of {data.p}")
        slots = np.flatnonzero(owners == j)
        folds_using_j = [
            k for k, fold in enumerate(predictors) if fold.reduction.preparation.support[j]
        ]
        if not folds_using_j:  # m does not depend on j, so m_j is m.
            m_j = predicted
            m_j_residuals = predicted_residuals
        elif not is_leading[j]:  # It is over the budget, and gets plain least squares.
            m_j = m_j_residuals = np.zeros_like(predicted)
        else:
            shift = _shift_to_regression(ols, slots, columns, j)
            m_j = predicted.copy()
            for k in folds_using_j:
                rows = np.flatnonzero(folds == k)
                m_j[rows] = _shifted_means(predictors[k], columns, x, rows, j, shift)
            m_j_residuals = ols.residuals(m_j)
        s = _helpful_share(m_j_residuals, y_residuals, data.units)
        estimates[slots], se[slots], joint_p_values[slots] = ols.slopes(
            slots, y - s * m_j, y_residuals - s * m_j_residuals
        )

    coded_names = columns.coded_names
    return Effects(
        terms=[coded_names[column] for column in terms.columns[is_reported]],
        owners=owners[is_reported],
        estimates=estimates[is_reported],
        se=se[is_reported],
        freedom=ols.freedom()[is_reported],
        joint=joint_p_values[is_reported],
        is_whole=terms.has_every_predictor,
        absorbed=[columns.names[j] for j in terms.absorbed],
    )


def _choose_terms(model: MultiIndexModel, data: Data) -> _EffectTerms:
    """Take every predictor if the rows allow, or else the selected ones and their confounders."""
    columns = data.x.columns
    starts_predictor = np.diff(columns.owners, prepend=-1) > 0
    is_reference_level = columns.is_level & starts_predictor
    panel_factors = [j for j, levels in columns.levels.items() if len(levels) > PANEL_LEVELS]
    is_panel_level = np.isin(columns.owners, panel_factors)

    # A panel factor needs one row for each level, and otherwise counts as one term.
    n_terms = np.count_nonzero(~is_reference_level & ~is_panel_level) + len(panel_factors)
    rows_needed = ROWS_PER_TERM * n_terms + np.count_nonzero(is_panel_level)
    fits_in_memory = np.count_nonzero(~columns.is_wide) <= budgets.MAX_GRAM_COLUMNS
    has_every_predictor = bool(rows_needed <= data.n and fits_in_memory)

    if has_every_predictor:
        is_reported = is_used = np.ones(data.p, bool)
    else:
        is_reported = model.reduction.preparation.support
        is_used = is_reported | _confounders(model)
    return _EffectTerms(
        columns=np.flatnonzero(is_used[columns.owners] & ~is_reference_level & ~columns.is_wide),
        is_reported=is_reported,
        panel_factors=[j for j in panel_factors if is_used[j]],
        absorbed=[j for j in columns.wide if is_used[j]],
        has_every_predictor=has_every_predictor,
    )


def _filled_within_levels(data: Data, filler: Filler | None, terms: _EffectTerms) -> CodedMatrix:
    """Fill the gaps, so that those of the terms keep the means of the panel factors' levels.

    A filler sees too few levels for that. Its error would pass for variation within a level, and
    shrink the slope.
    """
    x = data.x.matrix
    if filler is None:
        return x
    filled = filler(x).values
    factors = terms.panel_factors
    if not factors:
        return filled
    columns = terms.columns[~np.isin(data.x.columns.owners[terms.columns], factors)]
    given = pd.DataFrame(x.select(columns).dense)
    with_gaps = np.flatnonzero(given.isna().any() & given.notna().any())
    if not len(with_gaps):
        return filled

    # The means are backfitted, with as many passes as there are factors.
    means = given.notna() * 0.0 + given.mean()
    for codes in [data.x.level_numbers(j) for j in factors] * len(factors):
        means += (given - means).groupby(codes).transform("mean").fillna(0)
    deviations = CodedMatrix((given - means).to_numpy())
    deviations = fit_filler(deviations, data.units, with_gaps)(deviations).values
    values = means.to_numpy() + deviations.dense
    filled.dense[:, x.slots(columns[with_gaps])] = values[:, with_gaps]
    return filled


def _shift_to_regression(ols: LeastSquares, slots: Indices, columns: Columns, j: int) -> Floats:
    """Return what moves predictor j's coded columns onto their regression on the other terms."""
    shift = -ols.unexplained(slots)
    if j in columns.levels:  # The reference level has no term, and keeps each row's sum at 1.
        shift = np.column_stack([np.zeros(len(shift)), shift])
        shift[:, 0] = -np.ascontiguousarray(shift).sum(axis=1)
    return shift


def _leading(model: MultiIndexModel) -> Mask:
    """Find the predictors that are worth a pass over all rows. The others get least squares."""
    preparation = model.training.preparation
    squared_loadings = np.square(model.reduction.components * preparation.spread).sum(axis=0)
    sizes = preparation.columns.total(squared_loadings)
    is_leading = np.zeros(len(sizes), bool)
    is_leading[np.argsort(-sizes, kind="stable")[: budgets.ADJUSTED]] = True
    is_leading[list(model.plan.keep)] = True
    return is_leading


def _helpful_share(m_residuals: Floats, y_residuals: Floats, units: SamplingUnits) -> float:
    """Choose how much of the folds' predictions to take, from what a line leaves of them and of y.

    It is the slope of one on the other, and 0 within two standard errors of that. So a fit widens
    no interval, and where y is linear the effects are those of least squares. Classes share it, so
    that their effects sum to 0. Each 1e-300 allows for predictions that are exactly linear.
    """
    terms = units.total((m_residuals * y_residuals).sum(axis=1))
    slope = terms.sum() / (np.square(m_residuals).sum() + 1e-300)
    shrinkage = 1 - 4 * (terms @ terms) / (terms.sum() ** 2 + 1e-300)
    return np.clip(slope, 0, 1) * max(shrinkage, 0)


def _blocks(x: CodedMatrix, rows: Indices) -> list[Indices]:
    return [rows[part] for part in chunks(len(rows), x.dense.shape[1] + LINK_CELLS)]


def _held_out(
    model: MultiIndexModel,
    data: Data,
    x: CodedMatrix,
    folds: Indices,
    predictors: Sequence[Predictor],
) -> tuple[Floats, Floats]:
    """Return the held-out mean of each outcome, and the outcomes themselves."""
    family = model.family
    outcomes_of = family.outcomes(data.target)
    means = np.empty((data.n, len(family.outcome_labels())))
    outcomes = np.empty_like(means)
    for k, predictor in enumerate(predictors):
        for rows in _blocks(x, np.flatnonzero(folds == k)):
            forecasts = predictor.of_link(predictor.columns.recoded(x.take(rows), data.x.columns))
            means[rows] = family.means(forecasts)
            outcomes[rows] = outcomes_of(forecasts, rows)
    return means, outcomes


def _shifted_means(
    predictor: Predictor, columns: Columns, x: CodedMatrix, rows: Indices, j: int, shift: Floats
) -> Floats:
    """Forecast the outcomes of some rows, with a `shift` in the coded columns of predictor j."""
    slots = x.slots(np.flatnonzero(columns.owners == j))
    means = []
    for block in _blocks(x, rows):
        shifted = x.take(block)
        shifted.dense[:, slots] += shift[block]
        forecasts = predictor.of_link(predictor.columns.recoded(shifted, columns))
        means.append(predictor.family.means(forecasts))
    return np.vstack(means)


def _confounders(model: MultiIndexModel) -> Mask:
    """Find the predictors that predict a kept one, by forward selection.

    Without them, one that is too weak to be selected for y could still bias a kept effect (Belloni,
    Chernozhukov and Hansen, 2014).
    """
    prepared = model.training.prepared
    x = prepared.x.matrix
    owners = prepared.x.columns.owners
    threshold = chdtri(1, min(1 / x.n_columns, 0.5))
    is_confounder = np.zeros(prepared.p, bool)
    for kept in np.flatnonzero(np.isin(owners, model.plan.keep))[:KEPT_COLUMNS]:
        (response,) = x.column_vectors(np.array([kept]))
        chosen: list[int] = []
        while ROWS_PER_TERM * 2 * len(chosen) < x.n_rows:
            design = x.column_vectors(np.array(chosen, np.intp)).T
            residual = response - design @ np.linalg.lstsq(design, response, rcond=None)[0]
            # The chosen columns may explain the kept one wholly, hence the 1e-9.
            statistics = np.square(x.cross(residual)) / (residual @ residual + 1e-9)
            statistics[owners == owners[kept]] = 0
            if statistics.max() < threshold:
                break
            chosen.append(int(statistics.argmax()))
        is_confounder[owners[chosen]] = True
    return is_confounder

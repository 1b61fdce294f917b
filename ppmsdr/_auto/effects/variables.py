"""Chooses which predictors the regression holds, and which of them get the most care."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._input.columns import Columns
from ..._types import Floats, Indices, Mask
from .. import budgets
from ..pipeline import MultiIndexModel

# With fewer rows than this for each column, only the selected and kept predictors get an effect.
ROWS_PER_TERM = 3
# A factor with more levels than this is treated as the subject of a panel.
PANEL_LEVELS = 16
# Confounders are looked for for so many of the kept columns.
KEPT_COLUMNS = 20
# Only so many variables get splines, products and a held-out prediction of their own. In a long
# table they are fewer, so that they have at most so many cells.
LEADING_VARIABLES = 100
LEADING_CELLS = 3_000_000


class Variable(NamedTuple):
    """A number, a factor, or a full set of dummies. It has one joint test and one panel."""

    predictors: list[int]
    columns: Indices  # the coded columns that get a slope; the last may be a flag for gaps
    reference: int | None  # the coded column of a first level, which gets none
    slots: Indices  # the places of those slopes in the design
    is_flagged: bool
    is_reported: bool  # If not, it is only adjusted for.
    is_selected: bool
    is_leading: bool

    @property
    def is_number(self) -> bool:
        return self.reference is None

    @property
    def value_slots(self) -> Indices:
        """The slots of its value or of its levels, without any flag."""
        return self.slots[:-1] if self.is_flagged else self.slots


class Variables(NamedTuple):
    members: list[Variable]
    absorbed: list[int]  # the wide factors, which are projected out
    has_every_predictor: bool


def choose_variables(model: MultiIndexModel, n_rows: int) -> Variables:
    """Take every predictor if the rows allow, or else the selected ones and their confounders."""
    preparation = model.training.preparation
    columns = preparation.columns
    is_selected = model.reduction.preparation.support
    has_every_predictor = _has_rows_for_all(columns, n_rows)
    is_reported = is_selected | has_every_predictor
    is_used = is_reported if has_every_predictor else is_selected | _confounders(model)

    squared_loadings = np.square(model.reduction.components * preparation.spread).sum(axis=0)
    sizes = columns.total(squared_loadings)
    sizes[list(model.plan.keep)] = np.inf
    is_leading = _leading(sizes, is_used, n_rows)

    sets = {group[0]: group for group in model.plan.dummy_sets if is_used[group].all()}
    without_own_variable = {*columns.wide, *(j for group in sets.values() for j in group[1:])}
    members = []
    n_slopes = 0
    for j in np.flatnonzero(is_used).tolist():
        if j in without_own_variable:
            continue
        predictors = sets.get(j, [j])
        coded = np.concatenate([columns.coded_of(each) for each in predictors])
        reference = None
        if j in sets or j in columns.levels:
            reference = int(coded[0])
            coded = coded[1:]
        slots = n_slopes + np.arange(len(coded))
        n_slopes += len(coded)
        marks = [bool(mask[predictors].any()) for mask in (is_reported, is_selected, is_leading)]
        if len(coded):
            members.append(
                Variable(predictors, coded, reference, slots, j in columns.flagged, *marks)
            )
    return Variables(members, [j for j in columns.wide if is_used[j]], has_every_predictor)


def _has_rows_for_all(columns: Columns, n_rows: int) -> bool:
    """Check that the rows suffice. A panel factor needs one for each level, and is one term."""
    panel_sizes = [len(levels) for levels in columns.levels.values() if len(levels) > PANEL_LEVELS]
    n_other_factors = len(columns.levels) - len(panel_sizes)
    n_terms = len(columns.owners) - sum(panel_sizes) - n_other_factors + len(panel_sizes)
    fits_in_memory = np.count_nonzero(~columns.is_wide) <= budgets.MAX_GRAM_COLUMNS
    return bool(ROWS_PER_TERM * n_terms + sum(panel_sizes) <= n_rows and fits_in_memory)


def _leading(sizes: Floats, is_used: Mask, n_rows: int) -> Mask:
    """Mark all predictors in use, or in a large table the selected ones with the largest sizes.

    With so many rows, a predictor that was not selected has no bend that matters.
    """
    most = min(LEADING_VARIABLES, LEADING_CELLS // n_rows)
    if np.count_nonzero(is_used) <= most and n_rows <= budgets.DEEPENING_ROWS:
        return is_used
    is_leading = np.zeros(len(sizes), bool)
    is_leading[np.argsort(-sizes, kind="stable")[:most]] = True
    return is_leading & (sizes > 0)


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

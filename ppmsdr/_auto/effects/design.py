"""Builds the columns of the regression: a line for each variable, then bends, then products."""

from dataclasses import dataclass, replace

import numpy as np

from ..._input.data import Data
from ..._input.outliers import gross_errors
from ..._input.units import SamplingUnits
from ..._types import Floats, Indices
from .bends import Bends, bends_of
from .filling import filled_by_regression
from .formulas import Formula, find_formulas
from .interactions import MAX_INTERACTING_SLOPES, Interaction, clear_interactions, sides_of
from .least_squares import Absorbed, LeastSquares
from .variables import PANEL_LEVELS, ROWS_PER_TERM, Variable, Variables

# Bends are adjusted for as far as each coefficient keeps so many rows, which widens errors by 5%.
ROWS_PER_COEFFICIENT = 10


@dataclass(frozen=True)
class Regressors:
    """The regression's columns. The dictionaries are by the position of a variable."""

    variables: list[Variable]
    given: Floats  # the lines, with their gaps, and with gross errors as gaps
    lines: Floats  # the same, filled
    excesses: Floats  # a column for each number with gross errors, which is 0 in all other rows
    formulas: list[Formula]
    bends: dict[int, Bends]  # all that can be tested
    n_fitted_bends: dict[int, int]  # how many of those are adjusted for
    interactions: list[Interaction]
    ols: LeastSquares

    def bend_slots(self, k: int) -> Indices:
        """Return the places of a variable's fitted bends in the design."""
        before = sum(count for other, count in self.n_fitted_bends.items() if other < k)
        return self.lines.shape[1] + before + np.arange(self.n_fitted_bends.get(k, 0))

    @property
    def first_interaction_slot(self) -> int:
        return self.lines.shape[1] + sum(self.n_fitted_bends.values())


def additive_design(data: Data, variables: Variables) -> Regressors:
    """Build the design without products."""
    members = variables.members
    units = data.units
    absorbed = Absorbed(units, [data.x.level_numbers(j) for j in variables.absorbed])
    values = _values_of(data, members)
    formulas = _formulas_among(values, members)

    is_gross = gross_errors(values, units.weights_or_none)
    given = np.where(is_gross, np.nan, values)
    # A value far out may be true, and y then follows it. So those cells get a slope of their own.
    has_gross = is_gross.any(axis=0)
    excesses = values[:, has_gross] - np.nanmedian(given[:, has_gross], axis=0)
    excesses = np.where(is_gross[:, has_gross], excesses, 0)

    flexible = _flexible(members, formulas)
    all_bends = {
        k: bends_of(given[:, members[k].slots[0]]) for k in flexible if members[k].is_number
    }
    bends = {k: each for k, each in all_bends.items() if each is not None}
    counts = _bend_counts(given, members, bends, units, ROWS_PER_COEFFICIENT, are_shared=True)
    testable = _bend_counts(given, members, bends, units, ROWS_PER_TERM, are_shared=False)
    bends = {k: bends[k].first(count) for k, count in testable.items() if count}

    def fitted(counts: dict[int, int]) -> Regressors:
        lines, ols = _fit(members, given, excesses, bends, counts, [], absorbed)
        return Regressors(members, given, lines, excesses, formulas, bends, counts, [], ols)

    design = fitted({k: count for k, count in counts.items() if count})
    # Bends that other columns repeat would take away those columns' effects, so they give way.
    is_estimable = design.ols.is_estimable
    free = {
        k: count
        for k, count in design.n_fitted_bends.items()
        if is_estimable[design.bend_slots(k)].all()
    }
    return design if free == design.n_fitted_bends else fitted(free)


def with_interactions(design: Regressors, outcomes: Floats) -> Regressors:
    """Add the products that some outcomes, times the roots of the weights, clearly follow."""
    members = design.variables
    sides = [
        side
        for k in _flexible(members, design.formulas)
        if len(members[k].slots) <= MAX_INTERACTING_SLOPES
        for side in sides_of(k, members[k], design.given, design.lines, design.ols.absorbed.units)
    ]
    interactions = clear_interactions(design.ols, outcomes, sides)
    if not interactions:
        return design
    lines, ols = _fit(
        members,
        design.given,
        design.excesses,
        design.bends,
        design.n_fitted_bends,
        interactions,
        design.ols.absorbed,
    )
    return replace(design, lines=lines, interactions=interactions, ols=ols)


def _fit(
    members: list[Variable],
    given: Floats,
    excesses: Floats,
    bends: dict[int, Bends],
    counts: dict[int, int],
    interactions: list[Interaction],
    absorbed: Absorbed,
) -> tuple[Floats, LeastSquares]:
    """Lay out all columns and fill their gaps. Return the filled lines, and the projection."""
    curved = [
        bends[k].first(count).at(given[:, members[k].slots[0]]) for k, count in counts.items()
    ]
    products = [interaction.product() for interaction in interactions]
    columns = np.column_stack([given, *curved, *products, excesses])

    if np.isnan(given).any():
        # Two kinds of column are of no help in filling. The excesses describe single cells. And a
        # flag is constant where its variable is observed, so no row shows their relation.
        helps_to_fill = np.arange(columns.shape[1]) < columns.shape[1] - excesses.shape[1]
        for variable in members:
            helps_to_fill[variable.slots[-1]] = not variable.is_flagged
        columns[:, helps_to_fill] = filled_by_regression(columns[:, helps_to_fill], absorbed)
        given = columns[:, : given.shape[1]].copy()
    return given, LeastSquares(columns, absorbed)


def _values_of(data: Data, members: list[Variable]) -> Floats:
    """Copy the columns that get a slope."""
    x = data.x.matrix
    coded = np.concatenate([np.empty(0, np.intp), *(variable.columns for variable in members)])
    values = x.select(coded).dense
    for variable in members:
        # The second of two dummies only repeats the first, so the input check may have blanked it.
        # It is the one that gets the slope, and is restored from the first.
        if len(variable.predictors) == 2 and not values[:, variable.slots].any():
            values[:, variable.slots] = 1 - x.select(np.array([variable.reference])).dense
    return values


def _formulas_among(values: Floats, members: list[Variable]) -> list[Formula]:
    is_number = np.zeros(values.shape[1], bool)
    is_source = is_number.copy()
    for variable in members:
        is_number[variable.slots[0]] = variable.is_number
        is_source[variable.slots] = (
            variable.is_leading and len(variable.slots) <= MAX_INTERACTING_SLOPES
        )
    return find_formulas(values, np.flatnonzero(is_source), is_number)


def _flexible(members: list[Variable], formulas: list[Formula]) -> list[int]:
    """List the variables that may bend and interact: the leading ones that are in no formula."""
    fixed = {slot for formula in formulas for slot in (formula.column, *formula.sources)}
    return [
        k
        for k, variable in enumerate(members)
        if variable.is_leading and fixed.isdisjoint(variable.slots.tolist())
    ]


def _bend_counts(
    given: Floats,
    members: list[Variable],
    bends: dict[int, Bends],
    units: SamplingUnits,
    units_per_coefficient: int,
    are_shared: bool,
) -> dict[int, int]:
    """Count the bends that each number can afford, either all at once or each by itself.

    A missed bend is a bias in proportion to the number's part in y. So a selected number shares the
    rows only with the other selected ones. A number that is constant within the clusters must also
    be afforded by the clusters alone.
    """

    def affordable(n_units: float, competing: list[int]) -> dict[int, int]:
        n_terms = sum(min(len(members[k].slots), PANEL_LEVELS) for k in competing)
        n_bends = max(n_units / units_per_coefficient - n_terms, 0)
        numbers = [k for k in competing if k in bends]
        if not are_shared:
            return dict.fromkeys(numbers, int(n_bends))
        n_selected = sum(members[k].is_selected for k in numbers)
        n_sharing = {True: n_selected, False: len(numbers)}
        return {k: int(n_bends / n_sharing[members[k].is_selected]) for k in numbers}

    everyone = list(range(len(members)))
    most = affordable(units.effective_rows, everyone)
    if units.is_clustered:
        is_between = units.is_constant_within(given)
        between = [k for k in everyone if is_between[members[k].slots].all()]
        for k, count in affordable(units.effective_count, between).items():
            most[k] = min(most[k], count)
    return {k: min(count, bends[k].size) for k, count in most.items()}

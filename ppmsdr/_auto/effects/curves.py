"""One variable's curve with its band, and the test of its bends."""

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._input.columns import Columns
from ..._input.outliers import TAIL
from ..._types import Floats, Indices
from .. import budgets
from .design import Regressors
from .formulas import Formula, with_formulas
from .interactions import has_two_values
from .leverage import NEGLIGIBLE
from .result import Curve, margins_of_error
from .robust import Contrasts, Regression
from .slopes import Part, Slopes
from .variables import Variable

# A curve has so many even points and so many quantiles. It leaves out this share at each end.
CURVE_POINTS = 41
CURVE_QUANTILES = 9
CURVE_TAIL = TAIL / 4


def with_all_bends(
    design: Regressors, k: int, fit: Regression, influence: Floats, part: Part
) -> Contrasts:
    """Add the bends of a selected number that the rows could not afford for all numbers at once.

    Return the slopes of its part, which have this `influence` in the fit, and then the new ones.
    """
    variable = design.variables[k]
    if variable.is_selected and k in design.bends and design.bends[k].size > len(part.bends):
        bends = design.bends[k].at(design.given[:, variable.slots[0]])[:, len(part.bends) :]
        columns = fit.ols.absorbed.roots * np.nan_to_num(bends)  # A gap gets the mean, which is 0.
        unexplained = fit.unexplained(columns)
        # Other columns may repeat them.
        if np.linalg.eigvalsh(unexplained.T @ unexplained).min() > NEGLIGIBLE * len(columns):
            larger = fit.extended(columns, unexplained)
            return Contrasts(larger.fit, np.c_[larger.adjusted(influence), larger.influence])
    return Contrasts(fit, influence)


def all_bend_positions(contrasts: Contrasts, part: Part) -> Indices:
    """Find the slopes of the bends among contrasts that come from `with_all_bends`."""
    return np.r_[part.bend_positions, len(part.slots) : len(contrasts.gram)]


def p_value_of(contrasts: Contrasts, positions: Indices) -> float:
    """Test that some slopes are 0 for every outcome, by Bonferroni's rule. NaN is no test."""
    if not len(positions):
        return np.nan
    mixtures = np.eye(len(contrasts.gram))[:, positions]
    p_values = contrasts.p_values(mixtures, contrasts.covariances, has_floor=True)
    return float(p_values.min() * len(p_values))


def has_levels(design: Regressors, variable: Variable) -> bool:
    """Check whether a variable is drawn as points: a factor is, and so is a yes/no number."""
    return not variable.is_number or has_two_values(design.given[:, variable.slots[0]])


def curve_of_levels(design: Regressors, k: int, columns: Columns, slopes: Slopes) -> Curve:
    """Draw up a variable's rows of the table, after a first level at 0."""
    variable = design.variables[k]
    name, positions, levels = _axis(design, variable, columns)
    step = positions[1] - positions[0]  # Two values need not be 0 and 1.
    table = np.array([slopes.estimates, margins_of_error(slopes.se, slopes.df[:, None])])
    heights, margins = step * np.pad(table[:, : len(positions) - 1], ((0, 0), (1, 0), (0, 0)))
    return Curve(name, variable.predictors, positions, levels, heights, margins, [])


def curve_of_number(
    design: Regressors, k: int, columns: Columns, contrasts: Contrasts, part: Part, df: float
) -> Curve:
    """Draw up a number's spline, from contrasts that come from `with_all_bends`."""
    variable = design.variables[k]
    name, positions, _ = _axis(design, variable, columns)
    bends = all_bend_positions(contrasts, part)

    def mixtures_at(values: Floats) -> Floats:
        mixtures = np.zeros((len(contrasts.gram), len(values)))
        mixtures[0] = values
        if len(bends):
            mixtures[bends] = design.bends[k].first(len(bends)).at(values).T
        return mixtures

    values, weights = _typical_rows(design, variable)
    average = np.average(mixtures_at(values), axis=1, weights=weights)
    mixtures = mixtures_at(positions) - average[:, None]
    heights, se = contrasts.estimates(mixtures, contrasts.covariances)
    margins = margins_of_error(se, df)
    return Curve(name, variable.predictors, positions, None, heights, margins, [])


def followers_of(design: Regressors, k: int) -> list[Formula]:
    """List the formulas that move with variable k, directly or through one another."""
    moving = set(design.variables[k].slots.tolist())
    followers: list[Formula] = []
    for formula in design.formulas * len(design.formulas):
        if formula.column not in moving and not moving.isdisjoint(formula.sources):
            moving.add(formula.column)
            followers.append(formula)
    return followers


def curve_with_followers(
    design: Regressors, k: int, columns: Columns, contrasts: Contrasts
) -> Curve:
    """Draw up the curve of a variable along which other columns move, with all else at its mean.

    `contrasts` are its own slopes, and then those of its `followers_of`.
    """
    variable = design.variables[k]
    followers = followers_of(design, k)
    slots = np.r_[variable.slots, [formula.column for formula in followers]]
    name, positions, levels = _axis(design, variable, columns)
    means = np.average(design.lines, axis=0, weights=contrasts.fit.units.weights)

    def mixtures_at(values: Floats) -> Floats:
        points = np.tile(means, (len(values), 1))
        if variable.is_number:
            points[:, variable.slots[0]] = values
        else:
            points[:, variable.slots] = values[:, None] == 1 + np.arange(len(variable.slots))
        return with_formulas(points, followers)[:, slots].T

    if levels is None:
        values, weights = _typical_rows(design, variable)
        baseline = np.average(mixtures_at(values), axis=1, weights=weights)
    else:
        baseline = mixtures_at(positions[:1])[:, 0]
    mixtures = mixtures_at(positions) - baseline[:, None]
    heights, se = contrasts.estimates(mixtures, contrasts.covariances)
    margins = margins_of_error(se, contrasts.df(mixtures[:, -1]))

    others = [each for each in design.variables if each.slots[0] in slots[len(variable.slots) :]]
    predictors = [each.predictors[0] for each in others]
    names = [columns.names[j] for j in predictors]
    return Curve(name, variable.predictors + predictors, positions, levels, heights, margins, names)


def name_of(variable: Variable, columns: Columns) -> str:
    """Name a variable. A set of dummies has the start that all their names share."""
    names = [columns.names[j] for j in variable.predictors]
    if len(names) == 1:
        return names[0]
    return _shared_start(names)[:-1] or f"{names[0]} to {names[-1]}"


def _shared_start(names: list[str]) -> str:
    """Return the start of some names, up to the last underscore that they share."""
    first = names[0]
    starts = [first[: end + 1] for end, character in enumerate(first) if character == "_"]
    shared = [start for start in starts if all(name.startswith(start) for name in names)]
    return max(shared, key=len, default="")


def _axis(
    design: Regressors, variable: Variable, columns: Columns
) -> tuple[str, Floats, list[str] | None]:
    """Return a variable's name, the positions at which its curve is read, and any labels."""
    name = name_of(variable, columns)
    if len(variable.predictors) > 1:
        names = [columns.names[j] for j in variable.predictors]
        levels = [each.removeprefix(_shared_start(names)) for each in names]
        return name, np.arange(len(levels), dtype=float), levels
    if not variable.is_number:
        levels = [str(level) for level in columns.levels[variable.predictors[0]]]
        levels += ["is missing"] * variable.is_flagged
        return name, np.arange(len(levels), dtype=float), levels

    values = design.given[:, variable.slots[0]]
    ends = np.array([np.nanmin(values), np.nanmax(values)])
    if has_two_values(values):
        return name, ends, [f"{end:g}" for end in ends]
    inner = np.nanquantile(values, [CURVE_TAIL, 1 - CURVE_TAIL], method="nearest")
    low, high = inner if inner[0] < inner[1] else ends
    # A skewed number bends most where its rows are dense, so some points are quantiles.
    quantiles = np.nanquantile(values, np.linspace(0, 1, CURVE_QUANTILES + 2)[1:-1])
    return name, np.union1d(np.linspace(low, high, CURVE_POINTS), quantiles.clip(low, high)), None


def _typical_rows(design: Regressors, variable: Variable) -> tuple[Floats, Floats]:
    """Return evenly spaced order statistics of a number, with the weights of their rows."""
    values = design.given[:, variable.slots[0]]
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    step = len(order) // budgets.SUMMARY_ROWS
    rows = evenly_spaced(order[step // 2 :], budgets.SUMMARY_ROWS)
    return values[rows], design.ols.absorbed.units.weights[rows]

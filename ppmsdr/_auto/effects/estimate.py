"""Estimates the effects of a model's predictors, one variable at a time, from one regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._input.columns import Columns
from ..._search.jobs import report_progress
from ..._search.rows import subsample
from ..._types import Floats, Indices
from .. import budgets
from ..pipeline import MultiIndexModel
from ..prediction.predictor import Predictor
from . import curves
from .design import Regressors, additive_design, with_interactions
from .fill_errors import with_fill_errors
from .predictions import HeldOutMeans, with_prediction
from .result import Curve, Effects
from .robust import Contrasts, Extension, Regression
from .slopes import Part, Slopes, aliased_slopes, is_repeated_measure, part_of, slopes_of
from .variables import choose_variables

# This is the chance that a y which is linear in every number shows any bend.
SHAPE_LEVEL = 0.05
# The held-out predictions are adjusted for if they add to the design by so many standard errors.
CLEAR_PREDICTION = 2


@dataclass(frozen=True)
class _Fitted:
    """The regression that all variables share."""

    columns: Columns
    design: Regressors
    fit: Regression
    influence: Floats  # of all its slopes
    held_out: HeldOutMeans
    with_means: Extension | None  # the same with the held-out means, if they add anything
    is_numeric: bool  # whether the outcome is y itself


class _Finding(NamedTuple):
    """All that is known of one variable."""

    slopes: Slopes
    curve: Curve | None = None
    p_bent: float = np.nan


def estimate_effects(
    model: MultiIndexModel, folds: Indices, predictors: Sequence[Predictor]
) -> tuple[Effects, dict[str, str]]:
    """Estimate each predictor's effect on the mean of y. Return the effects, and the shapes.

    y is regressed on the predictor, on splines of the others, on clear interactions, and on the
    held-out prediction without the predictor. Its own spline gives its curve and its shape.

    Row i of the model's data lies in fold ``folds[i]``, which ``predictors[folds[i]]`` has not
    seen.
    """
    order = model.training.order  # The caller's order must have no say in a sample or a tie.
    sample = subsample(model.target, budgets.FINISHING_ROWS)
    sample = sample._replace(rows=order[sample.rows])
    is_sampled = len(sample.rows) < len(order)
    data = sample.of(model.data) if is_sampled else model.data.take(order)
    columns = data.x.columns

    variables = choose_variables(model, data.n)
    design = additive_design(data, variables)
    held_out = HeldOutMeans(data, design, model.family, folds[sample.rows], predictors)
    outcomes = design.ols.absorbed.roots * (held_out.outcomes - held_out.outcomes[0])
    design = with_interactions(design, outcomes)

    influence = design.ols.influence()
    fit = with_fill_errors(Regression.of(design.ols, outcomes), design, influence)
    # A user who has written out the terms gets least squares on those. And without its only
    # predictor, a prediction would be no more than a label of its fold.
    is_complete = bool(design.formulas) or len(design.variables) + len(variables.absorbed) == 1
    with_means = None if is_complete else with_prediction(fit, held_out.means, CLEAR_PREDICTION)
    is_numeric = model.family.response == "continuous"
    fitted = _Fitted(columns, design, fit, influence, held_out, with_means, is_numeric)

    members = variables.members
    findings = {}
    for k, variable in enumerate(members):
        if variable.is_reported:
            report_progress(f"effect {k + 1} of {len(members)}")
            findings[k] = _finding(fitted, k)

    no_terms = aliased_slopes(0, outcomes.shape[1])
    parts = [no_terms, *(finding.slopes for finding in findings.values())]
    slopes = Slopes(*map(np.concatenate, zip(*parts, strict=True)))
    coded = [column for k in findings for column in members[k].columns]
    coded_names = columns.coded_names
    names = [curves.name_of(variable, columns) for variable in members]
    pairs = [(names[left.variable], names[right.variable]) for left, right in design.interactions]
    computed = {formula.column for formula in design.formulas}
    effects = Effects(
        terms=[coded_names[column] for column in coded],
        owners=columns.owners[coded],
        tests=np.array([k for k in findings for _ in members[k].columns], np.intp),
        estimates=slopes.estimates,
        se=slopes.se,
        freedom=slopes.df,
        joint=slopes.joint,
        curves=[finding.curve for finding in findings.values() if finding.curve is not None],
        interactions=list(dict.fromkeys(pairs)),
        formulas=[names[k] for k, each in enumerate(members) if each.slots[0] in computed],
        is_whole=variables.has_every_predictor,
        absorbed=[columns.names[j] for j in variables.absorbed],
        n_sampled=data.n if is_sampled else None,
        n_gross_errors=int(np.count_nonzero(design.excesses)),
    )
    return effects, {names[k]: shape for k, shape in _shapes(fitted, findings).items()}


def _finding(fitted: _Fitted, k: int) -> _Finding:
    """Estimate variable k's slopes, and if it is a leading one, its curve."""
    design = fitted.design
    variable = design.variables[k]
    part = part_of(design, k)
    if not len(part.lines):
        return _Finding(aliased_slopes(len(variable.slots), fitted.fit.outcomes.shape[1]))

    influence = fitted.influence[:, part.slots]
    fit = fitted.fit
    extension = _without_variable(fitted, k, part)
    if extension is not None:
        fit = extension.fit
        influence = extension.adjusted(influence)

    # The joint test asks the usual F test to reject too, as a guard against a small group. Repeated
    # measures have no small group, and would only lose power.
    is_repeated = (
        fitted.is_numeric
        and not variable.is_number
        and is_repeated_measure(design.lines[:, variable.value_slots], fitted.fit.units)
    )
    slopes = slopes_of(fit, influence, part, has_floor=not is_repeated)

    is_computed = any(formula.column in variable.slots for formula in design.formulas)
    if not variable.is_leading or is_computed or (variable.is_number and not part.is_estimable[0]):
        return _Finding(slopes)

    followers = curves.followers_of(design, k)
    slots = np.r_[variable.slots, [formula.column for formula in followers]].astype(np.intp)
    if followers and design.ols.is_estimable[slots].all():
        together = Contrasts(fitted.fit, fitted.influence[:, slots])
        return _Finding(slopes, curves.curve_with_followers(design, k, fitted.columns, together))
    if curves.has_levels(design, variable):
        return _Finding(slopes, curves.curve_of_levels(design, k, fitted.columns, slopes))

    contrasts = curves.with_all_bends(design, k, fit, influence, part)
    curve = curves.curve_of_number(design, k, fitted.columns, contrasts, part, slopes.df[0])
    p_bent = curves.p_value_of(contrasts, curves.all_bend_positions(contrasts, part))
    return _Finding(slopes, curve, p_bent)


def _without_variable(fitted: _Fitted, k: int, part: Part) -> Extension | None:
    """Add the held-out means that have variable k replaced by its regression on the others.

    Means that hold k itself would take its effect away. Forecasting anew is costly, so only a
    leading variable gets that, and any other that a fold has used gets no means at all.
    """
    variable = fitted.design.variables[k]
    if fitted.with_means is None or not fitted.held_out.uses(variable):
        return fitted.with_means
    if not variable.is_leading:
        return None
    # For influences W, the columns of W·(WᵀW)⁻¹ are what all other columns leave of theirs.
    influence = fitted.influence[:, part.slots]
    unexplained = np.linalg.solve(influence.T @ influence, influence.T)[: len(part.lines)].T
    shifts = np.zeros((len(influence), len(variable.slots)))
    shifts[:, part.is_estimable] = -unexplained / fitted.design.ols.absorbed.roots
    return with_prediction(fitted.fit, fitted.held_out.shifted(variable, shifts))


def _shapes(fitted: _Fitted, findings: dict[int, _Finding]) -> dict[int, str]:
    """Mark the numbers that are "bent", and the selected ones that show only in y's "spread"."""
    design = fitted.design
    n_tests = sum(not np.isnan(finding.p_bent) for finding in findings.values())
    level = SHAPE_LEVEL / max(n_tests, 1)
    interacting = {side.variable for interaction in design.interactions for side in interaction}

    shapes = {}
    for k, finding in findings.items():
        variable = design.variables[k]
        if finding.p_bent < level:
            shapes[k] = "bent"
        elif fitted.is_numeric and variable.is_selected and variable.is_number:
            shows_in_mean = k in interacting or finding.slopes.joint[0, 0] < level
            if finding.curve is not None and not shows_in_mean and _p_of_spread(fitted, k) < level:
                shapes[k] = "spread"
    return shapes


def _p_of_spread(fitted: _Fitted, k: int) -> float:
    """Test whether the sizes of the residuals follow variable k's spline."""
    design = fitted.design
    part = part_of(design, k)
    of_sizes = fitted.fit.with_outcomes(np.abs(fitted.fit.residuals))
    contrasts = curves.with_all_bends(design, k, of_sizes, fitted.influence[:, part.slots], part)
    return curves.p_value_of(contrasts, np.arange(len(contrasts.gram)))

"""The figures of ppm_auto that need no new rows. Each takes the fit, a d and the Axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._display.figures import curves, predictors, rows, style
from ..._display.figures.pairs import pairs
from ..._display.text import LOADING
from ..._input.arguments import integer
from ..._input.censoring import kaplan_meier, survival_band
from ..._input.target import Target
from ..._input.units import SamplingUnits
from ..._subspace.basis import wanted_directions
from ..._types import Axes, Floats, Indices
from .report import PRINTED_DIRECTIONS

if TYPE_CHECKING:
    from ..result import PPMAuto

# Observed values are averaged in so many slices of the rows, and observed shares of classes in
# fewer.
DRAWN_SLICES = 15
CALIBRATION_SLICES = 10
# The link of a single direction has no scatter to average out, and is drawn through so many points.
LINK_POINTS = 150


def draw_criterion(fit: PPMAuto, d: int | None, ax: Axes | None) -> Axes:
    """Draw the evidence against the number of directions."""
    label = "Evidence, as twice a log-likelihood"
    return curves.sequences(fit.criterion.to_frame(), label, ax, mark=fit.d)


def draw_loadings(fit: PPMAuto, d: int | None, ax: Axes | None) -> Axes:
    """Draw the loadings, with 95% intervals where they have standard errors."""
    style.require_selection(fit.d)
    count = wanted_directions(min(PRINTED_DIRECTIONS, fit.d) if d is None else d, fit.d)
    loadings = fit.loadings.iloc[:, :count]
    margins = 1.96 * fit._standardised(fit.se).iloc[:, :count].fillna(0)
    ax = predictors.loadings(loadings, ax, (loadings - margins, loadings + margins))
    has_intervals = margins.any(axis=None)
    ax.set_xlabel(f"{LOADING}\nwith its 95% interval" if has_intervals else LOADING)
    return ax


def draw_scores(fit: PPMAuto, d: int | None, ax: Axes | None) -> Axes:
    """Draw y against the first score, or the rows on two scores. Without any, draw G."""
    if fit.d == 0:
        return draw_criterion(fit, d, ax)
    if fit.events is not None:
        return _draw_survival_by_thirds(fit, ax)
    if d is None:  # One direction seldom parts more than two classes.
        d = min(2, fit.d) if fit._family.unordered_classes > 2 else 1
    count = integer("d", wanted_directions(d, fit.d), least=1, most=2)
    if count == 1:
        return _draw_link(fit, ax)
    by_class = fit.classes is not None
    return rows.scores(fit.scores[:, :2], fit.y, fit.y_name, by_class, fit.classes, ax)


def draw_pairs(fit: PPMAuto, d: int | None, ax: Any) -> Axes:
    """Draw the scores against each other and against y."""
    style.require_selection(fit.d)
    scores = fit.scores if d is None else fit.scores[:, : wanted_directions(d, fit.d)]
    return pairs(scores, fit.y, fit.y_name, fit.classes, ax, fit.events)


def _draw_link(fit: PPMAuto, ax: Axes | None) -> Axes:
    """Draw y against the first score, with the mean of the link's fit in slices of that score."""
    family = fit._family
    weights = _units(fit).weights
    first = fit.scores[:, 0]
    fitted = family.means(family.forecasts(fit.link(fit.scores)))
    line = rows.slice_means(first, fitted, weights, DRAWN_SLICES if fit.d > 1 else LINK_POINTS)

    if fit.classes is None and len(np.unique(fit.y)) > DRAWN_SLICES:
        ax = rows.scores(fit.scores[:, :1], fit.y, fit.y_name, False, None, ax)
        ax.plot(*line.T, color=style.colour(1), linewidth=2)
    else:  # The rows themselves would be stripes, so their means are drawn.
        ax = style.axes(ax)
        observed = rows.slice_means(first, _observed_outcomes(fit), weights, DRAWN_SLICES)
        rows.fitted_and_observed(ax, line, observed, family.outcome_labels())
        ax.set_ylabel(f"{outcome_label(fit)}\nfitted (line) and observed (dots)")

    label = "Dir1"
    if fit.borrowed:
        label += "\nThe line is the directions' fit."
        label += f"\npredict borrows {fit.borrowed:.0%} from the ridge."
    ax.set_xlabel(label)
    return ax


def _draw_survival_by_thirds(fit: PPMAuto, ax: Axes | None) -> Axes:
    """Draw a Kaplan–Meier curve with its band for each third of the first score."""
    assert fit.events is not None
    weights = _units(fit).weights
    thirds = _thirds(fit.scores[:, 0])
    steps = {}
    for third, name in ((2, "High"), (1, "Middle"), (0, "Low")):
        is_member = thirds == third
        if not is_member.any():
            continue
        group = (fit.y[is_member], fit.events[is_member], weights[is_member])
        times, survival = kaplan_meier(*group)
        lower, upper = survival_band(*group)
        # Each curve runs on, level, to the end of the group's follow-up.
        times = np.r_[0, times, fit.y[is_member].max()]
        levels = np.pad([survival, lower, upper], [(0, 0), (0, 1)], mode="edge")
        steps[f"{name} Dir1"] = np.vstack([times, levels])
    return curves.survival(steps, ax)


def _thirds(score: Floats) -> Indices:
    """Number each row's third of a score from 0 to 2. Up to three values stand for themselves."""
    values, codes = np.unique(score, return_inverse=True)
    if len(values) > 3:
        return np.quantile(score, [1 / 3, 2 / 3]).searchsorted(score)
    return 2 * codes if len(values) == 2 else codes


def draw_check(fit: PPMAuto, d: int | None, ax: Axes | None) -> Axes:
    """Draw what was observed against what the folds predicted."""
    if fit.held_out is None:
        raise ValueError(
            "This fit has no held-out predictions. They need n_fold, and enough rows or clusters."
        )
    ax = style.axes(ax)
    predicted = fit.held_out[fit.rows]
    if fit.classes is not None:
        return _draw_calibration_of_classes(fit, predicted, ax)
    if fit.events is not None:
        return _draw_calibration_of_times(fit, predicted, ax)
    rows.points(ax, predicted, fit.y, color=style.colour(0))
    means = rows.slice_means(predicted, fit.y, _units(fit).weights, DRAWN_SLICES)
    ax.plot(*means.T, color=style.colour(1), linewidth=2)
    name = style.plain(fit.y_name)
    return rows.diagonal(ax, f"Held-out prediction of {name}", name)


def _draw_calibration_of_classes(fit: PPMAuto, probabilities: Floats, ax: Axes) -> Axes:
    family = fit._family
    weights = _units(fit).weights
    predicted = family.means(probabilities)
    observed = _observed_outcomes(fit)
    handles = []
    for k in range(predicted.shape[1]):
        means = rows.slice_means(predicted[:, k], observed[:, k], weights, CALIBRATION_SLICES)
        handles += ax.plot(*means.T, "o-", color=style.colour(k), markersize=4)
    style.legend(ax, handles, [f"{fit.y_name} = {label}" for label in family.outcome_labels()])
    return rows.diagonal(ax, "Held-out probability", "Observed share")


def _draw_calibration_of_times(fit: PPMAuto, predicted: Floats, ax: Axes) -> Axes:
    """Draw the area under the Kaplan–Meier curve of each fifth of the predictions."""
    assert fit.events is not None
    assert fit.times is not None
    weights = _units(fit).weights
    last_event = fit.times[-1]
    fifths = np.quantile(predicted, [0.2, 0.4, 0.6, 0.8]).searchsorted(predicted)
    mean_predicted = []
    mean_observed = []
    for fifth in np.unique(fifths):
        group = fifths == fifth
        times, survival = kaplan_meier(fit.y[group], fit.events[group], weights[group])
        mean_observed.append(survival @ np.diff(np.r_[0, times, last_event]))
        mean_predicted.append(np.average(predicted[group], weights=weights[group]))
    ax.plot(mean_predicted, mean_observed, "o-", color=style.colour(0))
    label = f"Held-out mean survival up to {last_event:.4g}, by fifths"
    return rows.diagonal(ax, label, "Observed (Kaplan–Meier)")


def _units(fit: PPMAuto) -> SamplingUnits:
    return SamplingUnits(fit.n, fit.weights)


def _observed_outcomes(fit: PPMAuto) -> Floats:
    """Return y or the indicators of its classes.

    Only censored times would need forecasts for that.
    """
    outcomes_of = fit._family.outcomes(Target(fit.y, _units(fit)))
    return outcomes_of(None, np.arange(fit.n))


def outcome_label(fit: PPMAuto) -> str:
    """Name the outcomes for an axis, as in "Mean of y"."""
    text = fit._family.outcome_text(fit.y_name).removeprefix("the ")
    return style.plain(text[0].upper() + text[1:])


AUTO_PLOTS = {
    "scores": draw_scores,
    "pairs": draw_pairs,
    "check": draw_check,
    "loadings": draw_loadings,
    "criterion": draw_criterion,
}

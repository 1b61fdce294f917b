"""Censored times. A forecast is a survival curve: a step function on a grid of times."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._input.censoring import concordance, kaplan_meier, risk_table
from ..._input.scaling import standardised
from ..._input.target import Target
from ..._types import Floats, Indices
from ..model.likelihoods import FAR, interval_likelihood
from ..model.links import Exceedance, Standardised, constant_link, fit_latent
from .base import Family, Map

# The grid has up to so many times evenly spaced in the events, and as many evenly in time.
GRID = 100
# Effects are measured up to the last event at which this share of the rows is still followed.
FOLLOWED = 0.1


class Survival(Family):
    response, measure, constant = "survival", "concordance", "Kaplan-Meier curve"
    times: Floats

    def __init__(self, times: Floats, horizon: float | None) -> None:
        self.times, self.horizon = times, horizon

    def functions(self, target: Target) -> None:
        return None  # censoring hides them

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> Map:
        events = np.asarray(target.events)
        times, survival = kaplan_meier(target.values, events, target.effective_weights())
        passed = times.searchsorted(self.times, "right")
        if not scores.size:
            return constant_link(survival[passed])
        likelihood = interval_likelihood(target, by_ranks)
        first = np.unique(target.values[events], return_index=True)[1]
        cuts = np.r_[-FAR, likelihood.high[events][first]]
        return Exceedance(fit_latent(scores, likelihood, target, weights), cuts[passed])

    def responses(self, target: Target) -> Floats:
        """The deviance residuals of the model without predictors."""
        events = np.asarray(target.events)
        times, counts, followed = risk_table(target.values, events, target.weights_or_ones)
        hazards = np.r_[0, (counts / followed).cumsum()][times.searchsorted(target.values, "right")]
        deviances = 2 * (hazards - events - events * np.log(hazards.clip(min=1e-300)))
        return (np.sign(hazards - events) * np.sqrt(deviances.clip(min=0)))[:, None]

    def calibration(self, left_out: Floats, target: Target) -> Map:
        """The ordinary link, unless the fits do not even rise with the responses."""
        weights = target.effective_weights()
        scores, mean, spread = standardised(left_out, target.weights)
        count = int(weights @ (scores * self.responses(target))[:, 0] > 0)
        return Standardised(
            mean[:count], spread[:count], self.link(scores[:, :count], target, weights, True)
        )

    def predictions(self, forecasts: Floats) -> np.ndarray:
        """The mean survival time up to the last event."""
        return self.times[0] + np.einsum("it,t->i", forecasts[:, :-1], np.diff(self.times))

    def _steps(self) -> Floats:
        """How long the curves stay at each value, before the horizon."""
        return np.diff(np.r_[0, self.times, np.inf].clip(max=self.horizon))

    def means(self, forecasts: Floats) -> Floats:
        return self._steps()[0] + forecasts @ self._steps()[1:, None]

    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        """Pseudo-values of the time survived up to the horizon (Rubin and van der Laan, 2007).

        They have the right mean if the forecasts are right, or if censoring does not depend on x.
        """
        events, earlier = np.asarray(target.events), np.r_[-np.inf, self.times[:-1]]
        times, followed = kaplan_meier(target.values, ~events, target.weights_or_ones)
        followed = followed[times.searchsorted(self.times)].clip(min=1e-9)

        def pseudo_values(forecasts: Floats, rows: Indices) -> Floats:
            y = target.values[rows, None]
            is_event = events[rows, None]
            curves = forecasts.clip(min=1e-12)
            hazards = 1 - curves / np.c_[np.ones(len(rows)), curves[:, :-1]]
            ahead = (curves * self._steps()[1:])[:, ::-1].cumsum(axis=1)[:, ::-1] / curves
            surprises = np.where(is_event, y > earlier, y >= self.times) * (
                is_event * (y <= self.times) - hazards
            )
            return self.means(forecasts) - (surprises * ahead / followed).sum(axis=1, keepdims=True)

        return pseudo_values

    def outcome_text(self, name: str) -> str:
        return f"the mean survival time up to {self.horizon:.4g}"

    def at_times(self, forecasts: Floats, times: Floats) -> Floats:
        return np.c_[np.ones(len(forecasts)), forecasts][:, self.times.searchsorted(times, "right")]

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        """The log loss of the step of the grid that holds a row's event, or of outliving its time.

        It is counted per event, since censored rows say little.
        """
        rows, events = np.arange(len(forecasts)), np.asarray(target.events)
        curves = np.c_[np.ones(len(rows)), forecasts, np.zeros(len(rows))]
        before, after = (self.times.searchsorted(target.values, side) for side in ("left", "right"))
        own = np.where(events, curves[rows, before] - curves[rows, before + 1], curves[rows, after])
        return -np.log(own.clip(min=1e-6)) / max(events.mean(), 1 / len(rows))

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        """The martingale ones: whether a row had its event, less the hazard that it met."""
        curves = np.c_[np.ones(len(forecasts)), forecasts]
        hazards = (-np.diff(curves) / curves[:, :-1].clip(min=1e-9)) * (
            self.times <= target.values[:, None]
        )
        return np.asarray(target.events)[:, None] - hazards.sum(axis=1, keepdims=True)

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        """The concordance within folds, whose forecasts are on one scale."""
        parts = (
            self.predictions(forecasts),
            target.values,
            np.asarray(target.events),
            target.weights_or_ones,
        )
        each = np.array(
            [concordance(*(part[folds == k] for part in parts)) for k in np.unique(folds)]
        )
        return each[~np.isnan(each)].mean() if np.isfinite(each).any() else np.nan

    def gain(
        self, forecasts: Floats, other: Floats, target: Target, folds: Indices
    ) -> tuple[float, float]:
        """The error is the jackknife's, over ten groups of rows or clusters."""

        def rise(rows: Indices) -> float:
            some = target.take(rows)
            return self.accuracy(forecasts[rows], some, folds[rows]) - self.accuracy(
                other[rows], some, folds[rows]
            )

        groups = (np.arange(len(folds)) if target.clusters is None else target.clusters) % 10
        return rise(np.arange(len(folds))), 3 * float(
            np.std([rise(np.flatnonzero(groups != k)) for k in range(10)])
        )

    def description(self, fit: Any) -> str:
        code = "" if fit.event_code is None else f", coded {fit.event_code}"
        return f"censored; {fit.events.sum()} events{code}"


def time_grid(target: Target) -> Floats:
    times = np.unique(target.values[target.events])
    by_count = np.linspace(0, len(times) - 1, GRID).round().astype(np.intp)
    by_time = times.searchsorted(np.linspace(0, times[-1], GRID)).clip(max=len(times) - 1)
    return times[np.union1d(by_count, by_time)]


def horizon_of(target: Target) -> float:
    """With events at one or two times only, it lies after the first, or no row could differ."""
    times, order = np.unique(target.values[target.events]), np.argsort(target.values)
    passed = target.weights_or_ones[order].cumsum() / target.weights_or_ones.sum()
    last = min(target.values[order][passed.searchsorted(1 - FOLLOWED)], times[-1])
    return float(last if last > times[0] else target.values.max())

"""Censored times. The outputs and the forecasts are survival curves, on a grid of times."""

from collections.abc import Callable

import numpy as np

from ..._input.censoring import concordance, kaplan_meier, risk_table
from ..._input.scaling import standardised
from ..._input.target import Target
from ..._types import Floats, Indices, Mask
from ..model.likelihoods import FAR, interval_likelihood
from ..model.links import Exceedance, LinkFunction, Standardised, constant_link, fit_latent
from .base import Gain, ProbabilityFamily

# The grid has up to so many times evenly spaced among the events, and as many evenly in time.
GRID_TIMES = 100
# Effects are measured up to the time at which this share of the rows is still followed.
FOLLOWED_SHARE = 0.1
# A gain in concordance gets its error from leaving out each of so many groups of units.
JACKKNIFE_GROUPS = 10


class Survival(ProbabilityFamily):
    """A curve has the chance of outliving each of the `times`, and is level between them."""

    response = "survival"
    measure = "concordance"
    null_prediction = "Kaplan-Meier curve"
    times: Floats

    def __init__(self, times: Floats, horizon: float | None) -> None:
        self.times = times
        self.horizon = horizon

    def functions(self, target: Target) -> None:
        """Return none, since a function of a censored time is unknown."""
        return None

    def link(self, scores: Floats, target: Target, weights: Floats, by_ranks: bool) -> LinkFunction:
        events = _events(target)
        event_times, survival = kaplan_meier(target.values, events, target.units.effective_weights)
        # The grid is that of all rows, of whose events a fold has only some.
        n_passed = event_times.searchsorted(self.times, "right")
        if not scores.size:
            return constant_link(survival[n_passed])
        likelihood = interval_likelihood(target, by_ranks)
        _, first_rows = np.unique(target.values[events], return_index=True)
        cuts = np.r_[-FAR, likelihood.high[events][first_rows]]
        return Exceedance(fit_latent(scores, likelihood, target, weights), cuts[n_passed])

    def ridge_targets(self, target: Target) -> Floats:
        """Return the deviance residuals without predictors, signed so that they rise with time.

        With Nelson and Aalen's cumulative hazard H at a row's time, the deviance of an event is
        2·(H − 1 − log H), and that of a censored row is 2·H.
        """
        events = _events(target)
        table = risk_table(target.values, events, target.units.weights)
        cumulative = np.r_[0, (table.n_events / table.n_at_risk).cumsum()]
        hazards = cumulative[table.times.searchsorted(target.values, "right")]
        martingale = np.where(events, hazards - 1, hazards)
        # H is 0 only for a row that is censored before the first event, whose logarithm is not
        # used.
        logs = np.where(events, np.log(hazards.clip(min=1e-300)), 0)
        deviances = 2 * (martingale - logs)
        return (np.sign(martingale) * np.sqrt(deviances.clip(min=0)))[:, None]

    def calibration(self, left_out: Floats, target: Target) -> LinkFunction:
        """Fit the usual link to the ridge's fit, or a constant if that does not rise with time."""
        weights = target.units.effective_weights
        scores, mean, spread = standardised(left_out, target.units.weights_or_none)
        covariance = weights @ (scores * self.ridge_targets(target))[:, 0]
        n_scores = 1 if covariance > 0 else 0
        link = self.link(scores[:, :n_scores], target, weights, by_ranks=True)
        return Standardised(mean[:n_scores], spread[:n_scores], link)

    def forecasts(self, outputs: Floats) -> Floats:
        return outputs

    def at_times(self, forecasts: Floats, times: Floats) -> Floats:
        """Read the curves at any times."""
        return _from_time_0(forecasts)[:, self.times.searchsorted(times, "right")]

    def predictions(self, forecasts: Floats) -> np.ndarray:
        """Return the mean survival time up to the last event, which is the area under the curve."""
        return self.times[0] + np.einsum("it,t->i", forecasts[:, :-1], np.diff(self.times))

    def _durations(self) -> tuple[float, Floats]:
        """Return how long a curve stays at 1, and then at each of its values, up to the horizon."""
        durations = np.diff(np.r_[0, self.times, np.inf].clip(max=self.horizon))
        return durations[0], durations[1:]

    def means(self, forecasts: Floats) -> Floats:
        """Return the mean survival time up to the horizon."""
        before_first, durations = self._durations()
        return before_first + forecasts @ durations[:, None]

    def outcomes(self, target: Target) -> Callable[[Floats, Indices], Floats]:
        """Return Rubin and van der Laan's (2007) pseudo-values of the time survived.

        A row's is its forecast mean up to the horizon, less a sum over the times at which it was at
        risk:

            (event − hazard) · (the time still expected by a survivor) / P(not yet censored).

        It has the right mean if the forecasts are right, or if censoring does not depend on x.
        """
        events = _events(target)
        previous_times = np.r_[-np.inf, self.times[:-1]]
        censoring_times, curve = kaplan_meier(target.values, ~events, target.units.weights)
        # The floor keeps the division defined if the last rows are all censored.
        not_censored = curve[censoring_times.searchsorted(self.times)].clip(min=1e-9)
        _, durations = self._durations()

        def pseudo_values(forecasts: Floats, rows: Indices) -> Floats:
            y = target.values[rows, None]
            is_event = events[rows, None]
            curves = forecasts.clip(min=1e-12)  # A curve may have reached 0.
            hazards = 1 - curves / _from_time_0(curves)[:, :-1]
            time_ahead = (curves * durations)[:, ::-1].cumsum(axis=1)[:, ::-1] / curves

            # An event between two times of the grid counts at the later one.
            is_at_risk = np.where(is_event, y > previous_times, y >= self.times)
            has_event = is_event & (y <= self.times)
            surprises = np.where(is_at_risk, has_event - hazards, 0)
            correction = (surprises * time_ahead / not_censored).sum(axis=1, keepdims=True)
            return self.means(forecasts) - correction

        return pseudo_values

    def outcome_text(self, name: str) -> str:
        return f"the mean survival time up to {self.horizon:.4g}"

    def description(self, events: Mask | None, event_code: str | None) -> str:
        assert events is not None
        text = f"censored; {events.sum()} events"
        return text if event_code is None else f"{text}, coded {event_code}"

    def losses(self, forecasts: Floats, target: Target) -> Floats:
        """Return the log loss of the step of the grid with a row's event, or of outliving its time.

        It is counted per event, since censored rows say little.
        """
        n = len(forecasts)
        rows = np.arange(n)
        events = _events(target)
        curves = np.c_[_from_time_0(forecasts), np.zeros(n)]
        step = self.times.searchsorted(target.values, "left")
        of_event = curves[rows, step] - curves[rows, step + 1]
        of_outliving = curves[rows, self.times.searchsorted(target.values, "right")]
        # A fold gives no chance to a step in which it had no event, hence the floor.
        chances = np.where(events, of_event, of_outliving).clip(min=1e-6)
        return -np.log(chances) / max(events.mean(), 1 / n)

    def residuals(self, forecasts: Floats, target: Target) -> Floats:
        """Return martingale residuals: whether a row had its event, less the hazard that it met."""
        curves = _from_time_0(forecasts)
        hazards = -np.diff(curves) / curves[:, :-1].clip(min=1e-9)  # A curve may have reached 0.
        is_at_risk = self.times <= target.values[:, None]
        met = np.where(is_at_risk, hazards, 0).sum(axis=1, keepdims=True)
        return _events(target)[:, None] - met

    def accuracy(self, forecasts: Floats, target: Target, folds: Indices) -> float:
        """Return the mean concordance within the folds, since only one fit's forecasts compare."""
        predicted = self.predictions(forecasts)
        events = _events(target)
        weights = target.units.weights
        by_fold = []
        for fold in np.unique(folds):
            rows = folds == fold
            value = concordance(predicted[rows], target.values[rows], events[rows], weights[rows])
            if not np.isnan(value):  # A fold may have no pair whose order is known.
                by_fold.append(value)
        return float(np.mean(by_fold)) if by_fold else np.nan

    def gain(self, forecasts: Floats, other: Floats, target: Target, folds: Indices) -> Gain:
        """Return the rise in concordance, with the standard error of a grouped jackknife."""

        def rise(rows: Indices) -> float:
            part = target.take(rows)
            of_other = self.accuracy(other[rows], part, folds[rows])
            return self.accuracy(forecasts[rows], part, folds[rows]) - of_other

        groups = target.units.clusters % JACKKNIFE_GROUPS
        rises = [rise(np.flatnonzero(groups != k)) for k in range(JACKKNIFE_GROUPS)]
        se = (JACKKNIFE_GROUPS - 1) ** 0.5 * float(np.std(rises))
        return Gain(rise(np.arange(len(folds))), se)


def _events(target: Target) -> Mask:
    assert target.events is not None
    return target.events


def _from_time_0(curves: Floats) -> Floats:
    """Put a column of 1 before some survival curves."""
    return np.c_[np.ones(len(curves)), curves]


def time_grid(target: Target) -> Floats:
    """Choose the times of events at which the curves step."""
    times = np.unique(target.values[target.events])
    by_count = np.linspace(0, len(times) - 1, GRID_TIMES).round().astype(np.intp)
    by_time = times.searchsorted(np.linspace(0, times[-1], GRID_TIMES)).clip(max=len(times) - 1)
    return times[np.union1d(by_count, by_time)]


def horizon_of(target: Target) -> float:
    """Choose the time up to which effects are measured.

    It is the last at which a tenth of the rows is still followed, but no later than the last event.
    Up to the first event no rows differ, so if that is all, the end of the follow-up is taken.
    """
    event_times = target.values[target.events]
    order = np.argsort(target.values)
    weights = target.units.weights
    share_ended = weights[order].cumsum() / weights.sum()
    last_followed = target.values[order][share_ended.searchsorted(1 - FOLLOWED_SHARE)]
    horizon = min(last_followed, event_times.max())
    return float(horizon if horizon > event_times.min() else target.values.max())

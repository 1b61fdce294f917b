"""Statistics of right-censored times. `events` says whether each time is that of an event."""

from typing import NamedTuple

import numpy as np

from .._kernels.concordance import ordered_pairs
from .._types import Floats, Mask


class RiskTable(NamedTuple):
    """The distinct times of events, with the weight of some rows at each."""

    times: Floats
    n_events: Floats
    n_at_risk: Floats  # the rows that are still followed just before


def risk_table(times: Floats, events: Mask, weights: Floats) -> RiskTable:
    """Count the events, and the rows at risk, at each time of an event."""
    distinct, codes = np.unique(times, return_inverse=True)
    n_events = np.bincount(codes, weights * events).astype(float)
    n_at_risk = np.bincount(codes, weights)[::-1].cumsum()[::-1]
    has_event = n_events > 0
    return RiskTable(distinct[has_event], n_events[has_event], n_at_risk[has_event])


def kaplan_meier(times: Floats, events: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """Estimate the survival curve S(t) = ∏ (1 − events/at risk), over the times up to t.

    Return the k times of events, and k + 1 values: S before the first, and then after each.
    """
    table = risk_table(times, events, weights)
    # Rounding in the sums of weights could make the last factor negative.
    surviving = (1 - table.n_events / table.n_at_risk).clip(min=0)
    return table.times, np.r_[1, np.cumprod(surviving)]


def survival_band(times: Floats, events: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """Return a 95% band around `kaplan_meier`, made on the scale of log(−log S).

    The variance of log S is the infinitesimal jackknife's, Σ (wᵢ·∂ log S/∂wᵢ)². So only the ratios
    of the weights count, and if they are equal it is Greenwood's.
    """
    weights = weights / weights.mean()
    table = risk_table(times, events, weights)
    _, survival = kaplan_meier(times, events, weights)
    # The three limits keep the band finite where the curve is 1 or has reached 0.
    survival = survival.clip(1e-12, 1 - 1e-12)
    n_surviving = np.r_[1, (table.n_at_risk - table.n_events).clip(min=1e-6)]

    # A row that is still followed has the derivative Σ events/(at risk·surviving). That stays as it
    # is once the row has left, but for a last step down if it leaves by an event.
    if_followed = np.cumsum(np.r_[0, table.n_events / table.n_at_risk] / n_surviving)
    last_steps = table.times.searchsorted(times, "right")
    on_leaving = if_followed[last_steps] - events / n_surviving[last_steps]
    of_left = np.bincount(last_steps, np.square(weights * on_leaving), len(survival)).cumsum()
    leaving = np.bincount(last_steps, weights**2, len(survival))
    of_followed = (leaving.sum() - leaving.cumsum()).clip(min=0) * if_followed**2

    power = np.exp((1.96 * np.sqrt(of_left + of_followed) / -np.log(survival)).clip(max=30))
    return survival**power, survival ** (1 / power)


def concordance(predicted: Floats, times: Floats, events: Mask, weights: Floats) -> float:
    """Return Harrell's C: of the pairs whose order is known, the share predicted in that order."""
    # A row that is censored at the time of an event has outlived it.
    time_ranks = np.unique(times, return_inverse=True)[1]
    stages = np.where(events, 2 * time_ranks, 2 * time_ranks + 1)
    predicted_ranks = np.unique(predicted, return_inverse=True)[1]
    latest_first = np.argsort(-stages)
    n_known, n_concordant = ordered_pairs(
        predicted_ranks[latest_first],
        stages[latest_first],
        weights[latest_first].astype(float),
        events[latest_first].view(np.uint8),
    )
    return n_concordant / n_known if n_known else np.nan

"""Right-censored times."""

from typing import Any

import numpy as np
import pandas as pd

from .._kernels.concordance import ordered_pairs
from .._types import Floats, Mask
from .arrays import as_floats, describe_position, listing, require_finite
from .rows import per_row


class Times(np.ndarray):
    """What `Surv` returns. It remembers the event's code, and its labels until it is indexed."""

    event_code: str | None = None
    index: Any = None

    def __array_finalize__(self, source: Any) -> None:
        self.event_code = getattr(source, "event_code", None)

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def Surv(time: Any, event: Any, *more: Any) -> np.ndarray:
    """Mark times as right-censored, for the y of `ppm_auto`.

    Parameters
    ----------
    time : vector
        The time of the event, or of the last follow-up. Rows without one are left out.
    event : vector
        Whether the event was seen. As in R it is coded 0/1, False/True or 1/2.
    *more
        R's form ``Surv(start, stop, event)`` is refused.

    Returns
    -------
    structured array
        It has the fields ``event`` and ``time``, as scikit-survival's do.

    Examples
    --------
    >>> from ppmsdr import Surv
    >>> Surv([5, 8, 12], [2, 1, 2]).tolist()
    [(True, 5.0), (False, 8.0), (True, 12.0)]
    """
    if more:
        raise TypeError(
            "Surv(start, stop, event) is not supported: there is no delayed entry, and no "
            "predictor that changes over time. Pass Surv(time, event), with a row for each subject."
        )
    labelled = [column.index for column in (time, event) if isinstance(column, pd.Series)]
    if len(time := _column("time", time, time)) != len(event := _column("event", event, time)):
        raise ValueError(
            f"time has {len(time)} values but event has {len(event)}. They must match."
        )
    times = as_floats("time", np.asarray(time), "Convert it to numbers, such as days.")
    codes = as_floats("event", np.asarray(event), 'Pass a comparison such as status == "dead".')
    require_finite("time", times, missing=True)
    if (times < 0).any():
        raise ValueError(
            f"time has a negative value, {np.nanmin(times):g}, in {describe_position((np.nanargmin(times),))}."
        )
    found = set(np.unique(codes[~np.isnan(codes)]).tolist())
    if not (found <= {0, 1} or found <= {1, 2}):
        raise ValueError(
            f"event must be coded 0/1, False/True or 1/2, but it holds "
            f"{listing([int(code) if code % 1 == 0 else code for code in sorted(found)])}. "
            "Say which code is the event, as in status == 2."
        )
    y = np.empty(len(times), [("event", bool), ("time", float)]).view(Times)
    y.index = labelled[0] if labelled else None
    y.event_code = "True" if event.dtype.kind == "b" else str(1 + (2 in found))
    y["event"], y["time"] = codes == 1 + (2 in found), np.where(np.isnan(codes), np.nan, times)
    return y


def _column(name: str, values: Any, beside: Any) -> Any:
    count = len(values) if hasattr(values, "__len__") else 1
    return per_row(name, values, beside if np.size(beside) == count else None, count)


def as_surv(y: Any) -> np.ndarray | None:
    """A structured array of events and times under the names that Surv uses, or else None."""
    names = y.dtype.names if isinstance(y, np.ndarray) else None
    if names is None:
        return None
    if len(names) != 2 or [y.dtype[name].kind for name in names].count("b") != 1:
        raise TypeError(
            "A structured y must hold a boolean event and a time. Use Surv(time, event)."
        )
    event, time = sorted(names, key=lambda name: y.dtype[name].kind != "b")
    return np.asarray(Surv(np.asarray(y[time]), np.asarray(y[event])))


def at_risk(
    times: Floats, events: Mask, weights: Floats, risks: Any = 1
) -> tuple[Floats, Floats, Floats]:
    """The times of events, and at each the weight of its events and of all rows still followed."""
    distinct, codes = np.unique(times, return_inverse=True)
    counts = np.bincount(codes, weights * events).astype(float)
    followed = np.bincount(codes, weights * risks)[::-1].cumsum()[::-1]
    return distinct[counts > 0], counts[counts > 0], followed[counts > 0]


def kaplan_meier(times: Floats, events: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """The times of events, and the survival before the first and after each."""
    distinct, counts, followed = at_risk(times, events, weights)
    return distinct, np.r_[1, np.cumprod((1 - counts / followed).clip(min=0))]


def survival_band(times: Floats, events: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """Greenwood's 95% band around `kaplan_meier`, on the scale of log(−log S)."""
    _, counts, followed = at_risk(times, events, weights)
    survival = kaplan_meier(times, events, weights)[1].clip(1e-12, 1 - 1e-12)
    errors = np.sqrt(np.r_[0, np.cumsum(counts / followed / (followed - counts).clip(min=1e-3))])
    factor = np.exp((1.96 * errors / -np.log(survival)).clip(max=30))
    return survival**factor, survival ** (1 / factor)


def concordance(predicted: Floats, times: Floats, events: Mask, weights: Floats) -> float:
    """Harrell's C: of the pairs whose order is known, the share that is predicted in that order."""
    # A row that is censored at the time of an event has outlived it.
    stages = 2 * np.unique(times, return_inverse=True)[1] + ~events
    rows, ranks = np.argsort(-stages), np.unique(predicted, return_inverse=True)[1]
    known, agreed = ordered_pairs(
        ranks[rows], stages[rows], weights[rows].astype(float), events[rows].view(np.uint8)
    )
    return agreed / known if known else np.nan

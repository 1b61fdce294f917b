"""Right-censored times, as the caller gives them."""

from typing import Any

import numpy as np
import pandas as pd

from .._types import Floats
from .arrays import as_floats, describe_position, listing, require_finite
from .rows import per_row


class Times(np.ndarray):
    """What `Surv` returns. It remembers the event's code, and its labels until it is indexed."""

    event_code: str | None = None
    index: pd.Index | None = None

    def __array_finalize__(self, source: Any) -> None:
        self.event_code = getattr(source, "event_code", None)

    def __reduce__(self) -> Any:
        # A plain array in a pickle does not depend on where this class lives.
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
    indexes = [column.index for column in (time, event) if isinstance(column, pd.Series)]
    time = _column("time", time, beside=time)
    event = _column("event", event, beside=time)
    if len(time) != len(event):
        raise ValueError(
            f"time has {len(time)} values but event has {len(event)}. They must match."
        )
    times = as_floats("time", np.asarray(time), "Convert it to numbers, such as days.")
    codes = as_floats("event", np.asarray(event), 'Pass a comparison such as status == "dead".')
    _require_times(times)
    event_code = _event_code(codes)

    y = np.empty(len(times), [("event", bool), ("time", float)]).view(Times)
    y["event"] = codes == event_code
    y["time"] = np.where(np.isnan(codes), np.nan, times)
    y.index = indexes[0] if indexes else None
    y.event_code = "True" if event.dtype.kind == "b" else str(event_code)
    return y


def _column(name: str, values: Any, beside: Any) -> Any:
    """Check a column, and compare its labels with those of another if it is as long."""
    count = len(values) if hasattr(values, "__len__") else 1
    return per_row(name, values, beside if np.size(beside) == count else None, count)


def _require_times(times: Floats) -> None:
    require_finite("time", times, missing=True)
    if (times < 0).any():
        row = describe_position((np.nanargmin(times),))
        raise ValueError(f"time has a negative value, {np.nanmin(times):g}, in {row}.")


def _event_code(codes: Floats) -> int:
    """Return the code that stands for an event: 1 among 0 and 1, or 2 among 1 and 2."""
    distinct = np.unique(codes[~np.isnan(codes)]).tolist()
    if set(distinct) <= {0, 1}:
        return 1
    if set(distinct) <= {1, 2}:
        return 2
    shown = [int(code) if code % 1 == 0 else code for code in distinct]
    raise ValueError(
        f"event must be coded 0/1, False/True or 1/2, but it holds {listing(shown)}. "
        "Say which code is the event, as in status == 2."
    )


def as_surv(y: Any) -> np.ndarray | None:
    """Give a structured array the field names that `Surv` uses. Any other y gives None."""
    if not isinstance(y, np.ndarray) or y.dtype.names is None:
        return None
    event_fields = [name for name in y.dtype.names if y.dtype[name].kind == "b"]
    time_fields = [name for name in y.dtype.names if y.dtype[name].kind != "b"]
    if len(event_fields) != 1 or len(time_fields) != 1:
        raise TypeError(
            "A structured y must hold a boolean event and a time. Use Surv(time, event)."
        )
    return np.asarray(Surv(np.asarray(y[time_fields[0]]), np.asarray(y[event_fields[0]])))

"""All that differs by the kind of y. The other steps of ppm_auto ask a `Family`."""

import numpy as np

from ..._input.target import Target
from .base import Family
from .classes import Classes
from .numbers import Numbers
from .survival import Survival, horizon_of, time_grid


def family_of(target: Target) -> Family:
    """Choose the family for all rows. It then serves each fold's part of them too."""
    if target.events is not None:
        return Survival(time_grid(target), horizon_of(target))
    if target.labels is None:
        return Numbers()
    return Classes(target.labels, np.unique(target.values), is_ordered=target.kind == "ordered")

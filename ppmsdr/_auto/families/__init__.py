"""All that differs by the kind of y. The rest of ppm_auto never asks which kind it has."""

from typing import Any

import numpy as np

from ..._input.target import Target
from .base import Family
from .classes import Classes
from .numbers import Numbers
from .survival import Survival, horizon_of, time_grid


def family_of(target: Target) -> Family:
    if target.events is not None:
        return Survival(time_grid(target), horizon_of(target))
    if target.labels is None:
        return Numbers()
    return Classes(target.labels, np.unique(target.values), target.kind == "ordered")


def family_of_result(fit: Any) -> Family:
    if fit.times is not None:
        return Survival(fit.times, fit.horizon)
    if fit.classes is None:
        return Numbers()
    return Classes(fit.classes, np.unique(fit.y), fit.response == "ordered")

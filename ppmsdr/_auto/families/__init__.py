"""All that differs by the kind of y. The rest of ppm_auto never asks which kind it has."""

import numpy as np

from ..._input.target import Target
from ..._types import Floats
from .base import Family
from .classes import Classes
from .numbers import Numbers
from .survival import Survival, time_grid


def family_of(target: Target) -> Family:
    times = None if target.events is None else time_grid(target)
    return stored_family(target.values, target.labels, times, target.kind == "ordered")


def stored_family(
    y: Floats, labels: np.ndarray | None, times: Floats | None, ordered: bool
) -> Family:
    """From the fields that a result keeps."""
    if times is not None:
        return Survival(times)
    return Numbers() if labels is None else Classes(labels, np.unique(y), ordered)

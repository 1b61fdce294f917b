"""Says whether each direction moves the centre of y or its spread."""

import numpy as np

from ..._input.arrays import evenly_spaced
from ..._kernels.forward.logistic import CENTRE_INFORMATION, SCALE_INFORMATION
from ..._types import Floats
from .. import budgets
from ..model.links import Exceedance, LinkFunction, with_each_score_swapped

# One part describes a direction if it has this share of the information.
DOMINANT_SHARE = 0.8


def roles(link: LinkFunction, scores: Floats) -> list[str]:
    """Name the role of each direction: "centre", "spread" or both. Classes have none.

    Each score in turn is swapped between the rows. What that does to the centre and to the spread
    is compared by the information about each.
    """
    exceedance = getattr(link, "above", link)  # The link of a numeric y holds one.
    if not isinstance(exceedance, Exceedance):
        return []
    scores = evenly_spaced(scores, budgets.SUMMARY_ROWS)
    centre, log_scale = exceedance.latent(scores).T

    names = []
    for swapped in with_each_score_swapped(scores):
        other_centre, other_log_scale = exceedance.latent(swapped).T
        shifts = np.square(other_centre - centre) / np.exp(other_log_scale + log_scale)
        of_centre = np.log1p(CENTRE_INFORMATION * shifts).sum()
        of_spread = np.log1p(SCALE_INFORMATION * np.square(other_log_scale - log_scale)).sum()
        share = of_centre / (of_centre + of_spread + 1e-300)  # A direction may do nothing.
        if share > DOMINANT_SHARE:
            names.append("centre")
        elif share < 1 - DOMINANT_SHARE:
            names.append("spread")
        else:
            names.append("centre and spread")
    return names

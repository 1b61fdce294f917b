"""Survival curves. They are step functions on a grid of times that ends at the last event."""

from dataclasses import dataclass

import numpy as np

from .._input.data import Data
from .._input.preparation import Preparation, Reduction
from .._input.survival import at_risk
from .._input.target import Target
from .._smoothing.ridge import ridge
from .._types import Floats
from ..storage import Stored

# The grid has up to so many times evenly spaced in the events, and as many evenly in time.
GRID = 100
COX_STEPS = 5


def time_grid(target: Target) -> Floats:
    times = np.unique(target.values[target.events])
    by_count = np.linspace(0, len(times) - 1, GRID).round().astype(np.intp)
    by_time = times.searchsorted(np.linspace(0, times[-1], GRID)).clip(max=len(times) - 1)
    return times[np.union1d(by_count, by_time)]


def at_times(curves: Floats, grid: Floats, times: Floats) -> Floats:
    return np.c_[np.ones(len(curves)), curves][:, grid.searchsorted(times, "right")]


def restricted_mean(curves: Floats, grid: Floats) -> Floats:
    return grid[0] + np.einsum("it,t->i", curves[:, :-1], np.diff(grid))


def chance_of_outcome(curves: Floats, grid: Floats, target: Target) -> Floats:
    """That of an event in the row's step of the grid, or of outliving a censored time."""
    rows = np.arange(len(curves))
    padded = np.c_[np.ones(len(curves)), curves, np.zeros(len(curves))]
    before, after = (grid.searchsorted(target.values, side) for side in ("left", "right"))
    return np.where(
        np.asarray(target.events),
        padded[rows, before] - padded[rows, before + 1],
        padded[rows, after],
    )


@dataclass(frozen=True)
class Cox(Stored, home="ppmsdr"):
    """Proportional hazards with a ridge on all columns."""

    reduction: Reduction
    hazard: Floats  # Breslow's cumulative baseline, on the grid

    def __call__(self, values: Floats) -> Floats:
        return np.exp(-self.hazard * np.exp(self.reduction(values, capped=True).clip(-30, 30)))


def fitted_cox(preparation: Preparation, data: Data) -> Cox:
    """By reweighted least squares, in which each step chooses its ridge by leaving rows out."""
    x, target, weights = data.x.values, data.target, data.target.effective_weights()
    events, slopes = np.asarray(target.events), np.zeros(x.shape[1])
    for step in range(COX_STEPS + 1):
        risks = np.exp(eta := (x @ slopes).clip(-30, 30))
        times, counts, followed = at_risk(data.y, events, weights, risks)
        hazard = np.r_[0, (counts / followed).cumsum()]
        if step < COX_STEPS:
            expected = hazard[times.searchsorted(data.y, "right")] * risks
            # An event that was hardly expected has little curvature, and would send the step far.
            curvature = np.maximum(expected, 0.1 * events + 1e-6)
            working, working_weights = eta + (events - expected) / curvature, weights * curvature
            slopes = ridge(
                x, working[:, None], working_weights / working_weights.mean(), target.clusters
            ).slopes[:, 0]
    reduction = Reduction(preparation, slopes[None] / preparation.unit)
    return Cox(reduction, hazard[times.searchsorted(time_grid(target), "right")])

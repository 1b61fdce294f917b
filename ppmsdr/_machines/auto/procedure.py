"""The steps of ppm_auto, from checked data to a linear map. docs/auto.md describes them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._input.scaling import caps, standardised
from ..._input.table import steadied
from ..._search.jobs import Jobs
from ..._types import Floats, Indices, RandomState
from ..model.data import Data
from ..model.functions import functions_of_y, orthonormal
from ..reduction import Reduction, knots_among, ranked
from .chance import beats_chance
from .refit import Refitter
from .subsets import Subsets


@dataclass(frozen=True)
class Plan:
    d: int | None
    level: float
    kept: list[int]  # predictors
    by_ranks: bool
    random_state: RandomState


class Found(NamedTuple):
    reduction: Reduction
    unit: Floats
    strength: Floats
    criterion: Floats  # G for d = 0, 1, …
    scores: Floats  # of the training rows, for the link
    bounds: Floats  # the caps of the coded columns
    capped: Floats  # how many cells of each predictor were beyond them
    method: str


def find(data: Data, plan: Plan, jobs: Jobs) -> Found:
    """The weights of `data` have mean 1."""
    data, knots = (
        ranked(data) if plan.by_ranks else (data.with_values(steadied(data.x).values), None)
    )
    columns, weights, bounds = data.x.columns, data.weights, caps(data.x.values, data.weights)
    scaled = data.x.values.clip(*bounds)
    capped = columns.total((scaled != data.x.values).sum(axis=0))
    scaled, mean, unit = standardised(scaled, weights, columns)
    roots = np.ones((data.n, 1)) if weights is None else np.sqrt(weights)[:, None]
    groups = np.arange(data.p) if data.grouping is None else data.grouping.groups
    owners = groups[columns.owners]
    F = functions_of_y(data.y, data.is_classes, weights)
    subsets = _subsets(
        scaled, roots, F, owners, plan.level, sorted(set(groups[plan.kept].tolist()))
    )
    choices = subsets.by_dimension(plan.d)
    criterion = np.array([choice.gain for choice in choices])
    d = len(choices) - 1
    if plan.d is None and d:
        d = int(criterion[1:].argmax()) + 1
        d *= bool(plan.kept) or beats_chance(
            subsets, F, criterion[d], plan.level, plan.random_state, jobs
        )
    used, components = np.zeros(len(unit), dtype=bool), np.zeros((0, len(unit)))
    scores, strength, method = np.zeros((data.n, 0)), np.zeros(0), "none"
    if d:
        refitter = Refitter(data.with_values(scaled), roots, F, owners, d)
        used, slopes, scores, method = refitter.fit(
            refitter.widened(np.isin(owners, choices[d].blocks), subsets)
        )
        turn, strength = _canonical(scaled[:, used] @ slopes * roots, F, data.tame_y * roots[:, 0])
        scores, components = scores @ turn, np.zeros((len(strength), len(unit)))
        components[:, used] = (slopes @ turn).T / unit[used]
    support = columns.total(used) > 0
    reduction = Reduction(columns, support, mean, components, knots_among(knots, support, columns))
    return Found(reduction, unit, strength, criterion, scores, bounds, capped, method)


def _subsets(
    scaled: Floats, roots: Floats, F: Floats, owners: Indices, level: float, kept: list[int]
) -> Subsets:
    X = np.ascontiguousarray(scaled.T[np.argsort(owners, kind="stable")])
    X *= roots.T / math.sqrt(len(scaled) - 1)
    starts = np.concatenate([[0], np.bincount(owners).cumsum()])
    for g in np.flatnonzero(np.diff(starts) > 1):
        block = X[starts[g] : starts[g + 1]]
        basis = orthonormal(block)
        block[: len(basis)], block[len(basis) :] = basis, 0
    # Unequal weights carry as much evidence as fewer rows would: Kish's effective size.
    return Subsets(X, F, starts, len(scaled) ** 2 / np.sum(roots**4), level, kept)


def _canonical(scores: Floats, F: Floats, y: Floats) -> tuple[Floats, Floats]:
    """What makes the scores uncorrelated, of variance 1 and rising with y; and their strengths."""
    values, vectors = np.linalg.eigh(scores.T @ scores)
    kept = values > 1e-14 * values[-1]
    whitener = vectors[:, kept] / np.sqrt(values[kept])
    turn, correlations, _ = np.linalg.svd((F @ scores @ whitener).T, full_matrices=False)
    turn = whitener @ turn * math.sqrt(len(y) - 1)
    odds = correlations**2 / (1 - correlations**2).clip(min=1e-10)
    return np.where(y @ scores @ turn < 0, -turn, turn), odds / (odds.sum() or 1)

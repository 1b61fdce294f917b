"""The steps of ppm_auto, from checked data to a linear map. docs/auto.md describes them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input.arguments import number, one_of
from .._input.call import option
from .._input.data import Data
from .._input.preparation import MARGINS, Reduction, prepare
from .._input.scaling import whitener
from .._machines.model.functions import functions_of_y, orthonormal
from .._search.jobs import Jobs
from .._types import Floats, Indices, RandomState
from .chance import beats_chance
from .refit import Refitter
from .subsets import Subsets


@dataclass(frozen=True)
class Plan:
    d: int | None = None
    level: float = option(0.05, partial(number, below=1))
    keep: Any = None  # the positions of predictors that must stay
    margins: str = option("none", one_of(*MARGINS))
    random_state: RandomState = 0


class Found(NamedTuple):
    reduction: Reduction
    strength: Floats
    criterion: Floats  # G for d = 0, 1, …
    scores: Floats  # of the training rows, for the link
    capped: Floats  # how many cells of each predictor were outliers
    method: str


def find(data: Data, plan: Plan, jobs: Jobs) -> Found:
    """The weights of `data` have mean 1."""
    preparation, prepared = prepare(data, plan.margins)
    columns, weights, scaled, unit = (
        data.x.columns,
        data.weights,
        prepared.x.values,
        preparation.unit,
    )
    ranked = preparation.ranked(data.x.values)
    low, high = np.asarray(preparation.bounds)
    capped = columns.total(((ranked < low) | (ranked > high)).sum(axis=0))
    roots = np.ones((data.n, 1)) if weights is None else np.sqrt(weights)[:, None]
    groups = np.arange(data.p) if data.grouping is None else data.grouping.groups
    owners = groups[columns.owners]
    F = functions_of_y(data.y, data.target.is_classes, weights)
    subsets = _subsets(
        scaled, roots, F, owners, plan.level, sorted(set(groups[plan.keep].tolist()))
    )
    choices = subsets.by_dimension(plan.d)
    criterion = np.array([choice.gain for choice in choices])
    d = len(choices) - 1
    if plan.d is None and d:
        d = int(criterion[1:].argmax()) + 1
        d *= bool(plan.keep) or beats_chance(
            subsets, F, criterion[d], plan.level, plan.random_state, jobs
        )
    used, components = np.zeros(len(unit), dtype=bool), np.zeros((0, len(unit)))
    scores, strength, method = np.zeros((data.n, 0)), np.zeros(0), "none"
    if d:
        refitter = Refitter(data.with_values(scaled), roots, F, owners, d)
        used, slopes, scores, method = refitter.fit(
            refitter.widened(np.isin(owners, choices[d].blocks), subsets)
        )
        turn, strength = _canonical(
            scaled[:, used] @ slopes * roots, F, data.target.winsorised * roots[:, 0]
        )
        scores, components = scores @ turn, np.zeros((len(strength), len(unit)))
        components[:, used] = (slopes @ turn).T / unit[used]
    support = columns.total(used) > 0
    reduction = Reduction(preparation.only(support), components)
    return Found(reduction, strength, criterion, scores, capped, method)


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
    white = whitener(scores.T @ scores, 1e-14)
    turn, correlations, _ = np.linalg.svd((F @ scores @ white).T, full_matrices=False)
    turn = white @ turn * math.sqrt(len(y) - 1)
    odds = correlations**2 / (1 - correlations**2).clip(min=1e-10)
    return np.where(y @ scores @ turn < 0, -turn, turn), odds / (odds.sum() or 1)

"""Improves a fit with a given number of directions, by changing its predictors and its slopes."""

import numpy as np

from ..._kernels.forward.stepwise import BlockSubset
from ..._search.jobs import report_progress
from ..._types import Floats, Indices
from ..model.forward import IndexFit
from ..model.link_fit import WARM, Effort
from .criterion import Criterion

REFINEMENT_ROUNDS = 25
# Refinement ends on a round that gains less than this, or less than this much for each slope. By
# chance alone a slope gains 1.
SMALL_ROUND = 3
SMALL_GAIN_PER_SLOPE = 0.1
# Each round gains less than the last. So if one makes up less than this share of what a further
# direction lacks, that direction will not pass.
HOPEFUL = 0.25


def fit_with_kept(
    criterion: Criterion, columns: Indices, B: Floats, near: IndexFit, effort: Effort = WARM
) -> IndexFit | None:
    """Fit the link on the blocks of some columns and the kept ones.

    B has a row for every column.
    """
    blocks = criterion.blocks
    inside = np.union1d(blocks.owners[columns], np.flatnonzero(blocks.is_kept))
    columns = blocks.columns(inside)
    return criterion.model.fit_at(columns, B[columns], near.link, effort)


def refine(criterion: Criterion, fit: IndexFit, rival: IndexFit | None = None) -> IndexFit:
    """Change the predictors and move the directions, for as long as either helps.

    The `rival` is the best fit with one direction less. While that is far ahead, small gains are
    not pursued.
    """
    model = criterion.model
    for _ in range(REFINEMENT_ROUNDS):
        n_selected = len(criterion.blocks.of(fit.columns))
        report_progress(f"{criterion.data.n:,} rows, d = {fit.d}, {n_selected} selected")
        worthwhile = 0 if rival is None else max(HOPEFUL * (criterion(rival) - criterion(fit)), 0)

        reselected = _reselect(criterion, fit)
        if reselected is not None:
            has_paid = criterion(reselected) >= criterion(fit) + worthwhile
            fit = reselected
            if has_paid:
                continue

        # The predictors have settled for now, so it is the turn of the knots and the slopes.
        before = fit.log_posterior
        fit = model.climb(model.with_new_knots(fit), least_gain=HOPEFUL * worthwhile)
        least_gain = max(SMALL_ROUND, SMALL_GAIN_PER_SLOPE * fit.B.size, worthwhile)
        if fit.log_posterior < before + least_gain:
            break
    return fit


def _reselect(criterion: Criterion, fit: IndexFit) -> IndexFit | None:
    """Return a fit with other predictors and a higher G, if one is found.

    The quadratic model proposes a run of changes, so its Wald and score statistics decide what to
    drop and to add. A refit must confirm all of the run, or else half, or else its first change.
    """
    model = criterion.model
    proposals = _proposals(criterion, fit)
    if not proposals:
        return None
    last = len(proposals) - 1
    to_beat = criterion(fit)
    for k in sorted({last, last // 2, 0}, reverse=True):
        columns = criterion.blocks.columns(proposals[k].blocks)
        refit = model.fit_at(columns, proposals[k].slopes, fit.link, WARM, same_knots=True)
        if refit is None:
            continue
        # One that is behind gets more steps in which to catch up.
        refit = model.climb(refit, steps=1 if criterion(refit) > to_beat else 3)
        if criterion(refit) > to_beat:
            return refit
    return None


def _proposals(criterion: Criterion, fit: IndexFit) -> list[BlockSubset]:
    """List ever better sets of blocks under the quadratic model, each with its gain and slopes."""
    model = criterion.model
    inside = criterion.blocks.of(fit.columns)
    sensitivity = model.links.sensitivity(fit.link)
    # The floor allows for a weight that has underflowed to 0.
    unweighted_scores = sensitivity.score / model.links.weights.clip(min=1e-300)
    pool = criterion.linear.pool(inside, unweighted_scores)

    # Around the present slopes b₀, the model is 2·scoreᵀ(b − b₀) − (b − b₀)ᵀH(b − b₀). But for a
    # constant, that is 2·Cᵀb − bᵀHb.
    score, H, _ = model.profile_score(fit, criterion.blocks.columns(pool), sensitivity)
    C = score + H[:, : fit.B.size] @ fit.B.ravel()
    return criterion.thresholds.stepwise(H, C[:, None], pool, len(inside)).improvements()

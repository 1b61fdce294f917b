"""The steps of ppm_auto, from prepared data to directions. docs/auto.md describes them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from .._input.arguments import number, one_of
from .._input.call import option
from .._input.data import Data
from .._input.preparation import MARGINS, Preparation, Reduction, prepare
from .._input.scaling import freedom
from .._machines.model.functions import functions_of_y
from .._machines.smoothing import ridge
from .._types import Floats, Indices
from . import inverse
from .forward import Fit
from .likelihoods import MAX_CLASSES
from .search import MAX_DIRECTIONS, Search
from .selection import Blocks

# A line passes through two rows, so fewer than this show nothing.
FEWEST_ROWS = 2.5
# The search runs on at most so many rows, and is finished on all.
SEARCH_ROWS = 4000
# With more directions among classes than this, inverse regression proposes them all at once.
FEW_DIRECTIONS = 3
# A ridge on all columns is tried if they or the rows are at most so many.
MAX_DENSE = 1000
# Its test gets this share of the level. A false finding there would select every column.
RIDGE_SHARE = 0.02


@dataclass(frozen=True)
class Plan:
    d: int | None = None
    level: float = option(0.05, partial(number, below=1))
    keep: Any = ()  # the positions of predictors that must stay
    margins: str = option("none", one_of(*MARGINS))
    random_state: Any = 0  # once checked, a seed


class Directions(NamedTuple):
    columns: Indices
    B: Floats  # columns × directions, whose scores are white and in order of strength
    gains: Floats  # what each direction adds to twice the log-likelihood
    criterion: Floats  # G for d = 0, 1, …
    method: str


class Found(NamedTuple):
    reduction: Reduction
    directions: Directions
    data: Data  # prepared, and in an order of its own

    @property
    def scores(self) -> Floats:
        return self.data.x.values[:, self.directions.columns] @ self.directions.B


def find(data: Data, plan: Plan, proposal: Floats | None = None) -> Found:
    """The weights of `data` have mean 1.

    A `proposal` holds the directions that another method has found in the standardised columns.
    They are tried too. If there are none, only a clear signal overrules that method.
    """
    preparation, data = prepare(data, plan.margins, keeps_tails=True)
    data = data.take(own_order(data))
    blocks = _blocks(data, preparation, plan)
    directions = _signed(_directions(data, blocks, plan, proposal), data)
    components = np.zeros((directions.B.shape[1], len(blocks.owners)))
    components[:, directions.columns] = directions.B.T / preparation.unit[directions.columns]
    support = np.isin(np.arange(data.p), data.x.columns.owners[directions.columns])
    return Found(Reduction(preparation.only(support), components), directions, data)


def _directions(data: Data, blocks: Blocks, plan: Plan, proposal: Floats | None) -> Directions:
    if plan.d == 0 or not blocks.freedom.any() or data.target.worth().sum() < FEWEST_ROWS:
        return _nothing(np.zeros(1))
    if many := _of_many_classes(data, blocks, plan):
        return many
    search, fits = _forward(data, blocks, plan)
    if proposal is not None and proposal.shape[1] >= len(fits):
        fits = _with_proposal(search, fits, proposal)
    best = fits[-1] if plan.d else max(fits[1:] or fits, key=search.criterion)
    criterion = np.array([search.criterion(fit) for fit in fits])
    # A set can be clear although none of its members is by itself.
    is_signal = search.criterion(best) > 2 * math.log(1 / plan.level) or plan.d
    if not is_signal and (proposal is None or proposal.size):
        is_signal = search.screen.beats_shuffles(plan.level, plan.random_state)
    best = best if is_signal else search.of_kept()
    if best.d <= 1 and plan.d in (None, 1) and (dense := _dense(search, best, plan.level)):
        return dense
    if best.d == 0:
        return _nothing(criterion)
    if plan.d is None and (normal := _of_normal_columns(search, best)):
        return Directions(normal.columns, normal.B, normal.gains, criterion, "inverse regression")
    return _ordered(search, best, criterion, "forward likelihood")


def _nothing(criterion: Floats) -> Directions:
    return Directions(np.arange(0), np.zeros((0, 0)), np.zeros(0), criterion, "none")


def _forward(data: Data, blocks: Blocks, plan: Plan) -> tuple[Search, list[Fit]]:
    """The best fit for each d."""
    search = Search(sample := data.take(_sample(data)), blocks, plan.level)
    fits = search.run([search.model.empty], plan.d)
    if sample.n == data.n and data.target.clusters is None:
        return search, fits
    fits = fits[: None if plan.d else max(fits[1:] or fits, key=search.criterion).d + 1]
    search = Search(data, blocks, plan.level) if sample.n < data.n else search
    if data.target.clusters is not None:
        # What the fit explains of the differences among clusters no longer inflates any variance.
        search = Search(
            data, blocks, plan.level, search.model.residuals(_moved(fits, search)[-1].link)
        )
    *fewer, last = _moved(fits, search)
    return search, search.run([*fewer, search.settled(last) if fewer else last], plan.d)


def _moved(fits: list[Fit], search: Search) -> list[Fit]:
    """The same directions on other rows, or under other weights."""
    moved = [search.model.empty]
    for fit in fits[1:]:
        if (new := search.model.at(fit.columns, fit.B, moved[-1].link, sweeps=10)) is None:
            break
        moved.append(new)
    return moved


def _with_proposal(search: Search, fits: list[Fit], B: Floats) -> list[Fit]:
    """Try the further directions of another method, one by one."""
    while len(fits) <= min(B.shape[1], MAX_DIRECTIONS):
        fit = search.at(np.flatnonzero(B.any(axis=1)), B[:, : len(fits)], fits[-1])
        if fit is None or search.criterion(fit := search.settled(fit)) < search.criterion(fits[-1]):
            break
        fits = [*fits, fit]
    return fits


def _dense(search: Search, best: Fit, level: float) -> Directions | None:
    """A ridge on all columns, if it predicts left-out rows clearly better than `best` fits."""
    data, model = search.data, search.model
    columns = search.blocks.columns(np.flatnonzero(search.blocks.freedom))
    if min(data.n, len(columns)) > MAX_DENSE or len(best.columns) == len(columns):
        return None
    response = functions_of_y(data.y, data.target.is_classes, data.weights, cosines=0)
    response = (response / (1 if data.weights is None else np.sqrt(data.weights))).T
    fit = ridge(data.x.values[:, columns], response, data.weights, data.target.clusters)
    explained = 1 - model.shares @ np.square(response - fit.left_out) / (model.shares @ response**2)
    k = int(explained.argmax())
    threshold = chdtri(1, level * RIDGE_SHARE)
    if -model.n * np.log((1 - explained[k]).clip(1e-300)) < threshold:
        return None
    z = search.proposer.beside(fit.left_out[:, [k]].T, model.X[:0])
    gain = model.link(search.proposer.white(z).T @ z, None, sweeps=10).gain
    if gain < best.link.gain + threshold:
        return None
    whole = model.at(columns, fit.slopes[:, [k]], model.empty.link, sweeps=10)
    if whole is None:
        return None
    if (
        len(columns) < model.n
        and search.criterion(sparse := search.settled(whole)) > max(search.criterion(best), 0)
        and sparse.link.gain > gain
    ):
        return _ordered(
            search, sparse, np.array([0, search.criterion(sparse)]), "forward likelihood"
        )
    return Directions(columns, whole.B, np.array([gain]), np.array([0, gain]), "ridge")


def _functions(data: Data) -> Floats:
    F = functions_of_y(data.y, data.target.is_classes, data.weights)
    return F * np.sqrt(data.n / (1 if data.weights is None else data.weights))


def _of_normal_columns(search: Search, best: Fit) -> inverse.Canonical | None:
    """Where columns are normal given y, their means show directions that add little to a fit."""
    proposer, F = search.proposer, _functions(search.data)
    found = inverse.canonical(proposer, F, best.columns)
    if len(found.gains) <= best.d or not inverse.is_normal_given(proposer, F, best.columns):
        return None
    whole = inverse.selected(proposer, F, found.variates, search.blocks.of(best.columns), None)
    return whole if whole and inverse.is_normal_given(proposer, F, whole.columns) else None


def _of_many_classes(data: Data, blocks: Blocks, plan: Plan) -> Directions | None:
    """Inverse regression, unless the forward model does as well with its first few directions."""
    count = len(np.unique(data.y)) if data.target.is_classes else 0
    if count <= FEW_DIRECTIONS + 1 or (plan.d or count) <= FEW_DIRECTIONS < count <= MAX_CLASSES:
        return None
    search, F = Search(data, blocks, plan.level), _functions(data)
    kept = np.flatnonzero(blocks.kept & (blocks.freedom > 0))
    found = inverse.selected(search.proposer, F, F, kept, plan.d)
    if found is None:
        return _nothing(np.zeros(1))
    inside = blocks.of(found.columns)
    thresholds = [search.thresholds.total(inside, d + 1) for d in range(len(found.gains))]
    criterion = np.r_[0, found.gains.cumsum() - thresholds]
    whole = Directions(found.columns, found.B, found.gains, criterion, "inverse regression")
    if count > MAX_CLASSES:
        is_signal = (
            plan.d or plan.keep or search.screen.beats_shuffles(plan.level, plan.random_state)
        )
        return whole if is_signal else _nothing(criterion)
    if len(found.gains) <= FEW_DIRECTIONS:
        return None
    search = Search(data.take(_sample(data)), blocks, plan.level)
    few, all_ = (
        search.model.at(found.columns, B, search.model.empty.link, sweeps=10)
        for B in (found.B[:, :FEW_DIRECTIONS], found.B)
    )
    if plan.d or not few or not all_:
        return whole
    return whole if all_.link.gain > search.model.climb(few, 2).link.gain else None


def _ordered(search: Search, fit: Fit, criterion: Floats, method: str) -> Directions:
    """The directions along the principal axes of the link, with what each adds to those before."""
    model, z = search.model, fit.link.basis.z
    turn = model.principal_axes(fit.link)
    gains, link = [0.0], model.empty.link
    for k in range(1, fit.d):
        gains.append((link := model.link(turn[:, :k].T @ z, link, sweeps=10)).gain)
    added = np.diff(np.maximum.accumulate([*gains, fit.link.gain]))
    return Directions(fit.columns, fit.B @ turn, added, criterion, method)


def _signed(found: Directions, data: Data) -> Directions:
    """A score rises with y if it clearly follows it, and otherwise with its largest loading."""
    weights = np.ones(data.n) if data.weights is None else data.weights
    y = data.target.winsorised - np.average(data.target.winsorised, weights=weights)
    terms = data.x.values[:, found.columns] @ found.B * (y * weights)[:, None]
    trend = terms.sum(axis=0)
    largest = [b[np.abs(b).round(9).argmax()] for b in found.B.T]
    sign = np.sign(np.where(trend**2 > 9 * np.square(terms).sum(axis=0), trend, largest))
    return found._replace(B=found.B * sign * math.sqrt(1 - 1 / data.n))


def _blocks(data: Data, preparation: Preparation, plan: Plan) -> Blocks:
    columns = data.x.columns
    groups = np.arange(data.p) if data.grouping is None else data.grouping.groups
    slopes = freedom(preparation.spread, columns) * (columns.total(preparation.spread) > 0)
    kept = np.isin(np.arange(groups.max() + 1), groups[list(plan.keep)])
    return Blocks(groups[columns.owners], np.bincount(groups, slopes).astype(np.intp), kept)


def own_order(data: Data) -> Indices:
    """An order of the rows that does not depend on the caller's, with each cluster's together."""
    x, clusters = data.x.values, data.target.clusters
    order = np.lexsort([data.y, np.einsum("ij,ij->i", x, x).astype(np.float32)])
    return (
        order
        if clusters is None
        else order[np.argsort(pd.factorize(clusters[order])[0], kind="stable")]
    )


def _sample(data: Data) -> Indices:
    """Rows that favour rare values of y. Choosing rows by y alone changes no direction."""
    if data.n <= SEARCH_ROWS:
        return np.arange(data.n)
    _, strata, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    if not data.target.is_classes:
        strata = (10 * (counts.cumsum() - counts / 2) / data.n).astype(np.intp)[strata]
    sizes = np.bincount(strata)
    ordered = np.sort(sizes)
    # The most that any stratum gives, once the small ones have given all that they have.
    most = np.max((SEARCH_ROWS - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1))
    order = np.argsort(strata, kind="stable")
    taken = np.minimum(most / sizes[strata[order]], 1).cumsum().round()
    return np.sort(order[np.diff(taken, prepend=0) > 0])

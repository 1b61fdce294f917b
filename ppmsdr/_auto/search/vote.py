"""Settles the directions of a search, after hearing what the folds have found."""

from collections.abc import Sequence
from statistics import median_high, median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._input.data import Data
from ..._types import Floats
from .. import budgets
from ..model.forward import IndexFit
from . import inverse
from .criterion import Criterion
from .dense import with_others_pooled
from .directions import Directions, forward_directions, no_directions
from .growth import add_direction, evidence_along, extend_path
from .procedure import SearchResult, has_many_directions, search_forward
from .refinement import fit_with_kept, refine
from .terms import Terms

# A direction that adds less than this share of the evidence counts only if the fits agree on it.
TRIVIAL_SHARE = 0.01


class Ballot(NamedTuple):
    """What a fold tells the search on all rows."""

    d: int
    evidence: Floats  # for d = 1, 2 and so on, as far as the forward model was tried
    # These are its best slopes for each d, in the columns' own units and by their `coded_labels`.
    bases: dict[int, pd.DataFrame]


def ballot_of(result: SearchResult) -> Ballot:
    """Sum up the search of a fold."""
    terms = result.terms
    path = [] if result.forward is None else result.forward.path
    bases = {}
    fits: list[IndexFit | Directions] = [*path[1:]]
    if isinstance(result.best, Directions):
        fits.append(result.best)
    for fit in fits:
        slopes = fit.B / terms.unit[fit.columns, None]
        bases[fit.d] = pd.DataFrame(slopes, terms.data.x.columns.coded_labels[fit.columns])
    return Ballot(result.best.d, _evidence(result), bases)


def _evidence(result: SearchResult) -> Floats:
    if result.forward is None:
        return np.empty(0)
    return evidence_along(result.forward.criterion, result.forward.pooled_path)[1:]


def vote(
    result: SearchResult, data: Data, ballots: Sequence[Ballot] = (), with_se: bool = False
) -> Directions:
    """Return the final directions, in the columns of the prepared `data` that were searched.

    The folds vote on d, and may also know a better optimum. They have no say on whether there is
    any signal. Without ballots, the search's own choice stands.
    """
    best = result.best
    d = best.d
    if d > 0:
        d = result.plan.d or _voted_dimension(result, ballots)
    if isinstance(best, Directions) and best.d == d:
        directions = best
    else:
        directions = _with_dimension(result, d, ballots, with_se)

    directions = result.terms.without_trends(directions)
    if directions.row_weights is not None and len(directions.row_weights) < data.n:
        directions = directions._replace(row_weights=None)
    if result.plan.keep:
        directions = directions.with_levels_centred(data)
    return directions.whitened(data).signed(data)


def _voted_dimension(result: SearchResult, ballots: Sequence[Ballot]) -> int:
    """Choose d from the search on all rows and those of the folds.

    Inverse regression has no evidence to average. There d is the median of the folds' dimensions
    and of two votes for that of all rows, and of two middle values the one nearer to that.
    """
    d = result.best.d
    if isinstance(result.best, Directions):
        votes = [d, d, *(max(ballot.d, 1) for ballot in ballots)]
        return min(max(d, median_low(votes)), median_high(votes))
    of_folds = [ballot.evidence for ballot in ballots if len(ballot.evidence)]
    if len(of_folds) <= 2:  # Half of the rows see much less than all do.
        return d
    return _best_on_average([_evidence(result), *of_folds])


def _best_on_average(paths: list[Floats]) -> int:
    """Return the d with the most evidence on average over some fits.

    On a real table, the last directions add little, and each fit finds another local optimum for
    them. One row could then decide d. So a smaller d stands if what it loses is trivial, and is
    also less than its standard deviation between the fits.
    """
    length = max(map(len, paths))
    # A search that has stopped found nothing more.
    evidence = np.array([np.pad(path, (0, length - len(path)), mode="edge") for path in paths])
    best = int(evidence.mean(axis=0).argmax())
    losses = evidence[:, [best]] - evidence[:, : best + 1]
    trivial = TRIVIAL_SHARE * max(evidence[:, best].mean(), 0) * np.arange(best, -1, -1)
    is_enough = losses.mean(axis=0) <= np.minimum(trivial, losses.std(axis=0))
    return 1 + int(is_enough.argmax())


def _with_dimension(
    result: SearchResult, d: int, ballots: Sequence[Ballot], with_se: bool
) -> Directions:
    """Find the best d directions, or as many as x and y allow, and search further if need be."""
    terms, family, plan, _, forward, of_classes = result
    if of_classes is not None:
        directions = of_classes.directions
        if d != plan.d:
            directions = inverse.of_classes(of_classes.criterion, family, d)
        if has_many_directions(directions, plan):
            return directions

    criterion, path, pooled_path = forward or search_forward(terms, family, plan, of_classes)
    path = extend_path(criterion, path, d)
    d = min(d, path[-1].d)
    if d == 0:
        return no_directions(evidence_along(criterion, path))
    if ballots and plan.d is None and d == path[-1].d < budgets.MAX_DIRECTIONS:
        # The folds have raised d, and the summary is to show the evidence for the next one too.
        larger = add_direction(criterion, path[d], is_forced=False)
        path = path if larger is None else [*path, larger]

    new_fits = [with_others_pooled(criterion, fit) for fit in path[len(pooled_path) :]]
    pooled_path = [*pooled_path, *new_fits]
    best = _best_optimum(criterion, terms, path[d], ballots)
    if best is not path[d]:
        pooled_path[d] = max(pooled_path[d], with_others_pooled(criterion, best), key=criterion)
    # Without their clusters, the rows would give errors that are too small.
    return forward_directions(criterion, pooled_path, d, with_se and not plan.within_clusters)


def _best_optimum(
    criterion: Criterion, terms: Terms, fit: IndexFit, ballots: Sequence[Ballot]
) -> IndexFit:
    """Take over a fold's directions, and refine them, if they have a higher G on these rows."""
    labels = terms.data.x.columns.coded_labels
    best = fit
    for ballot in ballots:
        if fit.d not in ballot.bases:
            continue
        B = ballot.bases[fit.d].reindex(labels, fill_value=0).to_numpy() * terms.unit[:, None]
        columns = np.flatnonzero(B.any(axis=1))
        rival = fit_with_kept(criterion, columns, B, fit) if len(columns) else None
        if rival is not None and criterion(rival) > criterion(best):
            best = rival
    if best is fit:
        return fit
    return max(best, refine(criterion, best), key=criterion)

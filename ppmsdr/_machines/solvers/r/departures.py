"""Which of the rules D1 to D6 may have made a result differ from R's, each with its reason.

D3 and D6 raise errors, and leave no result. docs/coming-from-r.md has the rules.
"""

import numpy as np
from scipy.linalg.lapack import dpstrf

from ...._input.data import Data
from ...._input.scaling import standardised
from ...._search.search import TIE, Scores
from ...model.settings import Settings
from ..base import Solution
from ..scoring import MAX_WHOLE_ROWS, lacks_variation

# The reason for each rule that applies, by the name of the rule.
Departures = dict[str, str]

ANOTHER_LAMBDA = "R may pick another lambda:"
# For these losses R inverts a matrix to which it has added no ridge.
UNRIDGED_LOSSES = ("asls", "l2svm")
# R's solve() refuses a matrix whose reciprocal condition number is below about this.
R_SINGULAR_TOLERANCE = 1e-14


def of_fit(data: Data, settings: Settings, solution: Solution) -> Departures:
    """Return the reasons why one fit may differ from R's."""
    if settings.solver.name != "r":
        return {}
    loss = settings.loss.name
    reasons = {}
    if solution.in_r is not None:
        reasons["D4"] = "R's fit differs, being unconverged or arbitrary (D4)."
    if loss == "wlssvm" and not np.ptp(data.x.values, axis=0).all():
        reasons["D5"] = "R's fit may differ: a constant column has slope 0 here (D5)."
    if loss in UNRIDGED_LOSSES and _is_singular_in_r(data, loss):
        reasons["D5"] = "R may stop on a singular matrix, which is not inverted here (D5)."
    return reasons


def _is_singular_in_r(data: Data, loss: str) -> bool:
    """Say whether R may stop: x is wide or collinear, or the loss is asls and y is positive."""
    n, p = data.x.values.shape
    if n <= p or (loss == "asls" and data.y.min() > 0):
        return True
    scaled, _, _ = standardised(data.x.values)
    _, _, rank, _ = dpstrf(scaled.T @ scaled, R_SINGULAR_TOLERANCE * n)  # pivoted Cholesky
    return bool(rank < p)


def of_summary(requested: int, rank: int) -> Departures:
    """Return the reason why a summary has fewer directions than R's."""
    reason = (
        f"R's summary differs: d = {requested} was requested, but the fit has rank {rank} (D1)."
    )
    return {"D1": reason}


def of_tuning(data: Data, settings: Settings, scores: Scores, is_capped: bool) -> Departures:
    """Return the reasons why a cross-validation may differ from R's.

    `is_capped` says that fewer directions were scored than R would score.
    """
    if settings.solver.name != "r":
        return {}
    largest_fold = max(len(split.held_out) for split in scores.splits)
    reasons = {}

    causes = []
    if scores.barred_may_win:
        causes.append("it also scores empty and diverged fits (NaN here)")
    if is_capped:
        causes.append("it also scores directions that no fit can have (D2)")
    if largest_fold > MAX_WHOLE_ROWS:
        causes.append("it scores large folds whole (D2)")
    if all(lacks_variation(data, scores.splits)):
        causes.append("it scores 0 for each fold with one y (D2)")
    if causes:
        reasons["D2"] = f"{ANOTHER_LAMBDA} {'; '.join(causes)}."

    # A fit has a score in R only if R's own fit is another one.
    some_fits_differ = not np.isnan(scores.table("score_in_r")).all()
    if some_fits_differ:
        is_another = r_picks_another_lambda(scores)
        opening = ANOTHER_LAMBDA if is_another else "R picks this lambda too, though"
        reasons["D4"] = f"{opening} its fits to some folds differ (D4)."

    fewest_training_rows = data.n - largest_fold
    if settings.loss.name in UNRIDGED_LOSSES and fewest_training_rows <= data.p:
        reasons["D5"] = "R may stop on a fold's singular matrix, which is not inverted here (D5)."
    return reasons


def r_picks_another_lambda(scores: Scores) -> bool:
    """Say whether R's own wlssvm fits to the folds would make another λ win, or none."""
    scores_in_r = scores.table("score_in_r")  # These are NaN where R's fit is ours.
    means = np.where(np.isnan(scores_in_r), scores.by_fold, scores_in_r).mean(axis=1)
    means[np.isnan(scores.mean)] = -np.inf
    if np.isinf(means.max()):
        return True
    best_in_r = np.argmax(means >= means.max() - TIE)
    return bool(best_in_r != scores.best)


def joined(first: Departures, second: Departures) -> Departures:
    """Merge two sets of departures. A rule that is in both gets both reasons."""
    reasons = dict(first)
    for rule, reason in second.items():
        reasons[rule] = f"{first[rule]} {reason}" if rule in first else reason
    return reasons

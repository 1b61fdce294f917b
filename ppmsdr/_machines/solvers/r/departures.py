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

Departures = dict[str, str]
ANOTHER_LAMBDA = "R may pick another lambda:"
# R's solve() refuses a matrix whose condition is beyond about this.
SINGULAR = 1e-14


def of_fit(data: Data, settings: Settings, solution: Solution) -> Departures:
    if settings.solver.name != "r":
        return {}
    found, loss = {}, settings.loss.name
    if solution.in_r is not None:
        found["D4"] = "R's fit differs, being unconverged or arbitrary (D4)."
    if loss == "wlssvm" and not np.ptp(data.x.values, axis=0).all():
        found["D5"] = "R's fit may differ: a constant column has slope 0 here (D5)."
    if loss in ("asls", "l2svm") and _is_singular(data, loss):
        found["D5"] = "R may stop on a singular matrix, which is not inverted here (D5)."
    return found


def _is_singular(data: Data, loss: str) -> bool:
    x = data.x.values
    if len(x) <= x.shape[1] or (loss == "asls" and data.y.min() > 0):
        return True
    scaled = standardised(x)[0]
    return bool(dpstrf(scaled.T @ scaled, SINGULAR * len(x))[2] < x.shape[1])


def of_summary(requested: int, rank: int) -> Departures:
    reason = (
        f"R's summary differs: d = {requested} was requested, but the fit has rank {rank} (D1)."
    )
    return {"D1": reason}


def of_tuning(data: Data, settings: Settings, scores: Scores, is_capped: bool) -> Departures:
    """`is_capped` says that fewer directions were scored than R would score."""
    if settings.solver.name != "r":
        return {}
    found, sizes = {}, [len(split.held_out) for split in scores.splits]
    causes = {
        "it also scores empty and diverged fits (NaN here)": scores.barred_may_win,
        "it also scores directions that no fit can have (D2)": is_capped,
        "it scores large folds whole (D2)": max(sizes) > MAX_WHOLE_ROWS,
        "it scores 0 for each fold with one y (D2)": all(lacks_variation(data, scores.splits)),
    }
    if any(causes.values()):
        found["D2"] = f"{ANOTHER_LAMBDA} {'; '.join(filter(causes.get, causes))}."
    if not np.isnan(scores.table("score_in_r")).all():
        opening = ANOTHER_LAMBDA if changes_choice(scores) else "R picks this lambda too, though"
        found["D4"] = f"{opening} its fits to some folds differ (D4)."
    if settings.loss.name in ("asls", "l2svm") and data.n - max(sizes) <= data.p:
        found["D5"] = "R may stop on a fold's singular matrix, which is not inverted here (D5)."
    return found


def changes_choice(scores: Scores) -> bool:
    """Whether R's own wlssvm fits would make another λ win."""
    theirs = scores.table("score_in_r")
    means = np.where(np.isnan(theirs), scores.by_fold, theirs).mean(axis=1)
    means[np.isnan(scores.mean)] = -np.inf
    return bool(np.isinf(means.max()) or np.argmax(means >= means.max() - TIE) != scores.best)


def joined(first: Departures, second: Departures) -> Departures:
    return first | {rule: f"{first.get(rule, '')} {text}".strip() for rule, text in second.items()}

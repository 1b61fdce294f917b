"""Whether the directions hold all that a kernel ridge on every column can find."""

from dataclasses import dataclass

import numpy as np

from ...storage import Stored
from ..families.base import Gain
from ..pipeline import MultiIndexModel
from ..validation.folds import Fold

# The directions hold unless they fall short by more than this, in R², log loss or concordance.
LEAST_SHORTFALL = 0.01
# Only the so many predictors that the ridge uses most can be named.
NAMED_PREDICTORS = 20


@dataclass(frozen=True)
class Sufficiency(Stored, home="ppmsdr"):
    """What the best blend with the ridge adds to the held-out accuracy of the directions."""

    missed: float
    se: float
    leans_on: list[str]  # the predictors that the ridge uses most, of those that are not selected

    @property
    def holds(self) -> bool:
        # A gain that could not be measured is NaN, and is no evidence of a shortfall.
        return not self.missed > max(2 * self.se, LEAST_SHORTFALL)


def check_sufficiency(model: MultiIndexModel, folds: list[Fold], gain: Gain) -> Sufficiency:
    """Pair the gain of the blend with the predictors that the directions may lack.

    Those are not selected, yet have over half of an even share of the ridges' squared gradients.
    """
    relevance = np.mean([fold.relevance for fold in folds], axis=0)
    least = 0.5 / (np.count_nonzero(relevance) or 1)
    selected = model.reduction.preparation
    leading = np.argsort(-relevance, kind="stable")[:NAMED_PREDICTORS]
    lacking = [j for j in leading if relevance[j] > least and not selected.support[j]]
    return Sufficiency(gain.estimate, gain.se, [selected.columns.names[j] for j in lacking])

"""What a fit keeps of its effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..._types import Floats, Indices
from ...storage import Stored


def margins_of_error(se: Floats, df: Floats | float) -> Floats:
    """Return half the width of 95% intervals."""
    return stdtrit(df, 0.975) * se


@dataclass(frozen=True)
class Curve(Stored, home="ppmsdr"):
    """The effect of one variable, at some values of a number or at each level of a factor."""

    name: str
    predictors: list[int]  # those whose effect it shows
    positions: Floats
    levels: list[str] | None  # the labels of the positions; the first is the reference
    heights: Floats  # positions × outcomes; for a number, less their average over the rows
    margins: Floats
    followers: list[str]  # the columns that are computed from this one, and move with it


@dataclass(frozen=True)
class Effects(Stored, home="ppmsdr"):
    """The table of effects, with all else that their regression has found."""

    terms: list[str]
    owners: Indices  # each term's predictor
    tests: Indices  # a number for each term, which the terms of one joint test share
    estimates: Floats  # terms × outcomes
    se: Floats
    freedom: Floats  # for each term
    joint: Floats  # the p-value of all of a variable's terms together
    curves: list[Curve] | None  # A fit from release 0.4.0 has none.
    interactions: list[tuple[str, str]]
    formulas: list[str]  # the columns that are computed from others
    is_whole: bool  # whether every predictor is there
    absorbed: list[str]  # the wide factors, which are adjusted for but have no terms
    n_sampled: int | None  # the number of rows, if they are only a sample
    n_gross_errors: int

    def table(self, outcomes: list[object]) -> pd.DataFrame:
        """Lay out the effects, with rows for each of the labelled `outcomes`."""
        freedom = self.freedom[:, None]
        margins = margins_of_error(self.se, freedom)
        ratios = np.abs(self.estimates) / (self.se + 1e-300)  # An exact fit has no error.
        columns = {
            "estimate": self.estimates,
            "se": self.se,
            "lower": self.estimates - margins,
            "upper": self.estimates + margins,
            "p_value": 2 * stdtr(freedom, -ratios),
            "joint_p_value": self.joint,
        }
        index = pd.MultiIndex.from_product([outcomes, self.terms], names=["class", "term"])
        values = {name: each.T.ravel() for name, each in columns.items()}
        return pd.DataFrame(values, index if len(outcomes) > 1 else index.droplevel("class"))

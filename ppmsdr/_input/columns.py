"""The predictors of a table, and the coded columns that stand for them in a matrix."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from ..storage import Stored
from .arrays import as_floats, require_finite
from .coding import ARRAY_CURE, code_frame
from .factors import MANY_LEVELS
from .matching import matching_columns
from .matrix import CodedMatrix


@dataclass(frozen=True)
class Columns(Stored, home="ppmsdr"):
    """The names and the kinds of the predictors, which are numbered by their position.

    A number has one coded column, and a factor a 0/1 column for each level. A gap is NaN in all of
    those. A flagged predictor has one more column, which is 1 where it is missing.

    A wide factor is stored sparsely and can hold no NaN, so its gaps are a last level, None.
    """

    names: list[str]
    named: bool  # If not, the names are x1, x2, and so on.
    levels: dict[int, list[Any]]  # of each factor
    declared: dict[int, list[Any]] = field(default_factory=dict)  # the levels that no row had
    ordered: list[int] = field(default_factory=list)  # the factors whose levels have an order
    flagged: list[int] = field(default_factory=list)
    fills_levels: bool = True  # Up to release 0.4.0, a new row's missing level was an unseen one.

    @cached_property
    def owners(self) -> Indices:
        """The predictor that each coded column belongs to."""
        widths = np.ones(len(self.names), dtype=np.intp)
        widths[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        widths[self.flagged] += 1
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def is_level(self) -> Mask:
        """Whether each coded column is a level of a factor."""
        return np.isin(self.owners, list(self.levels)) & ~self.is_flag

    @cached_property
    def wide(self) -> list[int]:
        """The factors with so many levels that ppm_auto stores them sparsely."""
        return [j for j, levels in self.levels.items() if len(levels) > MANY_LEVELS]

    @cached_property
    def is_wide(self) -> Mask:
        """Whether each coded column is a level of a wide factor."""
        return np.isin(self.owners, self.wide)

    @property
    def coded_names(self) -> list[str]:
        """The names of the coded columns, such as "age", "age is missing" and "town[north]"."""
        if not self.levels and not self.flagged:
            return self.names
        endings = {}
        for j, levels in self.levels.items():
            endings[j] = ["[NA]" if level is None else f"[{level}]" for level in levels]
        for j in self.flagged:
            endings[j] = [*endings.get(j, [""]), " is missing"]
        return [name + end for j, name in enumerate(self.names) for end in endings.get(j, [""])]

    def coded_of(self, predictor: int) -> Indices:
        """Return the coded columns of one predictor."""
        return np.arange(*self.owners.searchsorted([predictor, predictor + 1]))

    def levels_of(self, factor: int) -> Indices:
        """Return the coded columns of a factor's levels, without any flag."""
        return self.coded_of(factor)[: len(self.levels[factor])]

    @cached_property
    def is_first(self) -> Mask:
        """Whether each coded column is the first of its predictor."""
        return np.diff(self.owners, prepend=-1) != 0

    def total(self, values: Any) -> Floats:
        """Sum a value for each coded column over the columns of each predictor."""
        return np.bincount(self.owners, values, len(self.names)).astype(float)

    def of(self, predictors: Indices) -> "Columns":
        """Keep some predictors, which are numbered anew. The order of levels is forgotten."""
        renumbered = list(enumerate(predictors.tolist()))
        return Columns(
            names=[self.names[j] for _, j in renumbered],
            named=self.named,
            levels={k: self.levels[j] for k, j in renumbered if j in self.levels},
            declared={k: self.declared[j] for k, j in renumbered if j in self.declared},
            flagged=np.flatnonzero(np.isin(predictors, self.flagged)).tolist(),
            fills_levels=self.fills_levels,
        )

    # Each fit chooses which gaps to flag, so a fold may have other coded columns than the final
    # fit.

    @cached_property
    def is_flag(self) -> Mask:
        """Whether each coded column is a flag."""
        is_last = np.diff(self.owners, append=-1) != 0
        return is_last & np.isin(self.owners, self.flagged)

    @cached_property
    def coded_labels(self) -> pd.Index:
        """A number for each coded column, which is the same whatever else is flagged."""
        within_predictor = np.arange(len(self.owners)) - self.owners.searchsorted(self.owners)
        return pd.Index(self.owners + within_predictor * len(self.names))

    def with_flags(self, x: CodedMatrix) -> CodedMatrix:
        """Insert the flags into rows that were coded without any."""
        if not self.flagged:
            return x
        # Each flag follows its predictor, and has moved the later columns one place on.
        flags = np.flatnonzero(self.is_flag)
        before = flags - 1 - np.arange(len(flags))
        is_missing = np.isnan(x.dense[:, x.slots(before)])
        order = np.insert(np.arange(x.n_columns), before + 1, x.n_columns + np.arange(len(flags)))
        return x.append(is_missing).select(order)

    def recoded(self, x: CodedMatrix, other: "Columns") -> CodedMatrix:
        """Rearrange rows from `other` columns, which flag other gaps.

        A flag that they lack is 0.
        """
        if self.flagged == other.flagged:
            return x
        positions = other.coded_labels.get_indexer(self.coded_labels)
        positions[positions < 0] = x.n_columns
        return x.append(np.zeros((x.n_rows, 1))).select(positions)

    # New rows.

    def code(self, x: Any, name: str = "x_new", in_use: Any = None) -> Floats:
        """Code complete new rows as a dense matrix. The arguments are those of `code_matrix`."""
        return self.code_matrix(x, name, in_use=in_use).dense

    def code_matrix(
        self,
        x: Any,
        name: str,
        *,
        needed: Indices | None = None,
        in_use: Any = None,
        missing: bool = False,
        sparse: bool = False,
    ) -> CodedMatrix:
        """Code new rows in these columns, or in those of the `needed` predictors alone.

        An unseen level is refused, unless `in_use` says which predictors the fit uses. With
        `missing`, a gap stays NaN. With `sparse`, wide factors are stored sparsely.
        """
        wanted = self if needed is None else self.of(needed)
        table = matching_columns(x, name, self, wanted, needed, missing)
        if isinstance(table, np.ndarray):
            values = as_floats(name, table, ARRAY_CURE)
            require_finite(name, values, None if needed is None else wanted.names, missing)
            return wanted.with_flags(CodedMatrix(values))

        if in_use is not None:
            in_use = np.broadcast_to(in_use, len(self.names))
            in_use = in_use if needed is None else in_use[needed]
        unflagged = replace(wanted, flagged=[]) if wanted.flagged else wanted
        coded = code_frame(name, table, unflagged, in_use=in_use, missing=missing, sparse=sparse)
        return wanted.with_flags(coded)

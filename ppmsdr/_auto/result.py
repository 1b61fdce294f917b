"""What ppm_auto returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._display.text import selection_lines, table_html, table_lines
from .._input.arguments import choice, integer
from .._input.preparation import Fitted, Reduction
from .._machines.result import PPMSummary, summarised
from .._machines.subspace import scores_like, wanted_directions
from .._types import Axes, Floats, Indices
from ..r._printing import wrap
from ..storage import derived
from .link import Link
from .search import MAX_DIRECTIONS

PRINTED_ROWS, PRINTED_DIRECTIONS, PRINTED_NAMES = 10, 6, 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PPMAuto(Fitted, home="ppmsdr"):
    """The selected predictors, `d` directions of them, and the link from those to y.

    The scores are ``(x - mean) @ basis``. On the training rows, with outliers capped, they are
    uncorrelated, have variance 1 and rise with y. docs/api.md describes every field.
    """

    d: int
    basis: pd.DataFrame
    strength: pd.Series
    criterion: pd.Series
    capped: pd.Series
    method: str
    response: str
    scores: Floats
    y: Floats
    classes: np.ndarray | None
    y_name: str
    n: int
    p: int
    level: float
    margins: str
    call: str
    selected: Indices = derived(lambda fit: np.flatnonzero(fit.preparation.support))
    mean: Floats = derived(lambda fit: fit.preparation.mean)
    bounds: Floats = derived(lambda fit: fit.preparation.bounds)
    knots: Any = derived(lambda fit: fit.preparation.knots)
    link: Link

    @property
    def selected_names(self) -> list[str]:
        return [self.feature_names[j] for j in self.selected]

    @property
    def _reduction(self) -> Reduction:
        return Reduction(self.preparation, self.basis.to_numpy().T)

    def transform(self, x_new: Any, d: int | None = None) -> Any:
        """The scores of new rows on the first `d` directions, or on all. A DataFrame gives one."""
        count = self.d if d is None else wanted_directions(d, self.d, "raise level")
        reduction = self._reduction
        return scores_like(x_new, reduction(self.preparation.columns.code(x_new))[:, :count])

    def predict(self, x_new: Any) -> np.ndarray:
        """The mean of a numeric y, or the most probable class."""
        return self._predict(self.preparation.columns.code(x_new))

    def predict_proba(self, x_new: Any) -> Floats:
        """The probability of each of ``classes``."""
        if self.classes is None:
            raise ValueError(
                'y was read as numbers, which have no probabilities. Refit with response="classes".'
            )
        return self._probabilities(self.preparation.columns.code(x_new))

    def _probabilities(self, values: Floats) -> Floats:
        return softmax(self._outputs(values), axis=1)

    def _outputs(self, values: Floats) -> Floats:
        return self.link(self._reduction(values, capped=True))

    def _predict(self, values: Floats) -> np.ndarray:
        outputs = self._outputs(values)
        return outputs[:, 0] if self.classes is None else self.classes[outputs.argmax(axis=1)]

    def _loadings(self) -> pd.DataFrame:
        """The selected rows of the basis per standard deviation, most influential first."""
        columns = self.preparation.columns
        spread = np.where(
            columns.is_level, np.sqrt(np.abs(self.mean * (1 - self.mean))), self.preparation.unit
        )
        table = self.basis.mul(spread, axis=0)[self.preparation.used]
        return table.iloc[
            np.argsort(-np.square(table.to_numpy()) @ self.strength.to_numpy(), kind="stable")
        ]

    def _lines(self, most_names: int) -> tuple[list[str], list[str]]:
        """What comes before the loadings, and after."""
        labels = "ordered levels" if self.response == "ordered" else "classes"
        kind = "numeric" if self.classes is None else f"{len(self.classes)} {labels}"
        before = [
            "Principal machine with its own choice of predictors and dimension",
            f"Data: n = {self.n}, p = {self.p}   Response: {self.y_name} ({kind})",
        ]
        if self.d:
            shares = ", ".join(
                f"{share:.1%}" if share >= 5e-4 else "<0.1%" for share in self.strength
            )
            before += wrap(f"Dimension d = {self.d}   Strength of each direction: {shares}")
            if self.method == "forward likelihood" and self.d == MAX_DIRECTIONS:
                before.append(
                    f"The search stops at {MAX_DIRECTIONS} directions, so there may be more."
                )
            before += selection_lines(self.selected_names, self.p, most_names)
        else:
            what = "mean of y" if self.classes is None else "shares of the classes"
            found = f"nothing was found at level {self.level:g}"
            before += wrap(f"Dimension d = 0: {found}, so it predicts the {what}.")
        counts = [
            f"{count} in {name}"
            for name, count in self.capped.sort_values(ascending=False, kind="stable").items()
        ]
        more = f" and others in {len(counts) - 5} more columns" if len(counts) > 5 else ""
        after = f"Wild cells capped while fitting: {', '.join(counts[:5])}{more}"
        return before, wrap(after) if counts else []

    def __repr__(self) -> str:
        (before, after), table = self._lines(PRINTED_NAMES), self._loadings()
        cut = f", the largest {PRINTED_ROWS} of {len(table)}" if len(table) > PRINTED_ROWS else ""
        shown = table_lines(table.iloc[:PRINTED_ROWS, :PRINTED_DIRECTIONS].round(3))
        loadings = ["", f"Standardised loadings{cut}:", *shown] if self.d else []
        return "\n".join(before + loadings + (after and ["", *after]))

    def _repr_html_(self) -> str:
        before, after = self._lines(PRINTED_NAMES)
        title = ["Leading standardised loadings:"] * bool(self.d)
        return table_html(before + title, self._loadings().iloc[:PRINTED_ROWS], after, "{:.3f}")

    def summary(self, d: int | None = None) -> PPMSummary:
        """The basis in the units of x, with every selected predictor."""
        count, reduction = self.d if d is None else min(integer("d", d, 1), self.d), self._reduction
        before, after = self._lines(0)
        heading = [line for line in before + after if not line.startswith("Selected")]
        return summarised(reduction.components[:count].T, self.preparation, heading, 0)

    def plot(self, kind: str = "scores", *, d: int | None = None, ax: Axes | None = None) -> Axes:
        """Draw y against the ``"scores"`` with the link, the ``"loadings"`` or the ``"criterion"``.

        `d` is how many directions the first two kinds show. Scores take 1 or 2.
        """
        from .._display.figures import curves, predictors, rows, style

        kind = choice("kind", kind, ("scores", "loadings", "criterion"))
        if kind == "criterion" or (self.d == 0 and kind == "scores"):
            return curves.sequences(
                self.criterion.to_frame(), "Criterion G of the best predictors", ax, mark=self.d
            )
        style.require_selection(self.d)
        default = 1 if kind == "scores" and self.classes is None else 2
        count = wanted_directions(min(default, self.d) if d is None else d, self.d)
        if kind == "loadings":
            ax = predictors.loadings(self._loadings().iloc[:, :count], ax)
            ax.set_xlabel("Standardised loading")
            return ax
        shown = self.scores[:, : integer("d", count, 1, 2)]
        ax = rows.scores(shown, self.y, self.y_name, self.classes is not None, self.classes, ax)
        if count == 1:
            # The other scores follow the first, as they do on average in the data.
            parts = min(self.n, 12 if self.d > 1 else 100)
            slices = np.array_split(self.scores[np.argsort(shown[:, 0])], parts)
            line = np.array([part.mean(axis=0) for part in slices])
            by_class, outputs = self.classes is not None, self.link(line)
            rows.link(ax, line[:, 0], softmax(outputs, axis=1) if by_class else outputs, by_class)
        return ax

"""Draws how the predictions of ppm_auto change along each of its leading predictors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D

from ..._display.figures import style
from ..._input.arrays import evenly_spaced
from ..._input.columns import Columns
from ..._input.matrix import CodedMatrix
from ..._types import Axes, Floats
from .. import budgets
from ..inference.shapes import local_effects
from .figures import outcome_label

if TYPE_CHECKING:
    from ..result import PPMAuto

# So many predictors are drawn, and kept ones come first in up to half of those panels.
MAX_PANELS = 6
# A curve has so many steps, and is averaged over at most so many rows.
CURVE_STEPS = 30
CURVE_ROWS = 4000
DRAWN_LEVELS = 20
# The names of levels stand upright if they have more characters than this in all.
AXIS_CHARACTERS = 24

Predict = Callable[[Floats], Floats]  # from dense coded rows to rows × outcomes


def draw_effects(fit: PPMAuto, x: Any, ax: Any) -> Axes:
    """Draw a panel for each leading predictor, averaged over the rows x. Return the first panel."""
    if x is None:
        raise ValueError('A fit need not keep its rows, so pass them: fit.plot("effects", x).')
    columns = fit.preparation.columns
    coded = fit._prediction_preparation.read(x, "x")
    values = coded.take(evenly_spaced(np.arange(coded.n_rows), CURVE_ROWS)).to_dense()
    leading = _leading_predictors(fit)
    style.require_selection(len(leading))

    predictor = fit._predictor
    family = predictor.family

    def predict(rows: Floats) -> Floats:
        forecasts = predictor(CodedMatrix(rows))
        if fit.times is None:
            return family.means(forecasts)
        # The figure shows what predict gives, which runs up to the last event and not the horizon.
        return family.predictions(forecasts)[:, None]

    outcome = (
        outcome_label(fit) if fit.times is None else f"Mean survival up to {fit.times[-1]:.4g}"
    )
    panels = style.panels(ax, min(len(leading), MAX_PANELS))
    for panel, j in zip(panels, leading, strict=False):
        draw = _draw_factor if j in columns.levels else _draw_number
        handles = draw(panel, predict, values, columns, j)
        panel.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        panel.set_xlabel(style.plain(columns.names[j]))
        is_first = panel is panels[0]
        if is_first or (ax is None and panel.get_subplotspec().is_first_col()):
            panel.set_ylabel(f"{outcome}\nless its average")
        if is_first and len(handles) > 1:
            style.legend(panel, handles, family.outcome_labels())
    return panels[0]


def _leading_predictors(fit: PPMAuto) -> list[int]:
    """List the selected predictors by their influence, and then those that only the ridge uses."""
    columns = fit.preparation.columns
    squared_loadings = np.square(fit.basis.to_numpy() * fit.preparation.spread[:, None])
    influence = columns.total(squared_loadings @ fit.strength)
    selected = np.argsort(-influence, kind="stable")[: np.count_nonzero(influence)].tolist()

    favoured = fit.kept[: MAX_PANELS // 2]
    leading = [j for j in selected if columns.names[j] in favoured]
    leading += [j for j in selected if columns.names[j] not in favoured]
    if fit.borrowed and fit.sufficiency is not None:
        leading += [columns.names.index(name) for name in fit.sufficiency.leans_on]
    return leading


def _draw_factor(
    panel: Axes, predict: Predict, values: Floats, columns: Columns, j: int
) -> list[Line2D]:
    """Draw the mean prediction if every row had each level in turn."""
    of_factor = np.flatnonzero(columns.owners == j)
    drawn = of_factor[:DRAWN_LEVELS]
    rows = evenly_spaced(values, budgets.SUMMARY_ROWS).copy()
    means = []
    for level in drawn:
        rows[:, of_factor] = of_factor == level
        means.append(predict(rows).mean(axis=0))
    shares = values[:, drawn].mean(axis=0)
    effects = np.array(means) - shares @ np.array(means) / shares.sum()
    handles = _draw_outcomes(panel, np.arange(len(drawn)), effects, "o")

    levels = columns.levels[j][:DRAWN_LEVELS]
    names = ["NA" if level is None else style.plain(level) for level in levels]
    is_crowded = sum(map(len, names)) > AXIS_CHARACTERS
    panel.set_xticks(range(len(drawn)), names, rotation=90 if is_crowded else 0)
    panel.set_xlim(-0.5, len(drawn) - 0.5)
    if len(drawn) < len(of_factor):
        panel.set_title(f"The first {len(drawn)} of {len(of_factor)} levels", fontsize="small")
    return handles


def _draw_number(
    panel: Axes, predict: Predict, values: Floats, columns: Columns, j: int
) -> list[Line2D]:
    """Draw the accumulated local effect of a number, above a rug of its values."""
    of_predictor = np.flatnonzero(columns.owners == j)  # the number, and any flag for its gaps
    column = of_predictor[0]
    ends, curves, _ = local_effects(predict, values, column, CURVE_STEPS)
    handles = _draw_outcomes(panel, ends, curves, "-")

    rug = evenly_spaced(values[:, column], budgets.SUMMARY_ROWS)
    rug = rug[(ends[0] <= rug) & (rug <= ends[-1])]
    marks: dict[str, Any] = {"color": "black", "alpha": 0.25, "markersize": 12}
    panel.plot(rug, np.zeros(len(rug)), "|", transform=panel.get_xaxis_transform(), **marks)

    is_missing = np.isnan(values[:, column])
    if j in columns.flagged and is_missing.any():
        # A gap has no place on the axis. Its rows are compared with themselves, given other rows'
        # values.
        with_gaps = values[is_missing]
        observed = values[~is_missing][:, of_predictor]
        without_gaps = with_gaps.copy()
        without_gaps[:, of_predictor] = np.resize(observed, (len(with_gaps), len(of_predictor)))
        effect = np.mean(predict(with_gaps) - predict(without_gaps), axis=0)
        _draw_outcomes(panel, ends[[0, -1]], np.array([effect, effect]), ":")
        panel.set_title("Dotted: where it is missing", fontsize="small")
    return handles


def _draw_outcomes(panel: Axes, across: np.ndarray, effects: Floats, mark: str) -> list[Line2D]:
    """Draw each column of `effects` in the colour of its outcome."""
    handles = []
    for k, effect in enumerate(effects.T):
        handles += panel.plot(across, effect, mark, color=style.colour(k), linewidth=2)
    return handles

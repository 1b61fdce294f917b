"""Draws the effects of the leading predictors of ppm_auto, with their 95% bands."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D

from ..._display.figures import style
from ..._input.arrays import evenly_spaced
from ..._input.matrix import CodedMatrix
from ..._types import Axes, Floats
from .. import budgets
from ..effects.result import Curve, Effects, margins_of_error

if TYPE_CHECKING:
    from ..result import PPMAuto

# So many predictors are drawn, and kept ones come first in up to half of those panels.
MAX_PANELS = 6
DRAWN_LEVELS = 20
# The names of levels slant if they have more characters than this in all.
AXIS_CHARACTERS = 24
LABEL_CHARACTERS = 28
# The points of several classes stand side by side, within this share of a level's room.
CLASS_SPREAD = 0.5


def draw_effects(fit: PPMAuto, x: Any, ax: Any) -> Axes:
    """Draw a panel for each leading predictor, above the values of any rows x. Return the first."""
    effects = fit._estimates
    coded = None if x is None else fit.preparation.read(x, "x")
    curves = _leading_curves(fit, effects, coded)
    if not curves:
        style.require_selection(len(fit.selected))
        raise ValueError(
            "No selected predictor has an effect to draw: each has too many levels, or the others "
            'determine it. Try plot("loadings").'
        )

    outcome = style.plain(fit._family.outcome_text(fit.y_name))
    panels = style.panels(ax, min(len(curves), MAX_PANELS))
    for panel, curve in zip(panels, curves, strict=False):
        if curve.levels is None:
            handles = _draw_bands(panel, curve)
            _draw_gaps(panel, curve, effects)
            if coded is not None:
                _draw_rug(panel, curve, _values_of(fit, coded, curve.predictors[0]))
        else:
            handles = _draw_levels(panel, curve, curve.levels)
        if curve.followers:
            _note(panel, f"With {', '.join(curve.followers)} following it")
        panel.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        panel.set_xlabel(style.plain(curve.name))

        is_first = panel is panels[0]
        if is_first or (ax is None and panel.get_subplotspec().is_first_col()):
            panel.set_ylabel(textwrap.fill(f"Change in {outcome}", LABEL_CHARACTERS))

    if len(handles) > 1:
        style.legend(panels[0], handles, fit._family.outcome_labels())
        if ax is None and len(panels) > 1:
            style.share_legend(panels[0])
    return panels[0]


def _leading_curves(fit: PPMAuto, effects: Effects, coded: CodedMatrix | None) -> list[Curve]:
    leading = _leading_predictors(fit)
    curves = effects.curves
    if curves is not None and not leading:
        return curves  # Nothing was selected, and the bands show how much could have been missed.
    if curves is None:
        curves = [_from_table(fit, effects, j, coded) for j in leading if j in effects.owners]
    # A computed column may have brought in its source, and several dummies share a curve.
    positions = [k for j in leading for k, curve in enumerate(curves) if j in curve.predictors]
    return [curves[k] for k in dict.fromkeys(positions)]


def _leading_predictors(fit: PPMAuto) -> list[int]:
    """List the selected predictors by their influence, and then those that only the ridge uses."""
    columns = fit.preparation.columns
    squared_loadings = np.square(fit.basis.to_numpy() * fit.preparation.spread[:, None])
    influence = columns.total(squared_loadings @ fit.strength)
    selected = fit.selected[np.argsort(-influence[fit.selected], kind="stable")].tolist()

    favoured = fit.kept[: MAX_PANELS // 2]
    leading = [j for j in selected if columns.names[j] in favoured]
    leading += [j for j in selected if columns.names[j] not in favoured]
    if fit.borrowed and fit.sufficiency is not None:
        leading += [columns.names.index(name) for name in fit.sufficiency.leans_on]
    return leading


def _from_table(fit: PPMAuto, effects: Effects, j: int, coded: CodedMatrix | None) -> Curve:
    """Draw up the levels or the straight line of predictor j, for a fit without curves."""
    is_own = effects.owners == j
    slopes = effects.estimates[is_own]
    margins = margins_of_error(effects.se[is_own], effects.freedom[is_own, None])
    name = fit.feature_names[j]
    if j in fit.levels:
        levels = ["NA" if level is None else str(level) for level in fit.levels[j]]
        heights, margins = np.pad([slopes, margins], ((0, 0), (1, 0), (0, 0)))
        return Curve(name, [j], np.arange(len(levels), dtype=float), levels, heights, margins, [])

    values = np.empty(0) if coded is None else _values_of(fit, coded, j)
    if not len(values):
        raise ValueError('This fit is from release 0.4.0, so pass its rows: plot("effects", x).')
    positions = np.array([values.min(), values.mean(), values.max()])
    offsets = positions[:, None] - values.mean()
    name += " (its slope alone)"
    return Curve(name, [j], positions, None, offsets * slopes[0], np.abs(offsets) * margins[0], [])


def _values_of(fit: PPMAuto, coded: CodedMatrix, j: int) -> Floats:
    """Return the observed values of a number."""
    (values,) = coded.column_vectors(fit.preparation.columns.coded_of(j)[:1])
    return values[~np.isnan(values)]


def _draw_bands(panel: Axes, curve: Curve) -> list[Line2D]:
    handles = []
    for k, (heights, margins) in enumerate(zip(curve.heights.T, curve.margins.T, strict=True)):
        colour = style.colour(k)
        handles += panel.plot(curve.positions, heights, color=colour, linewidth=2)
        band = (heights - margins, heights + margins)
        panel.fill_between(curve.positions, *band, color=colour, alpha=0.18, linewidth=0)
    return handles


def _draw_gaps(panel: Axes, curve: Curve, effects: Effects) -> None:
    """Draw the effect of a number's being missing, if that is its second term."""
    of_flag = effects.estimates[effects.owners == curve.predictors[0]][1:]
    for k, height in enumerate(of_flag.ravel()):
        panel.plot(curve.positions[[0, -1]], [height, height], ":", color=style.colour(k))
        _note(panel, "Dotted: where it is missing")


def _draw_rug(panel: Axes, curve: Curve, values: Floats) -> None:
    rug = evenly_spaced(values, budgets.SUMMARY_ROWS)
    rug = rug[(curve.positions[0] <= rug) & (rug <= curve.positions[-1])]
    marks: dict[str, Any] = {"color": "black", "alpha": 0.25, "markersize": 12}
    panel.plot(rug, np.zeros(len(rug)), "|", transform=panel.get_xaxis_transform(), **marks)


def _draw_levels(panel: Axes, curve: Curve, levels: list[str]) -> list[Line2D]:
    """Draw each level against the first, as a point with its interval."""
    names = list(map(style.plain, levels[:DRAWN_LEVELS]))
    n_outcomes = curve.heights.shape[1]
    offsets = CLASS_SPREAD * (np.arange(n_outcomes) - (n_outcomes - 1) / 2) / n_outcomes
    handles = []
    for k, offset in enumerate(offsets):
        across = np.arange(len(names)) + offset
        heights = curve.heights[:DRAWN_LEVELS, k]
        margins = curve.margins[:DRAWN_LEVELS, k]
        handles += panel.plot(across, heights, "o", color=style.colour(k))
        is_bare = np.isnan(margins) & ~np.isnan(heights)
        if is_bare.any():
            panel.plot(across[is_bare], heights[is_bare], "o", color=style.colour(k), mfc="white")
            _note(panel, "Open points have no interval")
        panel.vlines(across, heights - margins, heights + margins, color=style.colour(k))

    panel.set_xticks(range(len(names)), names)
    if sum(map(len, names)) > AXIS_CHARACTERS:
        panel.set_xticks(range(len(names)), names, rotation=35, ha="right", fontsize="small")
    panel.set_xlim(-0.5, len(names) - 0.5)
    if len(names) < len(levels):
        _note(panel, f"The first {len(names)} of {len(levels)} levels")
    return handles


def _note(panel: Axes, text: str) -> None:
    panel.set_title(style.plain(text), fontsize="small")

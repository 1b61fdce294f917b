"""The figures of ppm_auto."""

from typing import Any

import numpy as np

from .._display.figures import curves, predictors, rows, style
from .._display.text import LOADING
from .._input.arguments import integer
from .._input.censoring import kaplan_meier, survival_band
from .._input.target import Target
from .._input.units import SamplingUnits
from .._search.rows import thinned
from .._subspace.basis import wanted_directions
from .._types import Axes, Floats
from . import budgets
from .report import PRINTED_DIRECTIONS
from .shapes import local_effects

# Observed values are averaged in so many slices, and effects are drawn for so many predictors.
SLICES, PANELS = 15, 6


def criterion(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    label = "Criterion G of the best predictors"
    return curves.sequences(fit.criterion.to_frame(), label, ax, mark=fit.d)


def loadings(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    style.require_selection(fit.d)
    count = wanted_directions(min(PRINTED_DIRECTIONS, fit.d) if d is None else d, fit.d)
    table, se = (each.iloc[:, :count] for each in fit._standardised())
    margin = 1.96 * se.fillna(0)
    ax = predictors.loadings(table, ax, (table - margin, table + margin))
    ax.set_xlabel(LOADING + "\nwith its 95% interval" * bool(margin.any(axis=None)))
    return ax


def scores(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    if fit.d == 0:
        return criterion(fit, d, ax)
    if fit.events is not None:
        return _by_thirds(fit, ax)
    family, weights = fit._family, _weights(fit)
    count = wanted_directions(
        min(1 + (family.unordered_classes > 2), fit.d) if d is None else d, fit.d
    )
    if integer("d", count, 1, 2) == 2:
        return rows.scores(
            fit.scores[:, :2], fit.y, fit.y_name, fit.classes is not None, fit.classes, ax
        )
    first, means = fit.scores[:, 0], family.means(family.forecasts(fit.link(fit.scores)))
    line = rows.slice_means(first, means, weights, SLICES * (1 if fit.d > 1 else 10))
    if len(np.unique(fit.y)) > SLICES and fit.classes is None:
        ax = rows.scores(fit.scores[:, :1], fit.y, fit.y_name, False, None, ax)
        ax.plot(*line.T, color=style.COLOURS[1], linewidth=2)
    else:  # the points would be stripes
        observed = rows.slice_means(first, _outcomes(fit), weights, SLICES)
        rows.fitted_and_observed(ax := style.axes(ax), line, observed, family.outcome_labels())
        ax.set_ylabel(f"{_outcome_label(fit)}\nfitted (line) and observed (dots)")
    borrows = (
        f"\nThe line is the directions' fit.\npredict borrows {fit.borrowed:.0%} from the ridge."
    )
    ax.set_xlabel("Dir1" + borrows * bool(fit.borrowed))
    return ax


def _by_thirds(fit: Any, ax: Axes | None) -> Axes:
    first = fit.scores[:, 0]
    thirds = np.quantile(first, [1 / 3, 2 / 3]).searchsorted(first)
    if len(values := np.unique(first)) <= 3:  # tied scores may have no thirds
        thirds = values.searchsorted(first) * (2 if len(values) == 2 else 1)
    steps = {}
    for k in np.unique(thirds)[::-1]:
        third = fit.y[thirds == k], fit.events[thirds == k], _weights(fit)[thirds == k]
        times, survival = kaplan_meier(*third)
        heights = np.pad([survival, *survival_band(*third)], [(0, 0), (0, 1)], "edge")
        steps[f"{('Low', 'Middle', 'High')[k]} Dir1"] = np.vstack(
            [np.r_[0, times, third[0].max()], heights]
        )
    return curves.survival(steps, ax)


def check(fit: Any, d: int | None, ax: Axes | None) -> Axes:
    if fit.held_out is None:
        raise ValueError(
            "This fit has no held-out predictions. They need n_fold, and enough rows or clusters."
        )
    ax = style.axes(ax)
    predicted = fit.held_out[fit.rows]
    weights = _weights(fit)
    name = style.plain(fit.y_name)
    if fit.classes is not None:
        pairs = zip(fit._family.means(predicted).T, _outcomes(fit).T, strict=True)
        lines = [rows.slice_means(*pair, weights, SLICES * 2 // 3) for pair in pairs]
        handles = [
            ax.plot(*line.T, "o-", color=style.COLOURS[k % len(style.COLOURS)], markersize=4)[0]
            for k, line in enumerate(lines)
        ]
        style.legend(
            ax, handles, [f"{fit.y_name} = {label}" for label in fit._family.outcome_labels()]
        )
        return rows.diagonal(ax, "Held-out probability", "Observed share")
    if fit.events is not None:
        fifths, points = np.quantile(predicted, [0.2, 0.4, 0.6, 0.8]).searchsorted(predicted), []
        for part in np.equal.outer(np.unique(fifths), fifths):
            times, survival = kaplan_meier(fit.y[part], fit.events[part], weights[part])
            observed = survival @ np.diff(np.r_[0, times, fit.times[-1]])
            points.append((np.average(predicted[part], weights=weights[part]), observed))
        ax.plot(*np.transpose(points), "o-", color=style.COLOURS[0])
        return rows.diagonal(
            ax,
            f"Held-out mean survival up to {fit.times[-1]:.4g}, by fifths",
            "Observed (Kaplan–Meier)",
        )
    rows.points(ax, predicted, fit.y, color=style.COLOURS[0])
    ax.plot(
        *rows.slice_means(predicted, fit.y, weights, SLICES).T, color=style.COLOURS[1], linewidth=2
    )
    return rows.diagonal(ax, f"Held-out prediction of {name}", name)


def effects(fit: Any, x: Any, ax: Any) -> Axes:
    if x is None:
        raise ValueError('A fit need not keep its rows, so pass them: fit.plot("effects", x).')
    family = fit._family
    columns = fit.preparation.columns
    values = (fit.ridge or fit).preparation.read(x, "x", compact=True)
    values = np.asarray(thinned(values, budgets.SEARCH_ROWS))
    few = thinned(values, budgets.TUNING_ROWS)
    sizes = columns.total(
        np.square(fit.basis.to_numpy() * fit.preparation.spread[:, None]) @ fit.strength
    )
    leading = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    leading.sort(key=lambda j: columns.names[j] not in fit.kept[: PANELS // 2])
    if fit.borrowed and fit.sufficiency is not None:
        leading += map(columns.names.index, fit.sufficiency.leans_on)
    style.require_selection(len(leading))

    def predict(new: Floats) -> Floats:
        return (family.means if fit.times is None else family.predictions)(
            fit._forecasts(new)
        ).reshape(len(new), -1)

    found = style.panels(ax, min(len(leading), PANELS))
    for panel, j in zip(found, leading, strict=False):
        own, labels = np.flatnonzero(columns.owners == j), family.outcome_labels()
        if j in columns.levels:
            levels = (np.arange(len(columns.owners)) == k for k in own[: style.MAX_NAMES // 2])
            rows_at = (np.where(columns.owners == j, level, few) for level in levels)
            each = np.array([predict(some).mean(axis=0) for some in rows_at])
            shares = values[:, own[: len(each)]].mean(axis=0)
            handles = _draw(panel, np.arange(len(each)), each - shares @ each / shares.sum(), "o")
            names = [
                "NA" if level is None else style.plain(level)
                for level in columns.levels[j][: len(each)]
            ]
            panel.set_xticks(range(len(each)), names, rotation=90 * (sum(map(len, names)) > 24))
            panel.set_xlim(-0.5, len(each) - 0.5)
            if len(each) < len(own):
                panel.set_title(f"The first {len(each)} of {len(own)} levels", fontsize="small")
        else:
            ends, heights, _ = local_effects(predict, values, own[0], 2 * SLICES)
            handles = _draw(panel, ends, heights, "-")
            rug = few[:, own[0]]
            rug = rug[(ends[0] <= rug) & (rug <= ends[-1])]
            panel.plot(
                rug,
                0 * rug,
                "|",
                color="black",
                alpha=0.25,
                markersize=12,
                transform=panel.get_xaxis_transform(),
            )
        if j in columns.flagged and (is_gap := np.isnan(values[:, own[0]])).any():
            # A gap has no place on the axis, so its rows are compared with themselves when filled.
            gaps, typical = values[is_gap], values[is_gap]
            typical[:, own] = np.resize(values[~is_gap][:, own], (len(gaps), len(own)))
            rise = np.mean(predict(gaps) - predict(typical), axis=0, keepdims=True)
            _draw(panel, ends[[0, -1]], rise.repeat(2, axis=0), ":")
            panel.set_title("Dotted: where it is missing", fontsize="small")
        panel.axhline(0, color=style.GREY, linewidth=0.8, zorder=0)
        panel.set_xlabel(style.plain(columns.names[j]))
        if panel is found[0] or (ax is None and panel.get_subplotspec().is_first_col()):
            outcome = (
                _outcome_label(fit)
                if fit.times is None
                else f"Mean survival up to {fit.times[-1]:.4g}"
            )
            panel.set_ylabel(f"{outcome}\nless its average")
        if panel is found[0] and len(labels) > 1:
            style.legend(panel, handles, labels)
    return found[0]


def _draw(ax: Axes, across: np.ndarray, heights: Floats, mark: str) -> list[Any]:
    return [
        ax.plot(across, each, mark, color=style.COLOURS[k % len(style.COLOURS)], linewidth=2)[0]
        for k, each in enumerate(heights.T)
    ]


def _weights(fit: Any) -> Floats:
    return np.ones(fit.n) if fit.weights is None else fit.weights


def _outcomes(fit: Any) -> Floats:
    return fit._family.outcomes(Target(fit.y, SamplingUnits(fit.n)))(None, np.arange(fit.n))


def _outcome_label(fit: Any) -> str:
    text = fit._family.outcome_text(fit.y_name).removeprefix("the ")
    return style.plain(text[0].upper() + text[1:])


PLOTS = {plot.__name__: plot for plot in (scores, check, loadings, criterion)}

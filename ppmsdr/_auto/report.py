"""The printout of ppm_auto, which must fit a screen."""

from typing import Any

import pandas as pd

from .._display.report import Report, Table
from .._display.text import LOADINGS, selection_lines
from ..r._printing import wrap
from .budgets import MAX_DIRECTIONS

PRINTED_ROWS, PRINTED_DIRECTIONS, PRINTED_NAMES = 10, 4, 20


def whole(fit: Any) -> Report:
    table: Report = ["", *_title(fit), Table(_table(fit))] if fit.d else []
    after = notes(fit)
    return [*heading(fit), *table, *(after and ["", *after])]


def heading(fit: Any, names: bool = True) -> list[str]:
    family = fit._family
    clusters = "" if fit.n_clusters is None else f" in {fit.n_clusters} clusters"
    lines = [
        "Sparse multi-index model, with its own choice of predictors and dimension",
        f"Data: n = {fit.n}{clusters}, p = {fit.p}   "
        f"Response: {fit.y_name} ({family.description(fit)})",
    ]
    if fit.d == 0:
        found = f"nothing was found at level {fit.level:g}"
        lines += wrap(
            f"Dimension d = 0: {found}"
            + ("." if fit.borrowed else f", so it predicts the {family.constant}.")
        )
    else:
        shares = ", ".join(f"{share:.0%}" if share >= 0.005 else "<1%" for share in fit.strength)
        lines += wrap(
            f"Dimension d = {fit.d}" + f"   What each adds to the fit: {shares}" * (fit.d > 1)
        )
        if fit.method == "forward likelihood" and fit.d == MAX_DIRECTIONS:
            lines.append(f"The search stops at {MAX_DIRECTIONS} directions, so there may be more.")
    if set(fit.fold_d) - {fit.d}:
        lines.append(f"The validation fits differ on d: {', '.join(map(str, sorted(fit.fold_d)))}")
    lines += _selection(fit) if names and len(fit.selected) else []
    if fit.d and fit.margins == "rank":
        lines.append("Numeric predictors enter as their normal scores.")
    return lines + _validation(fit)


def _validation(fit: Any) -> list[str]:
    if not fit.n_fold:
        return []
    labels = {
        "fit": "predictions",
        "directions": "directions alone",
        "ridge": "ridge on all columns",
        "null": "no predictors",
    }
    values = (
        f"{labels[name]} {round(value, 3) + 0.0:.3f}"
        for name, value in fit.accuracy.dropna().items()
    )
    lines, measure = (
        wrap(f"Held-out {fit._family.measure}: {', '.join(values)}"),
        fit._family.measure,
    )
    if (check := fit.sufficiency) is not None:
        subject, gain = (
            "The directions" if fit.d else "Without a direction, the fit",
            f"{round(check.missed, 3) + 0.0:.3f} (s.e. {check.se:.3f})",
        )
        if check.holds:
            lines += wrap(
                f"{subject} hold{'s' * (not fit.d)} all that could be found"
                + (f": the ridge gains {gain}, which is not clear." if check.missed > 0 else ".")
            )
        else:
            leaning = f", which also leans on {_listed(check.leans_on)}" * bool(check.leans_on)
            lines += wrap(
                f"{subject} miss{'es' * (not fit.d)} {gain} in {measure} "
                f"that the ridge finds{leaning}."
            )
    if fit.borrowed:
        lines.append(
            f"Predictions borrow {fit.borrowed:.0%} from the ridge, and need every column."
        )
    return lines


def _selection(fit: Any) -> list[str]:
    if not (fit.n_fold or fit.kept):
        return selection_lines(fit.selected_names, fit.p, PRINTED_NAMES)
    counts = (fit.frequency.iloc[fit.selected] * fit.n_fold).round()
    counts = counts[~counts.index.isin(fit.kept)]
    unsure = counts[counts < fit.n_fold].sort_values(ascending=False, kind="stable")
    groups = {
        "Forced in": fit.kept,
        "Firm, in every fold" if fit.n_fold else "Chosen": list(
            counts.index[~(counts < fit.n_fold)]
        ),
        "Borderline": [f"{name} ({count:.0f}/{fit.n_fold})" for name, count in unsure.items()],
    }
    lines = [f"Selected variables ({len(fit.selected)} of {fit.p})"]
    for title, names in groups.items():
        lines += wrap(f"  {title}: {_listed(names, PRINTED_NAMES)}") if names else []
    return lines


def notes(fit: Any) -> list[str]:
    lines = []
    if len(filled := fit.filled.sort_values(ascending=False, kind="stable")):
        cells = _listed([f"{count} in {name}" for name, count in filled.items()])
        lines += wrap(f"Missing cells filled: {filled.sum()} in all; {cells}")
    if fit.ignored:
        lines += wrap(
            f"Not tried: {_listed([f'{name} ({why})' for name, why in fit.ignored.items()])}"
        )
    if fit.n_left_out:
        lines.append(f"Rows left out, having no y or no weight: {fit.n_left_out}")
    if fit.capped_y:
        lines.append(f"Values of {fit.y_name} far beyond the rest, and capped: {fit.capped_y}")
    if len(capped := fit.capped.sort_values(ascending=False, kind="stable")):
        cells = _listed([f"{count} in {name}" for name, count in capped.items()])
        lines += wrap(f"Outliers capped while fitting: {cells}")
    return lines


def _listed(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


def _title(fit: Any) -> list[str]:
    count, notes = len(fit.preparation.loading_scale()[0]), []
    notes += [f"the largest {PRINTED_ROWS} of {count}"] * (count > PRINTED_ROWS)
    notes += [f"{PRINTED_DIRECTIONS} of {fit.d} directions"] * (fit.d > PRINTED_DIRECTIONS)
    notes += ["standard errors given these predictors"] * bool(
        fit._standardised()[1].notna().any(axis=None)
    )
    return [f"{LOADINGS},", f"  {'; '.join(notes)}:"] if notes else [f"{LOADINGS}:"]


def _table(fit: Any) -> pd.DataFrame:
    loadings, se = fit._standardised()
    table = pd.DataFrame(index=loadings.index[:PRINTED_ROWS])
    for name in loadings.columns[:PRINTED_DIRECTIONS]:
        pairs = zip(loadings[name][:PRINTED_ROWS], se[name], strict=False)
        table[name] = [
            f"{round(value, 3) + 0.0:.3f}" + ("" if pd.isna(error) else f" ({error:.3f})")
            for value, error in pairs
        ]
    return table

"""The printout of ppm_auto, which must fit a screen, and its summary."""

from typing import Any

import numpy as np
import pandas as pd

from .._display.report import Report, Table
from .._display.text import LOADINGS, selection_lines
from ..r._printing import wrap
from .budgets import MAX_DIRECTIONS
from .shapes import roles
from .validation import PRICE

SCREEN, PRINTED_DIRECTIONS, PRINTED_NAMES = 24, 4, 20


def whole(fit: Any) -> Report:
    """The tables take the lines that the text leaves, and the effects have the first claim."""
    found: Report = [*heading(fit)]
    after = notes(fit)
    room = SCREEN - len(found) - len(after)
    if fit.kept and fit.estimates is not None:
        cells = _effects(
            fit, [fit.feature_names.index(name) for name in fit.kept], max(room // 2 - 3, 2)
        )
        found += ["", *wrap(f"Effects of kept predictors on {_outcome(fit)}:"), Table(cells)]
        room -= len(cells) + 3
    if fit.d and room > 5:
        found += ["", *_loadings(fit, PRINTED_DIRECTIONS, room - 4)]
    return [
        *found,
        *after,
        *(["summary() has the effects and all loadings."] if fit.estimates else []),
    ]


def tables(fit: Any, d: int) -> dict[str, pd.DataFrame]:
    found = {}
    if fit.estimates is not None and fit.estimates.terms:
        title = f"Effects on {_outcome(fit)}, for one unit or against the first level"
        if not fit.estimates.is_whole:
            title += (
                ". With so few rows only the selected and kept predictors have one, and a "
                "selected one's interval ignores its selection"
            )
        if fit.estimates.absorbed:
            names = ", ".join(fit.estimates.absorbed)
            title += f". They are adjusted for {names}, whose levels are too many to list"
        if (fit.effects["se"].isna() & fit.effects["estimate"].notna()).any():
            title += ". An estimate without an error rests on a single row or cluster"
        found["\n".join(wrap(f"{title}:"))] = _effects(fit, list(range(fit.p)), None)
    if d:
        title, table = _loadings(fit, d, None)
        found[title] = table.cells
    return found


def heading(fit: Any) -> list[str]:
    units = f" in {fit.n_clusters} clusters" * bool(fit.n_clusters)
    units = f" ({fit.n_clusters} without copies)" if fit.has_copies else units
    lines = [
        "Sparse multi-index model, with its own choice of predictors and dimension",
        *wrap(
            f"Data: n = {fit.n}{units}, p = {fit.p}   "
            f"Response: {fit.y_name} ({fit._family.description(fit)})"
        ),
    ]
    return lines + _selection(fit) + _dimension(fit) + _validation(fit)


def _selection(fit: Any) -> list[str]:
    if not (fit.n_fold or fit.kept) or not len(fit.selected):
        return selection_lines(fit.selected_names, fit.p, PRINTED_NAMES)
    counts = (fit.frequency.iloc[fit.selected] * fit.n_fold).round()
    counts = counts[~counts.index.isin(fit.kept)]
    rivals = (fit.frequency.drop(fit.selected_names) * fit.n_fold).round()

    def counted(some: pd.Series) -> list[str]:
        some = some.sort_values(ascending=False, kind="stable")
        return [f"{name} ({count:.0f}/{fit.n_fold})" for name, count in some.items()]

    groups = {
        "Forced in": fit.kept,
        "Firm, in every fold" if fit.n_fold else "Chosen": list(
            counts.index[~(counts < fit.n_fold)]
        ),
        "Borderline": counted(counts[counts < fit.n_fold]),
        "Not selected, but in most folds": counted(rivals[2 * rivals > fit.n_fold]),
    }
    lines = [f"Selected variables ({len(fit.selected)} of {fit.p})"]
    for title, names in groups.items():
        lines += wrap(f"  {title}: {_listed(names, PRINTED_NAMES)}") if names else []
    return lines


def _dimension(fit: Any) -> list[str]:
    text, family = f"Dimension d = {fit.d}", fit._family
    if set(fit.fold_d) - {fit.d}:
        text += f" (the folds found {', '.join(map(str, sorted(fit.fold_d)))})"
    if fit.d == 0:
        text += f": {'no direction' if fit.kept else 'nothing'} was found at level {fit.level:g}"
        return wrap(text + ("." if fit.borrowed else f", so it predicts the {family.constant}."))
    parts = []
    for k, role in enumerate(roles(fit.link, fit.scores) or [""] * fit.d):
        share = f"{fit.strength.iloc[k]:.0%}" if fit.strength.iloc[k] >= 0.005 else "<1%"
        words = [f"moves the {role}"] * bool(role) + [f"is {share} of the fit"] * (fit.d > 1)
        if k == 0 and fit.times is not None:
            rises = np.cov(fit.scores[:, 0], family.predictions(fit.link(fit.scores)))[0, 1] > 0
            words.append(f"is higher for {'longer' if rises else 'shorter'} survival")
        if words:
            parts.append(
                f"Dir{k + 1} " + " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
            )
    text += f". {'; '.join(parts)}." if parts else ""
    if fit.method == "forward likelihood" and fit.d == MAX_DIRECTIONS:
        text += f" The search stops at {MAX_DIRECTIONS} directions, so there may be more."
    return wrap(text) + ["Numeric predictors enter as their normal scores."] * (
        fit.margins == "rank"
    )


def _validation(fit: Any) -> list[str]:
    if not fit.n_fold:
        return ["No folds were held out, so there is no accuracy and there are no effects."]
    measure, check = fit._family.measure, fit.sufficiency
    values = (f"{name} {_fixed(value)}" for name, value in fit.accuracy.dropna().items())
    line = f"Held-out {measure}: {', '.join(values)}"
    text = "" if check is None else _verdict(check, measure, fit.d > 0)
    if fit.borrowed:
        text += f" Predictions borrow {fit.borrowed:.0%} from the ridge, and need every column."
    return wrap(line) + wrap(text.strip())


def _verdict(check: Any, measure: str, has_directions: bool) -> str:
    gain = f"{_fixed(check.missed)} (s.e. {_fixed(check.se)})"
    if check.holds and check.missed > PRICE:
        return f"Something may be missed: a kernel ridge gains {gain}, which could be chance."
    if check.holds:
        subject = (
            "The directions hold all that could be found" if has_directions else "Nothing is missed"
        )
        return (
            f"{subject}: a kernel ridge gains only {gain}."
            if check.missed >= 0.002
            else f"{subject}."
        )
    leaning = f" It leans on {_listed(check.leans_on)}, not selected." * bool(check.leans_on)
    subject = "The directions miss" if has_directions else "A constant misses"
    return f"{subject} {gain} in {measure} that a kernel ridge finds.{leaning}"


def notes(fit: Any) -> list[str]:
    texts = {
        "Not tried": _listed([f"{name} ({why})" for name, why in fit.ignored.items()]),
        "Missing cells filled": f"{fit.filled.sum()} in all; {_counted(fit.filled)}"
        * bool(len(fit.filled)),
        "Rows left out, having no y or no weight": fit.n_left_out,
        f"Values of {fit.y_name} far beyond the rest, and capped": fit.capped_y,
        "Outliers capped while fitting": _counted(fit.capped),
    }
    return [line for title, text in texts.items() if text for line in wrap(f"{title}: {text}")]


def _counted(cells: pd.Series) -> str:
    ordered = cells.sort_values(ascending=False, kind="stable")
    return _listed([f"{count} in {name}" for name, count in ordered.items()])


def _listed(items: list[str], most: int = 5) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


def _fixed(value: float) -> str:
    return f"{round(value, 3) + 0.0:.3f}"


def _outcome(fit: Any) -> str:
    return fit._family.outcome_text(fit.y_name)


def _effects(fit: Any, predictors: list[int], most: int | None) -> pd.DataFrame:
    """If not all fit, those of the predictors with the fewest terms come first."""
    table, owners = fit.effects, fit.estimates.owners
    sizes, owners = np.bincount(owners, minlength=fit.p), np.resize(owners, len(table))
    rows = np.flatnonzero(np.isin(owners, predictors))
    rows = (
        rows
        if most is None
        else np.sort(rows[np.argsort(sizes[owners[rows]], kind="stable")[:most]])
    )
    table, is_factor = table.iloc[rows], sizes[owners[rows]] > 1
    cells = table.iloc[:, :4].map(lambda value: "" if np.isnan(value) else f"{value:.4g}")
    cells = cells.rename(columns={"lower": "2.5%", "upper": "97.5%"})
    cells["p"] = table["p_value"].map(_p_value)
    if is_factor.any():
        cells["joint p"] = (
            table["joint_p_value"]
            .where(is_factor & (np.diff(owners[rows], prepend=-1) != 0))
            .map(_p_value)
        )
    if any(shapes := [fit.shapes.get(term, "") for term in table.index.get_level_values("term")]):
        cells["shape"] = shapes
    cells.loc[table["estimate"].isna().to_numpy(), "estimate"] = "aliased"
    labels = [
        f"{label[0]}: {label[1]}" if isinstance(label, tuple) else label for label in cells.index
    ]
    return cells.set_axis(labels)


def _p_value(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _loadings(fit: Any, d: int, most: int | None) -> tuple[str, Table]:
    loadings, se = (table.iloc[:most, :d] for table in fit._standardised())
    cells = loadings.map(_fixed) + se.map(lambda error: "" if pd.isna(error) else f" ({error:.3f})")
    errors = ", with s.e." * bool(se.notna().any(axis=None))
    part = f", top {len(cells)}" * (len(cells) < len(fit.loadings))
    return f"{LOADINGS}{part}{errors}:", Table(cells)

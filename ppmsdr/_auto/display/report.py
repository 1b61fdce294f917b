"""The printout of ppm_auto, which must fit a screen, and the tables of its summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..._display.report import Report, Table
from ..._display.text import LOADINGS, selection_lines
from ..._types import Indices
from ...r._printing import wrap
from ..budgets import MAX_DIRECTIONS
from ..effects.result import Effects
from ..inference.roles import roles
from ..inference.sufficiency import Sufficiency

if TYPE_CHECKING:
    from ..result import PPMAuto

SCREEN_LINES = 24
PRINTED_DIRECTIONS = 4
PRINTED_NAMES = 20
PRINTED_LEADS = 3
# Beside its rows, a table takes a blank line, a title and a line for the names of its columns.
TABLE_LINES = 3
# A table is not worth printing with fewer rows than this.
FEWEST_TABLE_ROWS = 2
ACCURACY_TEXTS = {"directions": "directions alone", "ridge": "kernel ridge", "null": "constant"}
SCALE_TEXTS = {
    "normal scores": "as normal scores",
    "linear": "on its own scale",
    "log": "on the log scale",
}


def printout(fit: PPMAuto) -> Report:
    """Write the printout.

    The tables take the lines that the text leaves, and the effects go first.
    """
    report: Report = [*heading(fit)]
    footer = notes(fit)
    room = SCREEN_LINES - len(report) - len(footer)
    if fit.kept and fit.estimates is not None:
        title, cells = _kept_cells(fit, most=max(room - TABLE_LINES - 1, FEWEST_TABLE_ROWS))
        if len(cells):
            report += ["", *wrap(title), Table(cells)]
            room -= TABLE_LINES + len(cells)

    n_loadings = room - TABLE_LINES - 1  # One line is for the pointer to the summary.
    if fit.d and n_loadings >= FEWEST_TABLE_ROWS:
        title, cells = _loading_cells(fit, PRINTED_DIRECTIONS, most=n_loadings)
        report += ["", title, Table(cells)]
    report += footer
    if fit.estimates is not None:
        report.append("summary() has the effects and all loadings.")
    return report


def summary_tables(fit: PPMAuto, d: int) -> dict[str, pd.DataFrame]:
    """Write the evidence, all the effects, and the loadings of d directions, under their titles."""
    tables = {}
    if len(fit.criterion) > 1:
        title = "Evidence for each d, as twice a log-likelihood"
        if fit.n_fold and 0 < fit.d != fit.criterion.idxmax():
            title += ". The folds' evidence counts too"
        tables[f"{title}:"] = _evidence_cells(fit)
    effects = fit.estimates
    if effects is not None and effects.terms:
        tables[_effects_title(fit, effects)] = _effect_cells(fit, np.arange(len(fit.effects)))
    if d:
        title, cells = _loading_cells(fit, d, most=None)
        tables[title] = cells
    return tables


def heading(fit: PPMAuto) -> list[str]:
    """Write the lines on the data, the predictors, the dimension and the accuracy."""
    rows = f"n = {fit.n}"
    if fit.has_copies:
        rows += f" ({fit.n_clusters} without copies)"
    elif fit.n_clusters:
        rows += f" in {fit.n_clusters} clusters"
    response = fit._family.description(fit.events, fit.event_code)
    if fit.y_scale is not None:
        response += f"; {SCALE_TEXTS[fit.y_scale]}"
    return [
        "Sparse multi-index model, with its own choice of predictors and dimension",
        *wrap(f"Data: {rows}, p = {fit.p}   Response: {fit.y_name} ({response})"),
        *_selection(fit),
        *_dimension(fit),
        *_validation(fit),
    ]


def _selection(fit: PPMAuto) -> list[str]:
    """List the selected predictors, in groups by how many of the folds chose them too."""

    def labelled(names: Iterable[str]) -> list[str]:
        return [f"{name} as a trend" if name in fit.trends else name for name in names]

    if not len(fit.selected) or not (fit.n_fold or fit.kept or fit.unclear):
        return selection_lines(labelled(fit.selected_names), fit.p, PRINTED_NAMES)
    n_choosing = (fit.frequency * fit.n_fold).round()  # It is NaN without folds.
    chosen = n_choosing.iloc[fit.selected]
    chosen = chosen[~chosen.index.isin([*fit.kept, *fit.unclear])]
    is_borderline = (chosen > 0) & (chosen < fit.n_fold)
    is_in_no_fold = chosen == 0
    others = n_choosing.drop(fit.selected_names)

    def with_counts(counts: pd.Series) -> list[str]:
        counts = counts.sort_values(ascending=False, kind="stable")
        pairs = zip(labelled(counts.index), counts, strict=True)
        return [f"{name} ({count:.0f}/{fit.n_fold})" for name, count in pairs]

    firm_title = "Firm, in every fold" if fit.n_fold else "Chosen"
    groups = {
        "Forced in": fit.kept,
        firm_title: labelled(chosen.index[~is_borderline & ~is_in_no_fold]),
        "Borderline, in some folds": with_counts(chosen[is_borderline]),
        "Doubtful, in no fold": labelled(chosen.index[is_in_no_fold]),
        "Clear only together, as the signal is spread out": labelled(fit.unclear),
        "Not selected, but in most folds": with_counts(others[others > fit.n_fold / 2]),
    }
    lines = [f"Selected variables ({len(fit.selected)} of {fit.p})"]
    for title, names in groups.items():
        if names:
            lines += wrap(f"  {title}: {_listed(names, PRINTED_NAMES)}")
    return lines


def _dimension(fit: PPMAuto) -> list[str]:
    """Give d, with the folds' dimensions if they differ, and say what each direction does."""
    text = f"Dimension d = {fit.d}"
    if any(d != fit.d for d in fit.fold_d):
        text += f" (the folds found {', '.join(map(str, sorted(fit.fold_d)))})"
    if fit.d == 0:
        finding = "no direction" if fit.kept else "nothing"
        text += f": {finding} was found at level {fit.level:g}"
        if not fit.borrowed:
            text += f", so it predicts the {fit._family.null_prediction}"
        return wrap(f"{text}.")

    sentences = _direction_sentences(fit)
    if fit.fold_d.count(0) > fit.n_fold / 2:
        sentences.insert(0, "Most folds found no direction at all, so this could be chance.")
    elif fit.criterion.get(fit.d, np.inf) <= 0:
        sentences.insert(0, "The evidence for these particular predictors is weak.")
    if sentences:
        text += f". {' '.join(sentences)}"
    if fit.method == "forward likelihood" and fit.d == MAX_DIRECTIONS:
        text += f" The search stops at {MAX_DIRECTIONS} directions, so there may be more."
    lines = wrap(text)
    if fit.margins == "rank":
        lines.append("Numeric predictors enter as their normal scores.")
    return lines


def _direction_sentences(fit: PPMAuto) -> list[str]:
    """Give each direction's share of the fit, and say what is unusual about any."""
    sentences = []
    if fit.d > 1:
        shares = [f"{share:.0%}" if share >= 0.005 else "<1%" for share in fit.strength]
        sentences.append(f"Shares of the gain in log-likelihood: {', '.join(shares)}.")
    numbered_roles = enumerate(roles(fit.link, fit.scores), 1)
    clauses = [f"Dir{k} moves the {role}" for k, role in numbered_roles if role != "centre"]
    if clauses:
        sentences.append(f"{'; '.join(clauses)} of {fit.y_name}.")
    if fit.times is not None:
        mean_survival = fit._family.predictions(fit.link(fit.scores))
        rises = np.cov(fit.scores[:, 0], mean_survival)[0, 1] > 0
        sentences.append(f"Dir1 is higher for {'longer' if rises else 'shorter'} survival.")
    return sentences


def _validation(fit: PPMAuto) -> list[str]:
    if not fit.n_fold:
        return ["No folds were held out, so there is no accuracy and there are no effects."]
    measure = fit._family.measure
    others = fit.accuracy.drop("fit").dropna().rename(ACCURACY_TEXTS)
    values = [f"{name} {_fixed(value)}" for name, value in others.items()]
    lines = [
        f"Held-out {measure}: {_fixed(fit.accuracy['fit'])}",
        f"  For comparison: {', '.join(values)}",
    ]
    sentences = []
    if fit.sufficiency is not None:
        sentences.append(_verdict(fit, fit.sufficiency))
    if fit.borrowed:
        weight = f"a weight of {fit.borrowed:.0%}"
        sentences.append(f"Predictions borrow {weight} from the ridge, and need every column.")
    return lines + wrap(" ".join(sentences))


def _verdict(fit: PPMAuto, check: Sufficiency) -> str:
    """Say how much of what could be explained the directions hold.

    That is what they gain over a constant, out of what the ridge or their blend with it gains.
    """
    family = fit._family
    gain = f"{_fixed(check.missed)} (s.e. {_fixed(check.se)})"
    is_clear = check.missed > 2 * check.se
    leads = "" if check.holds else _leads(fit, check)

    if fit.d == 0:
        if not check.holds:
            return f"A constant misses {gain} in {family.measure} that a kernel ridge finds.{leads}"
        return "A kernel ridge on all columns finds no clear signal either."

    gains = (fit.accuracy - fit.accuracy["null"]) * (-1 if family.is_loss else 1)
    held = gains["directions"]
    if not held > 0:
        return "The directions predict held-out rows no better than a constant does."
    share = held / np.nanmax([held, held + check.missed, gains["ridge"]])
    if not is_clear and round(share, 2) == 1:
        return "The directions hold all of the signal that a kernel ridge could find."
    text = f"The directions hold {min(share, 0.99):.0%} of the signal that could be explained."
    if is_clear:
        return f"{text} Blending in a kernel ridge gains {gain}.{leads}"
    if check.missed == 0:
        return f"{text} The rest is too little to borrow."
    return f"{text} Blending in a kernel ridge gains {gain}, which could be chance."


def _leads(fit: PPMAuto, check: Sufficiency) -> str:
    """Say what the directions may have missed: interactions, bends, or other predictors."""
    text = ""
    if fit.estimates is not None and fit.estimates.interactions:
        text += f" Interactions: {_listed(_interactions(fit.estimates), PRINTED_LEADS)}."
    bent = [name for name, shape in fit.shapes.items() if shape == "bent"]
    if bent:
        text += f" Bent (nonlinear): {_listed(bent, PRINTED_LEADS)}."
    if check.leans_on:
        text += f" The ridge also uses {_listed(check.leans_on)} (not selected)."
    return text


def notes(fit: PPMAuto) -> list[str]:
    """Write a note on each thing that was done to the data."""
    texts = []
    if fit.ignored:
        texts.append(f"Not tried: {_untried(fit)}")
    if len(fit.filled):
        texts.append(f"Missing cells filled: {fit.filled.sum()} in all; {_counted(fit.filled)}")
    if fit.n_left_out:
        texts.append(f"Rows left out, having no y or no weight: {fit.n_left_out}")
    if fit.capped_y:
        texts.append(f"Values of {fit.y_name} far beyond the rest, and capped: {fit.capped_y}")
    if len(fit.capped):
        texts.append(f"Outliers capped while fitting: {_counted(fit.capped)}")
    return [line for text in texts for line in wrap(text)]


def _untried(fit: PPMAuto) -> str:
    """Name the twins of selected predictors, since either could be the cause. Count the others."""
    of_selected = {f"repeats {name}" for name in fit.selected_names}
    texts = []
    counts: Counter[str] = Counter()
    for name, reason in fit.ignored.items():
        if reason in of_selected:
            texts.append(f"{name} ({reason})")
        else:
            counts["repeating another" if reason.startswith("repeats ") else reason] += 1
    counted = [
        f"{count} {'column' if count == 1 else 'columns'} ({reason})"
        for reason, count in counts.items()
    ]
    return "; ".join([_listed(texts), *counted] if texts else counted)


def _evidence_cells(fit: PPMAuto) -> pd.DataFrame:
    """Write the evidence for each d that was tried, and how many folds chose it."""
    most = max([len(fit.criterion) - 1, *fit.fold_d])
    evidence = fit.criterion.reindex(range(most + 1))
    cells = evidence.map(lambda value: "" if np.isnan(value) else f"{value + 0.0:.1f}").to_frame(
        "evidence"
    )
    if fit.n_fold:
        cells["folds"] = [str(fit.fold_d.count(d)) for d in cells.index]
    return cells.set_axis([f"d = {d} (chosen)" if d == fit.d else f"d = {d}" for d in cells.index])


def _effects_title(fit: PPMAuto, effects: Effects) -> str:
    """Say what the effects are, and what they rest on."""
    sentences = [f"Effects on {_outcome(fit)}, for one unit or against the first level"]
    if not effects.is_whole:
        sentences.append(
            "With so few rows only the selected and kept predictors have one, and a "
            "selected one's interval ignores its selection"
        )
    if effects.n_sampled is not None:
        sentences.append(f"They rest on a sample of {effects.n_sampled:,} of the {fit.n:,} rows")
    if effects.n_gross_errors:
        sentences.append(f"Cells far beyond the rest are left out: {effects.n_gross_errors}")
    if effects.absorbed:
        names = ", ".join(effects.absorbed)
        sentences.append(f"They are adjusted for {names}, whose levels are too many to list")
    if effects.formulas:
        sentences.append(
            f"Computed from other columns, and fitted as given: {_listed(effects.formulas)}"
        )
    if effects.interactions:
        sentences.append(
            f"Interactions: {_listed(_interactions(effects))}. "
            "Each of those effects is at its partner's mean"
        )
    if effects.curves and "bent" in fit.shapes.values():
        sentences.append("A bent effect is nonlinear, and its slope is that of its best line")
    if (np.isnan(effects.se) & ~np.isnan(effects.estimates)).any():
        sentences.append("An estimate without an error rests on a single row or cluster")
    return "\n".join(wrap(". ".join(sentences) + ":"))


def _interactions(effects: Effects) -> list[str]:
    return [f"{left} with {right}" for left, right in effects.interactions]


def _kept_cells(fit: PPMAuto, most: int) -> tuple[str, pd.DataFrame]:
    """Write a title, and at most so many effects of the kept predictors.

    The predictors with the fewest terms come first, and among their rows the clearest.
    """
    effects = fit._estimates
    p_values = fit.effects["p_value"].to_numpy()
    owners = np.resize(effects.owners, len(p_values))  # The terms repeat for each class.
    rows = np.flatnonzero(np.isin(owners, [fit.feature_names.index(name) for name in fit.kept]))
    title = f"Effects of kept predictors on {_outcome(fit)}"
    if len(rows) > most:
        title += f", {most} of {len(rows)}"
        n_terms = np.bincount(effects.owners)[owners[rows]]
        rows = np.sort(rows[np.lexsort((p_values[rows], n_terms))[:most]])
    return f"{title}:", _effect_cells(fit, rows)


def _effect_cells(fit: PPMAuto, rows: Indices) -> pd.DataFrame:
    """Write some rows of the effects as text."""
    table = fit.effects.iloc[rows]
    cells = table[["estimate", "se", "lower", "upper"]].map(_significant)
    cells = cells.rename(columns={"lower": "2.5%", "upper": "97.5%"})
    cells.loc[table["estimate"].isna().to_numpy(), "estimate"] = "aliased"
    cells["p"] = table["p_value"].map(_p_value)
    tests = fit._estimates.tests
    terms = rows % max(len(tests), 1)
    has_joint_test = np.bincount(tests)[tests[terms]] > 1
    if has_joint_test.any():
        first_rows = rows - terms + tests.searchsorted(tests[terms])
        is_first_shown = np.diff(first_rows, prepend=-1) != 0
        shown = table["joint_p_value"].where(has_joint_test & is_first_shown)
        cells["joint p"] = shown.map(_p_value)
    shapes = [fit.shapes.get(term, "") for term in table.index.get_level_values("term")]
    if any(shapes):
        cells["shape"] = shapes
    if isinstance(cells.index, pd.MultiIndex):
        return cells.set_axis([f"{label}: {term}" for label, term in cells.index])
    return cells.set_axis(list(cells.index))


def _loading_cells(fit: PPMAuto, d: int, most: int | None) -> tuple[str, pd.DataFrame]:
    """Write a title, and at most so many loadings with their standard errors."""
    loadings = fit.loadings
    se = fit._standardised(fit.se).iloc[:most, :d]
    errors = se.map(lambda error: "" if pd.isna(error) else f" ({error:.3f})")
    cells = loadings.iloc[:most, :d].map(_fixed) + errors
    columns = fit.preparation.columns
    has_trend = np.isin(columns.owners, [columns.names.index(name) for name in fit.trends])
    of_trends = pd.Index(columns.coded_names)[has_trend]
    cells = cells.rename(index={name: f"{name} (trend)" for name in of_trends})
    title = LOADINGS
    if len(cells) < len(loadings):
        title += f", top {len(cells)}"
    if se.notna().any(axis=None):
        title += ", with s.e."
    return f"{title}:", cells


def _outcome(fit: PPMAuto) -> str:
    return fit._family.outcome_text(fit.y_name)


def _counted(counts: pd.Series) -> str:
    descending = counts.sort_values(ascending=False, kind="stable")
    return _listed([f"{count} in {name}" for name, count in descending.items()])


def _listed(items: list[str], most: int = 5) -> str:
    text = ", ".join(items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most} more"


def _fixed(value: float) -> str:
    """Write three decimals. Adding 0 turns −0.000 into 0.000."""
    return f"{round(value, 3) + 0.0:.3f}"


def _significant(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4g}"


def _p_value(value: float) -> str:
    if np.isnan(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"

"""Brings a stored object up to today's format, one step at a time. Its numbers stay its own.

A step gets the name of the object's class, its attributes to change in place, and `part`, which
builds another stored class from the format in which it is described, its name and its attributes.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

State = dict[str, Any]
Part = Callable[..., Any]

# Format 0 names these modules, whose classes are now those of the package itself.
for _name in ("_results", "_path", "_dimension", "_stability"):
    sys.modules[f"ppmsdr.{_name}"] = sys.modules["ppmsdr"]


def _from_format_0(name: str, state: State, part: Part) -> None:
    """Add the fields that release 0.2.0 brought, with the values that a fit of 0.1.0 implies."""
    state.pop("_sklearn_version", None)
    match name:
        case "PPMResult":
            state |= {"leading": state["evectors"][:, : state["rank"]], "levels": {}, "y_name": "y"}
            state |= {"unit": None, "standardize": False, "l1_ratio": 1.0}
        case "PPMSummary":
            state |= {"p": len(state["basis"]), "printed": None}
        case "PPMTuneResult" | "CODATuneResult":
            state["fit_1se"] = state["fit"] if state["lambda_1se"] == state["opt_lambda"] else None
            state["may_differ_from_r"] = False
        case "PPMPath":
            state |= {"levels": {}, "axes": None, "trend": None, "unit": None}
        case "PPMStability":
            state |= {"n_diverged": 0, "owners": np.arange(len(state["frequency"])), "unit": None}
        case "PrincipalMachine" | "PrincipalMachineCV":
            state |= {"group": None, "penalty_factor": None, "l1_ratio": 1.0}
            state["_knot_scores"] = _knot_scores(state.get("knots_"))
    if "n_features_in_" in state:
        default_names = [f"x{j + 1}" for j in range(state["n_features_in_"])]
        names = state.get("feature_names_in_", default_names)
        state["_layout"] = (list(names), "feature_names_in_" in state, {})


def _knot_scores(knots: Any) -> Any:
    """Give normal scores to the knots of release 0.1.0, which were evenly spaced in rank."""
    if knots is None:
        return None
    count = knots.shape[1]
    return np.tile(ndtri(np.arange(1, 2 * count + 2) / (2 * count + 2)), (len(knots), 1))


def _from_format_1(name: str, state: State, part: Part) -> None:
    """Gather the loose fields that described x into a Preparation, and add those of 0.3.0."""
    make = partial(part, 2)
    is_estimator = "_layout" in state
    columns = _pop_columns(name, state, make)
    preparation = partial(_preparation, make, columns)
    match name:
        case "PPMResult" | "PPMStream" | "PPMPath":
            state["preparation"] = preparation(state.pop("unit"))
        case "Moments":
            state |= {"columns": columns, "y_levels": None, "by_content": False}
        case "RankMargins":
            state["gaps"] = np.zeros((len(state["ordered"]), 2))
        case "PPMAuto":
            support = np.isin(np.arange(state["p"]), state.pop("selected"))
            fields = {key: state.pop(key) for key in ("unit", "knots", "mean", "bounds")}
            # The levels of a factor shared a unit, but each one's spread follows from its mean.
            of_levels = np.sqrt(np.abs(fields["mean"] * (1 - fields["mean"])))
            spread = np.where(columns.is_level, of_levels, fields["unit"])
            state["preparation"] = preparation(support=support, spread=spread, **fields)
            state |= _unvalidated(state, columns.names)
        case "PPMDimension":
            state["ladle"] = state["d"]
        case "PrincipalMachineRegressor" | "PrincipalMachineClassifier":
            state["n_fold"] = 5
        case "PPMStability":
            state["scale"] = _stability_scale(state)
        case "KernelMap":  # The result that holds it takes over its mean and its ends.
            state["stretch"] = state.pop("scale")
        case "PPMKernel":
            kernel = state["map"].__dict__
            n_columns = len(columns.owners)
            mean = np.zeros(n_columns)
            mean[kernel["used"]] = kernel.pop("mean")
            bounds = np.repeat([[-np.inf], [np.inf]], n_columns, axis=1)
            bounds[:, kernel["used"]] = kernel.pop("ends")
            state["preparation"] = preparation(np.ones(n_columns), mean=mean, bounds=bounds)

    if is_estimator:
        state["_columns"] = columns
    if "_knot_scores" in state:  # It is a transformer with linear scores.
        knot_scores = state.pop("_knot_scores")
        if columns is not None:
            knots = None if state.get("knots_") is None else (state["knots_"], knot_scores)
            fitted = preparation(
                state["scale_"], knots, mean=state["mean_"], support=state["support_"]
            )
            state["_reduction"] = make(
                "Reduction", preparation=fitted, components=state["components_"]
            )


def _pop_columns(name: str, state: State, make: Part) -> Any:
    """Take out the names and levels of x, in any of their three forms, as one Columns."""
    if "_layout" in state:
        names, named, levels = state.pop("_layout")
    elif "layout" in state:
        names, named, levels = state.pop("layout")
    elif "feature_names" in state and name != "CODAResult":
        names = state.pop("feature_names")
        named = state.pop("named", True)
        levels = state.pop("levels")
    else:
        return None
    return make("Columns", names=names, named=named, levels=levels, declared={})


def _preparation(make: Part, columns: Any, unit: Any, knots: Any = None, **fields: Any) -> Any:
    """Make a Preparation from the fields that are known. `knots` are their values and scores."""
    if knots is not None:
        values, scores = knots
        knots = make("Knots", values=values, scores=scores)
    defaults = {"mean": None, "bounds": None, "filler": None, "support": True, "spread": unit}
    return make("Preparation", columns=columns, unit=unit, knots=knots, **(defaults | fields))


def _unvalidated(state: State, names: list[str]) -> State:
    """Return the fields that a fit of ppm_auto would have had, if made with n_fold=0."""
    return {
        "response": "continuous" if state["classes"] is None else "classes",
        "se": state["basis"] * np.nan,
        "accuracy": pd.Series(np.nan, ["fit", "ridge", "null"], name="accuracy"),
        "frequency": pd.Series(np.nan, names, name="frequency"),
        "n_fold": 0,
        "borrowed": 0.0,
        "capped_y": 0,
        "ridge": None,
        "errors": None,
        "filled": state["capped"][:0],
        "n_left_out": 0,
        "n_clusters": None,
        "events": None,
        "times": None,
    }


def _stability_scale(state: State) -> Any:
    """Standardise old loadings as if the columns were uncorrelated, since no more was kept."""
    if state["unit"] is None:
        return None
    scale = state["unit"][:, None] * np.ones(state["loadings"].shape)
    lengths = np.linalg.norm(state["loadings"] * scale, axis=0)
    return scale if state["loss"] == "auto" else scale / lengths


def _from_format_2(name: str, state: State, part: Part) -> None:
    """Add the fields that release 0.4.0 brought. An older fit has no effects and no check."""
    match name:
        case "PPMResult" | "PPMStream":
            state["departures"] = {}
        case "PPMSummary":
            state |= {"departures": {}, "tables": {}}
        case "Columns":
            state |= {"ordered": [], "flagged": []}
        case "PPMAuto":
            state |= {"ignored": {}, "fold_d": [], "kept": [], "edges": None, "sufficiency": None}
            state |= dict.fromkeys(["estimates", "held_out", "weights", "horizon", "event_code"])
            state |= {"shapes": {}, "rows": None, "has_copies": False}
            state["accuracy"] = state["accuracy"].reindex(["fit", "directions", "ridge", "null"])
            if state["errors"] is not None:
                spread = getattr(state["ridge"], "spread", 0)
                state["errors"].__dict__.update(borrowed=state["borrowed"], ridge_spread=spread)
        case "Distribution":  # Only its first score went on beyond its range.
            state["slopes"] = np.outer(state["slopes"], np.eye(len(state["explained"]))[0])
        case "PrincipalMachineRegressor" | "PrincipalMachineClassifier":
            state["borrow"] = True
        case "PPMTuneResult":
            barred = "R may pick another lambda: it also scores empty and diverged fits (NaN here)."
            state["departures"] = {"D2": barred} if state.pop("may_differ_from_r") else {}


def _from_format_3(name: str, state: State, part: Part) -> None:
    """Rename some fields of release 0.4.0, and add those of dense signals and of curves."""
    match name:
        case "PPMAuto":
            state |= {"unclear": [], "trends": [], "y_scale": None}
        case "CODASummary":
            state |= {"selected": None, "selected_names": list(state["coefficients"].index)}
        case "Columns":
            state["fills_levels"] = False
        case "Filler":
            state["centres"] = np.zeros(state["neighbours"].shape)
        case "Effects":
            state |= {"tests": state["owners"], "curves": None, "interactions": [], "formulas": []}
            state |= {"n_sampled": None, "n_gross_errors": 0}
        case "Spline" | "KernelMap":
            state["coefficients"] = state.pop("heights")
        case "KernelRidge":
            state["dual_coefficients"] = state.pop("heights")
        case "Embedding":
            state["median"] = state.pop("middle")
            state["iqr"] = state.pop("width")


# These classes had other names in earlier formats.
RENAMED = {"Edges": "TrainingRange"}
STEPS = [_from_format_0, _from_format_1, _from_format_2, _from_format_3]

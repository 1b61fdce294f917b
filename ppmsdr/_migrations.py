"""Opens the pickles of release 0.1.0, which are format 0."""

import sys
from typing import Any

import numpy as np
from scipy.special import ndtri

# They name these modules, whose classes are now those of the package itself.
for _name in ("_results", "_path", "_dimension", "_stability"):
    sys.modules[f"ppmsdr.{_name}"] = sys.modules["ppmsdr"]


def upgrade(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a stored object, as today's class has them. Its numbers stay its own."""
    state.pop("_sklearn_version", None)
    match next(base.__name__ for base in cls.__mro__ if base.__module__.startswith("ppmsdr")):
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
        names = state.get(
            "feature_names_in_", [f"x{j + 1}" for j in range(state["n_features_in_"])]
        )
        state["_layout"] = (list(names), "feature_names_in_" in state, {})
    return state


def _knot_scores(knots: Any) -> Any:
    """Its knots were evenly spaced order statistics, so a score followed from a count."""
    if knots is None:
        return None
    count = knots.shape[1]
    return np.tile(ndtri(np.arange(1, 2 * count + 2) / (2 * count + 2)), (len(knots), 1))

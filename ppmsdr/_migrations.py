"""Opens the pickles of release 0.1.0, which are format 0."""

import sys
from typing import Any

# They name these modules, whose classes are now those of the package itself.
for _name in ("_results", "_path", "_dimension", "_stability"):
    sys.modules[f"ppmsdr.{_name}"] = sys.modules["ppmsdr"]


def upgrade(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a stored object, as today's class has them."""
    state.pop("_sklearn_version", None)
    if cls.__name__ == "PPMTuneResult":
        state["may_differ_from_r"] = False
    return state

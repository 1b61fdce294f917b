"""Turns a call to a function of the principal machines into checked data and settings."""

from dataclasses import dataclass
from typing import Any

from .._input.arguments import choice
from .._input.call import EXACT_ONLY, Call, option, restricted
from .._input.data import Data, Inputs
from ..exceptions import warn
from .model.data import check_data
from .model.losses import LOSSES, LossEntry, entry_for
from .model.settings import Method, Settings
from .solvers.exact.method import ExactMethod
from .solvers.r.method import RMethod

SOLVERS: dict[str, Method] = {method.name: method for method in (RMethod(), ExactMethod())}


def _solver(name: str, value: Any) -> Method:
    return SOLVERS[choice(name, value, SOLVERS)]


@dataclass
class _LossChoice:
    loss: LossEntry = option(LOSSES["lssvm"], lambda _, loss: entry_for(loss))


@dataclass
class _SolverChoice:
    solver: Method = option(SOLVERS["exact"], _solver)


def check_settings(
    call: Call, loss: LossEntry | None = None, solver: Method | None = None
) -> tuple[Inputs, Settings]:
    """Check the settings of a call, and return them with its inputs, which are not yet read.

    A `loss` or a `solver` that is given here takes the place of the call's own argument.
    """
    loss = loss or call.options(_LossChoice).loss
    solver = solver or call.options(_SolverChoice).solver
    defaults = solver.defaults(loss)
    settings = call.options(Settings, loss=loss, solver=solver, **defaults)
    # If the call has these two arguments, `options` has copied them in unchecked.
    settings.loss = loss
    settings.solver = solver
    inputs = call.options(Inputs)

    context = f'loss="{loss.name}" and solver="{solver.name}"'
    if settings.line_search and "line_search" not in defaults:
        warn(f"line_search=True is ignored: R's step halving does not apply to {context}.")
        settings.line_search = False
    for name, only in (*restricted(settings), *restricted(inputs)):
        applies = name in defaults or (only == EXACT_ONLY and solver.name == "exact")
        if not applies:
            raise ValueError(f"{name} applies only to {only}; here {context}.")
    return inputs, settings


def check_call(call: Call, solver: Method | None = None) -> tuple[Data, Settings]:
    """Check the settings of a call, and then read its data."""
    inputs, settings = check_settings(call, solver=solver)
    data = check_data(inputs, settings.loss, settings.solver.takes_any_table)
    return data, settings

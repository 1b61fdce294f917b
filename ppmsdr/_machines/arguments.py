"""A call to a function of the principal machines, to its checked data and settings."""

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
    """A `loss` or a `solver` is given where the call has left the choice to us."""
    loss = loss or call.options(_LossChoice).loss
    solver = solver or call.options(_SolverChoice).solver
    defaults = solver.defaults(loss)
    settings = call.options(Settings, loss=loss, solver=solver, **defaults)
    settings.loss, settings.solver = loss, solver
    inputs, here = call.options(Inputs), f'loss="{loss.name}" and solver="{solver.name}"'
    if settings.line_search and "line_search" not in defaults:
        warn(f"line_search=True is ignored: R's step halving does not apply to {here}.")
        settings.line_search = False
    for name, only in (*restricted(settings), *restricted(inputs)):
        if name not in defaults and (only, solver.name) != (EXACT_ONLY, "exact"):
            raise ValueError(f"{name} applies only to {only}; here {here}.")
    return inputs, settings


def check_call(call: Call, solver: Method | None = None) -> tuple[Data, Settings]:
    inputs, settings = check_settings(call, solver=solver)
    return check_data(inputs, settings.loss, settings.solver.takes_any_table), settings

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
class _Choices:
    """The two choices on which the defaults of other settings depend."""

    loss: LossEntry = option(LOSSES["lssvm"], lambda _, loss: entry_for(loss))
    solver: Method = option(SOLVERS["exact"], _solver)


def check_settings(call: Call) -> tuple[Inputs, Settings]:
    machine = call.options(_Choices)
    loss, solver, defaults = machine.loss, machine.solver, machine.solver.defaults(machine.loss)
    settings = call.but(loss=loss, solver=solver).options(Settings, **defaults)
    inputs, here = call.options(Inputs), f'loss="{loss.name}" and solver="{solver.name}"'
    if settings.line_search and "line_search" not in defaults:
        warn(f"line_search=True is ignored: R's step halving does not apply to {here}.")
        settings.line_search = False
    for name, only in (*restricted(settings), *restricted(inputs)):
        if name not in defaults and (only, solver.name) != (EXACT_ONLY, "exact"):
            raise ValueError(f"{name} applies only to {only}; here {here}.")
    return inputs, settings


def check_call(call: Call) -> tuple[Data, Settings]:
    inputs, settings = check_settings(call)
    return check_data(inputs, settings.loss, settings.solver.takes_any_table), settings

"""Everything about a fit except the data and λ, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._arguments import choice, flag, integer, number
from ..exceptions import warn
from .losses import LOSSES, Loss
from .penalties import ONSETS, Penalty
from .r_rules import R_RULES

MAX_H = 1000
# With the limit on the data's magnitude, this keeps the squares of gradients finite.
MAX_C = 1e20
DEFAULT_TOL = 1e-6


@dataclass(frozen=True)
class Settings:
    loss: Loss
    penalty: str
    solver: str
    H: int
    C: float
    gamma: float
    max_iter: int
    line_search: bool
    max_halving: int
    ridge: float | None
    eps: float | None
    tol: float

    @property
    def exact(self) -> bool:
        return self.solver == "exact"

    @property
    def algorithm(self) -> str:
        if not self.exact:
            return R_RULES[self.loss.name].algorithm
        return "augmented Lagrangian" if self.loss.shape == "linear" else "proximal Newton"

    def penalty_at(self, lambda_: float) -> Penalty:
        return Penalty(lambda_, self.gamma, ONSETS[self.penalty])


_NAMES = [field.name for field in fields(Settings)]


def _optional(name: str, value: Any, applies: bool, to: str, or_zero: bool = False) -> float | None:
    if value is None:
        return None
    if not applies:
        raise ValueError(f"{name} applies only to {to}. Leave it out.")
    return number(name, value, or_equal=or_zero)


def check_settings(arguments: Mapping[str, Any]) -> Settings:
    """Pick the settings out of a public function's arguments."""
    return _check(**{name: arguments[name] for name in _NAMES if name in arguments})


def _check(
    *,
    loss: Any,
    solver: Any,
    H: Any,
    C: Any,
    penalty: Any = "grLasso",
    gamma: Any = 3.7,
    max_iter: Any = 100,
    line_search: Any = None,
    max_halving: Any = 10,
    ridge: Any = None,
    eps: Any = None,
    tol: Any = None,
) -> Settings:
    loss = LOSSES[choice("loss", loss, LOSSES)]
    solver = choice("solver", solver, ("r", "exact"))
    rule, uses_r = R_RULES[loss.name], solver == "r"
    searches = uses_r and rule.line_search is not None
    if line_search is None:
        line_search = searches and rule.line_search
    elif flag("line_search", line_search) and not searches:
        subject = f'loss="{loss.name}"' if uses_r else 'solver="exact"'
        warn(f"line_search=True is ignored: R's step halving does not apply to {subject}.")
    here = f'here loss="{loss.name}" and solver="{solver}"'
    return Settings(
        loss=loss,
        penalty=choice("penalty", penalty, ONSETS),
        solver=solver,
        H=integer("H", H, 2, MAX_H),
        C=number("C", number("C", C), 1 / MAX_C, MAX_C),
        gamma=number("gamma", gamma, 2),
        max_iter=integer("max_iter", max_iter, 1),
        line_search=searches and bool(line_search),
        max_halving=integer("max_halving", max_halving, 0),
        ridge=_optional(
            "ridge",
            ridge,
            uses_r and rule.ridge is not None,
            f"R's solver, with any loss but l2svm and asls; {here}",
            or_zero=True,
        ),
        eps=_optional(
            "eps",
            eps,
            uses_r and loss.shape == "linear",
            f"R's solver, with the losses svm, wsvm and qr; {here}",
        ),
        tol=_optional("tol", tol, not uses_r, 'solver="exact"') or DEFAULT_TOL,
    )

"""A call to a public function: its arguments as typed options, and its text."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, field, fields
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

Options = TypeVar("Options")
EXACT_ONLY = 'solver="exact"'


class Rule(NamedTuple):
    """How an argument becomes an option."""

    name: str
    default: Any
    check: Callable[[str, Any], Any] | None = None  # from its name and value to the checked value
    optional: bool = False  # whether None stands for the default
    only: str | None = None  # the solver that takes it, if not both


def option(default: Any, check: Callable[[str, Any], Any] | None = None, **more: Any) -> Any:
    """A field of a class of options, which `Call.options` fills from the argument of its name."""
    return field(default=default, metadata={"check": check, **more})


@cache
def _rules(kind: Any) -> list[Rule]:
    return [Rule(each.name, each.default, **each.metadata) for each in fields(kind)]


@cache
def _restricted(kind: Any) -> list[tuple[str, Any, str]]:
    return [(rule.name, rule.default, rule.only) for rule in _rules(kind) if rule.only]


def restricted(options: Any) -> Iterator[tuple[str, str]]:
    """Each option in force that only one solver takes, with the words for that solver."""
    for name, default, only in _restricted(options.__class__):
        value = getattr(options, name)
        if value is not default and (default is None or value != default):
            yield name, only


@cache
def _defaults(function: Callable[..., Any]) -> list[tuple[str, Any]]:
    parameters = list(inspect.signature(function).parameters.values())
    return [(parameter.name, parameter.default) for parameter in parameters[2:]]


class Call:
    """The only holder of arguments by name. What lies behind the call reads typed options."""

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self._function, self._arguments = function, {**arguments}

    def options(self, kind: type[Options], **defaults: Any) -> Options:
        """The checked arguments that are fields of a dataclass. `defaults` replace its own."""
        given = self._arguments
        for name, default, check, optional, _ in _rules(cast(Any, kind)):
            value = given.get(name, MISSING)
            if value is not MISSING and (value is not None or not (optional or default is None)):
                defaults[name] = value if value is default or not check else check(name, value)
        return kind(**defaults)

    def changed(self) -> dict[str, Any]:
        """The arguments after the data that differ from their defaults."""
        return {
            name: value
            for name, default in _defaults(self._function)
            if (value := self._arguments.get(name, default)) is not default
            and not (np.isscalar(value) and value == default)
        }

    def text(self, data: str = "x, y") -> str:
        """The call as it might be typed."""
        shown = [f", {name}={_literal(value)}" for name, value in self.changed().items()]
        return f"{self._function.__name__}({data}{''.join(shown)})"

    def text_of_fit(self, function: Callable[..., Any], lambda_: float) -> str:
        """For a call that tunes: that of the `function` that fits one of its candidates."""
        return Call(function, self._arguments | {"lambda_": lambda_}).text()


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if np.isscalar(value) or value is None or (isinstance(value, dict) and len(value) <= 3):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray | pd.Series) and len(value) <= 6:
        return str(np.asarray(value, dtype=object).tolist())
    return "..."

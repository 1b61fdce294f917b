"""A call to a public function: its arguments as typed options, and its text.

Each part of the package declares what it needs as a dataclass of `option` fields.
`Call.options` fills such a class from the arguments of the same names, and checks them.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

Options = TypeVar("Options")
# A check takes an argument's name and its value, and returns the checked value.
Check = Callable[[str, Any], Any]

EXACT_ONLY = 'solver="exact"'
# The text of a call shows a dictionary or a sequence up to these lengths, and "..." beyond.
SHOWN_ENTRIES = 3
SHOWN_ELEMENTS = 6


class Rule(NamedTuple):
    """How an argument becomes an option."""

    name: str
    default: Any
    check: Check | None = None
    optional: bool = False  # whether None stands for the default
    only: str | None = None  # the solver that takes it, if not both


def option(default: Any, check: Check | None = None, **rule: Any) -> Any:
    """Declare a field of a class of options. `rule` sets the other fields of its `Rule`."""
    return field(default=default, metadata={"check": check, **rule})


@cache
def _rules(options_class: Any) -> list[Rule]:
    return [Rule(entry.name, entry.default, **entry.metadata) for entry in fields(options_class)]


@cache
def _restricted_rules(options_class: Any) -> list[tuple[Rule, str]]:
    return [(rule, rule.only) for rule in _rules(options_class) if rule.only]


def restricted(options: Any) -> Iterator[tuple[str, str]]:
    """Yield the name of each option in force that only one solver takes, with that solver."""
    for rule, solver in _restricted_rules(options.__class__):
        value = getattr(options, rule.name)
        # Where the default is None, the value may be an array, which != cannot judge.
        if value is not rule.default and (rule.default is None or value != rule.default):
            yield rule.name, solver


@cache
def _defaults(function: Callable[..., Any]) -> list[tuple[str, Any]]:
    """Return the name and the default of each parameter after x and y."""
    parameters = list(inspect.signature(function).parameters.values())
    return [(parameter.name, parameter.default) for parameter in parameters[2:]]


class Call:
    """The arguments of one call, by name. What lies behind the call reads only typed options."""

    def __init__(self, function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self._function = function
        self._arguments = dict(arguments)

    def options(self, options_class: type[Options], **defaults: Any) -> Options:
        """Fill a dataclass with the checked arguments. `defaults` replace those of the class."""
        values = defaults
        for name, default, check, optional, _ in _rules(cast(Any, options_class)):
            if name not in self._arguments:
                continue
            value = self._arguments[name]
            if value is None and (optional or default is None):
                continue
            if check is not None and value is not default:
                value = check(name, value)
            values[name] = value
        return options_class(**values)

    def changed(self) -> dict[str, Any]:
        """Return the arguments after x and y that differ from their defaults."""
        changed = {}
        for name, default in _defaults(self._function):
            value = self._arguments.get(name, default)
            is_default = value is default or (np.isscalar(value) and value == default)
            if not is_default:
                changed[name] = value
        return changed

    def text(self, data: str = "x, y") -> str:
        """Write the call as it might be typed."""
        keywords = [f"{name}={_literal(value)}" for name, value in self.changed().items()]
        return f"{self._function.__name__}({', '.join([data, *keywords])})"

    def text_of_fit(self, function: Callable[..., Any], lambda_: float) -> str:
        """Write the call of the `function` that fits one candidate of this tuning call."""
        return Call(function, self._arguments | {"lambda_": lambda_}).text()


def _literal(value: Any) -> str:
    """Write a value as it might be typed, or as "..." if it is long."""
    if isinstance(value, str):
        return f'"{value}"'
    if np.isscalar(value) or value is None:
        return str(value)
    if isinstance(value, dict) and len(value) <= SHOWN_ENTRIES:
        return str(value)
    if isinstance(value, list | tuple | np.ndarray | pd.Series) and len(value) <= SHOWN_ELEMENTS:
        return str(np.asarray(value, dtype=object).tolist())
    return "..."

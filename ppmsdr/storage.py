"""How results and fitted estimators are pickled: by a public name, with a format number.

A pickle holds only NumPy arrays, built-in types, the caller's own labels and settings, and calls
to `restore`. So it outlives any move of our source, and any change in how pandas stores a table.
"""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from importlib import import_module
from pickle import UnpicklingError
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ._migrations import RENAMED, STEPS

FORMAT = len(STEPS)
# An attribute of this name holds what can be computed again. Like cached properties, it is omitted.
TRANSIENT = "_computed"

_classes: dict[str, type] = {}


class Stored:
    """A class that pickles by its name. `home` is a public module whose import defines it."""

    _home: ClassVar[str]

    def __init_subclass__(cls, home: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if home is not None:
            cls._home, _classes[cls.__name__] = home, cls

    def __reduce_ex__(self, protocol: Any) -> Any:
        if "_home" not in vars(type(self)):  # a user's subclass, which pickle finds by itself
            return super().__reduce_ex__(protocol)
        return restore, (self._home, type(self).__name__), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: _packed(value)
            for name, value in vars(self).items()
            if name != TRANSIENT
            and not isinstance(getattr(type(self), name, None), cached_property)
        } | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        found = state.pop("_format", 0)
        if found > FORMAT:
            raise UnpicklingError(
                f"This {type(self).__name__} was stored in format {found}, and this release of "
                f"ppmsdr reads up to format {FORMAT}. Upgrade ppmsdr."
            )
        name = next(base.__name__ for base in type(self).__mro__ if "_home" in vars(base))
        for step in STEPS[found:]:
            step(name, state, _part)
        vars(self).update(state)


def restore(home: str, name: str) -> Any:
    """An empty object of a stored class, which pickle then fills."""
    import_module(home)
    return object.__new__(_classes[RENAMED.get(name, name)])


def derived(compute: Callable[[Any], Any]) -> Any:
    """A dataclass field that is computed from the others whenever it is read, and never stored."""
    return field(init=False, default=property(compute))


def labelled_table(values: Any, index: Any, columns: Any, name: Any) -> pd.DataFrame | pd.Series:
    """The table that `_Table` took apart. Each axis is its labels and its name."""
    rows = pd.Index(index[0], name=index[1])
    if columns is None:
        return pd.Series(values, rows, name=name)
    return pd.DataFrame(values, rows, pd.Index(columns[0], name=columns[1]))


class _Table:
    """Pickles a pandas object as arrays and lists, since pandas may keep its labels in pyarrow."""

    def __init__(self, table: pd.DataFrame | pd.Series) -> None:
        self.table = table

    def __reduce__(self) -> tuple[Any, ...]:
        index, *columns = ((axis.tolist(), axis.name) for axis in self.table.axes)
        name = None if columns else self.table.name
        return labelled_table, (np.asarray(self.table), index, next(iter(columns), None), name)


def _packed(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        return _Table(value)
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return value.tolist()
    return {key: _packed(entry) for key, entry in value.items()} if type(value) is dict else value


def _part(stored_format: int, name: str, /, **state: Any) -> Any:
    """A new part of a migrated object. It goes through the later migrations like any other."""
    part = restore("ppmsdr", name)
    part.__setstate__(state | {"_format": stored_format})
    return part


def __getattr__(name: str) -> type:
    """Formats 0 and 1 name the parts of a result as classes of this module."""
    if name not in _classes:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _classes[name]

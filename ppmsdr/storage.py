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
            cls._home = home
            _classes[cls.__name__] = cls

    def __reduce_ex__(self, protocol: Any) -> Any:
        if "_home" not in vars(type(self)):  # Pickle finds a user's subclass by itself.
            return super().__reduce_ex__(protocol)
        return restore, (self._home, type(self).__name__), self.__getstate__()

    def __copy__(self) -> Any:
        # The state for a pickle has its tables taken apart, and a shallow copy would keep them so.
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes and the format, without the cached properties."""
        state = {
            name: _packed(value)
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        state.pop(TRANSIENT, None)
        return state | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Set the attributes, after each migration since the format in which they were stored."""
        state = dict(state)
        stored_format = state.pop("_format", 0)
        if stored_format > FORMAT:
            raise UnpicklingError(
                f"This {type(self).__name__} was stored in format {stored_format}, and this "
                f"release of ppmsdr reads up to format {FORMAT}. Upgrade ppmsdr."
            )
        # A user's subclass is migrated as the class of ours that it extends.
        name = next(base.__name__ for base in type(self).__mro__ if "_home" in vars(base))
        for step in STEPS[stored_format:]:
            step(name, state, _part)
        vars(self).update(state)


def restore(home: str, name: str) -> Any:
    """Make an empty object of a stored class, which pickle then fills."""
    import_module(home)
    return object.__new__(_classes[RENAMED.get(name, name)])


def derived(compute: Callable[[Any], Any]) -> Any:
    """Declare a dataclass field that is computed whenever it is read, and is never stored."""
    return field(init=False, default=property(compute))


def labelled_table(values: Any, index: Any, columns: Any, name: Any) -> pd.DataFrame | pd.Series:
    """Rebuild the table that `_Table` took apart. Each axis is its labels and its name."""
    rows = _index(*index)
    if columns is None:
        return pd.Series(values, rows, name=name)
    return pd.DataFrame(values, rows, _index(*columns))


def _index(labels: list[Any], name: Any) -> pd.Index:
    return pd.Index(labels, name=name)


class _Table:
    """Pickles a pandas object as arrays and lists, since pandas may keep its labels in pyarrow."""

    def __init__(self, table: pd.DataFrame | pd.Series) -> None:
        self.table = table

    def __reduce__(self) -> tuple[Any, ...]:
        table = self.table
        values = np.asarray(table)
        index = (table.index.tolist(), table.index.name)
        if isinstance(table, pd.Series):
            return labelled_table, (values, index, None, table.name)
        return labelled_table, (values, index, (table.columns.tolist(), table.columns.name), None)


def _packed(value: Any) -> Any:
    """Replace the objects of pandas by what pickles without it, also inside a dictionary."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return _Table(value)
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return value.tolist()
    if type(value) is dict:
        return {key: _packed(entry) for key, entry in value.items()}
    return value


def _part(stored_format: int, name: str, /, **state: Any) -> Any:
    """Make a new part of a migrated object, which goes through the later migrations too."""
    part = restore("ppmsdr", name)
    part.__setstate__(state | {"_format": stored_format})
    return part


def __getattr__(name: str) -> type:
    """Find a stored class, since formats 0 and 1 name the parts of a result as classes here."""
    if name not in _classes:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _classes[name]

"""How results and fitted estimators are pickled: by a public name, with a format number.

The parts that they hold, such as a CODA fit's rule, are named in this module for that purpose.
"""

from pickle import UnpicklingError
from typing import Any

from ._migrations import upgrade

FORMAT = 1
# An attribute of this name holds what can be computed again, and is left out.
TRANSIENT = "_computed"


class Stored:
    """A class that pickles under the public module `home`, wherever its source lies."""

    def __init_subclass__(cls, home: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__module__ = home or cls.__module__
        if home == __name__:
            globals()[cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != TRANSIENT} | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        found = state.pop("_format", 0)
        if found > FORMAT:
            raise UnpicklingError(
                f"This {type(self).__name__} was stored in format {found}, and this release of "
                f"ppmsdr reads up to format {FORMAT}. Upgrade ppmsdr."
            )
        vars(self).update(state if found == FORMAT else upgrade(type(self), state))

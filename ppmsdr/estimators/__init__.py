"""scikit-learn estimators: two transformers and a classifier."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError("ppmsdr.estimators needs scikit-learn. Run 'pip install scikit-learn'.")

from ._discriminant import CopulaDiscriminant
from ._machine import PrincipalMachine, PrincipalMachineCV

__all__ = ["CopulaDiscriminant", "PrincipalMachine", "PrincipalMachineCV"]

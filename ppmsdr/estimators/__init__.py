"""scikit-learn estimators: transformers, classifiers and a regressor."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ImportError(
        "ppmsdr.estimators needs scikit-learn, which is the extra ppmsdr[sklearn]. "
        "Run 'pip install scikit-learn'."
    )

from ._auto import PrincipalMachineClassifier, PrincipalMachineRegressor
from ._discriminant import CopulaDiscriminant
from ._incremental import IncrementalPrincipalMachine
from ._kernel import KernelPrincipalMachine
from ._machine import PrincipalMachine, PrincipalMachineCV

__all__ = [
    "CopulaDiscriminant",
    "IncrementalPrincipalMachine",
    "KernelPrincipalMachine",
    "PrincipalMachine",
    "PrincipalMachineCV",
    "PrincipalMachineClassifier",
    "PrincipalMachineRegressor",
]

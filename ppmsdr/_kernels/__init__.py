"""Compiled loops. They trust their arguments: the Python layer validates.

Coefficients are stored as machines × (1 + predictors), the transpose of the public ``theta``.
"""

from importlib.util import find_spec

if find_spec(f"{__name__}.interrupt") is None:
    raise ImportError(
        "ppmsdr's compiled kernels are not built in this folder. "
        "Run 'pip install -e .' in the checkout, or start Python elsewhere."
    )

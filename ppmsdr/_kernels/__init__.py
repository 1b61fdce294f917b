"""Compiled loops. They trust their arguments: the Python layer validates.

These conventions hold in every kernel.

- There are n rows, p predictors and h machines, and m = 1 + p counts the intercept too.
- Coefficients are stored as h × m, the transpose of the public ``theta``. So Θ_j, which the
  formulas call row j of Θ, is ``theta[:, j]``, and machine k's θ_k is ``theta[k]``.
- Arrays are in C order, and BLAS and LAPACK read them as their transposes. The upper triangle of
  an array is therefore the one that they call "L".
- BLAS and LAPACK take every argument by address, which is why 0 and 1 appear as variables.
- A function marked ``except -1`` can raise, most often because `interrupt.poll` has seen Ctrl-C.
  If it has no result, it returns 0.
- ``for i from 0 <= i < n by STEP`` stands for ``range(0, n, STEP)``, which Cython does not turn
  into a C loop unless the step is a literal.
"""

from importlib.util import find_spec

if find_spec(f"{__name__}.interrupt") is None:
    raise ImportError(
        "ppmsdr's compiled kernels are not built in this folder. "
        "Run 'pip install -e .' in the checkout, or start Python elsewhere."
    )

"""The smallest λ at which R's solver selects nothing, which has no closed form."""

from collections.abc import Callable

import numpy as np

from ..base import Solution

# No predictor enters at this λ, and its square is still finite.
PROHIBITIVE_LAMBDA = np.finfo(float).max ** 0.5
# The search for a bracket multiplies or divides λ by each of these in turn. The last is about 3600.
BRACKET_STRIDES = 1.001 ** (2.0 ** np.arange(14))
# Bisection stops at this ratio of the bracket's ends, so that the first stride needs none.
BRACKET_RATIO = 1.0011


def search_lambda_max(solve: Callable[[float], Solution]) -> float:
    """Return the smallest λ at which `solve` selects nothing, to 0.1%, or 0 if no λ selects.

    A fit that stays at Θ = 0 shows where the first predictor would enter. That is only a guess,
    because R penalises the intercepts too, and they may move first. So the search steps away from
    the guess until the outcome changes, and then bisects in log λ.
    """

    def selects(lambda_: float) -> bool:
        return not solve(lambda_).empty

    # The margin keeps rounding from letting a predictor in at the guess.
    guess = solve(PROHIBITIVE_LAMBDA).entry * (1 + 1e-9)
    if not 0 < guess < np.inf:
        return 0.0

    guess_selects = selects(guess)
    near = guess
    for stride in BRACKET_STRIDES:
        far = near * stride if guess_selects else near / stride
        if selects(far) != guess_selects:
            break
        near = far
    else:  # No stride changed the outcome, so there is no bracket.
        return guess

    low, high = sorted([near, far])
    while high > BRACKET_RATIO * low:
        middle = (low * high) ** 0.5
        if selects(middle):
            low = middle
        else:
            high = middle
    return float(high)

"""Ridge regression tuned by leave-one-out error, and the Gaussian features that make it smooth."""

from typing import NamedTuple

import numpy as np

from .._input.scaling import whitener
from .._types import Floats, Indices

# Ridges that are tried, as shares of the features' mean square.
RIDGES = np.logspace(1.5, -8, 20)


class Ridge(NamedTuple):
    slopes: Floats  # features × targets
    intercept: Floats
    ridge: float
    left_out: Floats  # each row's fit from all the others
    errors: Floats  # and its weighted squared error


def ridge(
    features: Floats,
    targets: Floats,
    weights: Floats | None,
    free: int = 0,
    ridges: Floats = RIDGES,
) -> Ridge:
    """The best of `ridges`. The first `free` features have none; the weights' mean is 1."""
    n = len(features)
    roots = np.ones((n, 1)) if weights is None else np.sqrt(weights)[:, None]
    known = np.c_[roots, features[:, :free] * roots]
    rest = features[:, free:] * roots
    wanted = targets * roots
    span, triangle = np.linalg.qr(known)
    shared, explained = span.T @ rest, span.T @ wanted
    rest -= span @ shared
    wanted = wanted - span @ explained
    values, vectors = np.linalg.eigh(rest.T @ rest)
    values, scores = values.clip(min=0), rest @ vectors
    moments = scores.T @ wanted
    shrinkers = 1 / (values + ridges[:, None] * max(values.mean(), 1e-12 * n))
    rooms = (1 - np.square(span).sum(axis=1) - shrinkers @ np.square(scores).T).clip(min=1e-8)

    def misses(k: int) -> Floats:
        return (wanted - scores @ (shrinkers[k, :, None] * moments)) / rooms[k, :, None]

    best = min(range(len(ridges)), key=lambda k: np.vdot(miss := misses(k), miss))
    slopes, miss = vectors @ (shrinkers[best, :, None] * moments), misses(best)
    first = np.linalg.lstsq(triangle, explained - shared @ slopes, rcond=None)[0]
    errors = np.square(miss).sum(axis=1)
    return Ridge(
        np.vstack([first[1:], slopes]),
        first[0],
        float(ridges[best]),
        targets - miss / roots,
        errors,
    )


def gaussian(points: Floats, landmarks: Floats) -> Floats:
    """exp(−‖point − landmark‖²/2), as points × landmarks."""
    exponent = points @ landmarks.T
    exponent -= np.square(points).sum(axis=1)[:, None] / 2
    exponent -= np.square(landmarks).sum(axis=1) / 2
    return np.exp(exponent, out=exponent)


def nystrom(landmarks: Floats) -> Floats:
    """What turns `gaussian` into features whose products approximate the kernel."""
    return whitener(gaussian(landmarks, landmarks), 1e-8)


def spread_rows(key: np.ndarray, count: int) -> Indices:
    """Up to `count` rows, evenly spaced in the order of `key` and with both of its ends."""
    return np.argsort(key, kind="stable")[
        np.linspace(0, len(key) - 1, min(count, len(key))).round().astype(int)
    ]

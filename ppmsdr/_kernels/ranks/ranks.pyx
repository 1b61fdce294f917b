"""Midranks, and quantiles of a mixture of two normals. Arrays have one row per feature."""

import numpy as np

from libc.math cimport erfc, exp, fabs, sqrt

from ..interrupt cimport poll

cdef double PEAK = 0.3989422804014327  # the normal density at 0
# Halley's method cubes the error, so after a step this short only rounding is left.
cdef double LAST_STEP = 1e-6


def midranks(const double[:, ::1] features):
    """The ranks 1 … n within each feature. Tied values share the mean of theirs.

    This is most of the time of a Spearman matrix, and SciPy's rankdata takes 3.5 times as long.
    """
    cdef Py_ssize_t n = features.shape[1], j, first, last, i
    cdef const Py_ssize_t[:, ::1] order = np.argsort(features, axis=1)
    cdef double work = 0
    ranks = np.empty((features.shape[0], n))
    cdef double[:, ::1] out = ranks
    with nogil:
        for j in range(features.shape[0]):
            first = 0
            for last in range(n):
                if last == n - 1 or features[j, order[j, last + 1]] != features[j, order[j, last]]:
                    for i in range(first, last + 1):
                        out[j, order[j, i]] = 0.5 * (first + last) + 1
                    first = last + 1
            poll(&work, 20.0 * n)
    return ranks


def shift_quantiles(
    double[:, ::1] quantiles, const double[:, ::1] levels, const double[::1] shifts, double share
):
    """Turn each Φ⁻¹(level) into the z with (1 − share)·Φ(z) + share·Φ(z − shift) = level."""
    cdef Py_ssize_t j, i
    cdef double work = 0
    with nogil:
        for j in range(levels.shape[0]):
            for i in range(levels.shape[1]):
                # The upper tail is solved as a lower one, where Φ keeps its digits.
                if levels[j, i] <= 0.5:
                    quantiles[j, i] = root(levels[j, i], quantiles[j, i], shifts[j], share)
                else:
                    quantiles[j, i] = -root(1 - levels[j, i], -quantiles[j, i], -shifts[j], share)
            poll(&work, 500.0 * levels.shape[1])


cdef double root(double level, double normal, double shift, double share) noexcept nogil:
    cdef double low = normal + min(shift, 0.0), high = normal + max(shift, 0.0)
    # The start is the quantile of the normal with the mixture's mean and variance.
    cdef double z = share * shift + sqrt(1 + share * (1 - share) * shift * shift) * normal
    cdef double excess, first, second, step
    cdef int attempt
    for attempt in range(100):
        if not low <= z <= high:
            z = 0.5 * (low + high)
        excess = -level + 0.5 * (
            (1 - share) * erfc(-z * sqrt(0.5)) + share * erfc((shift - z) * sqrt(0.5))
        )
        if excess < 0:
            low = z
        else:
            high = z
        first = PEAK * (1 - share) * exp(-0.5 * z * z)
        second = PEAK * share * exp(-0.5 * (z - shift) * (z - shift))
        step = excess / (first + second)
        step /= max(1 + 0.5 * step * (z - shift * second / (first + second)), 0.5)
        z -= step
        if fabs(step) < LAST_STEP:
            break
    return z

"""Midranks, and quantiles of a mixture of two normals. Arrays are features × rows."""

import numpy as np

from libc.math cimport erfc, exp, fabs, sqrt

from ..interrupt cimport poll

cdef double NORMAL_PEAK = 0.3989422804014327  # the standard normal density at 0
# Halley's method cubes the error, so after a step this short only rounding is left.
cdef double LAST_STEP = 1e-6

cdef enum:
    MAX_STEPS = 100


def midranks(const double[:, ::1] features):
    """Return the ranks 1, …, n within each feature. Tied values share the mean of their ranks.

    This is most of the time of a Spearman matrix, and SciPy's rankdata takes 3.5 times as long.
    """
    cdef Py_ssize_t n = features.shape[1]
    cdef const Py_ssize_t[:, ::1] order = np.argsort(features, axis=1)
    ranks = np.empty((features.shape[0], n))
    cdef double[:, ::1] out = ranks
    cdef Py_ssize_t first, last  # the ends of a run of tied values, in sorted order
    cdef Py_ssize_t j, i
    cdef double work = 0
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
    """Turn standard normal quantiles into those of a mixture, in place.

    Each Φ⁻¹(level) becomes the z with (1 − share)·Φ(z) + share·Φ(z − shift) = level. `shifts` has
    an entry for each feature.
    """
    cdef Py_ssize_t j, i
    cdef double level, normal
    cdef double work = 0
    with nogil:
        for j in range(levels.shape[0]):
            for i in range(levels.shape[1]):
                level = levels[j, i]
                normal = quantiles[j, i]
                # The upper tail is solved as a lower one, where Φ keeps its digits.
                if level <= 0.5:
                    quantiles[j, i] = mixture_quantile(level, normal, shifts[j], share)
                else:
                    quantiles[j, i] = -mixture_quantile(1 - level, -normal, -shifts[j], share)
            poll(&work, 500.0 * levels.shape[1])


cdef double mixture_quantile(
    double level, double normal, double shift, double share
) noexcept nogil:
    """Solve F(z) = level by Halley's method, where F(z) = (1 − share)·Φ(z) + share·Φ(z − shift).

    `normal` is Φ⁻¹(level). A step that leaves the bracket of the root is replaced by a bisection.
    """
    # The root lies between the quantiles of the two components.
    cdef double low = normal + min(shift, 0.0)
    cdef double high = normal + max(shift, 0.0)
    # The start is the quantile of the normal with the mixture's mean and variance.
    cdef double z = share * shift + sqrt(1 + share * (1 - share) * shift * shift) * normal
    cdef double excess, plain_density, shifted_density, density, decay, step
    cdef int _
    for _ in range(MAX_STEPS):
        if not low <= z <= high:
            z = 0.5 * (low + high)
        excess = -level + 0.5 * (
            (1 - share) * erfc(-z * sqrt(0.5)) + share * erfc((shift - z) * sqrt(0.5))
        )
        if excess < 0:
            low = z
        else:
            high = z

        plain_density = NORMAL_PEAK * (1 - share) * exp(-0.5 * z * z)
        shifted_density = NORMAL_PEAK * share * exp(-0.5 * (z - shift) * (z - shift))
        density = plain_density + shifted_density  # F′
        decay = z - shift * shifted_density / density  # −F″/F′
        step = excess / density
        step /= max(1 + 0.5 * step * decay, 0.5)  # Halley's step is at most twice Newton's.
        z -= step
        if fabs(step) < LAST_STEP:
            break
    return z

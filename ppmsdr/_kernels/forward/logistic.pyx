"""The chance that a logistic variable falls in an interval, and its derivatives.

η has each row's centre and, if there is one, its log scale. `contamination` is the chance of the
interval for a row that is unrelated to x.
"""

import numpy as np

from libc.math cimport fabs

from ..common cimport inlined, unshared, vectorised
from ..model.elementary cimport exp_negative

# The latent scale stays above 0.01, or a y without noise would magnify a spline's error.
cdef double LEAST = np.log(0.01), MOST = 3
# The information of one observation about its centre and about its log scale.
cdef double OF_CENTRE = 1 / 3.0, OF_SCALE = (np.pi**2 + 3) / 9
# A row that the fit finds very unlikely has almost no curvature. This much keeps its step short.
cdef double DAMPED = 0.1
LOG_SCALES, DAMPING = (LEAST, MOST), DAMPED
CENTRE_INFORMATION, SCALE_INFORMATION = OF_CENTRE, OF_SCALE
cdef double LEAST_SCALE = np.exp(LEAST)


cdef struct Fall:
    double a, b  # the ends, in scales from the centre
    double precision  # 1 over the scale
    double below, above, inside  # the chances
    double at_a, at_b  # the densities
    double narrowness  # 1 for a point, and 0 for a half-line


cdef inline inlined describe(
    Fall* f, double low, double high, double centre, double log_scale
) noexcept nogil:
    f.precision = exp_negative(LEAST - max(min(log_scale, MOST), LEAST)) / LEAST_SCALE
    f.a, f.b = (low - centre) * f.precision, (high - centre) * f.precision
    # These are bounded so that their products are never subnormal, which would be slow.
    cdef double tail_a = exp_negative(-min(fabs(f.a), 300.0)), body_a = 1 / (1 + tail_a)
    cdef double tail_b = exp_negative(-min(fabs(f.b), 300.0)), body_b = 1 / (1 + tail_b)
    cdef double w = min((high - low) * f.precision, 50.0), decay = exp_negative(-w)
    cdef double rise = 1 - decay if w > 1e-3 else w * (1 - w * (1 / 2.0 - w * (1 / 6.0 - w / 24)))
    tail_a, tail_b = tail_a * body_a, tail_b * body_b
    f.below, f.above = body_a if f.a > 0 else tail_a, tail_b if f.b > 0 else body_b
    f.inside = rise * (tail_a if f.a > 0 else body_a) * (body_b if f.b > 0 else tail_b)
    f.at_a, f.at_b, f.narrowness = tail_a * body_a, tail_b * body_b, w * decay / rise


cdef vectorised set_chances(
    Py_ssize_t n, const double* low, const double* high, const double* centre,
    const double* log_scale, unshared out,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Fall f
    for i in range(n):
        describe(&f, low[i], high[i], centre[i], log_scale[i])
        out[i] = f.inside


cdef vectorised set_derivatives(
    Py_ssize_t n, const double* low, const double* high, const double* contamination,
    const double* centre, const double* log_scale, const double* leverage, bint of_scale,
    unshared scores, unshared informations,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Fall f
    cdef double score, information, wide, unit, trust
    for i in range(n):
        describe(&f, low[i], high[i], centre[i], log_scale[i])
        if of_scale:
            # A row pulls the centre towards itself. Its leverage undoes that, as in REML.
            score = f.a * f.below - f.b * f.above - f.narrowness + leverage[i]
            score = max(score, 0.0) if log_scale[i] < LEAST else score
            wide = (1 - f.narrowness) * (f.a * f.a * f.at_a + f.b * f.b * f.at_b)
            information, unit = max(f.narrowness * OF_SCALE + wide, fabs(score) / 2 + 1e-8), 1
        else:
            score, wide = f.below - f.above, (1 - f.narrowness) * (f.at_a + f.at_b)
            information = max(f.narrowness * OF_CENTRE + wide, DAMPED * score * score + 1e-8)
            unit = f.precision
        trust = f.inside / (f.inside + contamination[i])  # the chance that y is related to x
        scores[i] = trust * score * unit
        informations[i] = (trust * information + 1e-8) * unit * unit


def chances(const double[:, ::1] intervals, const double[:, ::1] eta):
    """`intervals` has their low ends, their high ends and their contamination."""
    cdef Py_ssize_t n = eta.shape[1]
    result = np.empty(n)
    cdef double[::1] out = result
    cdef const double[::1] zeros = np.zeros(n)
    cdef const double* log_scale = &eta[1, 0] if eta.shape[0] > 1 else &zeros[0]
    with nogil:
        set_chances(n, &intervals[0, 0], &intervals[1, 0], &eta[0, 0], log_scale, &out[0])
    return result


def derivatives(
    const double[:, ::1] intervals, const double[:, ::1] eta, bint of_scale,
    const double[::1] leverage,
):
    """The score and the information of the centre, or of the log scale."""
    cdef Py_ssize_t n = eta.shape[1]
    result = np.empty((2, 1, n))
    cdef double[:, :, ::1] out = result
    cdef const double[::1] zeros = np.zeros(n)
    cdef const double* log_scale = &eta[1, 0] if eta.shape[0] > 1 else &zeros[0]
    cdef const double* pull = &zeros[0] if leverage is None else &leverage[0]
    with nogil:
        set_derivatives(n, &intervals[0, 0], &intervals[1, 0], &intervals[2, 0], &eta[0, 0],
                        log_scale, pull, of_scale, &out[0, 0, 0], &out[1, 0, 0])
    return result[0], result[1]

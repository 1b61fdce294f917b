"""The chance that a logistic variable falls in an interval, and the derivatives of its logarithm.

With the centre μ and the scale σ, an interval has the standardised ends a = (low − μ)/σ and
b = (high − μ)/σ, and the width w = b − a. For the logistic distribution function F, its chance is

    P = F(b) − F(a) = (1 − e^(−w))·(1 − F(a))·F(b)

The second form loses no digits in a narrow interval, or in a tail. It also gives the scores:

    ∂ log P/∂μ = (F(a) − (1 − F(b)))/σ
    ∂ log P/∂log σ = a·F(a) − b·(1 − F(b)) − w/(e^w − 1)

`intervals` is 3 × n. It holds the low ends, the high ends and the contamination, which is the
chance that a row is unrelated to x and falls in its interval. `eta` holds μ in its first row, and
log σ in its second. Without a second row, σ is 1.
"""

import numpy as np

from libc.math cimport fabs

from ..common cimport inlined, unshared, vectorised
from ..model.elementary cimport exp_negative

# The latent scale stays above 0.01, or a y without noise would magnify a spline's error.
cdef double MIN_LOG_SCALE = np.log(0.01)
cdef double MAX_LOG_SCALE = 3
cdef double MIN_SCALE = np.exp(MIN_LOG_SCALE)
# These are Fisher's information in one exact observation, about μ/σ and about log σ.
cdef double POINT_CENTRE_INFORMATION = 1 / 3.0
cdef double POINT_SCALE_INFORMATION = (np.pi**2 + 3) / 9
# A row that the fit finds very unlikely has almost no curvature. So its information is at least
# this multiple of its squared score, which keeps its step short.
cdef double SCORE_DAMPING = 0.1

# Python cannot see `cdef` variables, and reads them under these names.
LOG_SCALES = (MIN_LOG_SCALE, MAX_LOG_SCALE)
CENTRE_INFORMATION = POINT_CENTRE_INFORMATION
SCALE_INFORMATION = POINT_SCALE_INFORMATION
DAMPING = SCORE_DAMPING


cdef struct IntervalTerms:
    double a, b
    double inverse_scale  # 1/σ
    double below  # F(a)
    double above  # 1 − F(b)
    double inside  # P
    double density_a, density_b
    double narrowness  # w/(e^w − 1), which is 1 for a point and 0 for a half-line


cdef inline inlined set_terms(
    IntervalTerms* terms, double low, double high, double centre, double log_scale
) noexcept nogil:
    """Compute what the chance and the derivatives of one row are made of."""
    # These bounds keep products of exponentials from being subnormal, which would be slow.
    cdef double max_end = 300
    cdef double max_width = 50
    # Up to this width 1 − e^(−w) would cancel, and four terms of its series are used.
    cdef double max_series_width = 1e-3

    log_scale = max(min(log_scale, MAX_LOG_SCALE), MIN_LOG_SCALE)
    # This is e^(−log σ), written so that `exp_negative` gets no positive argument.
    cdef double inverse_scale = exp_negative(MIN_LOG_SCALE - log_scale) / MIN_SCALE
    cdef double a = (low - centre) * inverse_scale
    cdef double b = (high - centre) * inverse_scale

    # An end splits the distribution into a body, of chance at least ½, and a tail. The odds are
    # the tail's, e^(−|end|).
    cdef double odds_a = exp_negative(-min(fabs(a), max_end))
    cdef double body_a = 1 / (1 + odds_a)
    cdef double odds_b = exp_negative(-min(fabs(b), max_end))
    cdef double body_b = 1 / (1 + odds_b)

    cdef double w = min((high - low) * inverse_scale, max_width)
    cdef double decay = exp_negative(-w)
    cdef double one_less_decay
    if w > max_series_width:
        one_less_decay = 1 - decay
    else:
        one_less_decay = w * (1 - w * (1 / 2.0 - w * (1 / 6.0 - w / 24)))

    cdef double tail_a = odds_a * body_a
    cdef double tail_b = odds_b * body_b
    cdef double above_a = tail_a if a > 0 else body_a
    cdef double below_b = body_b if b > 0 else tail_b
    terms.a = a
    terms.b = b
    terms.inverse_scale = inverse_scale
    terms.below = body_a if a > 0 else tail_a
    terms.above = tail_b if b > 0 else body_b
    terms.inside = one_less_decay * above_a * below_b
    terms.density_a = tail_a * body_a
    terms.density_b = tail_b * body_b
    terms.narrowness = w * decay / one_less_decay


cdef vectorised set_chances(
    Py_ssize_t n, const double* low, const double* high, const double* centre,
    const double* log_scale, unshared out,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef IntervalTerms terms
    for i in range(n):
        set_terms(&terms, low[i], high[i], centre[i], log_scale[i])
        out[i] = terms.inside


cdef vectorised set_derivatives(
    Py_ssize_t n, const double* low, const double* high, const double* contamination,
    const double* centre, const double* log_scale, const double* leverage, bint of_scale,
    unshared scores, unshared informations,
) noexcept nogil:
    """Set each row's score and information, for μ or for log σ.

    The information blends that of an exact observation with that of two half-lines, by the
    interval's narrowness. Both results are weighted by the chance that the row is related to x.
    """
    cdef double min_information = 1e-8  # It keeps every row's weight positive.
    cdef double score, information, wide_part, min_for_score, unit, related
    cdef Py_ssize_t i
    cdef IntervalTerms t
    for i in range(n):
        set_terms(&t, low[i], high[i], centre[i], log_scale[i])
        if of_scale:
            # A row pulls the centre towards itself. Its leverage undoes that, as in REML.
            score = t.a * t.below - t.b * t.above - t.narrowness + leverage[i]
            if log_scale[i] < MIN_LOG_SCALE:  # The scale is at its limit, and may only grow.
                score = max(score, 0.0)
            wide_part = (1 - t.narrowness) * (t.a * t.a * t.density_a + t.b * t.b * t.density_b)
            min_for_score = fabs(score) / 2 + min_information  # A row's own step stays below 2.
            information = max(t.narrowness * POINT_SCALE_INFORMATION + wide_part, min_for_score)
            unit = 1
        else:
            score = t.below - t.above
            wide_part = (1 - t.narrowness) * (t.density_a + t.density_b)
            min_for_score = SCORE_DAMPING * score * score + min_information
            information = max(t.narrowness * POINT_CENTRE_INFORMATION + wide_part, min_for_score)
            unit = t.inverse_scale
        related = t.inside / (t.inside + contamination[i])
        scores[i] = related * score * unit
        informations[i] = (related * information + min_information) * unit * unit


def chances(const double[:, ::1] intervals, const double[:, ::1] eta):
    """Return each row's P, without its contamination."""
    cdef Py_ssize_t n = eta.shape[1]
    result = np.empty(n)
    cdef double[::1] out = result
    cdef const double[::1] zeros = np.zeros(n)
    cdef const double* log_scale = &eta[1, 0] if eta.shape[0] > 1 else &zeros[0]
    with nogil:
        set_chances(
            n, low=&intervals[0, 0], high=&intervals[1, 0],
            centre=&eta[0, 0], log_scale=log_scale, out=&out[0],
        )
    return result


def derivatives(
    const double[:, ::1] intervals,
    const double[:, ::1] eta,
    bint of_scale,
    const double[::1] leverage,
):
    """Return the rows' scores and their information, both 1 × n, for μ or `of_scale` for log σ.

    `leverage` is each row's leverage in the fit of μ, or None. It is added to the score of log σ.
    """
    cdef Py_ssize_t n = eta.shape[1]
    scores, informations = np.empty((2, 1, n))
    cdef double[:, ::1] score = scores
    cdef double[:, ::1] information = informations
    cdef const double[::1] zeros = np.zeros(n)
    cdef const double* log_scale = &eta[1, 0] if eta.shape[0] > 1 else &zeros[0]
    cdef const double* leverages = &zeros[0] if leverage is None else &leverage[0]
    with nogil:
        set_derivatives(
            n, low=&intervals[0, 0], high=&intervals[1, 0], contamination=&intervals[2, 0],
            centre=&eta[0, 0], log_scale=log_scale, leverage=leverages, of_scale=of_scale,
            scores=&score[0, 0], informations=&information[0, 0],
        )
    return scores, informations

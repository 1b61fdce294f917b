# exp and log1p as straight-line arithmetic, because a compiler cannot vectorise calls to libm.
# All are accurate to a few units in the last place on their stated ranges. The long series are
# summed in pairs of terms (Estrin's scheme), so that the products need not wait for each other.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double exp_negative(double x) noexcept nogil:
    """Return exp(x) for x ≤ 0, as 2^k·exp(r) with an integer k and |r| ≤ ½ log 2."""
    cdef double lowest = -708  # Below this, the result would be subnormal.
    cdef double log2_e = 1.4426950408889634
    # log 2 is split in two, so that the first part's product with k is exact.
    cdef double log_2_high = 0.6931471803691238
    cdef double log_2_low = 1.9082149292705877e-10
    # Adding 1.5·2^52 rounds a number to an integer, and leaves that in the low bits of the sum.
    cdef double rounder = 6755399441055744.0

    x = lowest if x < lowest else x
    cdef double shifted_k = x * log2_e + rounder
    cdef double k = shifted_k - rounder
    cdef double r = (x - k * log_2_high) - k * log_2_low

    # This is Taylor's series up to r¹³/13!.
    cdef double r2 = r * r
    cdef double r4 = r2 * r2
    cdef double exp_r = 1 + (r + r2 * (
        (1 / 2.0 + r * (1 / 6.0)) + r2 * (1 / 24.0 + r * (1 / 120.0)) + r4 * (
            (1 / 720.0 + r * (1 / 5040.0)) + r2 * (1 / 40320.0 + r * (1 / 362880.0)) + r4 * (
                (1 / 3628800.0 + r * (1 / 39916800.0))
                + r2 * (1 / 479001600.0 + r * (1 / 6227020800.0))))))

    # The double 2^k has k + 1023 in its exponent, above 52 bits of zeros.
    cdef uint64_t bits
    cdef double two_to_k
    memcpy(&bits, &shifted_k, sizeof(double))
    bits = (bits + 1023) << 52
    memcpy(&two_to_k, &bits, sizeof(double))
    return exp_r * two_to_k


cdef inline double log1p_unit(double x) noexcept nogil:
    """Return log(1 + x) for 0 ≤ x ≤ 1, by the series of 2 atanh(s) with s = x/(2 + x)."""
    cdef double s = x / (2 + x)
    cdef double t = s * s
    cdef double t2 = t * t
    cdef double t4 = t2 * t2
    return 2 * s * (
        (1 + t * (1 / 3.0)) + t2 * (1 / 5.0 + t * (1 / 7.0)) + t4 * (
            (1 / 9.0 + t * (1 / 11.0)) + t2 * (1 / 13.0 + t * (1 / 15.0)) + t4 * (
                (1 / 17.0 + t * (1 / 19.0)) + t2 * (1 / 21.0 + t * (1 / 23.0)) + t4 * (
                    (1 / 25.0 + t * (1 / 27.0)) + t2 * (1 / 29.0 + t * (1 / 31.0))))))


cdef inline double log1p_exp_small(double x) noexcept nogil:
    """Return log(1 + exp(x)) for |x| ≤ 1/16, by Taylor's series."""
    cdef double log_2 = 0.6931471805599453
    cdef double t = x * x
    return log_2 + (0.5 * x + t * (
        1 / 8.0 + t * (-1 / 192.0 + t * (1 / 2880.0 + t * (-17 / 645120.0)))))


cdef inline double centred_expit_small(double x) noexcept nogil:
    """Return 1/(1 + exp(−x)) − ½ for |x| ≤ 1/16, by Taylor's series."""
    cdef double t = x * x
    return x * (1 / 4.0 + t * (
        -1 / 48.0 + t * (1 / 480.0 + t * (-17 / 80640.0 + t * (31 / 1451520.0)))))

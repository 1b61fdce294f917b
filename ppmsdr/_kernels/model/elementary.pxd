# exp and log1p as straight-line arithmetic, which a compiler can vectorise; libm calls it cannot.
# All are accurate to a few units in the last place on their stated ranges.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double exp_negative(double x) noexcept nogil:
    """exp(x) for x ≤ 0, as 2^k exp(r) with |r| ≤ ½ log 2."""
    x = -708.0 if x < -708.0 else x
    # Adding 1.5·2^52 rounds to an integer and leaves it in the low bits.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = shifted - 6755399441055744.0
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    cdef double r2 = r * r, r4 = r2 * r2, power
    cdef double series = 1 + (r + r2 * (
        (1 / 2.0 + r * (1 / 6.0)) + r2 * (1 / 24.0 + r * (1 / 120.0)) + r4 * (
            (1 / 720.0 + r * (1 / 5040.0)) + r2 * (1 / 40320.0 + r * (1 / 362880.0)) + r4 * (
                (1 / 3628800.0 + r * (1 / 39916800.0))
                + r2 * (1 / 479001600.0 + r * (1 / 6227020800.0))))))
    cdef uint64_t bits
    memcpy(&bits, &shifted, 8)
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, 8)
    return series * power


cdef inline double log1p_unit(double x) noexcept nogil:
    """log(1 + x) for 0 ≤ x ≤ 1, as the series of 2 atanh(x / (2 + x))."""
    cdef double s = x / (2 + x), t = s * s, t2 = t * t, t4 = t2 * t2
    return 2 * s * (
        (1 + t * (1 / 3.0)) + t2 * (1 / 5.0 + t * (1 / 7.0)) + t4 * (
            (1 / 9.0 + t * (1 / 11.0)) + t2 * (1 / 13.0 + t * (1 / 15.0)) + t4 * (
                (1 / 17.0 + t * (1 / 19.0)) + t2 * (1 / 21.0 + t * (1 / 23.0)) + t4 * (
                    (1 / 25.0 + t * (1 / 27.0)) + t2 * (1 / 29.0 + t * (1 / 31.0))))))


cdef inline double log1p_exp_small(double x) noexcept nogil:
    """log(1 + exp(x)) for |x| ≤ 1/16."""
    cdef double t = x * x
    return 0.6931471805599453 + (0.5 * x + t * (
        1 / 8.0 + t * (-1 / 192.0 + t * (1 / 2880.0 + t * (-17 / 645120.0)))))


cdef inline double expit_tilt_small(double x) noexcept nogil:
    """1/(1 + exp(−x)) − ½ for |x| ≤ 1/16."""
    cdef double t = x * x
    return x * (1 / 4.0 + t * (
        -1 / 48.0 + t * (1 / 480.0 + t * (-17 / 80640.0 + t * (31 / 1451520.0)))))

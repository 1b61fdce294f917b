"""The three shapes that the ten losses take.

With r = target − f, a row costs ``under`` times the shape where r > 0, and ``over`` times it
elsewhere. Each shape gives, for a block of rows:

- its value;
- its derivatives in f, as the pull −L′ and the curvature L″, for the exact solver;
- the weights v and the products v·u of R's least-squares surrogate Σ v (u − f)².
"""

from libc.math cimport fabs
from libc.string cimport memcmp

from ..common cimport fill, vectorised
from .design cimport BLOCK
from .elementary cimport exp_negative, expit_tilt_small, log1p_exp_small, log1p_unit


cdef inline Terms terms_of(Machine machine, double y) noexcept nogil:
    cdef bint inside = (machine.lower <= y) & (y < machine.upper)
    cdef Terms terms
    terms.target = (machine.inside.target if inside else machine.outside.target)
    terms.target += machine.follows * y
    terms.under = machine.inside.under if inside else machine.outside.under
    terms.over = machine.inside.over if inside else machine.outside.over
    return terms


cdef inline double residual(Rows rows, Terms terms, Py_ssize_t i) noexcept nogil:
    return terms.target - rows.intercept - rows.scores[i]


# Quadratic: r². Least squares, the squared hinge and asymmetric least squares.

cdef inline bint falls_short(Terms terms, double r) noexcept nogil:
    # At r = 0, R gives the squared hinge weight 0 and asymmetric least squares weight `over`.
    return (r > 0) | ((r == 0) & (terms.under == 0))


cdef inline double quadratic_weight(Terms terms, double r) noexcept nogil:
    return terms.under if falls_short(terms, r) else terms.over


cdef vectorised quadratic_value(Rows rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        out[i] = quadratic_weight(terms, r) * r * r


cdef vectorised quadratic_derivatives(Rows rows, double* pull, double* curvature) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        weight = 2 * quadratic_weight(terms, r)
        curvature[i] = weight
        pull[i] = weight * r


cdef vectorised quadratic_surrogate(Rows rows, double floor, double* v, double* vu) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        weight = quadratic_weight(terms, residual(rows, terms, i))
        v[i] = weight
        vu[i] = weight * terms.target


cdef vectorised quadratic_sides(Rows rows, double* flags, unsigned char* out) noexcept nogil:
    cdef Py_ssize_t i
    # One loop would be unrolled to fill a vector of bytes, and run out of registers.
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        flags[i] = 1.0 if falls_short(terms, residual(rows, terms, i)) else 0.0
    for i in range(rows.count):
        out[i] = <int> flags[i]


cdef void mark_short(Rows rows, unsigned char* is_short) noexcept nogil:
    """Note which of its two weights each row has in a quadratic surrogate."""
    cdef double flags[BLOCK]
    quadratic_sides(rows, flags, is_short)


cdef Py_ssize_t reweigh(Rows rows, unsigned char* is_short, double* v, double* vu) noexcept nogil:
    """How many rows changed sides since `is_short` was set. If any, v and vu get the changes."""
    cdef unsigned char now[BLOCK]
    cdef Py_ssize_t i, moved = 0
    mark_short(rows, now)
    if memcmp(now, is_short, rows.count) == 0:
        return 0
    fill(rows.count, 0, v)
    fill(rows.count, 0, vu)
    for i in range(rows.count):
        if now[i] != is_short[i]:
            terms = terms_of(rows.machine, rows.y[i])
            v[i] = (now[i] - is_short[i]) * (terms.under - terms.over)
            vu[i] = v[i] * terms.target
            is_short[i] = now[i]
            moved += 1
    return moved


# Logistic: log(1 + exp(−target·f)), for targets ±1. One of the two weights is 0.

cdef inline double margin(Rows rows, Terms terms, Py_ssize_t i) noexcept nogil:
    return terms.target * (rows.intercept + rows.scores[i])


cdef inline bint is_near_zero(Rows rows) noexcept nogil:
    """Whether all |f| ≤ 1/16, as is usual under R's solver. Short series are then exact."""
    cdef Py_ssize_t i, near = 0
    # A look at the first row instead would keep clang from vectorising the callers' loops.
    if not fabs(rows.intercept + rows.scores[rows.count - 1]) <= 0.0625:
        return False
    for i in range(rows.count):
        near += fabs(rows.intercept + rows.scores[i]) <= 0.0625
    return near == rows.count


cdef vectorised logistic_value(Rows rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    if is_near_zero(rows):
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            z = margin(rows, terms, i)
            out[i] = (terms.under + terms.over) * log1p_exp_small(-z)
        return
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        z = margin(rows, terms, i)
        out[i] = (terms.under + terms.over) * (log1p_unit(exp_negative(-fabs(z))) - min(z, 0.0))


cdef vectorised logistic_derivatives(Rows rows, double* pull, double* curvature) noexcept nogil:
    cdef Py_ssize_t i
    cdef double likelier, tilt
    if is_near_zero(rows):
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            tilt = expit_tilt_small(margin(rows, terms, i))
            pull[i] = (terms.under - terms.over) * (0.5 - tilt)
            curvature[i] = (terms.under + terms.over) * (0.25 - tilt * tilt)
        return
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        z = margin(rows, terms, i)
        odds = exp_negative(-fabs(z))
        likelier = 1 / (1 + odds)
        pull[i] = (terms.under - terms.over) * (odds * likelier if z > 0 else likelier)
        curvature[i] = (terms.under + terms.over) * odds * likelier * likelier


cdef vectorised logistic_surrogate(Rows rows, double floor, double* v, double* vu) noexcept nogil:
    cdef Py_ssize_t i
    logistic_derivatives(rows, vu, v)
    for i in range(rows.count):
        vu[i] += v[i] * (rows.intercept + rows.scores[i])


# Linear: |r|. The hinge and the check loss. This is the largest a·r over −over ≤ a ≤ under.
# The exact solver rounds the kink by charging (a − multiplier)² / (2·stiffness).

cdef inline double best_multiplier(Rows rows, Terms terms, double r, Py_ssize_t i) noexcept nogil:
    return min(max(rows.multipliers[i] + rows.stiffness * r, -terms.over), terms.under)


cdef vectorised linear_value(Rows rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double charge
    if rows.multipliers == NULL:
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            r = residual(rows, terms, i)
            out[i] = (terms.under if r > 0 else -terms.over) * r
        return
    charge = 0.5 / rows.stiffness
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        best = best_multiplier(rows, terms, r, i)
        out[i] = best * r - charge * (best - rows.multipliers[i]) * (best - rows.multipliers[i])


cdef vectorised linear_derivatives(Rows rows, double* pull, double* curvature) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        best = best_multiplier(rows, terms, residual(rows, terms, i), i)
        pull[i] = best
        curvature[i] = rows.stiffness if (-terms.over < best) & (best < terms.under) else 0.0


cdef vectorised linear_surrogate(Rows rows, double floor, double* v, double* vu) noexcept nogil:
    cdef Py_ssize_t i
    cdef double weight
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        weight = (terms.under + terms.over) / (4 * max(fabs(residual(rows, terms, i)), floor))
        v[i] = weight
        vu[i] = weight * terms.target + 0.25 * (terms.under - terms.over)


cdef Shape shape_named(str name) except *:
    if name == "quadratic":
        return Shape(quadratic_value, quadratic_derivatives, quadratic_surrogate)
    if name == "logistic":
        return Shape(logistic_value, logistic_derivatives, logistic_surrogate)
    if name == "linear":
        return Shape(linear_value, linear_derivatives, linear_surrogate)
    raise KeyError(name)

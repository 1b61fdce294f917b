"""The three shapes that the ten losses take: quadratic, logistic and linear.

With the residual r = target − f, a row's loss L is ``under`` times the shape where r > 0, and
``over`` times the shape elsewhere. Each shape has three functions of a block of rows:

- `value` gives L;
- `derivatives` gives the pull −∂L/∂f and the curvature ∂²L/∂f², for the exact solver;
- `surrogate` gives the weights v and the products v·u of R's least-squares model Σ v (u − f)².
"""

from libc.math cimport fabs
from libc.string cimport memcmp

from ..common cimport fill, vectorised
from .design cimport BLOCK
from .elementary cimport centred_expit_small, exp_negative, log1p_exp_small, log1p_unit

# Conditions on a row are joined by & and |, because the branches of `and` and `or` would keep the
# loops from vectorising.


cdef inline Terms terms_of(Machine machine, double y) noexcept nogil:
    """Return the target and the two weights that a machine gives a row with this y."""
    cdef bint is_inside = (machine.lower <= y) & (y < machine.upper)
    cdef Terms terms
    terms.target = machine.inside.target if is_inside else machine.outside.target
    terms.target += machine.y_factor * y
    terms.under = machine.inside.under if is_inside else machine.outside.under
    terms.over = machine.inside.over if is_inside else machine.outside.over
    return terms


cdef inline double residual(RowBlock rows, Terms terms, Py_ssize_t i) noexcept nogil:
    return terms.target - rows.intercept - rows.scores[i]


# The quadratic shape is r². It serves least squares, the squared hinge and asymmetric least
# squares. R's model has v = `under` or `over`, and u = target.

cdef inline bint falls_short(Terms terms, double r) noexcept nogil:
    """Return whether a row has the weight `under`, and not `over`."""
    # At r = 0, R gives the squared hinge weight 0 and asymmetric least squares weight `over`.
    return (r > 0) | ((r == 0) & (terms.under == 0))


cdef inline double quadratic_weight(Terms terms, double r) noexcept nogil:
    return terms.under if falls_short(terms, r) else terms.over


cdef vectorised quadratic_value(RowBlock rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double r
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        out[i] = quadratic_weight(terms, r) * r * r


cdef vectorised quadratic_derivatives(
    RowBlock rows, double* pull, double* curvature
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double r, twice_weight
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        twice_weight = 2 * quadratic_weight(terms, r)
        curvature[i] = twice_weight
        pull[i] = twice_weight * r


cdef vectorised quadratic_surrogate(
    RowBlock rows, double floor, double* v, double* vu
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double weight
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        weight = quadratic_weight(terms, residual(rows, terms, i))
        v[i] = weight
        vu[i] = weight * terms.target


cdef vectorised quadratic_sides(
    RowBlock rows, double* flags, unsigned char* is_short
) noexcept nogil:
    """Set `is_short` for each row, by way of the scratch space `flags`."""
    cdef Py_ssize_t i
    cdef Terms terms
    # A single loop would be unrolled to fill a vector of bytes, and run out of registers.
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        flags[i] = 1.0 if falls_short(terms, residual(rows, terms, i)) else 0.0
    for i in range(rows.count):
        is_short[i] = <int> flags[i]


cdef void mark_short(RowBlock rows, unsigned char* is_short) noexcept nogil:
    """Record which rows have the weight `under` in the quadratic shape."""
    cdef double flags[BLOCK]
    quadratic_sides(rows, flags, is_short)


cdef Py_ssize_t weight_changes(
    RowBlock rows, unsigned char* is_short, double* v, double* vu
) noexcept nogil:
    """Bring `is_short` up to date, and return how many rows have changed sides.

    Unless that is none, `v` and `vu` are set to the changes in the quadratic shape's v and v·u.
    """
    cdef unsigned char is_short_now[BLOCK]
    cdef Py_ssize_t n_changed = 0
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double difference
    mark_short(rows, is_short_now)
    if memcmp(is_short_now, is_short, rows.count) == 0:
        return 0
    fill(rows.count, 0, v)
    fill(rows.count, 0, vu)
    for i in range(rows.count):
        if is_short_now[i] != is_short[i]:
            terms = terms_of(rows.machine, rows.y[i])
            difference = terms.under - terms.over
            v[i] = difference if is_short_now[i] else -difference
            vu[i] = v[i] * terms.target
            is_short[i] = is_short_now[i]
            n_changed += 1
    return n_changed


# The logistic shape is log(1 + exp(−z)), for the margin z = target·f and targets ±1. One of the
# two weights is 0, so under + over is the row's weight, and under − over is that times the target.
# R's model has v = the curvature, and u = f + pull/v.

cdef inline double margin(RowBlock rows, Terms terms, Py_ssize_t i) noexcept nogil:
    return terms.target * (rows.intercept + rows.scores[i])


cdef inline bint is_near_zero(RowBlock rows) noexcept nogil:
    """Return whether all |f| ≤ 1/16, where short series are exact. That is usual for R's solver."""
    cdef double limit = 1 / 16.0
    cdef Py_ssize_t n_near = 0
    cdef Py_ssize_t i
    # A look at the first row instead would keep clang from vectorising the callers' loops.
    if not fabs(rows.intercept + rows.scores[rows.count - 1]) <= limit:
        return False
    for i in range(rows.count):
        n_near += 1 if fabs(rows.intercept + rows.scores[i]) <= limit else 0
    return n_near == rows.count


cdef vectorised logistic_value(RowBlock rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double z, unweighted
    if is_near_zero(rows):
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            z = margin(rows, terms, i)
            out[i] = (terms.under + terms.over) * log1p_exp_small(-z)
        return
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        z = margin(rows, terms, i)
        unweighted = log1p_unit(exp_negative(-fabs(z))) - min(z, 0.0)  # This cannot overflow.
        out[i] = (terms.under + terms.over) * unweighted


cdef vectorised logistic_derivatives(RowBlock rows, double* pull, double* curvature) noexcept nogil:
    """Set the pull to w·target·q and the curvature to w·q(1 − q), where q = 1/(1 + exp(z))."""
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double z, half_less_q, odds, larger_chance, q
    if is_near_zero(rows):
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            half_less_q = centred_expit_small(margin(rows, terms, i))
            pull[i] = (terms.under - terms.over) * (0.5 - half_less_q)
            curvature[i] = (terms.under + terms.over) * (0.25 - half_less_q * half_less_q)
        return
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        z = margin(rows, terms, i)
        odds = exp_negative(-fabs(z))
        larger_chance = 1 / (1 + odds)
        q = odds * larger_chance if z > 0 else larger_chance
        pull[i] = (terms.under - terms.over) * q
        curvature[i] = (terms.under + terms.over) * odds * larger_chance * larger_chance


cdef vectorised logistic_surrogate(
    RowBlock rows, double floor, double* v, double* vu
) noexcept nogil:
    cdef Py_ssize_t i
    logistic_derivatives(rows, pull=vu, curvature=v)
    for i in range(rows.count):
        vu[i] += v[i] * (rows.intercept + rows.scores[i])


# The linear shape is |r|. It serves the hinge and the check loss. Here L is the largest a·r over
# −over ≤ a ≤ under. The exact solver rounds the kink by subtracting
# (a − multiplier)²/(2·stiffness) before it maximises, which gives the augmented Lagrangian.

cdef inline double best_multiplier(
    RowBlock rows, Terms terms, double r, Py_ssize_t i
) noexcept nogil:
    """Return the a that attains the rounded loss of row i."""
    return min(max(rows.multipliers[i] + rows.stiffness * r, -terms.over), terms.under)


cdef vectorised linear_value(RowBlock rows, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double r, a, shift, shift_cost
    if rows.multipliers == NULL:
        for i in range(rows.count):
            terms = terms_of(rows.machine, rows.y[i])
            r = residual(rows, terms, i)
            a = terms.under if r > 0 else -terms.over
            out[i] = a * r
        return
    shift_cost = 0.5 / rows.stiffness
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        r = residual(rows, terms, i)
        a = best_multiplier(rows, terms, r, i)
        shift = a - rows.multipliers[i]
        out[i] = a * r - shift_cost * shift * shift


cdef vectorised linear_derivatives(RowBlock rows, double* pull, double* curvature) noexcept nogil:
    """Differentiate the rounded loss, which needs multipliers. It bends only near the kink."""
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double a
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        a = best_multiplier(rows, terms, residual(rows, terms, i), i)
        pull[i] = a
        curvature[i] = rows.stiffness if (-terms.over < a) & (a < terms.under) else 0.0


cdef vectorised linear_surrogate(RowBlock rows, double floor, double* v, double* vu) noexcept nogil:
    """Set v and v·u to those of the parabola that lies above the loss and touches it at r.

    |r| is raised to `floor`, which is R's `eps`, so that the weights stay finite at the kink.
    """
    cdef Py_ssize_t i
    cdef Terms terms
    cdef double distance, weight
    for i in range(rows.count):
        terms = terms_of(rows.machine, rows.y[i])
        distance = max(fabs(residual(rows, terms, i)), floor)
        weight = (terms.under + terms.over) / (4 * distance)
        v[i] = weight
        vu[i] = weight * terms.target + 0.25 * (terms.under - terms.over)


cdef LossShape shape_named(str name) except *:
    if name == "quadratic":
        return LossShape(quadratic_value, quadratic_derivatives, quadratic_surrogate)
    if name == "logistic":
        return LossShape(logistic_value, logistic_derivatives, logistic_surrogate)
    if name == "linear":
        return LossShape(linear_value, linear_derivatives, linear_surrogate)
    raise KeyError(name)

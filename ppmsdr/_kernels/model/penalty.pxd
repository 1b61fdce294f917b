# The three penalties P(size) are one family. P has slope λ up to `onset`, and the slope then falls
# linearly to 0 at `plateau`. The lasso's onset is infinite, SCAD's is λ and MCP's is 0.

from libc.math cimport INFINITY, fabs

from ..common cimport norm


cdef struct Penalty:
    double strength  # λ
    double onset
    double plateau  # γλ
    double concavity  # −P″ between the onset and the plateau


cdef inline Penalty make_penalty(double strength, double gamma, double onset) noexcept nogil:
    """Return the penalty with this λ and γ. Here `onset` is a multiple of λ."""
    if onset == INFINITY:
        return Penalty(strength=strength, onset=INFINITY, plateau=INFINITY, concavity=0)
    return Penalty(
        strength=strength,
        onset=onset * strength,
        plateau=gamma * strength,
        concavity=1 / (gamma - onset),
    )


cdef inline Penalty as_penalty(penalty):
    """Convert Python's named tuple to the struct."""
    return make_penalty(penalty.lambda_, penalty.gamma, penalty.onset)


cdef inline double penalty_value(Penalty penalty, double size) noexcept nogil:
    """Return P(size)."""
    size = min(size, penalty.plateau)
    cdef double past_onset = max(size - penalty.onset, 0.0)
    return penalty.strength * size - 0.5 * penalty.concavity * past_onset * past_onset


cdef inline double penalty_slope(Penalty penalty, double size) noexcept nogil:
    """Return P′(size)."""
    if size <= penalty.onset:
        return penalty.strength
    return penalty.concavity * max(penalty.plateau - size, 0.0)


cdef inline double penalty_concavity(Penalty penalty, double size) noexcept nogil:
    """Return −P″(size)."""
    return penalty.concavity if penalty.onset < size < penalty.plateau else 0


cdef inline double penalty_change(Penalty penalty, double size, double change) noexcept nogil:
    """Return P(size + change) − P(size)."""
    # For a tiny change the difference would cancel, while the midpoint rule is all but exact.
    if fabs(change) < 1e-6 * size:
        return change * penalty_slope(penalty, size + 0.5 * change)
    return penalty_value(penalty, size + change) - penalty_value(penalty, size)


cdef inline double penalty_total(
    Penalty penalty, const double* theta, Py_ssize_t h, Py_ssize_t m
) noexcept nogil:
    """Return Σ_j P(‖Θ_j‖) over the predictors. The intercepts are not penalised."""
    cdef Py_ssize_t j
    cdef double total = 0
    for j in range(1, m):
        total += penalty_value(penalty, norm(h, theta + j, m))
    return total


cdef inline double threshold(Penalty penalty, double size, double curvature) noexcept nogil:
    """Return the t ≥ 0 that minimises curvature·t²/2 − size·t + P(t)."""
    if size <= penalty.strength:
        return 0
    if size <= penalty.strength + curvature * penalty.onset:  # t lies before the onset.
        return (size - penalty.strength) / curvature
    if size <= curvature * penalty.plateau:  # t lies before the plateau.
        return (size - penalty.concavity * penalty.plateau) / (curvature - penalty.concavity)
    return size / curvature

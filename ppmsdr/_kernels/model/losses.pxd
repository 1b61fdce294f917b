cdef struct Terms:
    # What one row asks of one machine's fit f.
    double target
    double under  # the row's weight where f falls short of the target
    double over  # its weight where f overshoots


cdef struct Machine:
    # One row of the table of machines that Python builds, with its nine numbers in this order.
    double lower
    double upper
    double y_factor  # This times y is added to the target: 1 in a regression, and otherwise 0.
    Terms inside  # for rows with lower ≤ y < upper
    Terms outside  # for all others


cdef struct RowBlock:
    # At most BLOCK rows, as one machine sees them. Its fit is f = intercept + scores.
    Machine machine
    Py_ssize_t count
    const double* y
    const double* scores
    double intercept
    # These two round the kink of the linear shape. With NULL multipliers it is not rounded.
    const double* multipliers
    double stiffness


cdef struct LossShape:
    # Each function writes one number for each row to each of its outputs.
    void (*value)(RowBlock rows, double* out) noexcept nogil
    void (*derivatives)(RowBlock rows, double* pull, double* curvature) noexcept nogil
    void (*surrogate)(RowBlock rows, double floor, double* v, double* vu) noexcept nogil


cdef LossShape shape_named(str name) except *
cdef void mark_short(RowBlock rows, unsigned char* is_short) noexcept nogil
cdef Py_ssize_t weight_changes(
    RowBlock rows, unsigned char* is_short, double* v, double* vu
) noexcept nogil

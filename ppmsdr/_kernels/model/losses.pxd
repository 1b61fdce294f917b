cdef struct Terms:
    # What one row asks of one machine: a target, and the weights of falling short or overshooting.
    double target
    double under
    double over


cdef struct Machine:
    # Rows with lower ≤ y < upper get the terms `inside`. `follows` is 1 to add y to the target.
    double lower
    double upper
    double follows
    Terms inside
    Terms outside


cdef struct Rows:
    # A block of rows as one machine sees it: f = intercept + scores.
    Machine machine
    Py_ssize_t count
    const double* y
    const double* scores
    double intercept
    # For a loss with a kink. Without multipliers, the value is that of the loss itself.
    const double* multipliers
    double stiffness


cdef struct Shape:
    void (*value)(Rows rows, double* out) noexcept nogil
    void (*derivatives)(Rows rows, double* pull, double* curvature) noexcept nogil
    void (*surrogate)(Rows rows, double floor, double* v, double* vu) noexcept nogil


cdef Shape shape_named(str name) except *
cdef void mark_short(Rows rows, unsigned char* is_short) noexcept nogil
cdef Py_ssize_t reweigh(Rows rows, unsigned char* is_short, double* v, double* vu) noexcept nogil

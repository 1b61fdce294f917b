cdef enum:
    OPERATIONS_PER_CHECK = 100_000_000  # They take a few hundredths of a second.


cdef int raise_if_interrupted() except -1 with gil


cdef inline int poll(double* work, double operations) except -1 nogil:
    """Add a rough count of operations to the counter `work`, and look for Ctrl-C when it is due."""
    work[0] += operations
    if work[0] < OPERATIONS_PER_CHECK:
        return 0
    work[0] = 0
    return raise_if_interrupted()

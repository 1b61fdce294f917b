cdef int check() except -1 with gil


cdef inline int poll(double* work, double operations) except -1 nogil:
    """Count arithmetic, and look for Ctrl-C after each few hundredths of a second of it."""
    work[0] += operations
    if work[0] < 1e8:
        return 0
    work[0] = 0
    return check()

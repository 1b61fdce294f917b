"""Lets Ctrl-C reach loops that run without the GIL, on any thread."""

import threading

from cpython.exc cimport PyErr_CheckSignals

# Signals go to the main thread only. So each job notes its batch here, and the caller lists
# the batches that it has given up.
current = threading.local()
abandoned = set()


cdef int check() except -1 with gil:
    PyErr_CheckSignals()
    require_wanted()
    return 0


def require_wanted():
    if getattr(current, "batch", None) in abandoned:
        raise InterruptedError("The caller no longer waits for this job.")

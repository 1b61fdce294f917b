"""Lets Ctrl-C reach loops that run without the GIL, on any thread."""

import threading

from cpython.exc cimport PyErr_CheckSignals

# Signals go to the main thread only. The job runner leaves its batch here for the other threads.
current = threading.local()


cdef int check() except -1 with gil:
    PyErr_CheckSignals()
    batch = getattr(current, "batch", None)
    if batch is not None and batch.abandoned:
        raise InterruptedError("The caller no longer waits for this job.")
    return 0

"""Lets Ctrl-C reach loops that run without the GIL, on any thread."""

import threading

from cpython.exc cimport PyErr_CheckSignals

# Signals go to the main thread only. So each job notes the name of its batch in `current.batch`,
# and the caller adds the names of the batches that it has given up to `abandoned`.
current = threading.local()
abandoned = set()


cdef int raise_if_interrupted() except -1 with gil:
    """Raise if a signal is pending, or if this thread's job has been given up."""
    PyErr_CheckSignals()
    require_wanted()
    return 0


def require_wanted():
    """Raise InterruptedError if the caller has given up the batch of this thread's job."""
    if getattr(current, "batch", None) in abandoned:
        raise InterruptedError("The caller no longer waits for this job.")

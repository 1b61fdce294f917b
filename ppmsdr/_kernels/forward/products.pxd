cdef int add_gram(
    const double[:, ::1] X, const Py_ssize_t* chosen, Py_ssize_t m, const double* weights,
    double* out,
) except -1 nogil

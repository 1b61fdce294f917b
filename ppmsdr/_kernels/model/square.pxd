cdef void add_square(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil

cdef enum:
    SINGLE_ROWS = 384  # in a panel of add_single_square


cdef bint has_tiles() noexcept nogil
cdef void add_square(
    int m, int count, double sign, double* columns, int stride, double* out
) noexcept nogil
cdef void add_single_square(
    int m, int count, const float* weights, const float* columns, double* out
) noexcept nogil
cdef void add_products(
    int m, const double* columns, int stride, int h, const double* values, int pitch, int count,
    double* out,
) noexcept nogil

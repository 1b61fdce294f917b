from ..common cimport blas_int

cdef enum:
    SINGLE_ROWS = 384  # in a panel of add_single_square


cdef bint has_tiles() noexcept nogil
cdef void add_square(
    blas_int m, blas_int count, double sign, double* columns, blas_int stride, double* out
) noexcept nogil
cdef void add_single_square(
    int m, int count, const float* weights, const float* columns, double* out
) noexcept nogil
cdef void add_products(
    blas_int m, const double* columns, blas_int stride, blas_int h, const double* values,
    blas_int pitch, int count, double* out,
) noexcept nogil

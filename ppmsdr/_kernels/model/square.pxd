from ..common cimport blas_int

cdef enum:
    SINGLE_ROWS = 384  # the length of the columns that `add_single_square` takes


cdef bint has_tiles() noexcept nogil
cdef void add_square(
    blas_int m, blas_int count, double sign, double* columns, blas_int stride, double* out
) noexcept nogil
cdef void add_single_square(
    int m, int count, const float* weights, const float* columns, double* out
) noexcept nogil
cdef void add_products(
    blas_int m, const double* columns, blas_int column_stride,
    blas_int h, const double* values, blas_int value_stride,
    int count, double* out,
) noexcept nogil

from .common cimport blas_int


cdef double factorise(
    blas_int size, const double* matrix, blas_int stride, double* root
) noexcept nogil

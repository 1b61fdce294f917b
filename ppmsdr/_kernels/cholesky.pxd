from .common cimport blas_int


cdef double factorise(
    blas_int size, const double* matrix, blas_int pitch, double* root
) noexcept nogil

# Inline helpers for all kernels: BLAS calls by value, and small loops.

from libc.math cimport fabs, sqrt
# "from scipy.linalg cimport" would parse all of LAPACK too, which takes a second for each kernel.
cimport scipy.linalg.cython_blas as blas

# setup.py writes this file, which defines blas_int.
include "blas_int.pxi"


cdef extern from "vectorised.h":
    # Cython has no syntax for C's attributes, so these two return types stand for void with one.
    ctypedef void vectorised "VECTORISED void"
    ctypedef void inlined "INLINED void"
    # An output that overlaps no other argument. Compilers test only a few pairs at run time.
    ctypedef double* unshared "double* __restrict"

cdef enum:
    SHORT_VECTOR = 16  # Up to this length, a loop ends before a call to BLAS has begun.
    MIRROR_BAND = 32  # So many rows of a matrix stay in the cache while they are transposed.


cdef inline double dot(blas_int n, const double* a, const double* b) noexcept nogil:
    """Return Σ a_i b_i."""
    cdef blas_int one = 1
    cdef blas_int i
    cdef double total = 0
    if n > SHORT_VECTOR:
        return blas.ddot(&n, <double*> a, &one, <double*> b, &one)
    for i in range(n):
        total += a[i] * b[i]
    return total


cdef inline void add_multiple(
    blas_int n, double factor, const double* a, double* out
) noexcept nogil:
    """Add factor·a to `out`."""
    cdef blas_int one = 1
    cdef blas_int i
    if n > SHORT_VECTOR:
        blas.daxpy(&n, &factor, <double*> a, &one, out, &one)
    else:
        for i in range(n):
            out[i] += factor * a[i]


cdef inline void add_dots(
    blas_int count, blas_int n, double factor, const double* vectors, blas_int stride,
    const double* a, double* out,
) noexcept nogil:
    """Add factor·(vectors[j] · a) to out[j], for `count` vectors of length n, `stride` apart."""
    cdef blas_int one = 1
    cdef double unit = 1
    blas.dgemv(
        "T", &n, &count, &factor, <double*> vectors, &stride, <double*> a, &one, &unit, out, &one
    )


cdef inline void add_combination(
    blas_int count, blas_int n, double factor, const double* vectors, blas_int stride,
    const double* a, double* out,
) noexcept nogil:
    """Add factor·Σ a[j] vectors[j] to `out`, for `count` vectors of length n, `stride` apart."""
    cdef blas_int one = 1
    cdef double unit = 1
    blas.dgemv(
        "N", &n, &count, &factor, <double*> vectors, &stride, <double*> a, &one, &unit, out, &one
    )


cdef inline void fill(Py_ssize_t n, double value, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = value


cdef inline void copy(Py_ssize_t n, const double* source, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = source[i]


cdef inline void scale(Py_ssize_t n, double factor, double* values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] *= factor


cdef inline void mirror(Py_ssize_t m, double* matrix) noexcept nogil:
    """Copy the upper triangle of an m × m matrix to the lower."""
    cdef Py_ssize_t start, i, j
    for start from 0 <= start < m by MIRROR_BAND:
        for i in range(start, m):
            for j in range(start, min(start + MIRROR_BAND, i)):
                matrix[i * m + j] = matrix[j * m + i]


cdef inline double norm(Py_ssize_t n, const double* a, Py_ssize_t stride) noexcept nogil:
    """Return the Euclidean norm of n entries that lie `stride` apart."""
    cdef Py_ssize_t i
    cdef double squares = 0
    for i in range(n):
        squares += a[i * stride] * a[i * stride]
    return sqrt(squares)


cdef inline double max_abs(Py_ssize_t n, const double* a) noexcept nogil:
    """Return max |a_i|, or NaN if any entry is NaN."""
    cdef Py_ssize_t i
    cdef double largest = 0
    for i in range(n):
        if a[i] != a[i]:
            return a[i]
        largest = max(largest, fabs(a[i]))
    return largest

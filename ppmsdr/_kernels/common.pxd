# Inline helpers for all kernels: BLAS calls by value, and small loops.

from libc.math cimport fabs, sqrt
# "from scipy.linalg cimport" would parse all of LAPACK too, which takes a second for each kernel.
cimport scipy.linalg.cython_blas as blas

# setup.py writes this file, which defines blas_int.
include "blas_int.pxi"


cdef extern from "vectorised.h":
    ctypedef void vectorised "VECTORISED void"
    ctypedef void absorbed "ABSORBED void"
    # An output that overlaps no other argument. Compilers test only a few pairs at run time.
    ctypedef double* unshared "double* __restrict"

cdef enum:
    SHORT = 16  # up to this length a loop ends before a call to BLAS has begun


cdef inline double dot(blas_int n, const double* a, const double* b) noexcept nogil:
    cdef blas_int one = 1, i
    cdef double total = 0
    if n > SHORT:
        return blas.ddot(&n, <double*> a, &one, <double*> b, &one)
    for i in range(n):
        total += a[i] * b[i]
    return total


cdef inline void add_multiple(
    blas_int n, double factor, const double* a, double* out
) noexcept nogil:
    cdef blas_int one = 1, i
    if n > SHORT:
        blas.daxpy(&n, &factor, <double*> a, &one, out, &one)
    else:
        for i in range(n):
            out[i] += factor * a[i]


cdef inline void add_dots(
    blas_int count, blas_int n, double factor, const double* vectors, blas_int stride,
    const double* a, double* out,
) noexcept nogil:
    """out[j] += factor * (vectors[j] · a), for `count` vectors of length n."""
    cdef blas_int one = 1
    cdef double keep = 1
    blas.dgemv(
        "T", &n, &count, &factor, <double*> vectors, &stride, <double*> a, &one, &keep, out, &one
    )


cdef inline void add_combination(
    blas_int count, blas_int n, double factor, const double* vectors, blas_int stride,
    const double* a, double* out,
) noexcept nogil:
    """out += factor * Σ a[j] vectors[j], for `count` vectors of length n."""
    cdef blas_int one = 1
    cdef double keep = 1
    blas.dgemv(
        "N", &n, &count, &factor, <double*> vectors, &stride, <double*> a, &one, &keep, out, &one
    )


cdef inline void fill(Py_ssize_t n, double value, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = value


cdef inline void copy(Py_ssize_t n, const double* a, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i]


cdef inline void mirror(Py_ssize_t m, double* square) noexcept nogil:
    """Copy the upper triangle to the lower, in bands that stay in the cache."""
    cdef Py_ssize_t band, i, j
    for band from 0 <= band < m by 32:
        for i in range(band, m):
            for j in range(band, min(band + 32, i)):
                square[i * m + j] = square[j * m + i]


cdef inline double norm(Py_ssize_t n, const double* a, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(n):
        total += a[i * stride] * a[i * stride]
    return sqrt(total)


cdef inline double largest(Py_ssize_t n, const double* a) noexcept nogil:
    """max |a|, which is NaN if any entry is."""
    cdef Py_ssize_t i
    cdef double best = 0
    for i in range(n):
        if a[i] != a[i]:
            return a[i]
        best = max(best, fabs(a[i]))
    return best

"""φ(A)b for a positive semidefinite A, without the eigenvectors of A."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, fabs, isfinite, sqrt
cimport scipy.linalg.cython_blas as blas

from ..common cimport (
    add_combination, add_dots, add_multiple, blas_int, copy, dot, fill, max_abs, vectorised,
)
from ..interrupt cimport poll

# The relative residual of A⁻¹b at which to stop. It bounds the error of the gentler φ too.
cdef double PRECISION = 1e-11
# An eigenvalue below this share of the largest is rounding, and contributes nothing.
cdef double NEGLIGIBLE = 1e-18


cdef struct Rotation:
    double cosine, sine
    Py_ssize_t row  # it mixes this row and the next


cdef vectorised next_term(
    Py_ssize_t n, const double* middle, const double* beside, double factor, const double* term,
    double* following, double* total,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        following[i] = factor * (
            beside[i - 1] * term[i - 1] + middle[i] * term[i] + beside[i] * term[i + 1]
        )
    for i in range(n):
        total[i] += following[i]


cdef Spectral spectral_named(str name) except *:
    return {"identity": IDENTITY, "inverse root": INVERSE_ROOT, "damped": DAMPED}[name]


cdef class Lanczos:
    """Work space for matrices of order m. Pages that a short run never touches cost no memory."""

    def __init__(self, int m, double ridge):
        self.m = m
        self.ridge = ridge
        self.basis = np.empty((m + 1, m))
        self.diagonal, self.beside, self.overlap = np.empty((3, m))
        self.terms = np.zeros((4, m + 2))
        # About two QR steps find an eigenvalue, which makes m² rotations in all.
        self.rotations = np.empty((2 * <Py_ssize_t> m * (m + 50), 3))

    cdef int apply(
        self, Spectral function, const double* matrix, const double* b, double* out
    ) except -1 nogil:
        """out = φ(matrix) b, from one triangle of the matrix. Overflow gives NaN."""
        cdef int m = self.m, size, i
        cdef double length = sqrt(dot(m, b, b))
        if function == IDENTITY or length == 0:
            copy(m, b, out)
            return 0
        for i in range(m):
            self.basis[0, i] = b[i] / length
        size = self.tridiagonalise(matrix)
        if size == 0:
            fill(m, NAN, out)
            return 0
        if not self.by_series(function, size):
            self.first_column(function, size)
        fill(m, 0, out)
        add_combination(size, m, length, &self.basis[0, 0], m, &self.overlap[0], out)
        return 0

    cdef int tridiagonalise(self, const double* matrix) except -1 nogil:
        """Extend the basis until it holds the answer. Return its size, or 0 after overflow."""
        cdef blas_int m = self.m, one = 1, size = 0, i
        cdef double unit = 1, zero = 0, alpha, beta = 0, pivot = 1, residual = 1, scale = 0
        cdef double* last
        cdef double* new
        for size in range(1, m + 1):
            last, new = &self.basis[size - 1, 0], &self.basis[size, 0]
            blas.dsymv("L", &m, &unit, <double*> matrix, &m, last, &one, &zero, new, &one)
            if size > 1:
                add_multiple(m, -beta, last - m, new)
            alpha = dot(m, last, new)
            add_multiple(m, -alpha, last, new)
            fill(size, 0, &self.overlap[0])
            add_dots(size, m, 1, &self.basis[0, 0], m, new, &self.overlap[0])
            add_combination(size, m, -1, &self.basis[0, 0], m, &self.overlap[0], new)
            pivot = alpha - beta * (beta / pivot)
            beta = sqrt(dot(m, new, new))
            if not isfinite(alpha + beta):
                return 0
            self.diagonal[size - 1], self.beside[size - 1] = alpha, beta
            scale = max(scale, alpha)
            residual *= beta / fabs(pivot)
            if residual <= PRECISION or beta <= 1e-15 * scale:
                break
            for i in range(m):
                new[i] *= 1 / beta
            poll(&self.work, 2.0 * m * m)
        return size

    cdef bint by_series(self, Spectral function, int size) noexcept nogil:
        """overlap = φ(T) e₁ from the binomial series, if T is near enough to a multiple of I."""
        cdef double* middle = &self.terms[0, 0]
        cdef double* beside = &self.terms[1, 1]
        cdef double* work = &self.terms[2, 0]
        cdef double* out = &self.overlap[0]
        cdef double low = INFINITY, high = 0, reach, centre, root, shrink
        cdef Py_ssize_t i, repeat
        for i in range(size):  # Gershgorin's bounds
            beside[i] = self.beside[i] * (i < size - 1)
            reach = beside[i - 1] + beside[i]
            low, high = min(low, self.diagonal[i] - reach), max(high, self.diagonal[i] + reach)
        centre = (max(low, 0.0) + high) / 2
        root = sqrt(centre)
        shrink = self.ridge / root if function == DAMPED else 0
        if not (high > 0 and low > -0.1 * high and shrink < 1e-4):
            return False
        for i in range(size):
            middle[i], beside[i] = self.diagonal[i] / centre - 1, beside[i] / centre
        fill(size, 0, out)
        out[0] = 1
        # The damped function is 1/(1 + ρ/√μ), which three steps of v ← e₁ − ρT^(−½)v reach.
        for repeat in range(3 if function == DAMPED else 1):
            if not binomial(size, middle, beside, 0.5 if function == ROOT else -0.5, out, work):
                return False
            for i in range(size):
                out[i] *= -shrink if function == DAMPED else root if function == ROOT else 1 / root
            out[0] += function == DAMPED
        return True

    cdef void first_column(self, Spectral function, int size) noexcept nogil:
        """overlap = φ(T) e₁ for the tridiagonal T = VΛVᵀ.

        LAPACK would form V. Here the rotations that make it up act on e₁, and are then undone.
        """
        cdef double* vector = &self.overlap[0]
        cdef double* values = &self.diagonal[0]
        cdef Rotation* rotations = <Rotation*> &self.rotations[0, 0]
        cdef Py_ssize_t count = diagonalise(
            size, values, &self.beside[0], rotations, self.rotations.shape[0]
        ), i
        cdef double floor = NEGLIGIBLE * max_abs(size, values), root
        fill(size, 0, vector)
        vector[0] = 1 if count >= 0 else NAN
        for i in range(count):
            rotate(rotations[i], 1, vector)
        for i in range(size):
            root = sqrt(values[i])
            if values[i] <= floor:
                vector[i] *= 0
            elif function == INVERSE_ROOT:
                vector[i] /= root
            else:
                vector[i] *= root / (root + self.ridge) if function == DAMPED else root
        for i in reversed(range(count)):
            rotate(rotations[i], -1, vector)


cdef bint binomial(
    int size, const double* middle, const double* beside, double power, double* vector, double* work
) noexcept nogil:
    """Multiply `vector` by (I + E)^power for a tridiagonal E. Return whether the series settled."""
    cdef double* term = work + 1
    cdef double* following = term + size + 2
    cdef Py_ssize_t k
    fill(2 * size + 4, 0, work)
    copy(size, vector, term)
    for k in range(1, 40 + 6 * size):  # beyond that, rotations are cheaper
        next_term(size, middle, beside, (power - k + 1) / k, term, following, vector)
        term, following = following, term
        if k % 4 == 0 and dot(size, term, term) < 1e-29:
            return True
    return False


cdef inline void rotate(Rotation rotation, double sense, double* vector) noexcept nogil:
    cdef double* pair = vector + rotation.row
    cdef double sine = sense * rotation.sine
    pair[0], pair[1] = (
        rotation.cosine * pair[0] + sine * pair[1], rotation.cosine * pair[1] - sine * pair[0]
    )


cdef Py_ssize_t diagonalise(
    int size, double* diagonal, double* beside, Rotation* rotations, Py_ssize_t room
) noexcept nogil:
    """Implicit QR steps with Wilkinson's shift. Return how many rotations they took, or −1."""
    cdef Py_ssize_t count = 0, first, last = size - 1, i
    cdef double unit = max_abs(size, diagonal) or 1, half, kept, bulge, length, c, s, moved
    for i in range(size):  # so that no square overflows
        diagonal[i] /= unit
        beside[i] /= unit
    while last > 0:
        first = last
        while first > 0 and fabs(beside[first - 1]) > 1e-30 + 0.5 * DBL_EPSILON * (
            fabs(diagonal[first - 1]) + fabs(diagonal[first])
        ):
            first -= 1
        if first == last:
            last -= 1
            continue
        if count + last - first > room:
            return -1
        half, bulge = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1]
        length = half + copysign(sqrt(half * half + bulge * bulge), half)
        kept, bulge = diagonal[first] - diagonal[last] + bulge * bulge / length, beside[first]
        for i in range(first, last):
            length = sqrt(kept * kept + bulge * bulge)
            c, s = (kept / length, bulge / length) if length > 0 else (1.0, 0.0)
            rotations[count] = Rotation(c, s, i)
            count += 1
            if i > first:
                beside[i - 1] = length
            moved = s * (diagonal[i + 1] - diagonal[i]) + 2 * c * beside[i]
            diagonal[i] += s * moved
            diagonal[i + 1] -= s * moved
            kept = beside[i] = c * moved - beside[i]
            if i + 1 < last:
                bulge = s * beside[i + 1]
                beside[i + 1] *= c
    for i in range(size):
        diagonal[i] *= unit
    return count

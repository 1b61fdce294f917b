"""φ(A)b for a positive semidefinite A, without the eigenvectors of A.

Lanczos's method builds an orthonormal basis U of b, Ab, A²b, …, in which T = UᵀAU is tridiagonal.
Once the basis is large enough, φ(A)b = ‖b‖·U φ(T) e₁.

φ acts on each eigenvalue μ. It is 1, √μ, 1/√μ, or the damped √μ/(√μ + ρ), where ρ is the `ridge`.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, copysign, fabs, isfinite, sqrt
cimport scipy.linalg.cython_blas as blas

from ..common cimport (
    add_combination, add_dots, add_multiple, blas_int, copy, dot, fill, max_abs, scale, vectorised,
)
from ..interrupt cimport poll

# The basis is complete at this relative residual of A⁻¹b, which bounds the error of each φ too.
cdef double MAX_RESIDUAL = 1e-11
# A new basis vector is mere rounding if its norm is below this share of T's largest entry.
cdef double NEGLIGIBLE_VECTOR = 1e-15
# An eigenvalue below this share of the largest is rounding, and contributes nothing.
cdef double NEGLIGIBLE_EIGENVALUE = 1e-18
# An entry of the scaled T counts as 0 below this, even between diagonal entries of 0.
cdef double NEGLIGIBLE_ENTRY = 1e-30
# A series for a vector of length about 1 ends with a term whose squared norm is below this.
cdef double NEGLIGIBLE_TERM = 1e-29
# Up to this ρ/√μ, three steps of the iteration for the damped function leave only rounding.
cdef double MAX_DAMPING = 1e-4


cdef struct Rotation:
    double cosine, sine
    Py_ssize_t row  # It mixes this row and the next.


cdef vectorised add_next_term(
    Py_ssize_t n, const double* diagonal, const double* off_diagonal, double factor,
    const double* term, double* next_term, double* total,
) noexcept nogil:
    """Set `next_term` to factor·E·term for a tridiagonal E, and add it to `total`.

    `off_diagonal` and `term` are read from −1 on, and must be padded with zeros.
    """
    cdef Py_ssize_t i
    for i in range(n):
        next_term[i] = factor * (
            off_diagonal[i - 1] * term[i - 1]
            + diagonal[i] * term[i]
            + off_diagonal[i] * term[i + 1]
        )
    for i in range(n):
        total[i] += next_term[i]


cdef Spectral spectral_named(str name) except *:
    return {"identity": IDENTITY, "inverse root": INVERSE_ROOT, "damped": DAMPED}[name]


cdef class Lanczos:
    """Work space for matrices of order m. Pages that a short run never touches cost no memory."""

    def __init__(self, int m, double ridge):
        self.m = m
        self.ridge = ridge
        self.basis = np.empty((m + 1, m))
        self.diagonal, self.off_diagonal, self.coefficients = np.empty((3, m))
        self.series_space = np.zeros((4, m + 2))
        # About two QR steps find an eigenvalue, which makes m² rotations in all.
        cdef Py_ssize_t max_rotations = 2 * <Py_ssize_t> m * (m + 50)
        self.rotation_space = np.empty((max_rotations, 3))  # Each row holds a Rotation.

    cdef int apply(
        self, Spectral function, const double* matrix, const double* b, double* out
    ) except -1 nogil:
        """Set `out` to φ(matrix) b, or to NaN after an overflow. The upper triangle is read."""
        cdef int m = self.m
        cdef double b_norm = sqrt(dot(m, b, b))
        cdef int size, i
        if function == IDENTITY or b_norm == 0:
            copy(m, b, out)
            return 0
        for i in range(m):
            self.basis[0, i] = b[i] / b_norm
        size = self.tridiagonalise(matrix)
        if size == 0:
            fill(m, NAN, out)
            return 0
        if not self.apply_by_series(function, size):
            self.apply_by_rotations(function, size)
        fill(m, 0, out)
        add_combination(size, m, b_norm, &self.basis[0, 0], m, &self.coefficients[0], out)
        return 0

    cdef int tridiagonalise(self, const double* matrix) except -1 nogil:
        """Extend the basis from its first vector until it holds the answer, and set T.

        Return the size of the basis, or 0 after an overflow.
        """
        cdef blas_int m = self.m
        cdef blas_int one = 1
        cdef double unit = 1
        cdef double zero = 0
        cdef double* basis = &self.basis[0, 0]
        cdef double* overlaps = &self.coefficients[0]
        cdef double* last
        cdef double* new
        cdef double alpha  # the newest diagonal entry of T
        cdef double beta = 0  # and the newest entry beside it
        cdef double largest_alpha = 0
        cdef double pivot = 1  # the last in Gauss's elimination of T
        cdef double residual = 1  # ‖b − Ax‖/‖b‖ for the x of conjugate gradients in this basis
        cdef blas_int size
        for size in range(1, m + 1):
            last = &self.basis[size - 1, 0]
            new = &self.basis[size, 0]
            blas.dsymv("L", &m, &unit, <double*> matrix, &m, last, &one, &zero, new, &one)
            if size > 1:
                add_multiple(m, -beta, &self.basis[size - 2, 0], new)
            alpha = dot(m, last, new)
            add_multiple(m, -alpha, last, new)
            # Rounding leaves parts along the earlier vectors, which are removed again.
            fill(size, 0, overlaps)
            add_dots(size, m, 1, basis, m, new, overlaps)
            add_combination(size, m, -1, basis, m, overlaps, new)

            pivot = alpha - beta * (beta / pivot)
            beta = sqrt(dot(m, new, new))
            if not isfinite(alpha + beta):
                return 0
            self.diagonal[size - 1] = alpha
            self.off_diagonal[size - 1] = beta
            largest_alpha = max(largest_alpha, alpha)
            residual *= beta / fabs(pivot)
            if residual <= MAX_RESIDUAL or beta <= NEGLIGIBLE_VECTOR * largest_alpha:
                return size
            scale(m, 1 / beta, new)
            poll(&self.work, 2.0 * m * m)
        return m

    cdef bint apply_by_series(self, Spectral function, int size) noexcept nogil:
        """Set `coefficients` to φ(T) e₁ by the binomial series, and return whether that worked.

        With T = c·(I + E) for a number c, a power T^a is c^a·Σ_k binom(a, k) E^k. That converges
        if the eigenvalues of E lie within ±1, and is quick if those of T are close together.
        """
        cdef double* diagonal = &self.series_space[0, 0]  # of T, and then of E
        cdef double* off_diagonal = &self.series_space[1, 1]  # The entry before it stays 0.
        cdef double* scratch = &self.series_space[2, 0]
        cdef double* out = &self.coefficients[0]
        cdef double low = INFINITY
        cdef double high = 0
        cdef double radius, c, root_c, damping, power
        cdef Py_ssize_t i, _
        copy(size, &self.diagonal[0], diagonal)
        copy(size - 1, &self.off_diagonal[0], off_diagonal)
        off_diagonal[size - 1] = 0

        # Gershgorin's discs hold the eigenvalues, and c is the middle of their range.
        for i in range(size):
            radius = off_diagonal[i - 1] + off_diagonal[i]
            low = min(low, diagonal[i] - radius)
            high = max(high, diagonal[i] + radius)
        c = (max(low, 0.0) + high) / 2
        root_c = sqrt(c)
        damping = self.ridge / root_c if function == DAMPED else 0
        # The discs are too wide as a rule, so the series is tried if they reach a little below 0.
        if not (high > 0 and low > -0.1 * high and damping < MAX_DAMPING):
            return False
        for i in range(size):
            diagonal[i] = diagonal[i] / c - 1
            off_diagonal[i] /= c

        fill(size, 0, out)
        out[0] = 1
        if function == DAMPED:
            # φ(μ) = 1/(1 + ρ/√μ), so φ(T)e₁ is the fixed point of v ← e₁ − ρT^(−½)v.
            for _ in range(3):
                if not multiply_by_power(size, diagonal, off_diagonal, -0.5, out, scratch):
                    return False
                scale(size, -damping, out)
                out[0] += 1
            return True
        power = 0.5 if function == ROOT else -0.5
        if not multiply_by_power(size, diagonal, off_diagonal, power, out, scratch):
            return False
        scale(size, root_c if function == ROOT else 1 / root_c, out)
        return True

    cdef void apply_by_rotations(self, Spectral function, int size) noexcept nogil:
        """Set `coefficients` to φ(T) e₁ = V φ(Λ) Vᵀe₁, or to NaN if T cannot be diagonalised.

        LAPACK would form V. Here the rotations that make it up act on e₁, and are then undone.
        """
        cdef double* out = &self.coefficients[0]
        cdef double* eigenvalues = &self.diagonal[0]
        cdef Rotation* rotations = <Rotation*> &self.rotation_space[0, 0]
        cdef Py_ssize_t n_rotations = diagonalise(
            size, eigenvalues, &self.off_diagonal[0], rotations, self.rotation_space.shape[0]
        )
        cdef double cutoff = NEGLIGIBLE_EIGENVALUE * max_abs(size, eigenvalues)
        cdef double root
        cdef Py_ssize_t i
        fill(size, 0, out)
        out[0] = 1 if n_rotations >= 0 else NAN
        for i in range(n_rotations):
            rotate(rotations[i], out, backwards=False)
        for i in range(size):
            root = sqrt(eigenvalues[i])
            if eigenvalues[i] <= cutoff:
                out[i] *= 0  # An assignment would hide a NaN.
            elif function == INVERSE_ROOT:
                out[i] /= root
            elif function == DAMPED:
                out[i] *= root / (root + self.ridge)
            else:
                out[i] *= root
        for i in reversed(range(n_rotations)):
            rotate(rotations[i], out, backwards=True)


cdef bint multiply_by_power(
    int size, const double* diagonal, const double* off_diagonal, double power, double* vector,
    double* scratch,
) noexcept nogil:
    """Multiply `vector` by (I + E)^power for a tridiagonal E. Return whether the series settled.

    `scratch` holds two terms of the series, each with a zero at either end.
    """
    cdef double* term = scratch + 1
    cdef double* next_term = term + size + 2
    cdef Py_ssize_t max_terms = 40 + 6 * size  # Beyond that, rotations are cheaper.
    cdef Py_ssize_t k
    fill(2 * (size + 2), 0, scratch)
    copy(size, vector, term)
    for k in range(1, max_terms):
        add_next_term(size, diagonal, off_diagonal, (power - k + 1) / k, term, next_term, vector)
        term, next_term = next_term, term
        if k % 4 == 0 and dot(size, term, term) < NEGLIGIBLE_TERM:  # The test is dear too.
            return True
    return False


cdef inline void rotate(Rotation rotation, double* vector, bint backwards) noexcept nogil:
    """Apply a rotation or its inverse to a vector."""
    cdef double sine = -rotation.sine if backwards else rotation.sine
    cdef double first = vector[rotation.row]
    cdef double second = vector[rotation.row + 1]
    vector[rotation.row] = rotation.cosine * first + sine * second
    vector[rotation.row + 1] = rotation.cosine * second - sine * first


cdef Py_ssize_t diagonalise(
    int size, double* diagonal, double* off_diagonal, Rotation* rotations, Py_ssize_t max_rotations
) noexcept nogil:
    """Replace the diagonal of a symmetric tridiagonal matrix by its eigenvalues, by QR steps.

    List the rotations that this takes. Return their number, or −1 if they do not fit the list.
    """
    cdef Py_ssize_t n_rotations = 0
    cdef Py_ssize_t last = size - 1
    cdef Py_ssize_t first, i
    # The matrix is scaled so that no square overflows.
    cdef double unit = max_abs(size, diagonal)
    if unit == 0:
        unit = 1
    for i in range(size):
        diagonal[i] /= unit
        off_diagonal[i] /= unit

    while last > 0:
        # Find the block that ends in row `last` and has no 0 beside its diagonal.
        first = last
        while first > 0 and couples_to_next(diagonal, off_diagonal, first - 1):
            first -= 1
        if first == last:
            last -= 1
            continue
        if n_rotations + last - first > max_rotations:
            return -1
        qr_step(first, last, diagonal, off_diagonal, rotations + n_rotations)
        n_rotations += last - first
    scale(size, unit, diagonal)
    return n_rotations


cdef inline bint couples_to_next(
    const double* diagonal, const double* off_diagonal, Py_ssize_t i
) noexcept nogil:
    """Return whether the entry between rows i and i + 1 is more than rounding."""
    cdef double neighbours = fabs(diagonal[i]) + fabs(diagonal[i + 1])
    return fabs(off_diagonal[i]) > NEGLIGIBLE_ENTRY + 0.5 * DBL_EPSILON * neighbours


cdef inline void qr_step(
    Py_ssize_t first, Py_ssize_t last, double* diagonal, double* off_diagonal, Rotation* rotations
) noexcept nogil:
    """Make one implicit QR step on the rows from `first` to `last`, and list its rotations."""
    # Wilkinson's shift is the eigenvalue of the last 2 × 2 block that is nearer to its last entry.
    # It equals diagonal[last] − corner²/divisor.
    cdef double half_gap = (diagonal[last - 1] - diagonal[last]) / 2
    cdef double corner = off_diagonal[last - 1]
    cdef double divisor = half_gap + copysign(sqrt(half_gap * half_gap + corner * corner), half_gap)
    # Each rotation turns (lead, bulge) into (length, 0). The first acts on the shifted matrix's
    # first column. It leaves a bulge outside the band, which the others chase down and out.
    cdef double lead = diagonal[first] - diagonal[last] + corner * corner / divisor
    cdef double bulge = off_diagonal[first]
    cdef double length, cosine, sine, transfer
    cdef Py_ssize_t i
    for i in range(first, last):
        length = sqrt(lead * lead + bulge * bulge)
        if length > 0:
            cosine = lead / length
            sine = bulge / length
        else:
            cosine = 1
            sine = 0
        rotations[i - first] = Rotation(cosine=cosine, sine=sine, row=i)
        if i > first:
            off_diagonal[i - 1] = length
        transfer = sine * (diagonal[i + 1] - diagonal[i]) + 2 * cosine * off_diagonal[i]
        diagonal[i] += sine * transfer
        diagonal[i + 1] -= sine * transfer
        off_diagonal[i] = cosine * transfer - off_diagonal[i]
        lead = off_diagonal[i]
        if i + 1 < last:
            bulge = sine * off_diagonal[i + 1]
            off_diagonal[i + 1] *= cosine

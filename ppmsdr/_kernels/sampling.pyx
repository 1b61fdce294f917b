"""R's `sample`, whose rejection loop cannot be written with arrays."""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

ctypedef uint32_t (*Draw)(void* state) noexcept nogil


def permute(int64_t[::1] pool, int64_t[::1] out, uintptr_t draw_address, uintptr_t state_address):
    """Empty `pool` into `out`, drawing from the `next_uint32` of a NumPy bit generator."""
    cdef Draw draw = <Draw> draw_address
    cdef Py_ssize_t i, left
    cdef int bits = 0, chunk
    cdef uint64_t index
    with nogil:
        while (<int64_t> 1 << bits) < pool.shape[0]:
            bits += 1
        for i in range(pool.shape[0]):
            left = pool.shape[0] - i
            if bits and (<int64_t> 1 << (bits - 1)) >= left:
                bits -= 1
            index = left
            while index >= <uint64_t> left:
                index = 0
                for chunk in range(bits // 16 + 1):
                    index = index << 16 | draw(<void*> state_address) >> 16
                index &= (<uint64_t> 1 << bits) - 1
            out[i] = pool[index]
            pool[index] = pool[left - 1]

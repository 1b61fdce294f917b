/* Run-time dispatch on x86-64, so that one wheel runs on every CPU and is fast on new ones.

   VECTORISED     The function is compiled once per CPU level, and the loader picks one. Define
                  it before its first use, or clang 14 drops its body in silence.
   AVX2           The function may use the vectors `doubles4` and `floats8`. Call it only if
                  cpu_lanes() is at least 4.
   AVX512         The function may use `doubles8` and `floats16`. Call it only if cpu_lanes() is 8.
   INLINED        The function is compiled into its callers, with their instructions.
   cpu_lanes()    The number of doubles in a vector of this CPU, or 1 without dispatch. */
#include <stdlib.h>

/* The kernels round by adding a large number, test for NaN, and must match R to the last digits. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(_M_FP_FAST) \
    || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "ppmsdr gives wrong numbers under fast-math. Remove -ffast-math, -Ofast and the like from CFLAGS."
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(PPMSDR_NO_DISPATCH) \
    && (__GNUC__ >= 12 || __clang_major__ >= 14)
#ifdef __clang__ /* Before version 18, clang has no names for the levels. */
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f,fma")))
#define INLINED __attribute__((always_inline))

static inline int cpu_lanes(void) {
    if (!__builtin_cpu_supports("fma")) return 1;
    if (__builtin_cpu_supports("avx512f")) return 8;
    if (__builtin_cpu_supports("avx2")) return 4;
    return 1;
}

/* These may start at any element of an ordinary array. */
typedef double doubles4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef double doubles8 __attribute__((vector_size(64), aligned(8), may_alias));
typedef float floats8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef float floats16 __attribute__((vector_size(64), aligned(4), may_alias));

#else /* Plain C. The vector types are stand-ins, for code that compiles but is never called. */
#define VECTORISED
#define AVX2
#define AVX512
#define INLINED
#define cpu_lanes() 1
typedef double doubles4;
typedef double doubles8;
typedef float floats8;
typedef float floats16;
#endif

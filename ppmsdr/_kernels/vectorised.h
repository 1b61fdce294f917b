/* Run-time dispatch on x86-64, so that one wheel runs on every CPU and is fast on new ones.

   VECTORISED     The function is compiled once per CPU level, and the loader picks one. Define
                  it before its first use, or clang 14 drops its body in silence.
   AVX2, AVX512   The function may use vectors of 4 or of 8 doubles, `lanes4` or `lanes8`, or of twice
                  as many floats. It may be called only if cpu_lanes() is at least that.
   ABSORBED       The function is compiled into its callers, with their instructions. */
#include <stdlib.h>

/* The kernels round by adding a large number, test for NaN, and must match R to the last digits. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(_M_FP_FAST) \
    || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "ppmsdr gives wrong numbers under fast-math. Remove -ffast-math, -Ofast and the like from CFLAGS."
#endif

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(PPMSDR_NO_DISPATCH) \
    && (__GNUC__ >= 12 || __clang_major__ >= 14)
#ifdef __clang__ /* which has no names for the levels before version 18 */
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f,fma")))
#define ABSORBED __attribute__((always_inline))
#define cpu_lanes() \
    (!__builtin_cpu_supports("fma") ? 1 \
     : __builtin_cpu_supports("avx512f") ? 8 : __builtin_cpu_supports("avx2") ? 4 : 1)
typedef double lanes4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef double lanes8 __attribute__((vector_size(64), aligned(8), may_alias));
typedef float singles8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef float singles16 __attribute__((vector_size(64), aligned(4), may_alias));
#else
#define VECTORISED
#define AVX2
#define AVX512
#define ABSORBED
#define cpu_lanes() 1
typedef double lanes4;
typedef double lanes8;
typedef float singles8;
typedef float singles16;
#endif

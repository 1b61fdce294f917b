/* Run-time dispatch on x86-64, so that one wheel runs on every CPU and is fast on new ones.

   VECTORISED     The function is compiled once per CPU level, and the loader picks one.
   AVX2, AVX512   The function may use vectors of 4 or of 8 doubles, `lanes4` or `lanes8`. It may be
                  called only if cpu_lanes() is at least that.
   ABSORBED       The function is compiled into its callers, with their instructions. */
#include <stdlib.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 \
    && !defined(PPMSDR_NO_DISPATCH)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f,fma")))
#define ABSORBED __attribute__((always_inline))
#define cpu_lanes() \
    (__builtin_cpu_supports("x86-64-v4") ? 8 : __builtin_cpu_supports("x86-64-v3") ? 4 : 1)
typedef double lanes4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef double lanes8 __attribute__((vector_size(64), aligned(8), may_alias));
#else
#define VECTORISED
#define AVX2
#define AVX512
#define ABSORBED
#define cpu_lanes() 1
typedef double lanes4;
typedef double lanes8;
#endif

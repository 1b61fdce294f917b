/* Run-time dispatch on x86-64, so that one wheel runs on every CPU and is fast on new ones.

   VECTORISED  The function is compiled once per CPU level, and the loader picks one.
   WIDE        The function uses AVX-512, in which `lanes` is LANES doubles. It may be called only
               if has_wide_vectors(). */
#include <stdlib.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 \
    && !defined(PPMSDR_NO_DISPATCH)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define WIDE __attribute__((target("arch=x86-64-v4")))
#define LANES 8
#define has_wide_vectors() (__builtin_cpu_supports("x86-64-v4") != 0)
typedef double lanes __attribute__((vector_size(64), aligned(8), may_alias));
#else
#define VECTORISED
#define WIDE
#define LANES 1
#define has_wide_vectors() 0
typedef double lanes;
#endif

/* A function that returns `vectorised` returns nothing, and is compiled once per x86-64 level.
   The loader picks the copy that suits the CPU, so one wheel runs on all of them. */
#include <stdlib.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

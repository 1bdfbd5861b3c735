#include "base/vectors.h"

#include <string.h>

#ifdef __aarch64__
const char *const vector_level_names[N_VECTOR_LEVELS] = {"plain", "neon", "avx512"};
#else
const char *const vector_level_names[N_VECTOR_LEVELS] = {"plain", "avx2", "avx512"};
#endif

bool vector_level_parse(VectorLevel *level, const char *name)
{
    for (*level = VECTORS_PLAIN; *level < N_VECTOR_LEVELS; ++*level)
        if (strcmp(name, vector_level_names[*level]) == 0)
            return true;
    *level = VECTORS_NEON;
    return strcmp(name, "neon") == 0 || strcmp(name, "avx2") == 0;
}

VectorLevel processor_vectors(void)
{
#ifdef __x86_64__
    /* Every processor with AVX2 and FMA has F16C, which clang 14 cannot ask about. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return VECTORS_PLAIN;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return VECTORS_AVX512;
    return VECTORS_AVX2;
#elif defined(__aarch64__)
    return VECTORS_NEON; /* Every arm64 processor has it. */
#else
    return VECTORS_PLAIN;
#endif
}

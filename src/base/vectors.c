#include "base/vectors.h"

const char *const vector_level_names[N_VECTOR_LEVELS] = {"plain", "avx2", "avx512"};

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
#else
    return VECTORS_PLAIN;
#endif
}

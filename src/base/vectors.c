#include "base/vectors.h"

#include <stdlib.h>
#include <string.h>

static const char *const level_names[] = {"plain", "avx2", "avx512"};
static VectorLevel level_limit = VECTORS_AVX512;

static VectorLevel processor_level(void)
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

VectorLevel vector_level(void)
{
    const VectorLevel level = processor_level();
    return MIN(level, level_limit);
}

const char *vector_level_name(VectorLevel level)
{
    return level_names[level];
}

void vector_set_limit(VectorLevel limit)
{
    level_limit = limit;
}

Status vector_limit_from_environment(Error *err)
{
    const char *name = getenv("PERIASTRON_VECTORS");
    if (!name || !*name)
        return STATUS_OK;
    for (size_t level = 0; level < COUNT_OF(level_names); level++) {
        if (strcmp(name, level_names[level]) == 0) {
            vector_set_limit((VectorLevel)level);
            return STATUS_OK;
        }
    }
    return fail(err, STATUS_BAD_VALUE, "PERIASTRON_VECTORS: '%s' is not plain, avx2 or avx512",
                name);
}

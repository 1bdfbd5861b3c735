#include "core_limits.h"

#include "base/inline.h"
#include "base/vectors.h"
#include "cli/console.h"
#include "os/clock.h"

#include <math.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { N_TRIES = 9, N_CHAINS = 12, N_ROUNDS = 1 << 18 };

/* Enough independent chains to keep every arithmetic unit busy. Returns the operations done. */
#define DEFINE_CHAINS(name, n_lanes, multiply_add)                                                 \
    static double name(void)                                                                       \
    {                                                                                              \
        typedef float Vec __attribute__((vector_size(4 * (n_lanes))));                             \
        volatile Vec kept = {1};                                                                   \
        const Vec factor = kept / 2;                                                               \
        Vec chains[N_CHAINS];                                                                      \
        UNROLL for (int chain = 0; chain < N_CHAINS; chain++) chains[chain] = kept;                \
        for (int round = 0; round < N_ROUNDS; round++) {                                           \
            UNROLL for (int chain = 0; chain < N_CHAINS; chain++) chains[chain] =                  \
                multiply_add(chains[chain], factor, factor);                                       \
        }                                                                                          \
        UNROLL for (int chain = 0; chain < N_CHAINS; chain++) kept = chains[chain];                \
        return (double)N_ROUNDS * N_CHAINS * (n_lanes);                                            \
    }

#define MULTIPLY_THEN_ADD(a, b, c) ((a) * (b) + (c))
DEFINE_CHAINS(plain_chains, 4, MULTIPLY_THEN_ADD)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) DEFINE_CHAINS(avx2_chains, 8, _mm256_fmadd_ps)
    __attribute__((target("avx512f")))
    DEFINE_CHAINS(avx512_chains, 16, _mm512_fmadd_ps) static double (*const chains_at[])(void) = {
        plain_chains, avx2_chains, avx512_chains};
#else
static double (*const chains_at[])(void) = {plain_chains};
#endif

double core_multiply_add_rate(void)
{
    double best = 0;
    for (int attempt = 0; attempt < N_TRIES; attempt++) {
        const double started_s = clock_process_cpu_s();
        const double n_operations = chains_at[console.vectors]();
        best = fmax(best, n_operations / (clock_process_cpu_s() - started_s));
    }
    return best;
}

double core_read_rate(const void *memory, size_t n_bytes)
{
    double best = 0;
    for (int attempt = 0; attempt < N_TRIES; attempt++) {
        const double started_s = clock_process_cpu_s();
        for (size_t line = 0; line < n_bytes; line += 64)
            (void)((const volatile char *)memory)[line];
        best = fmax(best, (double)n_bytes / (clock_process_cpu_s() - started_s));
    }
    return best;
}

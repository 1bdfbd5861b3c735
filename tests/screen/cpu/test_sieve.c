#include "base/vectors.h"
#include "check.h"
#include "screen/cpu/sieve.h"

enum { N_BLOCKS = 600, N_BINS = N_BLOCKS * SIEVE_BLOCK + 64 };

static uint32_t expected_bits(const double *steps, const unsigned limits[N_LEVELS], uint32_t block)
{
    uint32_t bits = 0;
    for (uint32_t j = 0; j < SIEVE_BLOCK; j++) {
        double sums[N_LEVELS];
        harmonic_sums(sums, steps, block * SIEVE_BLOCK + j);
        for (unsigned level = 0; level < N_LEVELS; level++)
            if (limits[level] != SIEVE_OFF && sums[level] >= limits[level])
                bits |= 1U << j;
    }
    return bits;
}

static void check_sieve(Sieve sieve)
{
    static const unsigned limit_sets[][N_LEVELS] = {
        {40, 55, 80, 110, 160},
        {SIEVE_OFF, SIEVE_OFF, SIEVE_OFF, SIEVE_OFF, 130},
        {255, SIEVE_OFF, 255, SIEVE_OFF, 255},
        {SIEVE_OFF, 1, SIEVE_OFF, SIEVE_OFF, SIEVE_OFF},
    };
    uint8_t *steps = test_memory(N_BINS, 1);
    double *wide_steps = test_memory(N_BINS, sizeof *wide_steps);
    for (size_t bin = 0; bin < N_BINS; bin++)
        wide_steps[bin] = steps[bin] =
            test_random() % 3000 == 0 ? 255 : (uint8_t)(-5 * log(test_uniform(1e-9, 1)));
    for (size_t set = 0; set < COUNT_OF(limit_sets); set++) {
        uint32_t n_passed = 0;
        for (uint32_t block = 0; block < N_BLOCKS; block++) {
            uint32_t passed;
            const uint32_t found = sieve(steps, limit_sets[set], block, N_BLOCKS, &passed);
            for (; block < found; block++)
                CHECK(expected_bits(wide_steps, limit_sets[set], block) == 0);
            if (found < N_BLOCKS) {
                CHECK(passed != 0 && passed == expected_bits(wide_steps, limit_sets[set], found));
                n_passed++;
            }
        }
        CHECK(n_passed > 0);
    }
}

TEST(cpu_sieve_passes_exactly_the_sums_at_their_limits)
{
    check_sieve(sieve_plain);
#ifdef __x86_64__
    if (processor_vectors() >= VECTORS_AVX2)
        check_sieve(sieve_avx2);
#elif defined(__aarch64__)
    check_sieve(sieve_neon);
#endif
}

#include "screen/cpu/sieve.h"

#include <string.h>

/* Sixteen indices at once, which the compiler turns into the shuffles that the processor has. */
typedef uint8_t Bytes16 __attribute__((vector_size(16)));

#define TERM(l)                                                                                    \
    __builtin_shufflevector(load(steps + sixteen * (l)), (Bytes16){0}, FOUR_BINS(0, l),            \
                            FOUR_BINS(4, l), FOUR_BINS(8, l), FOUR_BINS(12, l))

static Bytes16 load(const uint8_t *bytes)
{
    Bytes16 vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

static Bytes16 add(Bytes16 a, Bytes16 b)
{
    const Bytes16 sum = a + b;
    return sum | (Bytes16)(sum < a);
}

static Bytes16 add4(Bytes16 a, Bytes16 b, Bytes16 c, Bytes16 d)
{
    return add(add(a, b), add(c, d));
}

static uint32_t sieve_sixteen(const uint8_t *steps, const unsigned limits[N_LEVELS], size_t sixteen)
{
    Bytes16 sums[N_LEVELS], passed = {0};
    sums[0] = TERM(16);
    sums[1] = add(sums[0], TERM(8));
    sums[2] = add(sums[1], add(TERM(12), TERM(4)));
    sums[3] = add(sums[2], add4(TERM(14), TERM(10), TERM(6), TERM(2)));
    sums[4] = add(sums[3], add(add4(TERM(15), TERM(13), TERM(11), TERM(9)),
                               add4(TERM(7), TERM(5), TERM(3), TERM(1))));
    for (unsigned level = 0; level < N_LEVELS; level++)
        if (limits[level] != SIEVE_OFF)
            passed |= (Bytes16)(sums[level] >= (uint8_t)limits[level]);
    uint64_t halves[2];
    memcpy(halves, &passed, sizeof halves);
    uint32_t bits = 0;
    for (unsigned j = 0; (halves[0] | halves[1]) && j < 16; j++)
        bits |= (passed[j] & 1U) << j;
    return bits;
}

uint32_t sieve_plain(const uint8_t *steps, const unsigned limits[N_LEVELS], uint32_t block,
                     uint32_t end_block, uint32_t *passed)
{
    for (; block < end_block; block++) {
        *passed = 0;
        for (unsigned half = 0; half < 2; half++)
            *passed |= sieve_sixteen(steps, limits, 2 * (size_t)block + half) << 16 * half;
        if (*passed)
            break;
    }
    return block;
}

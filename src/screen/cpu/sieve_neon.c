#include "screen/cpu/sieve.h"

#include "base/inline.h"

#include <arm_neon.h>

/* One harmonic of sixteen indices. */
INLINE uint8x16_t term(const uint8_t *steps, size_t sixteen, int l)
{
    const uint8x16_t bins = {FOUR_BINS(0, l), FOUR_BINS(4, l), FOUR_BINS(8, l), FOUR_BINS(12, l)};
    const uint8x16_t bytes = vld1q_u8(steps + sixteen * (size_t)l);
    return l == 16 ? bytes : vqtbl1q_u8(bytes, bins);
}

/* Not zero for each index that passes. Level n adds the odd multiples of 16 / 2^n. */
INLINE uint8x16_t excess_of(const uint8_t *steps, size_t sixteen, const uint8x16_t below[N_LEVELS])
{
    uint8x16_t sum = term(steps, sixteen, 16), excess = vqsubq_u8(sum, below[0]);
    UNROLL
    for (int level = 1; level < N_LEVELS; level++) {
        UNROLL
        for (int odd = 1; odd < 16; odd += 2)
            if (odd < 1 << level)
                sum = vqaddq_u8(sum, term(steps, sixteen, odd * (16 >> level)));
        excess |= vqsubq_u8(sum, below[level]);
    }
    return excess;
}

static uint32_t bits_of(uint8x16_t excess)
{
    const uint8x16_t places = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t bits = vtstq_u8(excess, excess) & places;
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

uint32_t sieve_neon(const uint8_t *steps, const unsigned limits[N_LEVELS], uint32_t block,
                    uint32_t end_block, uint32_t *passed)
{
    /* A saturating subtraction leaves something only of a sum that reaches the limit. */
    uint8x16_t below[N_LEVELS];
    for (unsigned level = 0; level < N_LEVELS; level++) {
        if (limits[level] == 0) {
            *passed = UINT32_MAX;
            return block;
        }
        below[level] = vdupq_n_u8((uint8_t)(limits[level] - 1));
    }
    for (; block < end_block; block++) {
        const uint8x16_t low = excess_of(steps, 2 * (size_t)block, below);
        const uint8x16_t high = excess_of(steps, 2 * (size_t)block + 1, below);
        if (vmaxvq_u32((uint32x4_t)(low | high)) != 0) {
            *passed = bits_of(low) | bits_of(high) << 16;
            break;
        }
    }
    return block;
}

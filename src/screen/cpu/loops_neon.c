/* The loops at four lanes, with fused products and float16. loops_plain.c says what each definition
 * means. */
#include "screen/cpu/loops.h"

#include <arm_neon.h>

/* NEON has no fused 2 a - b, without which the fused butterfly saves nothing. */
enum { LANES = 4, HAS_FMA = 0, HAS_HALF = 1, LOOKAHEAD_LINES = 1 };

typedef float Vec __attribute__((vector_size(16), may_alias));

INLINE Vec broadcast(float value)
{
    return vdupq_n_f32(value);
}

INLINE Vec in_register(Vec value)
{
    return value;
}

INLINE Vec add_product(Vec a, Vec b, Vec c)
{
    return vfmaq_f32(a, b, c);
}

INLINE Vec subtract_product(Vec a, Vec b, Vec c)
{
    return vfmsq_f32(a, b, c);
}

INLINE Vec twice_less(Vec a, Vec b)
{
    return a + a - b;
}

INLINE Vec larger_bits(Vec a, Vec b)
{
    return (Vec)vmaxq_u32((uint32x4_t)a, (uint32x4_t)b);
}

INLINE Vec load_stored(const char *in, size_t sample_bytes)
{
    if (sample_bytes == 2)
        return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)in)));
    return (Vec)vld1q_u8((const uint8_t *)in);
}

INLINE void store_stored(char *out, Vec values, size_t sample_bytes)
{
    if (sample_bytes == 2)
        vst1_u8((uint8_t *)out, vreinterpret_u8_f16(vcvt_f16_f32(values)));
    else
        vst1q_u8((uint8_t *)out, (uint8x16_t)values);
}

INLINE void stream(Vec *out, Vec values)
{
    *out = values;
}

INLINE void finish_streaming(void)
{
}

INLINE void transpose_floats(Vec *x)
{
    const float32x4x2_t upper = vtrnq_f32(x[0], x[2]), lower = vtrnq_f32(x[4], x[6]);
    UNROLL
    for (size_t j = 0; j < 2; j++) {
        x[2 * j] = (Vec)vtrn1q_u64((uint64x2_t)upper.val[j], (uint64x2_t)lower.val[j]);
        x[2 * j + 4] = (Vec)vtrn2q_u64((uint64x2_t)upper.val[j], (uint64x2_t)lower.val[j]);
    }
}

INLINE void transpose_halves(Vec *x)
{
    const uint16x8x2_t upper = vtrnq_u16((uint16x8_t)x[0], (uint16x8_t)x[1]);
    const uint16x8x2_t lower = vtrnq_u16((uint16x8_t)x[2], (uint16x8_t)x[3]);
    UNROLL
    for (size_t j = 0; j < 2; j++) {
        x[j] = (Vec)vtrn1q_u32((uint32x4_t)upper.val[j], (uint32x4_t)lower.val[j]);
        x[j + 2] = (Vec)vtrn2q_u32((uint32x4_t)upper.val[j], (uint32x4_t)lower.val[j]);
    }
}

INLINE void store_steps(uint8_t *out, const Vec steps[4])
{
    uint16x8_t counts[4];
    UNROLL
    for (size_t j = 0; j < 4; j++) /* This minimum takes a number over a NaN. */
        counts[j] = (uint16x8_t)vcvtq_u32_f32(vminnmq_f32(steps[j], broadcast(MAX_STEPS)));
    vst1q_u8(out, vuzp1q_u8((uint8x16_t)vuzp1q_u16(counts[0], counts[1]),
                            (uint8x16_t)vuzp1q_u16(counts[2], counts[3])));
}

INLINE void reverse_lanes_of_bytes(uint8_t *out, const uint8_t *in)
{
    uint32_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    bytes = __builtin_bswap32(bytes);
    memcpy(out, &bytes, sizeof bytes);
}

#include "screen/cpu/column_pass.h"
#include "screen/cpu/row_pass.h"

const Loops loops_neon = {LANES, true, transform_columns, transform_rows};

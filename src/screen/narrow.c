#include "screen/narrow.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint16_t nearest_half(float value)
{
    const float size = fabsf(value);
    const uint32_t bits = bits_of(size);
    const uint32_t normal = (bits - (112U << 23) + 0xFFFU + (bits >> 13 & 1)) >> 13;
    /* Next to one half, float32's last place is float16's smallest step. */
    const uint32_t subnormal = bits_of(size + 0.5F) - bits_of(0.5F);
    return (uint16_t)((bits_of(value) >> 16 & 0x8000) | (size < 0x1p-14F ? subnormal : normal));
}

void narrow_to_half_plain(void *out, const double *in, size_t count, double scale)
{
    for (size_t j = 0; j < count; j++)
        ((uint16_t *)out)[j] = nearest_half((float)(in[j] * scale));
}

void narrow_to_float(void *out, const double *in, size_t count, double scale)
{
    for (size_t j = 0; j < count; j++)
        ((float *)out)[j] = (float)(in[j] * scale);
}

Narrow *narrow_for(Precision precision, VectorLevel vectors)
{
    if (precision == PRECISION_FINE)
        return narrow_to_float;
    return FOR_VECTORS(vectors, PLAIN_OR_NEON(vectors, narrow_to_half_plain, narrow_to_half_neon),
                       narrow_to_half_avx2, narrow_to_half_avx2);
}

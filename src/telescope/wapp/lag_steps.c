#include "telescope/wapp/lag_steps.h"

#include <string.h>

static uint32_t count_at(const uint8_t *counts, size_t index, unsigned lag_bytes)
{
    if (lag_bytes == 1)
        return counts[index];
    if (lag_bytes == 2)
        return (uint32_t)(counts[2 * index] | counts[2 * index + 1] << 8);
    uint32_t count;
    memcpy(&count, counts + 4 * index, sizeof count);
    return count;
}

static void correct(float *lags, const uint8_t *counts, size_t n, const LagCorrection *correction)
{
    const LagCorrection c = *correction;
    for (size_t j = 0; j < n; j++) {
        const int32_t excess = (int32_t)(count_at(counts, j, c.lag_bytes) - c.whole_bias);
        const float ratio = ((float)excess - c.bias_fraction) * c.scale;
        const float u = MAX(MIN(ratio, 1.0f), -1.0f), place = u * u * CURVE_PIECES;
        const int piece = MIN((int)place, CURVE_PIECES - 1);
        const float x = place - (float)piece;
        const float(*term)[CURVE_PIECES] = c.curve.term;
        lags[j] +=
            u * (term[0][piece] + x * (term[1][piece] + x * (term[2][piece] + x * term[3][piece])));
    }
}

static void twist(float *bins, const float *lags, size_t n, const LagTwiddles *twiddles)
{
    for (size_t j = 0; j <= n / 2; j++) {
        const float near = lags[j], far = lags[n - j];
        bins[2 * j] = near * twiddles->near[2 * j] + far * twiddles->far[2 * j];
        bins[2 * j + 1] = near * twiddles->near[2 * j + 1] + far * twiddles->far[2 * j + 1];
    }
}

static void interleave(float *spectrum, const float *permuted, size_t n)
{
    for (size_t k = 0; k < n / 2; k++) {
        spectrum[2 * k] = permuted[k];
        spectrum[2 * k + 1] = permuted[n - 1 - k];
    }
    if (n % 2 != 0)
        spectrum[n - 1] = permuted[n / 2];
}

const LagSteps lag_steps_plain = {correct, twist, interleave};

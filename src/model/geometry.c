#include "model/geometry.h"

#include <math.h>

static uint32_t nearest_bin(double position, uint32_t limit)
{
    return (uint32_t)fmin(floor(position + 0.5), limit);
}

Status geometry_init(Geometry *geometry, const SearchSettings *settings, uint32_t n_samples,
                     double sample_time_s, Error *err)
{
    /* float32 cannot hold every N past 2^24, and the padded series is never the shorter. */
    const uint32_t wanted =
        settings->padded_length
            ? settings->padded_length
            : nearest_bin((float)settings->padding * (float)n_samples, 1U << 31);
    const uint32_t padded_length = MAX(wanted, n_samples);
    const uint32_t n_bins = padded_length / 2 + 1;
    if (settings->box > n_bins)
        return fail(err, STATUS_BAD_VALUE, "--box: %u is more than the spectrum's %u bins",
                    settings->box, n_bins);
    const uint32_t edge = (settings->box + 1) / 2;
    const double duration_s = padded_length * sample_time_s;
    /* Volatile, because gcc 12 has been seen to drop a rounding to float and back. */
    const volatile float f0_hz = (float)settings->f0_hz, rounded_duration_s = (float)duration_s;
    const volatile float top = f0_hz * rounded_duration_s;
    *geometry = (Geometry){
        .n_samples = n_samples,
        .padded_length = padded_length,
        .n_bins = n_bins,
        .edge = edge,
        .top = nearest_bin(top, n_bins - edge),
        .end = nearest_bin(16.0 * f0_hz * rounded_duration_s, n_bins - edge),
        .sample_time_s = sample_time_s,
        .padded_duration_s = duration_s,
    };
    return STATUS_OK;
}

bool geometries_are_equal(const Geometry *a, const Geometry *b)
{
    return a->n_samples == b->n_samples && a->padded_length == b->padded_length &&
           a->edge == b->edge && a->top == b->top && a->end == b->end &&
           a->sample_time_s == b->sample_time_s;
}

bool length_is_tuned(uint32_t length)
{
    const uint32_t power = length % 3 == 0 ? length / 3 : length;
    return power > 0 && (power & (power - 1)) == 0;
}

uint32_t next_tuned_length(uint32_t length)
{
    uint32_t power = 1;
    while (power < length)
        power *= 2;
    return power >= 4 && power / 4 * 3 >= length ? power / 4 * 3 : power;
}

#include "telescope/workunit/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

Quantiser workunit_quantiser(unsigned bits)
{
    /* 16 levels lose least at a third of a sigma each. Zero has a level of its own, so that masked
     * stretches add no offset, and the spare level is on the side of the pulses. */
    return bits == 4 ? (Quantiser){3, 7, 0, 15} : (Quantiser){8, 0, -128, 127};
}

/* The standard deviation of the stored values, for Gaussian noise. */
static double stored_sigma(const Quantiser *quantiser)
{
    double mean = 0, square = 0, below = 0;
    for (int level = (int)quantiser->lowest; level <= (int)quantiser->highest; level++) {
        const double upper_edge = (level + 0.5 - quantiser->zero) / quantiser->levels_per_sigma;
        const double up_to = level == (int)quantiser->highest ? 1 : erfc(-upper_edge / sqrt(2)) / 2;
        mean += (up_to - below) * level;
        square += (up_to - below) * level * level;
        below = up_to;
    }
    return sqrt(square - mean * mean);
}

static void set_galactic_position(WorkunitHeader *header, const Observation *origin)
{
    /* The galactic north pole in J2000, and the galactic longitude of the celestial pole. */
    const double degree = PI / 180, pole_ra_deg = 192.85948, pole_dec = 27.12825 * degree;
    const double celestial_pole_l_deg = 122.93192;
    const double ra = (origin->ra_deg - pole_ra_deg) * degree, dec = origin->dec_deg * degree;
    const double x = sin(dec) * cos(pole_dec) - cos(dec) * sin(pole_dec) * cos(ra);
    const double y = cos(dec) * sin(ra);
    const double z = sin(dec) * sin(pole_dec) + cos(dec) * cos(pole_dec) * cos(ra);
    header->galactic_l_deg = fmod(celestial_pole_l_deg - atan2(y, x) / degree + 360, 360);
    header->galactic_b_deg = atan2(z, hypot(x, y)) / degree;
}

Status workunit_describe(WorkunitHeader *header, const Observation *origin, double dm,
                         unsigned bits, Error *err)
{
    if (origin->n_samples > MAX_SAMPLES)
        return fail(err, STATUS_BAD_VALUE,
                    "%" PRIu64 " samples are more than the %d that a work unit holds",
                    origin->n_samples, MAX_SAMPLES);
    if (origin->sample_time_s < MIN_SAMPLE_TIME_S || origin->sample_time_s > MAX_SAMPLE_TIME_S)
        return fail(err, STATUS_BAD_VALUE, "a work unit cannot have a sample time of %g s",
                    origin->sample_time_s);
    const Quantiser quantiser = workunit_quantiser(bits);
    /* At 4 bits an odd last sample is not stored, and would read back as a deep dip. */
    const uint32_t n_samples = (uint32_t)(origin->n_samples - (bits == 4 && origin->n_samples > 1) *
                                                                  origin->n_samples % 2);
    *header = (WorkunitHeader){
        .sample_time_us = origin->sample_time_s * 1e6,
        .duration_s = n_samples * origin->sample_time_s,
        .start_mjd = mjd_to_days(origin->start),
        .centre_frequency_mhz =
            (origin->channel_mhz[0] + origin->channel_mhz[origin->n_channels - 1]) / 2,
        .channel_width_mhz = origin->channel_width_mhz,
        .ra_hhmmss = sexagesimal_pack(origin->ra_deg / 15),
        .dec_ddmmss = sexagesimal_pack(origin->dec_deg),
        .dm_pc_cm3 = dm,
        .scale = stored_sigma(&quantiser),
        .n_samples = n_samples,
        .n_channels = (uint16_t)MIN(origin->n_channels, UINT16_MAX),
        .n_ifs = 1,
    };
    if (origin->ra_deg != 0 || origin->dec_deg != 0)
        set_galactic_position(header, origin);
    snprintf(header->source_name, sizeof header->source_name, "%s", origin->source);
    return STATUS_OK;
}

double sum_of_squares(const float *samples, size_t count)
{
    /* Short runs in float32, in lanes that compilers turn into vectors. */
    enum { LANES = 32, RUN = 32 * LANES };
    double total = 0;
    size_t t = 0;
    for (; t + RUN <= count; t += RUN) {
        float sums[LANES] = {0};
        for (const float *step = samples + t; step < samples + t + RUN; step += LANES) {
#pragma GCC unroll 8
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += step[lane] * step[lane];
        }
        for (size_t lane = 0; lane < LANES; lane++)
            total += sums[lane];
    }
    for (; t < count; t++)
        total += (double)samples[t] * samples[t];
    return total;
}

static inline int level_of(float sample, const Quantiser *quantiser)
{
    const float level = sample * quantiser->levels_per_sigma + quantiser->zero;
    const float capped = MIN(level, quantiser->highest);
    return (int)lrintf(MAX(capped, quantiser->lowest));
}

void pack_samples_plain(uint8_t *restrict bytes, const float *restrict samples, size_t count,
                        unsigned bits, const Quantiser *quantiser)
{
    if (bits == 8) {
        for (size_t t = 0; t < count; t++)
            bytes[t] = (uint8_t)level_of(samples[t], quantiser);
        return;
    }
    for (size_t t = 0; t < count; t += 2)
        bytes[t / 2] =
            (uint8_t)(level_of(samples[t], quantiser) << 4 | level_of(samples[t + 1], quantiser));
}

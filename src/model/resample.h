#ifndef PERIASTRON_MODEL_RESAMPLE_H
#define PERIASTRON_MODEL_RESAMPLE_H

#include "model/geometry.h"
#include "model/series.h"

/* Undoing an orbit's delay, so that a pulsar in that orbit has a steady period. Every rounding is
 * part of the definition in docs/search.md: a fast path must give these very indices. */

enum {
    SINE_TABLE_STEPS = 64,
    /* Past this length float32 cannot count samples, so the delay is rounded on its own. */
    MAX_FLOAT_POSITION_SAMPLES = 1 << 24,
};

typedef struct {
    float sine, cosine;
} SineEntry;

extern const SineEntry sine_table[SINE_TABLE_STEPS + 1];

/* One template, made ready for one series. */
typedef struct {
    float radius_lt_s, omega_rad_per_s, phase_rad;
    float sample_time_s, rate_hz;
    float first_delay;  /* s0, in samples. */
    uint32_t n_samples; /* N */
    uint32_t n_valid;   /* L: outputs from here on hold the mean of those before. */
} Resampler;

/* False for an orbit at or above the speed of light, which no function here accepts. */
bool template_is_physical(const Template *orbit);

/* Takes a fraction of a microsecond for usual orbits. */
Resampler resampler_make(const Template *orbit, const Geometry *geometry);

/* In samples. */
float resampler_delay(const Resampler *resampler, uint32_t i);

/* A bound, in samples, on how far resampler_delay() strays from the sinusoid it stands for. */
double resampler_delay_error(const Resampler *resampler);

/* The input sample that output i < n_valid copies. */
uint32_t resampler_source(const Resampler *resampler, uint32_t i);

/* Writes n_out >= n_valid outputs less their mean, which changes only bin 0 of the spectrum and
 * turns the padding into zeros. The plain twin of every engine's first stage. */
void resample_centred(double *restrict out, uint32_t n_out, const double *restrict in,
                      const Resampler *resampler);

#endif

#ifndef PERIASTRON_MODEL_RESAMPLE_H
#define PERIASTRON_MODEL_RESAMPLE_H

#include "model/delay.h"
#include "model/geometry.h"
#include "model/kepler_path.h"

#include <math.h>

/* BRP4's recipe for undoing a circular orbit, so that a pulsar in it has a steady period. Its
 * "delay" is the lead of model/delay.h, in samples and less that at the start. Every rounding is
 * part of the definition in docs/search.md: a fast path must give these very indices. */

#define TURN_RAD 6.283185F

enum {
    SINE_TABLE_STEPS = 64,
    /* Past this length float32 cannot count samples, so the delay is rounded on its own. */
    MAX_FLOAT_POSITION_SAMPLES = 1 << 24,
};

typedef struct {
    float sine, cosine;
} SineEntry;

extern const SineEntry sine_table[SINE_TABLE_STEPS + 1];

/* One template, made ready for one series. An eccentric one has a path in place of the floats. */
struct Resampler {
    float radius_lt_s, omega_rad_per_s, phase_rad;
    float sample_time_s, rate_hz;
    float first_delay;  /* s0, in samples. */
    uint32_t n_samples; /* N */
    uint32_t n_valid;   /* L: outputs from here on hold the mean of those before. */
    DelayKind kind;
    KeplerPath path;
};

/* By the recipe of the orbit's model, for an orbit slower than light. Takes a fraction of a
 * microsecond for usual ones. */
Resampler resampler_make(const Template *orbit, const Geometry *geometry);

/* The circular recipe at one output. */
typedef struct {
    float whole_turns;
    int step;        /* Of the sine table. */
    float rest_rad;  /* From that step to the angle. */
    float delay;     /* In samples. */
    double position; /* In the input, which it may lie outside. */
    uint32_t source;
} ResamplerProbe;

/* floorf() is a library call on the oldest processors. */
static inline float round_down(float value)
{
    if (!(fabsf(value) < 0x1p23F))
        return value;
    const float whole = (float)(int32_t)value;
    return whole > value ? whole - 1 : whole;
}

static inline float resampler_turns(const Resampler *resampler, int32_t i)
{
    const float time_s = (float)i * resampler->sample_time_s;
    return (1.0F / TURN_RAD) * (resampler->omega_rad_per_s * time_s + resampler->phase_rad);
}

static inline float sine_rest_rad(float fraction, int step)
{
    return TURN_RAD * (fraction - (float)step / SINE_TABLE_STEPS);
}

static inline float resampler_delay_near(const Resampler *resampler, SineEntry at, float rest_rad)
{
    const float sine = (at.sine + rest_rad * at.cosine) - (rest_rad * (0.5F * rest_rad)) * at.sine;
    return resampler->radius_lt_s * sine * resampler->rate_hz - resampler->first_delay;
}

static inline __attribute__((always_inline)) ResamplerProbe
resampler_probe(const Resampler *resampler, uint32_t i)
{
    const float turns = resampler_turns(resampler, (int32_t)i);
    const float whole_turns = round_down(turns), fraction = turns - whole_turns;
    const int step = (int)(fraction * SINE_TABLE_STEPS + 0.5F);
    const float rest_rad = sine_rest_rad(fraction, step);
    const float delay = resampler_delay_near(resampler, sine_table[step], rest_rad);
    const double position = resampler->n_samples > MAX_FLOAT_POSITION_SAMPLES
                                ? (double)i + round_down(0.5F - delay)
                                : (float)i - delay;
    const double nearest = position + 0.5;
    const uint32_t last = resampler->n_samples - 1;
    const uint32_t source = nearest >= last ? last : nearest > 0 ? (uint32_t)nearest : 0;
    return (ResamplerProbe){whole_turns, step, rest_rad, delay, position, source};
}

/* A bound, in samples, on how far a probe's delay strays from the sinusoid it stands for. */
double resampler_delay_error(const Resampler *resampler);

/* Where in the input, or outside it, the eccentric recipe puts output i. */
int64_t eccentric_position(const KeplerPath *path, uint32_t i);

/* The input sample that output i < n_valid copies. */
uint32_t resampler_source(const Resampler *resampler, uint32_t i);

/* Writes n_out >= n_valid outputs less their mean, which changes only bin 0 of the spectrum and
 * turns the padding into zeros. The plain twin of every engine's first stage. */
void resample_centred(double *restrict out, uint32_t n_out, const double *restrict in,
                      const Resampler *resampler);

#endif

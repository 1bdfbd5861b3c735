/* Twin: src/model/resample.c. Every rounding in the indices matters, so nothing may be fused. */
#pragma OPENCL FP_CONTRACT OFF

#define TURN_RAD 6.283185f
/* 1.0f / TURN_RAD, spelt out because OpenCL need not round a division correctly. */
#define TURNS_PER_RAD 0x1.45f308p-3f

typedef struct {
    float radius_lt_s, omega_rad_per_s, phase_rad, first_delay, sample_time_s, rate_hz;
    int last;
    bool is_long; /* Past the samples that float32 can count. */
} Resampler;

typedef struct {
    float delay, whole_turns, rest_rad;
    int step;
} Probe;

Probe probe_delay(Resampler r, int i, constant float2 *sine_table)
{
    Probe probe;
    const float time_s = (float)i * r.sample_time_s;
    const float turns = TURNS_PER_RAD * (r.omega_rad_per_s * time_s + r.phase_rad);
    probe.whole_turns = floor(turns);
    const float fraction = turns - probe.whole_turns;
    probe.step = (int)(fraction * 64.0f + 0.5f);
    const float rest_rad = probe.rest_rad = TURN_RAD * (fraction - (float)probe.step * 0.015625f);
    const float2 at = sine_table[probe.step];
    const float sine = (at.x + rest_rad * at.y) - (rest_rad * (0.5f * rest_rad)) * at.x;
    probe.delay = r.radius_lt_s * sine * r.rate_hz - r.first_delay;
    return probe;
}

int source_index(Resampler r, int i, float delay)
{
    if (r.is_long)
        return clamp(i + (int)clamp(floor(0.5f - delay), -0x1p30f, 0x1p30f), 0, r.last);
    /* Adding a half to the position would round; doubling it does not. */
    return ((int)clamp(2.0f * ((float)i - delay), 0.0f, (float)(2 * r.last)) + 1) >> 1;
}

#pragma OPENCL FP_CONTRACT ON

#include "model/resample.h"

#include "model/circular.h"

#include <float.h>

/* Sine and cosine of f32(f32(TURN_RAD * k) / 64), rounded to float32 and then to six decimals. */
const SineEntry sine_table[SINE_TABLE_STEPS + 1] = {
    {0.000000F, 1.000000F},   {0.098017F, 0.995185F},   {0.195090F, 0.980785F},
    {0.290285F, 0.956940F},   {0.382683F, 0.923880F},   {0.471397F, 0.881921F},
    {0.555570F, 0.831470F},   {0.634393F, 0.773010F},   {0.707107F, 0.707107F},
    {0.773010F, 0.634393F},   {0.831470F, 0.555570F},   {0.881921F, 0.471397F},
    {0.923880F, 0.382683F},   {0.956940F, 0.290285F},   {0.980785F, 0.195090F},
    {0.995185F, 0.098017F},   {1.000000F, 0.000000F},   {0.995185F, -0.098017F},
    {0.980785F, -0.195090F},  {0.956940F, -0.290285F},  {0.923880F, -0.382683F},
    {0.881921F, -0.471397F},  {0.831470F, -0.555570F},  {0.773010F, -0.634393F},
    {0.707107F, -0.707107F},  {0.634393F, -0.773010F},  {0.555570F, -0.831470F},
    {0.471397F, -0.881921F},  {0.382683F, -0.923880F},  {0.290285F, -0.956940F},
    {0.195091F, -0.980785F},  {0.098017F, -0.995185F},  {0.000000F, -1.000000F},
    {-0.098017F, -0.995185F}, {-0.195090F, -0.980785F}, {-0.290284F, -0.956940F},
    {-0.382683F, -0.923880F}, {-0.471397F, -0.881921F}, {-0.555570F, -0.831470F},
    {-0.634393F, -0.773011F}, {-0.707107F, -0.707107F}, {-0.773010F, -0.634393F},
    {-0.831469F, -0.555570F}, {-0.881921F, -0.471397F}, {-0.923880F, -0.382684F},
    {-0.956940F, -0.290285F}, {-0.980785F, -0.195090F}, {-0.995185F, -0.098017F},
    {-1.000000F, 0.000000F},  {-0.995185F, 0.098017F},  {-0.980785F, 0.195090F},
    {-0.956940F, 0.290285F},  {-0.923880F, 0.382683F},  {-0.881921F, 0.471397F},
    {-0.831470F, 0.555570F},  {-0.773011F, 0.634393F},  {-0.707107F, 0.707107F},
    {-0.634394F, 0.773010F},  {-0.555570F, 0.831470F},  {-0.471397F, 0.881921F},
    {-0.382684F, 0.923879F},  {-0.290285F, 0.956940F},  {-0.195091F, 0.980785F},
    {-0.098017F, 0.995185F},  {-0.000000F, 1.000000F},
};

double resampler_delay_error(const Resampler *resampler)
{
    /* The table's third-order term, (pi / 64)^3 / 6, its six decimals, and the last roundings. */
    const double table_error = 2.3e-5;
    const double largest_angle_rad =
        fabs((double)resampler->omega_rad_per_s * resampler->sample_time_s * resampler->n_samples) +
        fabs((double)resampler->phase_rad);
    /* Six roundings on the way to a fraction of a turn, and TURN_RAD's own error. */
    const double sine_error = fmin(table_error + 4 * FLT_EPSILON * largest_angle_rad, 2.1);
    return fabs((double)resampler->radius_lt_s * resampler->rate_hz) * sine_error;
}

uint32_t resampler_source(const Resampler *resampler, uint32_t i)
{
    if (resampler->kind == DELAY_CIRCULAR)
        return resampler_probe(resampler, i).source;
    const int64_t position = eccentric_position(&resampler->path, i);
    return (uint32_t)MIN(MAX(position, 0), (int64_t)resampler->n_samples - 1);
}

/* Walks down from the end, in strides that cannot pass a position inside the data. */
static uint32_t count_valid(const Resampler *resampler)
{
    const double last = resampler->n_samples - 1;
    const double steepest =
        1.001 + fabs((double)resampler->radius_lt_s * resampler->omega_rad_per_s);
    const double slack = 2 * resampler_delay_error(resampler) + 3;
    for (double i = last; i > 0;) {
        const double excess = resampler_probe(resampler, (uint32_t)i).position - last;
        if (excess < 0)
            return (uint32_t)i;
        i -= fmax(1, floor((excess - slack) / steepest));
    }
    return 0;
}

Resampler circular_resampler(const Template *orbit, const Geometry *geometry)
{
    /* Volatile, because gcc 12 has been seen to drop a rounding to float and back. */
    const volatile float sample_time_s = (float)geometry->sample_time_s;
    const volatile float rate_hz = (float)(1.0 / sample_time_s);
    const Circle circle = circle_of(orbit);
    Resampler resampler = {
        .radius_lt_s = (float)circle.radius_lt_s,
        .omega_rad_per_s = (float)circle.omega_rad_per_s,
        .phase_rad = (float)circle.phase_rad,
        .sample_time_s = sample_time_s,
        .rate_hz = rate_hz,
        .first_delay = (float)(circle.radius_lt_s * sin(circle.phase_rad) * rate_hz),
        .n_samples = geometry->n_samples,
    };
    resampler.n_valid = count_valid(&resampler);
    return resampler;
}

void resample_centred(double *restrict out, uint32_t n_out, const double *restrict in,
                      const Resampler *resampler)
{
    const uint32_t n_valid = resampler->n_valid;
    double sum = 0;
    for (uint32_t i = 0; i < n_valid; i++) {
        out[i] = in[resampler_source(resampler, i)];
        sum += out[i];
    }
    for (uint32_t i = 0; i < n_out; i++)
        out[i] = i < n_valid ? out[i] - sum / n_valid : 0;
}

#include "check.h"
#include "model/circular.h"
#include "model/resample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TEST(resample_gives_the_known_indices)
{
    const Geometry geometry = {.n_samples = 1 << 22, .sample_time_s = 65.47619047619051e-6};
    FILE *answers = fopen("testdata/indices.txt", "r");
    CHECK(answers);
    uint32_t *sources = test_memory(geometry.n_samples, sizeof *sources);
    int n_answers = 0;
    for (char line[256]; fgets(line, sizeof line, answers);) {
        if (line[0] == '#')
            continue;
        char *at = line;
        double columns[3];
        for (size_t c = 0; c < COUNT_OF(columns); c++)
            columns[c] = strtod(at, &at);
        const Template orbit = template_make(DELAY_CIRCULAR, columns);
        const Resampler resampler = resampler_make(&orbit, &geometry);
        CHECK(float_bits(resampler.omega_rad_per_s) == strtoul(at, &at, 16));
        CHECK(float_bits(resampler.first_delay) == strtoul(at, &at, 16));
        CHECK(resampler.n_valid == strtoul(at, &at, 10));
        for (uint32_t i = 0; i < resampler.n_valid; i++)
            sources[i] = resampler_source(&resampler, i);
        CHECK(crc32(0, (const Bytef *)sources, 4 * resampler.n_valid) == strtoul(at, &at, 16));
        n_answers++;
    }
    fclose(answers);
    CHECK(n_answers == 6);
}

static Template random_orbit(void)
{
    const double period_s = exp(test_uniform(0, 10)), speed = exp(test_uniform(-10, -0.01));
    return circular_template((float)period_s, (float)(speed * period_s / (2 * PI)),
                             (float)test_uniform(-20, 20));
}

TEST(resample_strides_find_the_last_valid_sample)
{
    const Geometry geometry = {.n_samples = 100000, .sample_time_s = 1e-3};
    for (int round = 0; round < 300; round++) {
        const Template orbit = random_orbit();
        const Resampler resampler = resampler_make(&orbit, &geometry);
        uint32_t i = geometry.n_samples - 1;
        while (i > 0 && !((float)i - resampler_probe(&resampler, i).delay < 99999.0F))
            i--;
        CHECK(resampler.n_valid == i);
    }
}

static double true_delay(const Resampler *resampler, uint32_t i)
{
    const double angle_rad =
        (double)resampler->omega_rad_per_s * resampler->sample_time_s * i + resampler->phase_rad;
    return (double)resampler->radius_lt_s * resampler->rate_hz * sin(angle_rad) -
           resampler->first_delay;
}

TEST(resample_delay_stays_within_its_stated_error)
{
    const Geometry geometry = {.n_samples = 1 << 26, .sample_time_s = 64e-6};
    for (int round = 0; round < 300; round++) {
        const Template orbit = random_orbit();
        const Resampler resampler = resampler_make(&orbit, &geometry);
        for (int probe = 0; probe < 1000; probe++) {
            const uint32_t i = test_random() % geometry.n_samples;
            CHECK_CLOSE(resampler_probe(&resampler, i).delay, true_delay(&resampler, i),
                        resampler_delay_error(&resampler));
        }
    }
}

TEST(resample_skips_no_samples_past_two_to_the_24)
{
    const Geometry geometry = {.n_samples = 1 << 26, .sample_time_s = 64e-6};
    const Resampler resampler =
        resampler_make((Template[]){circular_template(842, 0.137F, 2.1F)}, &geometry);
    for (uint32_t i = 60000000; i < 60100000; i++)
        CHECK_CLOSE(resampler_source(&resampler, i), i - true_delay(&resampler, i), 0.6);
}

TEST(resampler_of_an_eccentric_orbit_takes_the_nearest_sample)
{
    for (int round = 0; round < 300; round++) {
        const Geometry geometry = {.n_samples = (uint32_t)exp2(test_uniform(10, 27)),
                                   .sample_time_s = exp(test_uniform(-10, -7))};
        const double period_s = exp(test_uniform(7, 11)), speed = exp(test_uniform(-12, -7));
        const double e = round % 4 ? test_uniform(0, 0.99) : 0.99, dt = geometry.sample_time_s;
        const Template orbit = template_make(
            DELAY_ECCENTRIC, (const double[]){period_s, speed * period_s / (2 * PI),
                                              test_uniform(-9, 9), e, test_uniform(-9, 9)});
        const Resampler resampler = resampler_make(&orbit, &geometry);
        const double allowed = 0.52 + 1e-8 * circle_of(&orbit).radius_lt_s / dt / (1 - e);
        for (int probe = 0; probe < 200; probe++) {
            const uint32_t i = test_random() % resampler.n_valid;
            const double lead_s = orbit_lead_s(&orbit, i * dt) - orbit_lead_s(&orbit, 0);
            CHECK_CLOSE(resampler_source(&resampler, i), i - lead_s / dt, allowed);
        }
        const uint32_t last = geometry.n_samples - 1;
        CHECK(resampler_source(&resampler, resampler.n_valid) < last);
        CHECK(resampler.n_valid == last ||
              resampler_source(&resampler, resampler.n_valid + 1) == last);
    }
}

#include "check.h"
#include "exact/runs.h"
#include "model/eccentric.h"

static void check_runs(const Template *orbit, const Geometry *geometry, uint32_t first,
                       uint32_t end)
{
    char text[TEMPLATE_TEXT_BYTES];
    const Resampler resampler = resampler_make(orbit, geometry);
    RunIterator runs = runs_begin(&resampler, first, end);
    uint32_t i = first;
    for (Run run, previous = {0}; runs_next(&runs, &run); previous = run) {
        CHECK(run.first == i && run.count > 0);
        CHECK(i == first || run.source != previous.source + previous.count);
        for (; i < run.first + run.count; i++)
            CHECK_THAT(resampler_source(&resampler, i) == run.source + (i - run.first),
                       "output %u of %u, orbit %s", i, geometry->n_samples,
                       template_format(text, orbit));
    }
    CHECK(i == MAX(first, MIN(end, resampler.n_valid)));
}

static Template production_orbit(void)
{
    return circular_template((float)test_uniform(660, 2700), (float)test_uniform(0, 0.3),
                             (float)test_uniform(0, 2 * PI));
}

static float either_sign(double value)
{
    return (float)(test_random() % 4 ? value : -value);
}

static Template extreme_orbit(void)
{
    const double period_s = exp(test_uniform(-5, 14)), speed = exp(test_uniform(-16, -0.01));
    return circular_template(either_sign(period_s), either_sign(speed * period_s / (2 * PI)),
                             either_sign(exp(test_uniform(-3, 8))));
}

static Template eccentric_template(void)
{
    const double period_s = exp(test_uniform(-5, 14)), e = test_uniform(0, MAX_ECCENTRICITY);
    const double speed = 0.1 * exp(test_uniform(-14, 0)) * sqrt((1 - e) / (1 + e));
    return template_make(DELAY_ECCENTRIC,
                         (const double[]){period_s, speed * period_s / (2 * PI),
                                          test_uniform(-9, 9), e, test_uniform(-9, 9)});
}

static void check_random_stretches(int n_trials)
{
    for (int round = 0; round < n_trials; round++) {
        const Geometry geometry = {.n_samples = (uint32_t)exp2(test_uniform(0, 27)),
                                   .sample_time_s = exp(test_uniform(-11, -6))};
        const Template orbit = round % 20 == 7 ? eccentric_template()
                               : round % 3     ? extreme_orbit()
                                               : production_orbit();
        const uint32_t middles[] = {0, geometry.n_samples, test_random() % geometry.n_samples,
                                    1U << (31 - __builtin_clz(geometry.n_samples))};
        for (size_t m = 0; m < COUNT_OF(middles); m++)
            check_runs(&orbit, &geometry, middles[m] - MIN(middles[m], 5000), middles[m] + 5000);
    }
}

static void check_whole_series(uint32_t n_samples, int n_trials)
{
    const Geometry geometry = {.n_samples = n_samples, .sample_time_s = 65.476e-6};
    for (int round = 0; round < n_trials; round++) {
        const Template orbit = production_orbit();
        check_runs(&orbit, &geometry, 0, n_samples);
    }
}

TEST(runs_give_the_resamplers_indices)
{
    check_whole_series(1 << 22, 3);
    check_random_stretches(600);
}

TEST(runs_of_an_isolated_pulsar_are_one)
{
    const Geometry geometry = {.n_samples = 1 << 22, .sample_time_s = 65.476e-6};
    const Resampler resampler =
        resampler_make((Template[]){circular_template(1000, 0, 0)}, &geometry);
    RunIterator runs = runs_begin(&resampler, 0, geometry.n_samples);
    Run run;
    CHECK(runs_next(&runs, &run) && run.source == 0 && run.count == resampler.n_valid);
    CHECK(!runs_next(&runs, &run));
}

TEST(long_runs_give_the_resamplers_indices)
{
    check_whole_series(1 << 22, 10);
    check_whole_series(1 << 24, 2);
    check_whole_series(3 << 23, 1);
    check_random_stretches(3000);
}

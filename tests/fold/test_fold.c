#include "check.h"
#include "dedisperse/dm_plan.h"
#include "fold/refine.h"
#include "fold/sums.h"
#include "model/circular.h"

#include <stdio.h>

TEST(fold_model_inverts_itself)
{
    for (int i = 0; i < 200; i++) {
        const double omega = test_uniform(1e-3, 0.1), speed = test_uniform(0, MAX_ORBIT_SPEED);
        const SpinModel model = {test_uniform(1, 700), test_uniform(0, 1),
                                 circular_orbit_at_omega(omega, speed / omega, test_uniform(0, 7)),
                                 0};
        const double time_s = test_uniform(0, 1000);
        CHECK_CLOSE(spin_model_arrival_s(&model, spin_model_turns(&model, time_s)), time_s, 1e-7);
    }
}

/* The resampler takes output time T from arrival T - lead(T) + lead(0). */
TEST(fold_model_is_steady_in_a_templates_resampled_time)
{
    const Template orbits[] = {circular_template(900, 0.3F, 1), circular_template(-900, 0.3F, 1),
                               circular_template(700, -0.2F, 5)};
    for (size_t i = 0; i < COUNT_OF(orbits); i++) {
        const Template orbit = orbits[i];
        const SpinModel model = spin_model_from_template(300, &orbit, 0);
        CHECK(circle_of(&model.orbit).radius_lt_s > 0 && circle_of(&model.orbit).period_s > 0);
        for (int time_s = 0; time_s < 1000; time_s += 50) {
            const double arrival_s =
                time_s - orbit_lead_s(&orbit, time_s) + orbit_lead_s(&orbit, 0);
            CHECK_CLOSE(spin_model_turns(&model, arrival_s) - spin_model_turns(&model, 0),
                        300.0 * time_s, 1e-6);
        }
    }
}

static void add_in_blocks(FoldCube *cube, Level *channels, size_t block_length)
{
    const size_t n_samples = cube->observation->n_samples;
    const Window window = {channels, .n_channels = cube->observation->n_channels,
                           .width = n_samples, .stride = n_samples};
    FoldSums sums;
    CHECK_OK(fold_sums_init(&sums, cube, &test_error));
    for (size_t first = 0; first < n_samples; first += block_length) {
        const Part part = {window, first, first, .count = MIN(block_length, n_samples - first)};
        CHECK_OK(fold_on_cpu(&sums, 1, &part, &test_caller, &test_error));
    }
    fold_sums_finish(&sums);
    fold_sums_free(&sums);
}

static Level level_of(double sigmas)
{
    return (Level)lround(sigmas * LEVELS_PER_SIGMA);
}

/* The cube's plain twin: one sample at a time. Returns the sum of the differences' sizes. */
static double distance_from_plain_fold(const FoldCube *cube, const Level *channels)
{
    const Observation *data = cube->observation;
    const SpinModel *model = &cube->folded.model;
    const size_t n_sums = (size_t)cube->n_slices * cube->n_bands * FOLD_BINS;
    double *sums = test_memory(n_sums, sizeof(double)), distance = 0;
    for (uint32_t channel = 0, band = 0; channel < data->n_channels; channel++) {
        band += channel == fold_cube_first_channel(cube, band + 1);
        const long delay =
            lround(dispersion_delay_s(model->dm_pc_cm3 - data->dm, data->channel_mhz[channel],
                                      data->channel_mhz[0]) /
                   data->sample_time_s);
        for (size_t i = 0; i < data->n_samples; i++) {
            const size_t at = i - (size_t)delay;
            if (at >= data->n_samples)
                continue;
            const double turns = spin_model_turns(model, (double)at * data->sample_time_s);
            const size_t slice = at * cube->n_slices / data->n_samples;
            const size_t bin = (size_t)((turns - floor(turns)) * FOLD_BINS);
            sums[(slice * cube->n_bands + band) * FOLD_BINS + bin] +=
                (double)channels[channel * data->n_samples + i] / LEVELS_PER_SIGMA;
        }
    }
    for (size_t i = 0; i < n_sums; i++)
        distance += fabs(sums[i] - cube->folded.sums[i]);
    return distance;
}

TEST(fold_cube_matches_a_plain_fold)
{
    enum { N_CHANNELS = 77, N_SAMPLES = 5003, N_VALUES = N_CHANNELS * N_SAMPLES };
    double mhz[N_CHANNELS];
    for (int channel = 0; channel < N_CHANNELS; channel++)
        mhz[channel] = 500 - channel;
    Level *channels = test_memory(N_VALUES, sizeof(Level));
    for (size_t i = 0; i < N_VALUES; i++)
        channels[i] = level_of(test_uniform(0, 2));
    /* The second is a file from which too much dispersion was removed. */
    for (int removed_dm = 0; removed_dm <= 90; removed_dm += 90) {
        const Observation data = {.sample_time_s = 1e-3,
                                  .n_samples = N_SAMPLES,
                                  .n_channels = N_CHANNELS,
                                  .channel_mhz = mhz,
                                  .dm = removed_dm};
        const SpinModel model = {13.7123, 0.3, circular_orbit_at_omega(0.1, 0.001, 1), 60};
        FoldCube cube;
        CHECK_OK(fold_cube_init(&cube, &data, &model, NULL, &test_error));
        add_in_blocks(&cube, channels, removed_dm ? 97 : 2000);
        /* A sample on a bin's very edge may fall to either side. */
        CHECK(distance_from_plain_fold(&cube, channels) < 1e-3 * N_VALUES);
        fold_cube_free(&cube);
    }
}

static bool holds(Range range, double value)
{
    return range.low <= value && value <= range.high;
}

TEST(long_fold_ranges_hold_the_truth_19_times_in_20)
{
    enum { N_PULSARS = 100, N_CHANNELS = 4, N_SAMPLES = 1 << 15 };
    const double mhz[N_CHANNELS] = {400, 398, 396, 394};
    const Observation data = {.sample_time_s = 8e-3,
                              .n_samples = N_SAMPLES,
                              .n_channels = N_CHANNELS,
                              .channel_mhz = mhz};
    Level *channels = test_memory((size_t)N_CHANNELS * N_SAMPLES, sizeof(Level));
    FoldSpectra *spectra = test_memory(1, sizeof *spectra);
    ProfileStack *stack = test_memory(1, sizeof *stack);
    int n_held[4] = {0};
    for (int pulsar = 0; pulsar < N_PULSARS; pulsar++) {
        const double frequency_hz = test_uniform(8, 11), turns_at_zero = test_uniform(0, 1);
        const double phase_rad = test_uniform(0, 7);
        const SpinModel truth = {frequency_hz, turns_at_zero, circular_orbit(500, 1, phase_rad),
                                 test_uniform(50, 90)};
        for (size_t i = 0; i < (size_t)N_CHANNELS * N_SAMPLES; i++) {
            const double delay_s = dispersion_delay_s(truth.dm_pc_cm3, mhz[i / N_SAMPLES], mhz[0]);
            const double turns = spin_model_turns(&truth, (double)(i % N_SAMPLES) * 8e-3 - delay_s);
            channels[i] =
                level_of(test_gaussian() + 0.05 * cos(2 * PI * turns) + 0.03 * cos(4 * PI * turns));
        }
        SpinModel start = truth;
        start.orbit = circular_orbit(500, test_uniform(0.98, 1.02), phase_rad);
        FoldCube cube;
        CHECK_OK(fold_cube_init(&cube, &data, &start, NULL, &test_error));
        add_in_blocks(&cube, channels, N_SAMPLES);
        fold_spectra_init(spectra, &cube);
        const FoldFit fit =
            fold_refine(spectra, &(FoldReach){1.5, 0.3, .orbit_period_s = 530}, stack);
        fold_cube_free(&cube);
        n_held[0] += holds(fit.frequency_hz, truth.frequency_hz);
        n_held[1] += holds(fit.orbit_period_s, 500);
        n_held[2] += holds(fit.radius_lt_s, 1);
        n_held[3] += holds(fit.dm_pc_cm3, truth.dm_pc_cm3);
    }
    printf("Of %d: frequency %d, period %d, radius %d, DM %d\n", N_PULSARS, n_held[0], n_held[1],
           n_held[2], n_held[3]);
    for (size_t i = 0; i < COUNT_OF(n_held); i++)
        CHECK(n_held[i] >= 85 && n_held[i] < N_PULSARS);
}

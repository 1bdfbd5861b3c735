#include "base/vectors.h"
#include "check.h"
#include "dedisperse/subband_plan.h"
#include "telescope/workunit/writer.h"

#include <stdlib.h>
#include <string.h>

static const size_t awkward_counts[] = {1, 7, 33, 64, 127, 128, 129, 1000, 1025};

static float *gaussians(size_t count, double sigma)
{
    float *values = test_memory(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(sigma * test_gaussian());
    return values;
}

TEST(dedisperse_packing_matches_its_plain_twin)
{
    for (unsigned bits = 4; bits <= 8; bits += 4) {
        const Quantiser quantiser = workunit_quantiser(bits);
        for (size_t k = 0; k < COUNT_OF(awkward_counts); k++) {
            const size_t count = 2 * awkward_counts[k];
            const float *samples = gaussians(count, bits == 4 ? 2 : 10);
            uint8_t *plain = test_memory(count + 32, 1), *fast = test_memory(count + 32, 1);
            pack_samples_plain(plain, samples, count, bits, &quantiser);
            FOR_VECTORS(test_caller.vectors, pack_samples_plain, pack_samples_avx2,
                        pack_samples_avx2)
            (fast, samples, count, bits, &quantiser);
            CHECK(memcmp(plain, fast, count + 32) == 0);
        }
    }
}

static Observation band_of(uint32_t n_channels, double top_mhz, double bandwidth_mhz)
{
    double *channel_mhz = test_memory(n_channels, sizeof *channel_mhz);
    for (size_t c = 0; c < n_channels; c++)
        channel_mhz[c] = top_mhz - ((double)c + 0.5) * bandwidth_mhz / n_channels;
    return (Observation){.sample_time_s = 64e-6,
                         .n_samples = 1 << 22,
                         .n_channels = n_channels,
                         .channel_mhz = channel_mhz,
                         .channel_width_mhz = bandwidth_mhz / n_channels};
}

TEST(dedisperse_plan_keeps_the_smearing_within_a_quarter)
{
    const Observation band = band_of(256, 1490, 100);
    DmPlan plan;
    CHECK_OK(dm_plan_make(&plan, &(DmRange){0, 1000, 0}, &band, 1, &test_error));
    CHECK(plan.dms[0] == 0 && plan.dms[plan.count - 1] == 1000);
    for (size_t i = 1; i < plan.count; i++) {
        const double midway_s = dispersion_delay_s((plan.dms[i] - plan.dms[i - 1]) / 2,
                                                   band.channel_mhz[255], band.channel_mhz[0]);
        const double widening = hypot(1, midway_s / inherent_smearing_s(&band, plan.dms[i], 1440));
        CHECK(widening <= 1.251 && (widening > 1.2 || i + 1 == plan.count));
    }
    free(plan.dms);
    CHECK_OK(dm_plan_make(&plan, &(DmRange){0.1, 0.7, 0.1}, &band, 1, &test_error));
    CHECK(plan.count == 7 && plan.dms[6] == 0.7);
    free(plan.dms);
}

/* The energy of a Gaussian pulse, summed over channels that each miss it by errors[c] samples. */
static double pulse_energy(const double *errors, size_t n_channels, double variance)
{
    double energy = 0;
    for (int step = 0; step < 24; step++) {
        const double omega = (step + 0.5) / 6 / sqrt(variance);
        double real = 0, imaginary = 0;
        for (size_t c = 0; c < n_channels; c++) {
            real += cos(omega * errors[c]);
            imaginary += sin(omega * errors[c]);
        }
        energy += exp(-omega * omega * variance) * (real * real + imaginary * imaginary);
    }
    return energy;
}

static double subband_loss(const SubbandPlan *plan, const Observation *band,
                           const TrialGroup *group, size_t trial)
{
    enum { MOST_CHANNELS = 512 };
    const double dm = plan->trials.dms[trial], width_samples = 2;
    double direct[MOST_CHANNELS] = {0}, subbands[MOST_CHANNELS] = {0};
    for (size_t s = 0, c = 0; s < plan->n_subbands; s++) {
        for (; c < subband_first_channel(plan, s + 1); c++) {
            const int64_t used =
                subband_channel_delay(plan, group, c) + subband_move(plan, group, trial, s);
            CHECK(used >= plan->earliest && used <= plan->latest);
            direct[c] = round(dm * plan->channel_delays[c]) - dm * plan->channel_delays[c];
            subbands[c] = (double)used - dm * plan->channel_delays[c];
        }
    }
    const double smearing = inherent_smearing_s(band, dm, band->channel_mhz[band->n_channels / 2]) /
                            band->sample_time_s;
    const double variance = width_samples * width_samples / (8 * log(2)) + smearing * smearing / 12;
    return 1 - sqrt(pulse_energy(subbands, band->n_channels, variance) /
                    pulse_energy(direct, band->n_channels, variance));
}

TEST(dedisperse_subbands_lose_under_5_percent_in_every_trial)
{
    const Observation bands[] = {band_of(256, 1490, 100), band_of(500, 920, 200),
                                 band_of(37, 1490, 100)};
    const DmRange ranges[] = {{0, 1000, 1.594896}, {0, 60, 0}, {0, 300, 0.5}};
    for (size_t b = 0; b < COUNT_OF(bands); b++) {
        DmPlan trials;
        SubbandPlan plan;
        CHECK_OK(dm_plan_make(&trials, &ranges[b], &bands[b], 1, &test_error));
        CHECK_OK(subband_plan_make(&plan, trials, &bands[b], 1, false, &test_error));
        CHECK(plan.n_groups * 4 < trials.count);
        double worst = 0;
        for (const TrialGroup *group = plan.groups; group < plan.groups + plan.n_groups; group++) {
            for (size_t i = 0; i < group->n_trials; i++)
                worst = fmax(worst, subband_loss(&plan, &bands[b], group, group->first_trial + i));
        }
        CHECK_THAT(worst < 0.05, "band %zu loses %g", b, worst);
        subband_plan_free(&plan);
        free(trials.dms);
    }
}

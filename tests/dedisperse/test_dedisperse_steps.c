#include "base/vectors.h"
#include "check.h"
#include "dedisperse/tiers.h"
#include "telescope/workunit/writer.h"
#include "test_beam.h"

#include <complex.h>
#include <stdio.h>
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
    return test_band(n_channels, top_mhz, bandwidth_mhz, 1 << 22);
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

static void check_tier(const TierPlan *plan, const Tier *tier, const DmPlan *trials,
                       const Observation *band)
{
    const SubbandPlan *subbands = &tier->subbands;
    const uint32_t factor = subbands->factor;
    CHECK(subbands->trials.dms == trials->dms + tier->first_trial && subbands->trials.count > 0);
    CHECK((factor & (factor - 1)) == 0 && tier->n_samples == band->n_samples / factor);
    CHECK(tier->sample_time_s == band->sample_time_s * factor);
    CHECK(factor > 1 ? tier->highest_hz < 0.5 / tier->sample_time_s : isinf(tier->highest_hz));
    CHECK(-subbands->earliest <= (int64_t)plan->lead && subbands->latest <= (int64_t)plan->reach);
    size_t n_grouped = 0;
    for (size_t g = 0; g < subbands->n_groups; g++) {
        CHECK(subbands->groups[g].first_trial == n_grouped);
        n_grouped += subbands->groups[g].n_trials;
    }
    CHECK(n_grouped == subbands->trials.count);
    for (size_t trial = tier->first_trial; trial < tier_end(tier); trial++)
        CHECK(tier_of(plan, trial) == tier);
}

TEST(dedisperse_tiers_hold_every_trial_once_and_in_order)
{
    const struct {
        Observation band;
        DmRange range;
        DedisperseMethod method;
        uint32_t first_factor, last_factor;
    } cases[] = {
        {band_of(256, 1490, 100), {0, 1000, 0}, DEDISPERSE_DOWNSAMPLED, 1, 8},
        {band_of(256, 1490, 100), {0, 1000, 0}, DEDISPERSE_SUBBANDS, 1, 1},
        {band_of(256, 1490, 100), {0, 1000, 0}, DEDISPERSE_DIRECT, 1, 1},
        {band_of(256, 1490, 100), {600, 600, 0}, DEDISPERSE_DOWNSAMPLED, 4, 4},
        {band_of(32, 400, 100), {0, 2000, 0}, DEDISPERSE_DOWNSAMPLED, 1, 256},
        /* So short that a series would be left with too few samples. */
        {test_band(32, 1490, 100, 20001), {0, 1000, 0}, DEDISPERSE_DOWNSAMPLED, 1, 4},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        DmPlan trials;
        TierPlan plan;
        CHECK_OK(dm_plan_make(&trials, &cases[i].range, &cases[i].band, 1, &test_error));
        CHECK_OK(tier_plan_make(&plan, &trials, &cases[i].band, cases[i].method, &test_error));
        size_t end = 0;
        uint32_t factor = 0;
        for (const Tier *tier = plan.tiers; tier < plan.tiers + plan.count; tier++) {
            CHECK(tier->first_trial == end && tier->subbands.factor > factor);
            check_tier(&plan, tier, &trials, &cases[i].band);
            end = tier_end(tier);
            factor = tier->subbands.factor;
        }
        CHECK(end == trials.count && plan.tiers->subbands.factor == cases[i].first_factor);
        CHECK_THAT(factor == cases[i].last_factor, "case %zu ends with factor %u", i, factor);
        tier_plan_free(&plan);
        free(trials.dms);
    }
}

/* The share of the signal-to-noise ratio that a tier loses against channel-by-channel sums at the
 * full rate, on average over the pulse's time of arrival. Before any smearing, the pulse is
 * own_width times as wide at half height as the inherent smearing. */
static double tier_loss(const SubbandPlan *plan, const Observation *band, size_t trial,
                        double own_width)
{
    enum { N_STEPS = 24 };
    const TrialGroup *group = plan->groups;
    while (trial >= group->first_trial + group->n_trials)
        group++;
    const double dm = plan->trials.dms[trial];
    const double least = channel_smearing_s(band, dm, band->channel_mhz[0]) / band->sample_time_s;
    const double inherent = inherent_smearing_s(band, dm, band->channel_mhz[band->n_channels / 2]) /
                            band->sample_time_s;
    const double own_variance = pow(own_width * inherent, 2) / (8 * log(2));
    double energies[2] = {0};
    for (int step = 0; step < N_STEPS; step++) {
        const double omega = (step + 0.5) / 6 / sqrt(own_variance + (1 + least * least) / 12);
        double complex direct = 0, tiered = 0;
        for (size_t s = 0, c = 0; s < plan->n_subbands; s++) {
            const int64_t move = subband_move(plan, group, trial, s) * plan->factor;
            for (; c < subband_first_channel(plan, s + 1); c++) {
                const double delay = dm * plan->channel_delays[c];
                const double used = (double)(subband_channel_delay(plan, group, c) + move);
                const double smearing =
                    channel_smearing_s(band, dm, band->channel_mhz[c]) / band->sample_time_s;
                const double height =
                    exp(-omega * omega * (own_variance + smearing * smearing / 12) / 2);
                direct += height * cexp(I * omega * (round(delay) - delay));
                tiered += height * cexp(I * omega * (used - delay));
            }
        }
        energies[0] += pow(cabs(direct), 2) * exp(-pow(omega, 2) / 12);
        energies[1] += pow(cabs(tiered), 2) * exp(-pow(omega * plan->factor, 2) / 12);
    }
    return 1 - sqrt(energies[1] / energies[0]);
}

typedef struct {
    double worst, mean;
} Losses;

/* Over the trials that are downsampled. */
static Losses tier_losses(const Observation *band, double own_width)
{
    DmPlan trials;
    TierPlan plan;
    CHECK_OK(dm_plan_make(&trials, &(DmRange){0, 1000, 0}, band, 1, &test_error));
    CHECK_OK(tier_plan_make(&plan, &trials, band, DEDISPERSE_DOWNSAMPLED, &test_error));
    CHECK(plan.count > 3);
    Losses losses = {0};
    double n_tried = 0;
    for (const Tier *tier = plan.tiers + 1; tier < plan.tiers + plan.count; tier++) {
        for (size_t trial = 0; trial < tier->subbands.trials.count; trial += 3) {
            const double loss = tier_loss(&tier->subbands, band, trial, own_width);
            losses.worst = fmax(losses.worst, loss);
            losses.mean += (loss - losses.mean) / ++n_tried;
        }
    }
    tier_plan_free(&plan);
    free(trials.dms);
    return losses;
}

TEST(dedisperse_tiers_cost_a_narrow_pulse_little)
{
    const Observation bands[] = {band_of(256, 1490, 100), band_of(256, 1500, 300),
                                 band_of(500, 920, 200), band_of(37, 1490, 100)};
    for (size_t b = 0; b < COUNT_OF(bands); b++) {
        const Losses narrow = tier_losses(&bands[b], 1), spike = tier_losses(&bands[b], 0);
        printf("Band %zu: a pulse as wide as its smearing loses %.3f, at worst %.3f; "
               "one of no width %.3f and %.3f\n",
               b, narrow.mean, narrow.worst, spike.mean, spike.worst);
        CHECK(narrow.worst < 0.05);
        CHECK(spike.mean < 0.08 && spike.worst < 0.13);
    }
}

#include "check.h"
#include "slow/ffa.h"

#include <math.h>

enum { N_SAMPLES = 6000 };

static const FfaRange RANGE = {N_SAMPLES, 0.004, 125, N_SAMPLES / 3.0, MAX_FFA_BINS};

static void add_pulses(float *samples, PulseGuess pulse)
{
    double shape[N_SAMPLES], norm = 0;
    for (size_t i = 0; i < N_SAMPLES; i++) {
        shape[i] = exp2(-4 * pow(remainder((double)i - pulse.peak, pulse.period) / pulse.width, 2));
        norm += shape[i] * shape[i];
    }
    for (size_t i = 0; i < N_SAMPLES; i++)
        samples[i] += (float)(pulse.snr * shape[i] / sqrt(norm));
}

TEST(ffa_finds_any_period_phase_and_width_with_most_of_its_snr)
{
    for (int round = 0; round < 100; round++) {
        PulseGuess pulse = {.period = 125 * exp(test_uniform(0, 2.7)), .snr = 8};
        pulse.peak = test_uniform(0, pulse.period);
        pulse.width = ffa_finest_bin(&RANGE, pulse.period) * 1.5 * exp(test_uniform(0, 2));
        float samples[N_SAMPLES] = {0};
        add_pulses(samples, pulse);
        FfaPeaks found;
        CHECK_OK(ffa_screen(&found, samples, &RANGE, 5, &test_caller, &test_error));
        const PulseGuess *best = found.peaks;
        CHECK(found.count > 0 && best->snr > 0.75 * pulse.snr && best->snr < 1.1 * pulse.snr);
        CHECK_CLOSE(best->period, pulse.period, 1.5 * pulse.width * pulse.period / N_SAMPLES);
        CHECK_CLOSE(remainder(best->peak - pulse.peak, pulse.period), 0, pulse.width);
    }
}

static void check_same_peaks(const FfaRange *range, const Caller *one, const Caller *other)
{
    float *samples = test_memory(range->n_samples, sizeof *samples);
    for (size_t i = 0; i < range->n_samples; i++)
        samples[i] = (float)test_gaussian();
    FfaPeaks a, b;
    CHECK_OK(ffa_screen(&a, samples, range, 2, one, &test_error));
    CHECK_OK(ffa_screen(&b, samples, range, 2, other, &test_error));
    CHECK(a.count > 20 && a.count == b.count);
    for (size_t i = 0; i < a.count; i++)
        CHECK(a.peaks[i].period == b.peaks[i].period && a.peaks[i].snr == b.peaks[i].snr &&
              a.peaks[i].peak == b.peaks[i].peak);
}

TEST(ffa_is_the_same_at_every_vector_level)
{
    Caller plain = test_caller, widest = test_caller;
    plain.vectors = VECTORS_PLAIN;
    widest.vectors = processor_vectors();
    check_same_peaks(&RANGE, &plain, &widest);
}

TEST(ffa_does_not_depend_on_the_thread_count)
{
    const FfaRange range = {200000, 0.004, 40, 53, MAX_FFA_BINS};
    const Caller alone = *test_threads(1);
    check_same_peaks(&range, &alone, test_threads(5));
}
